// The parts of the launch form that depend on which study is chosen.

const { form } = document.querySelector("[name=study]");
const { study, consent, consent_for: consentFor } = form.elements;

const about = document.querySelector("#about-study");
const choices = () =>
  String(new URLSearchParams([...form.querySelectorAll("select, [name=per_cell], [name=recruiter]:checked")].map((field) => [field.name, field.value])));
let described = choices();

async function describe() {
  const asked = choices();
  if (asked === described) return;
  described = asked;
  const reply = await fetch(`${about.dataset.from}?${asked}`, { redirect: "manual" }).catch(() => null);
  const html = reply?.ok ? await reply.text() : "";
  if (asked !== described) return;
  about.innerHTML = html;
  for (const option of form.querySelectorAll("[data-screening]")) option.hidden = !about.querySelector("[data-screens-out]");
}

form.addEventListener("input", describe);
addEventListener("pageshow", describe);

// A consent text belongs to one study. Choosing another sets it aside, and choosing the first again brings it back.
const note = document.querySelector("#consent-set-aside");
const texts = new Map();
let chosen = study.value;

addEventListener("pageshow", () => (chosen = study.value)); // Back may have restored the form
study.addEventListener("change", () => {
  texts.set(chosen, consent.value.trim() && consent.value);
  chosen = consentFor.value = study.value;
  consent.value = texts.get(chosen) ?? "";
  const others = [...texts.keys()].filter((name) => name !== chosen && texts.get(name));
  note.hidden = !others.length;
  note.textContent = `This box is now for ${chosen}. To get your text for ${others.join(" or ")} back, choose that study again.`;
});
