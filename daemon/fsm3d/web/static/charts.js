// Draws the charts of fsm3d/web/charts.py with uPlot, and shows times in the reader's zone.
"use strict";

const plots = new Map();
const REACH_PX = matchMedia("(pointer: coarse)").matches ? 8 : 5;
const MAP_SHAPES = ["●", "▲", "■", "◆", "✚", "▼", "✖", "★"];
// Lines of one tone differ by their dashes.
const DASHES = [[], [6, 3], [2, 3], [9, 3, 2, 3]];
// From this many seconds between ticks: the label, then the second line that starts a new year, month and day.
const TIME_TICKS = [
  [28 * 86400, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [86400, "{D} {MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
  [0, "{HH}:{mm}:{ss}", "\n{D} {MMM}", null, "\n{D} {MMM}", null, null, null, 1],
];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const short = (value, digits = 4) => (value == null ? "–" : String(Number(value.toPrecision(digits))));
const isSpectral = (chart) => chart.x_unit === "Hz" || chart.x_unit === "orders";
const frequency = (chart, x) => `${x.toFixed(chart.x_unit === "Hz" ? 1 : 3)} ${chart.x_unit}`;
const localTime = (date, timeStyle = "medium") => date.toLocaleString([], { dateStyle: "medium", timeStyle, hourCycle: "h23" });

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    // A report's heading names the zone, for whoever reads it on paper.
    time.textContent = localTime(new Date(time.dateTime), time.closest("header") ? "long" : "medium");
  }
}

// A label takes the first of two rows that has room. Without room, an alert keeps its line and a frequency does not.
function drawMarks(plot, lengthPx) {
  const { ctx, bbox, chart } = plot;
  const px = devicePixelRatio;
  const rows = [[], []];
  const line = (tone, dashes, ...ends) => {
    ctx.strokeStyle = colour(tone);
    ctx.setLineDash(dashes.map((length) => length * px));
    ctx.beginPath();
    for (const [x, y] of ends) ctx.lineTo(x, y);
    ctx.stroke();
  };
  ctx.save();
  Object.assign(ctx, { font: `${11 * px}px system-ui`, textAlign: "left", textBaseline: "top", lineWidth: px });
  for (const { x: value, label, tone } of chart.marks) {
    const x = Math.round(plot.valToPos(value, "x", true));
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    const width = ctx.measureText(label).width + 6 * px;
    const left = Math.max(0, Math.min(x - width / 2, plot.width * px - width));
    const row = rows.findIndex((taken) => taken.every(([from, to]) => left + width < from || left > to));
    if (!label) {
      line(tone, [], [x, bbox.top], [x, bbox.top + 6 * px]);
    } else if (row >= 0 || chart.kind === "trend") {
      line(tone, [3, 3], [x, bbox.top], [x, bbox.top + (lengthPx ? lengthPx * px : bbox.height)]);
    }
    if (label && row >= 0) {
      ctx.fillStyle = colour(tone === "faint" ? "muted" : tone);
      ctx.fillText(label, left + 3 * px, bbox.top - (row + 1) * 13 * px);
      rows[row].push([left, left + width]);
    }
  }
  if (chart.limit) {
    const y = plot.valToPos(chart.limit, "y", true);
    line("muted", [6, 4], [bbox.left, y], [bbox.left + bbox.width, y]);
  }
  ctx.restore();
}

// Labels differ by shape and are named in place, because colour is kept for what is abnormal.
function drawMap(plot) {
  const { ctx, bbox, chart } = plot;
  const px = devicePixelRatio;
  ctx.save();
  Object.assign(ctx, { textAlign: "center", textBaseline: "middle" });
  chart.series.forEach((series, index) => {
    const points = series.y.flatMap((y, at) =>
      y == null ? [] : [[plot.valToPos(chart.x[at], "x", true), plot.valToPos(y, "y", true)]],
    );
    const shape = MAP_SHAPES[index % MAP_SHAPES.length];
    Object.assign(ctx, { font: `${10 * px}px system-ui`, fillStyle: colour(series.tone === "faint" ? "faint" : "signal") });
    for (const [x, y] of points) ctx.fillText(shape, x, y);
    Object.assign(ctx, { font: `${12 * px}px system-ui`, fillStyle: colour("ink") });
    const [x, y] = points.reduce((highest, point) => (point[1] < highest[1] ? point : highest));
    const half = ctx.measureText(series.label).width / 2;
    ctx.fillText(series.label, Math.max(half, Math.min(x, bbox.left + bbox.width - half)), y - 14 * px);
  });
  ctx.restore();
}

