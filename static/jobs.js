// <progress data-job="URL" data-then="URL"> follows a job, and loads its result when it ends.

const EVERY_MS = 700;

async function follow(bar) {
  let job = { status: "running" };
  while (job.status === "running") {
    await new Promise((resolve) => setTimeout(resolve, EVERY_MS));
    const reply = await fetch(bar.dataset.job, { redirect: "manual" }).catch(() => null);
    if (reply?.type === "opaqueredirect") break; // Signed out: loading the page asks for the password.
    if (reply?.ok) job = await reply.json().catch(() => job);
    bar.value = job.progress ?? bar.value;
  }
  if (bar.dataset.then) history.replaceState(null, "", bar.dataset.then);
  location.reload();
}

document.querySelectorAll("[data-job]").forEach(follow);
