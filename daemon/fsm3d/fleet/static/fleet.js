// Keeps the page current and searches as one types. Without this script, the form and a reload do the same.
const EVERY_MS = 5000;
const TYPING_PAUSE_MS = 200;
let timer;
let latest = 0;

async function fetchMain() {
  const response = await fetch(location.href, {
    headers: { "X-Requested-With": "fetch" },
    signal: AbortSignal.timeout(2 * EVERY_MS),
  });
  return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
}

async function refresh() {
  const turn = ++latest;
  const fresh = await fetchMain().catch(() => null);
  if (turn !== latest) return;
  document.getElementById("lost").hidden = fresh !== null;
  const shown = document.querySelector("main");
  if (fresh && !fresh.isEqualNode(shown)) {
    const focused = document.activeElement.id;
    shown.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  refreshIn(EVERY_MS);
}

function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

document.querySelector("[type=search]").addEventListener("input", (event) => {
  history.replaceState(null, "", `?${new URLSearchParams({ q: event.target.value })}`);
  latest++;
  refreshIn(TYPING_PAUSE_MS);
});
refreshIn(EVERY_MS);