function lineOptions(chart) {
  const axis = { stroke: colour("muted"), font: "11px system-ui", grid: { stroke: colour("grid"), width: 1 }, ticks: { show: false } };
  const spectral = isSpectral(chart);
  // While nothing is pointed at, a spectrum's legend reads its tallest line.
  const legend = (series, format) => (plot, value, _, at) => {
    const idle = at == null && spectral;
    if (idle) value = plot.data[series]?.[tallest(plot, plot.scales.x.min, plot.scales.x.max)];
    return value == null ? "–" : `${format(value)}${idle && series === 0 ? " (the tallest line)" : ""}`;
  };
  const position = (x) => (trend ? localTime(new Date(x * 1000)) : spectral ? frequency(chart, x) : `${short(x, 6)} ${chart.x_unit}`);
  const trend = chart.kind === "trend";
  const alike = trend && chart.series.every(({ tone }) => tone === "signal");
  // Levels start at zero, so that noise does not look like news.
  const fromZero = (_, least, most) => (least < 0 ? uPlot.rangeNum(least, most, 0.1, true) : [0, Math.max(most, chart.limit) * 1.15 || 1]);
  return {
    padding: [28, 16, 0, 0],
    cursor: { y: false, points: { show: false }, ...(spectral && { dataIdx: nearestLine }) },
    legend: { markers: { dash: (_, series) => (alike ? ["solid", "dashed", "dotted", "double"][(series + 3) % DASHES.length] : "solid") } },
    scales: { x: { time: trend }, y: chart.kind === "log" ? { distr: 3 } : { range: fromZero } },
    axes: [
      { ...axis, size: trend ? 40 : 26, space: trend ? 70 : 52, values: trend ? TIME_TICKS : (_, ticks) => ticks.map((tick) => short(tick, 8)) },
      {
        ...axis,
        size: 62,
        grid: { ...axis.grid, filter: (_, ticks) => ticks.map((tick) => (isShown(chart, tick) ? tick : null)) },
        filter: (_, ticks) => ticks,
        values: (_, ticks) => ticks.map((tick) => (isShown(chart, tick) ? short(tick) : "")),
      },
    ],
    series: [
      { label: "at", value: legend(0, position) },
      ...chart.series.map((series, index) => ({
        label: series.label,
        stroke: colour(alike && index % (2 * DASHES.length) >= DASHES.length ? "faint" : series.tone),
        dash: alike ? DASHES[index % DASHES.length].map((length) => length * devicePixelRatio) : undefined,
        fill: series.tone === "baseline" ? colour("baseline") : undefined,
        width: trend ? 1.5 : 1,
        points: { show: false, filter: trend ? isolatedPoints : undefined, size: 4, fill: colour(series.tone) },
        value: legend(index + 1, (y) => `${short(y)} ${chart.y_unit}`),
      })),
    ],
    hooks: { draw: [drawMarks, ...(alike && chart.series.length > 1 ? [nameLines] : [])] },
  };
}

// Each line is named at its end, the highest first, as far as there is room.
function nameLines(plot) {
  const { ctx, bbox, chart } = plot;
  const px = devicePixelRatio;
  const shown = chart.series.filter((_, index) => plot.series[index + 1].show);
  const ends = shown.map(({ label, y }) => [plot.valToPos(y.findLast((value) => value != null), "y", true), label]);
  let free = -Infinity;
  ctx.save();
  Object.assign(ctx, { font: `${11 * px}px system-ui`, textAlign: "right", textBaseline: "bottom", fillStyle: colour("ink") });
  Object.assign(ctx, { strokeStyle: colour("card"), lineWidth: 3 * px });
  ctx.setLineDash([]);
  for (const [y, label] of ends.sort(([a], [b]) => a - b)) {
    if (y < free) continue;
    for (const paint of ["strokeText", "fillText"]) ctx[paint](label, bbox.left + bbox.width, y - 2 * px);
    free = y + 12 * px;
  }
  ctx.restore();
}

