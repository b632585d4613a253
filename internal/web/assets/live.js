// Keeps a run's page current. The server renders and escapes everything; this only puts it in place.
"use strict";

let source;
let refreshing = false;

const pause = () => new Promise((resolve) => setTimeout(resolve, 2000));

function follow() {
  source?.close();
  // A browser has few connections for each host, so a tab out of sight gives its own back.
  if (document.hidden || refreshing) return;
  const timeline = document.getElementById("timeline");
  source = new EventSource(`${timeline.dataset.stream}?after=${timeline.dataset.after}&version=${timeline.dataset.version}`);
  source.addEventListener("changed", refresh);
  // A browser reconnects by itself, but not after an answer that is no stream: a proxy's error, or the page to sign in.
  source.addEventListener("error", async ({ target }) => {
    if (target.readyState !== EventSource.CLOSED) return;
    await pause();
    if (source === target && !refreshing) refresh();
  });
  source.addEventListener("cost", (message) => (document.getElementById("cost").textContent = JSON.parse(message.data)));
  source.addEventListener("step", (message) => {
    const { turn, html } = JSON.parse(message.data);
    const steps = document.getElementById(`steps-${turn}`);
    if (!steps) return refresh();
    const atEnd = steps.getBoundingClientRect().bottom < innerHeight;
    steps.insertAdjacentHTML("beforeend", html);
    timeline.dataset.after = message.lastEventId;
    if (atEnd && !document.activeElement.form) steps.lastElementChild?.scrollIntoView({ block: "nearest" });
  });
}

// refresh replaces the parts that change, and leaves what a person has typed or unfolded.
async function refresh() {
  source.close();
  refreshing = true;
  try {
    const response = await fetch(location.href);
    if (response.redirected || response.status === 404) return location.reload();
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const open of document.querySelectorAll("details[id][open]")) fresh.getElementById(open.id)?.setAttribute("open", "");
    const focused = document.activeElement.closest("[id]")?.id;
    for (const part of fresh.querySelectorAll("[data-live]")) document.getElementById(part.id)?.replaceWith(part);
    if (focused && document.activeElement === document.body) {
      document.getElementById(focused)?.querySelector("summary, a, button")?.focus({ preventScroll: true });
    }
  } catch {
    await pause();
  }
  refreshing = false;
  follow();
}

document.addEventListener("visibilitychange", follow);
follow();
