// Posts each form, swaps the next screen in, holds the waits and times the answer. The server decides everything else.

const TIMEOUT_MS = 20000;
const LONGEST_PAUSE_MS = 4000;

let shownAt = 0;
let leftTab = false;
let reloaded = true; // only consent, which is not timed, should come by loading a page

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const painted = () => new Promise((resolve) => requestAnimationFrame(resolve));

function showReconnecting(isAway) {
  const status = document.querySelector("[role=status]");
  status.textContent = isAway ? status.dataset.text : "";
}

// The server ignores an answer that it already holds, so trying again is always safe.
async function untilItWorks(attempt) {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt(failures);
    } catch {
      showReconnecting(true);
      // Random, so that a crowd does not come back all at once.
      await pause(Math.min(400 * 2 ** failures, LONGEST_PAUSE_MS) * (0.5 + Math.random() / 2));
    }
  }
}

async function post(url, body) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  try {
    const reply = await fetch(url, { method: "POST", body, signal: timeout.signal });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    // A proxy's error page or a hotel's sign-in page is not ours.
    if (reply.status >= 500 || [408, 429].includes(reply.status) || !page.querySelector(".screen main")) throw reply;
    return document.adoptNode(page.body);
  } finally {
    clearTimeout(timer);
  }
}

function loadPictures(screen) {
  const load = (picture, address) =>
    untilItWorks((failures) => {
      if (failures) picture.src = `${address}?try=${failures}`;
      return picture.decode();
    });
  return Promise.all([...screen.querySelectorAll("img")].map((picture) => load(picture, picture.src)));
}

function enableButtons(screen, enabled) {
  for (const button of screen.querySelectorAll("button")) button.disabled = !enabled;
}

async function show(screen) {
  const main = screen.querySelector("main");
  const { address, waitS = 0, guardS = 0, blankS = 0 } = main.dataset;
  if (address) history.replaceState(history.state, "", address);
  // One entry to spare, so that a slip of the Back button stays here. Someone with no ID could not find their way back.
  if (address && screen !== document.body && !history.state) history.pushState("spare", "", address);
  enableButtons(screen, false);
  main.dataset.state = "blank";
  await loadPictures(screen);
  showReconnecting(false);
  if (screen !== document.body) document.body = screen;
  if (blankS > 0) await pause(1000 * blankS);

  main.dataset.state = waitS > 0 ? "waiting" : "ready";
  scrollTo(0, 0);
  main.querySelector("[role=alert], h1").focus({ preventScroll: true });
  await painted();
  shownAt = performance.now();
  // The guard keeps the second half of a double click from answering this screen.
  await pause(1000 * Math.max(waitS, guardS));
  main.dataset.state = "ready";
  enableButtons(screen, true);
}

// How many CSS centimetres one centimetre of the study takes on this screen.
function displayScale() {
  return (parseFloat(getComputedStyle(document.body, "::before").width) / 10 / (96 / 2.54)).toFixed(3);
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.hasAttribute("data-leaves")) return;
  event.preventDefault();
  const answer = new URLSearchParams(new FormData(form));
  if (submitter?.name) answer.set(submitter.name, submitter.value);
  answer.set("rt_ms", Math.round(performance.now() - shownAt));
  answer.set("display_scale", displayScale());
  if (leftTab) answer.set("left_tab", 1);
  if (reloaded) answer.set("reloaded", 1);
  if (navigator.webdriver) answer.set("automated", 1);
  leftTab = reloaded = false;
  enableButtons(document, false);
  const url = document.querySelector("form").getAttribute("action");
  await show(await untilItWorks(() => post(url, answer)));
});

document.addEventListener("visibilitychange", () => (leftTab ||= document.hidden));
// A page that Back brings out of the browser's memory may be behind the server.
addEventListener("pageshow", (event) => event.persisted && location.reload());

show(document.body);
