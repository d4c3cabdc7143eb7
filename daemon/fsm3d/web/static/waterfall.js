// Draws a waterfall: frequency across, time upwards, and the darker the higher.
"use strict";

const HOUR_S = 3600;

// Each spectrum is drawn up to the next, unless that comes much later than usual: then nobody watched.
function rowSpans({ times }) {
  const steps = times.slice(1).map((time, row) => time - times[row]);
  const usual = [...steps].sort((a, b) => a - b)[steps.length >> 1] || HOUR_S;
  return times.map((time, row) => [time, time + (steps[row] <= 2.5 * usual ? steps[row] : usual)]);
}

const shadesOf = (rows) => (rows.bytes ??= Uint8Array.from(atob(rows.shades), (letter) => letter.charCodeAt(0)));

function drawWaterfall(plot) {
  const { ctx, bbox, chart } = plot;
  const picture = new ImageData(chart.x.length, chart.rows.times.length);
  // Squaring keeps the floor of noise pale.
  shadesOf(chart.rows).forEach((shade, at) => picture.data.set([20, 24, 30, shade ** 2 / 255], 4 * at));
  const source = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
  source.getContext("2d").putImageData(picture, 0, 0);
  const [left, right] = chart.x_range.map((x) => plot.valToPos(x, "x", true));
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  // On a narrow screen, picking columns instead of blending them would lose lines.
  ctx.imageSmoothingEnabled = right - left < picture.width;
  rowSpans(chart.rows).forEach((span, row) => {
    const [bottom, top] = span.map((time) => Math.round(plot.valToPos(time, "y", true)));
    ctx.drawImage(source, 0, row, picture.width, 1, left, top, right - left, Math.max(bottom - top, 1));
  });
  ctx.restore();
}

// The row and the darkest column within reach of the cursor, if it is over a spectrum.
function pointedAt(plot) {
  const { chart, cursor } = plot;
  if (!chart || !(cursor.left >= 0)) return;
  const time = plot.posToVal(cursor.top, "y");
  const row = rowSpans(chart.rows).findIndex(([from, to]) => from <= time && time <= to);
  const shades = shadesOf(chart.rows).subarray(row * chart.x.length);
  const [first, last] = [-REACH_PX, REACH_PX].map((side) => plot.posToIdx(cursor.left + side));
  let column = first;
  for (let at = first; at <= last; at++) if (shades[at] > shades[column]) column = at;
  if (row < 0 || !shades[column]) return;
  const { least, most } = chart.rows;
  return { time: chart.rows.times[row], x: chart.x[column], height: least * (most / least) ** ((shades[column] - 1) / 254) };
}

function waterfallOptions(chart) {
  const { axes, padding } = lineOptions(chart);
  const extent = (plot) => {
    const spans = rowSpans((plot.chart ?? chart).rows);
    return [spans[0][0], spans.at(-1)[1]];
  };
  const where = (plot) => {
    const point = pointedAt(plot);
    return point ? `${frequency(chart, point.x)}, ${localTime(new Date(point.time * 1000))}` : "–";
  };
  const height = (plot) => {
    const point = pointedAt(plot);
    return `${point ? "" : "black is "}${short(point?.height ?? (plot.chart ?? chart).rows.most, 2)} ${chart.y_unit}`;
  };
  return {
    padding,
    cursor: { points: { show: false } },
    legend: { markers: { show: false } },
    scales: { x: { time: false }, y: { time: true, range: extent } },
    axes: [{ ...axes[0], grid: { show: false } }, { ...axes[0], grid: { show: false }, size: 62, space: 50, values: TIME_TICKS }],
    series: [{ label: "at", value: where }, { label: "height", value: height, paths: () => null, points: { show: false } }],
    // uPlot renews its legend only when the cursor moves to another column.
    hooks: { draw: [drawWaterfall, drawTicks], setCursor: [(plot) => plot.setLegend({ idx: plot.cursor.idx }, false)] },
  };
}

// A full-height mark would hide the very line that it points to.
const drawTicks = (plot) => drawMarks(plot, 6);