// The index of the signal's greatest value between two frequencies, if there is any.
function tallest(plot, low, high) {
  const [xs, ys] = [plot.data[0], plot.data.at(-1)];
  const within = xs.flatMap((x, at) => (x >= low && x <= high ? [at] : []));
  return within.reduce((best, at) => (ys[at] > ys[best] ? at : best), within[0]);
}

// A line is thinner than anyone can point, so the cursor takes the tallest within reach.
function nearestLine(plot, _, closest) {
  const [low, high] = [-REACH_PX, REACH_PX].map((side) => plot.posToVal(plot.cursor.left + side, "x"));
  return closest == null ? null : (tallest(plot, low, high) ?? closest);
}

// A logarithmic axis shows only powers of ten.
const isShown = (chart, tick) => chart.kind !== "log" || Number(tick.toExponential(0)[0]) === 1;

// A point between two gaps has no line to show it.
function isolatedPoints(plot, series) {
  const values = plot.data[series];
  return values.flatMap((value, at) => (value != null && values[at - 1] == null && values[at + 1] == null ? [at] : []));
}

function mapOptions(chart) {
  // Both axes have one scale, or the lesser component would pass for as much as the greater.
  const padded = (plot, least, most, axis) => {
    const [xs, ...ys] = plot.data;
    const extent = (values) => Math.max(...values) - Math.min(...values);
    const perPixel = Math.max(extent(xs) / plot.width, extent(ys.flat().filter((y) => y != null)) / plot.height) || 1;
    const half = 0.65 * perPixel * (axis === "x" ? plot.width : plot.height);
    return [(least + most) / 2 - half, (least + most) / 2 + half];
  };
  return {
    padding: [16, 8, 0, 8],
    cursor: { show: false },
    legend: { show: false },
    scales: { x: { time: false, range: padded }, y: { range: padded } },
    axes: [{ show: false }, { show: false }],
    series: [{}, ...chart.series.map(() => ({ paths: () => null, points: { show: false } }))],
    hooks: { draw: [drawMap] },
  };
}

const sizeOf = (element) => ({ width: element.clientWidth, height: element.dataset.chart === "waterfall" ? 320 : 210 });
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) plots.get(target)?.setSize(sizeOf(target));
});

function drawChart(element, chart) {
  const layout = JSON.stringify(chart && [chart.series.map(({ label, tone }) => [label, tone]), chart.kind, chart.x_unit, chart.y_unit]);
  let plot = plots.get(element);
  if (plot && plot.layout !== layout) {
    plot.destroy();
    plots.delete(element);
    plot = undefined;
  }
  if (!chart) return;
  // uPlot draws nothing without a series, and a waterfall has none of its own.
  const data = [chart.x, ...(chart.rows ? [chart.x] : chart.series.map((series) => series.y))];
  if (!plot) {
    const options = { map: mapOptions, waterfall: waterfallOptions }[chart.kind] ?? lineOptions;
    plot = new uPlot({ ...sizeOf(element), ...options(chart) }, data, element);
    plots.set(element, plot);
    resizer.observe(element);
    if (chart.kind !== "map") enableZoom(element, plot);
    element.parentNode.querySelector(".units").textContent = chart.x_unit && `: ${chart.y_unit} against ${chart.x_unit}`;
    element.dispatchEvent(new Event("plotted", { bubbles: true }));
  }
  Object.assign(plot, { chart, layout });
  // New data must not undo the reader's zoom.
  const [min, max] = zooms.get(element) ?? chart.x_range ?? [];
  plot.setData(data, min === undefined);
  if (min !== undefined) plot.setScale("x", { min, max });
  element.parentNode.querySelector(".unzoom").hidden = !zooms.has(element);
}

function drawCharts(elements, charts) {
  for (const element of elements) drawChart(element, charts[element.dataset.chart]);
}

addEventListener("DOMContentLoaded", () => {
  localiseTimes(document);
  const embedded = document.getElementById("charts");
  if (embedded) drawCharts(document.querySelectorAll("[data-chart]"), JSON.parse(embedded.textContent));
});
