// <form data-redraw="ID"> fetches the page's element ID again whenever one of its fields changes.

const SLIDER_STEPS = 1000;

// A slider only moves the number beside it, which is what the form sends.
function pair(slider) {
  const number = slider.parentElement.querySelector("[type=number]");
  const [toEven, fromEven] = "logarithmic" in slider.dataset ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = [slider.dataset.lower, slider.dataset.upper].map((edge) => toEven(edge));
  const follow = () => {
    slider.value = (SLIDER_STEPS * (toEven(number.value) - low)) / (high - low);
    slider.setAttribute("aria-valuetext", number.value);
  };
  slider.addEventListener("input", () => {
    number.value = Number(fromEven(low + ((high - low) * slider.value) / SLIDER_STEPS).toPrecision(3));
    slider.setAttribute("aria-valuetext", number.value);
  });
  number.addEventListener("input", follow);
  follow();
}

// The plots that are drawn already move into the new figures, so that nothing flickers.
function swap(region, html) {
  const fresh = Object.assign(document.createElement("div"), { innerHTML: html });
  const plots = region.querySelectorAll(".chart-plot");
  const wasOpen = [...region.querySelectorAll("details")].map((details) => details.open);
  const figures = [...fresh.querySelectorAll("figure.chart")].slice(0, plots.length);
  figures.forEach((figure, index) => figure.querySelector(".chart-plot").replaceWith(plots[index]));
  fresh.querySelectorAll("details").forEach((details, index) => (details.open = wasOpen[index] ?? false));
  region.replaceChildren(...fresh.childNodes);
  const definition = (figure) => JSON.parse(figure.querySelector("script").textContent);
  return Promise.all(figures.map((figure) => plaxiumCharts.update(figure, definition(figure))));
}

function keepDrawn(form) {
  const region = document.getElementById(form.dataset.redraw);
  const problem = document.getElementById(`${region.id}-problem`);
  const address = () => {
    const fields = [...new FormData(form)].filter(([name]) => !["csrf_token", "free"].includes(name));
    return `${location.pathname}?${new URLSearchParams(fields)}`;
  };
  let shown = address();
  let remembering;

  // One request at a time, always for the latest values, so that a drag cannot flood the server.
  async function redraw() {
    if (region.ariaBusy === "true") return;
    region.ariaBusy = "true";
    while (shown !== address()) {
      shown = address();
      const reply = await fetch(shown, { headers: { "X-Redraw": "1" }, redirect: "error" }).catch(() => null);
      const text = [200, 400].includes(reply?.status) ? await reply.text().catch(() => null) : null;
      const isDrawn = reply?.ok && text !== null;
      problem.textContent = isDrawn ? "" : (text ?? "The server is not answering, or you are signed out. Reload the page.");
      region.hidden = !isDrawn;
      if (isDrawn) await swap(region, text);
    }
    region.ariaBusy = "false";
    clearTimeout(remembering); // Browsers limit how often the address may change.
    remembering = setTimeout(() => history.replaceState(null, "", shown), 300);
  }

  form.querySelectorAll("[type=range]").forEach(pair);
  form.addEventListener("input", redraw);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });
  form.addEventListener("click", ({ target }) => {
    if (!target.dataset.add) return;
    form.examples.value = `${form.examples.value} ${target.dataset.add}`.trim();
    redraw();
  });
}

document.querySelectorAll("[data-redraw]").forEach(keepDrawn);
