// Keeps each [data-live] part of the page fresh, and sends its forms.
"use strict";

const TIMEOUT_MS = 4000;
// Without this, the server would answer a missing token with the browser's password prompt.
const HEADERS = { "X-Requested-With": "fetch" };
const refreshers = [];
const sending = new Set();

// Changes only what differs, so that the focus stays, and so does whatever was typed, chosen or unfolded.
function update(slot, html) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html.trim() }).content;
  localiseTimes(fresh);
  const focused = document.activeElement;
  const isReaders = (name, element) => name === "open" || name === "selected" || (name === "value" && element.matches("input"));
  const callbacks = { beforeAttributeUpdated: (name, element) => !isReaders(name, element) };
  Idiomorph.morph(slot, [...fresh.childNodes], { morphStyle: "innerHTML", callbacks });
  // Some browsers take the focus from an element that is moved, as a tile is when its asset gets worse.
  if (focused.isConnected) focused.focus({ preventScroll: true });
}

// The answer holds HTML for the part's [data-slot] elements, which the server has escaped, and its charts.
function keepFresh(part) {
  const period = Number(part.dataset.everyS) * 1000;
  const own = (selector) => [...part.querySelectorAll(selector)].filter((each) => each.closest("[data-live]") === part);
  const shown = new Map();
  let timer;
  let latest = 0;
  let answered = new Date();

  function show({ slots = {}, charts = {}, stale = false }) {
    for (const slot of own("[data-slot]")) {
      const html = slots[slot.dataset.slot];
      if (shown.get(slot) !== html) update(slot, html);
      shown.set(slot, html);
    }
    drawCharts(own("[data-chart]"), charts);
    part.classList.toggle("stale", stale);
  }

  async function refresh() {
    clearTimeout(timer);
    const turn = ++latest;
    // The choice of a range sets two things: the axis and its top.
    const pairs = ({ name, value }) => (name === "range" ? [...new URLSearchParams(value)] : value ? [[name, value]] : []);
    const choices = Object.fromEntries(own("[data-choice]").flatMap(pairs));
    // A spectrum comes thinned, so zooming in asks for the detail.
    const zoom = zooms.get(own("[data-chart=spectrum], [data-chart=waterfall]")[0]);
    if (zoom) [choices.low, choices.top] = zoom.map((x) => Math.max(x, 0));
    const path = `${part.dataset.live}?${new URLSearchParams(choices)}`;
    const answer = await ask(path, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => ({ ok: false }));
    if (turn !== latest) return;
    timer = setTimeout(() => document.hidden || refresh(), answer.ok ? period : 2000);
    part.classList.toggle("lost", !answer.ok);
    if (answer.ok) {
      answered = new Date();
      show(answer);
    }
    if (part.hasAttribute("data-pulse")) {
      const banner = document.getElementById("lost");
      const cause = answer.status === 401 ? answer.message : `No answer from the monitor since ${localTime(answered)}.`;
      const text = answer.ok ? "" : `${cause} What you see is out of date.`;
      if (banner.textContent !== text) Object.assign(banner, { textContent: text, hidden: answer.ok });
    }
  }

  part.addEventListener("change", ({ target }) => {
    if (!own("[data-choice]").includes(target)) return;
    // Another channel or quantity is shown at the same zoom, to be compared.
    if (!["channel", "quantity"].includes(target.name)) for (const chart of own("[data-chart]")) zooms.delete(chart);
    refresh();
  });
  part.addEventListener("zoom", refresh);
  // A tab in the background asks for nothing, so what it shows on its return is old until answered.
  document.addEventListener("visibilitychange", () => (document.hidden ? part.classList.add("lost") : refresh()));
  refreshers.push(refresh);
}

const refreshAll = () => Promise.all(refreshers.map((refresh) => refresh()));

async function ask(path, options) {
  const response = await fetch(location.origin + path, { ...options, headers: { ...HEADERS, ...options.headers } });
  return { ok: response.ok, status: response.status, ...(await response.json()) };
}

function tell(message, ok = true) {
  const output = document.querySelector("#reply output");
  // A live enrolment has a notice of its own, which may say the same already.
  const said = document.querySelector("#live-enrolment .reply")?.textContent === message;
  output.textContent = said ? "" : message;
  output.classList.toggle("refused", !ok);
}

async function send(form, button) {
  const path = button.getAttribute("formaction") ?? form.getAttribute("action");
  const fields = Object.fromEntries(new FormData(form, button));
  const post = (question, more) =>
    !question || confirm(question)
      ? ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ ...fields, ...more }) })
      : { ok: true, message: "Nothing was changed." };
  tell(button.dataset.busy ?? "Working…");
  let reply;
  try {
    reply = await post(button.dataset.question);
    if (reply.question) reply = await post(reply.question, { confirmed: true });
  } catch {
    reply = { ok: false, message: "No answer from the monitor. Check whether this took effect before trying again." };
  }
  await refreshAll();
  tell(reply.message, reply.ok);
}

// A second press is ignored. Disabling the form instead would take the focus away.
document.addEventListener("submit", (event) => {
  event.preventDefault();
  const { target: form, submitter } = event;
  if (sending.has(form)) return;
  sending.add(form);
  send(form, submitter).finally(() => sending.delete(form));
});

// The plots and the trends follow each other to a channel.
document.addEventListener("change", ({ target }) => {
  if (target.name !== "channel") return;
  for (const other of document.querySelectorAll("select[name=channel]")) {
    if (other.value === target.value || ![...other.options].some(({ value }) => value === target.value)) continue;
    other.value = target.value;
    other.dispatchEvent(new Event("change", { bubbles: true }));
  }
});

addEventListener("DOMContentLoaded", async () => {
  document.querySelector("#reply button").onclick = () => tell("");
  document.querySelectorAll("[data-live]").forEach(keepFresh);
  await refreshAll();
  // Only now has the page the height that a link to one of its parts needs.
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
});
