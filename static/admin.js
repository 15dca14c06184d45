// What every dashboard page shares: asking first, copying, and parts of a page that refresh themselves.

document.addEventListener("submit", (event) => {
  const { ask } = event.target.dataset;
  if (ask && !confirm(ask)) event.preventDefault();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copy]")) return;
  await navigator.clipboard.writeText(target.dataset.copy);
  target.textContent = "Copied";
});

// <div data-live="URL" data-every-s="3"> is filled from URL whenever that changes. A reply of 204 means no change.
async function keepFresh(region) {
  const warning = Object.assign(document.createElement("p"), { className: "note bad", role: "status", hidden: true });
  warning.textContent = "This page cannot update: the server is not answering, or you are signed out. Reload it.";
  region.before(warning);
  let shown = null;
  while (region.isConnected) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * (region.dataset.everyS ?? 3)));
    if (document.hidden) continue;
    const reply = await fetch(region.dataset.live, { redirect: "error" }).catch(() => null);
    const html = reply?.ok ? await reply.text().catch(() => null) : null;
    warning.hidden = html !== null;
    if (html && html !== shown) replaceKeepingPlace(region, (shown = html));
  }
}

function replaceKeepingPlace(region, html) {
  const all = (selector) => [...region.querySelectorAll(selector)];
  const controls = "a, button, summary, input, select, [tabindex]";
  const wasOpen = all("details").map((details) => details.open);
  const focused = all(controls).indexOf(document.activeElement);
  region.innerHTML = html;
  all("details").forEach((details, index) => (details.open = wasOpen[index] ?? details.open));
  all(controls)[focused]?.focus({ preventScroll: true });
}

document.querySelectorAll("[data-live]").forEach(keepFresh);
