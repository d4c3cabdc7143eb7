// Harmonic and sideband cursors. A click or a tap sets them on the tallest line within reach.
"use strict";

const MOST_HARMONICS = 40;
const SIDEBANDS = [-4, -3, -2, -1, 0, 1, 2, 3, 4];
// For each spectrum's element: the lines that were picked, and their unit.
const picks = new Map();

const cursorMode = (element) => element.closest(".card").querySelector("[name=cursor]")?.value ?? "single";

// Where the cursors stand, each with its number, and what they read.
function cursorsOf(element, chart) {
  const { lines: [first, second] = [], unit } = picks.get(element) ?? {};
  const mode = cursorMode(element);
  if (mode === "single") return { cursors: [], reading: "" };
  if (unit !== chart.x_unit) return { cursors: [], reading: `Click ${mode === "harmonics" ? "the fundamental" : "the centre line"}.` };
  if (mode === "harmonics") {
    const cursors = Array.from({ length: MOST_HARMONICS }, (_, index) => [(index + 1) * first, index + 1]);
    return { cursors, reading: `Harmonics of ${frequency(chart, first)}` };
  }
  if (second === undefined) return { cursors: [[first, 0]], reading: `Centre at ${frequency(chart, first)}. Click a sideband.` };
  const spacing = Math.abs(second - first);
  const cursors = SIDEBANDS.map((side) => [first + side * spacing, side]);
  return { cursors, reading: `Sidebands of ${frequency(chart, first)}, ${frequency(chart, spacing)} apart` };
}

function drawCursors(element, plot) {
  const { ctx, bbox, chart } = plot;
  const { cursors, reading } = cursorsOf(element, chart);
  const px = devicePixelRatio;
  let free = -Infinity;
  ctx.save();
  Object.assign(ctx, { font: `${10 * px}px system-ui`, textAlign: "left", textBaseline: "top", fillStyle: colour("advisory") });
  for (const [value, number] of cursors) {
    const x = Math.round(plot.valToPos(value, "x", true));
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    ctx.globalAlpha = 0.45;
    ctx.fillRect(x, bbox.top, px, bbox.height);
    ctx.globalAlpha = 1;
    if (x < free) continue;
    ctx.fillText(number, x + 2 * px, bbox.top);
    free = x + 16 * px;
  }
  ctx.restore();
  plot.root.querySelector(".cursor-reading").textContent = reading;
}

document.addEventListener("plotted", ({ target: element }) => {
  const plot = plots.get(element);
  if (!["spectrum", "envelope"].includes(element.dataset.chart)) return;
  plot.root.append(Object.assign(document.createElement("p"), { className: "cursor-reading" }));
  plot.hooks.draw.push(() => drawCursors(element, plot));
  plot.over.addEventListener("click", ({ offsetX }) => {
    const [low, high] = [-REACH_PX, REACH_PX].map((side) => plot.posToVal(offsetX + side, "x"));
    const line = plot.chart.x[tallest(plot, low, high) ?? plot.posToIdx(offsetX)];
    const { lines = [], unit } = picks.get(element) ?? {};
    const isSideband = cursorMode(element) === "sidebands" && lines.length === 1 && unit === plot.chart.x_unit;
    picks.set(element, { lines: isSideband ? [...lines, line] : [line], unit: plot.chart.x_unit });
    plot.redraw(false);
  });
});

document.addEventListener("change", ({ target }) => {
  if (target.name !== "cursor") return;
  for (const element of target.closest(".card").querySelectorAll("[data-chart]")) {
    picks.delete(element);
    plots.get(element)?.redraw(false);
  }
});
