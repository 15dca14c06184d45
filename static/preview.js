// A previewed screen's buttons lead to the next screen, as do the arrow keys. Nothing is sent.

const follow = (direction) => document.querySelector(`nav [rel=${direction}]`)?.click();

document.querySelector("main").addEventListener("click", ({ target }) => target.closest("button") && follow("next"));

addEventListener("keydown", ({ key, target, altKey, metaKey }) => {
  const direction = { ArrowLeft: "prev", ArrowRight: "next" }[key];
  if (direction && !altKey && !metaKey && !target.matches("input, select, textarea")) follow(direction);
});

// A choice with the mouse shows at once. With the keyboard it waits for Show, so that the list can be gone through.
const chooser = document.querySelector("nav form");
let byPointer = false;
for (const type of ["pointerdown", "keydown"]) chooser.addEventListener(type, () => (byPointer = type !== "keydown"));
chooser.addEventListener("change", () => byPointer && chooser.submit());
