// Zooms a chart by mouse or by touch.
"use strict";

const LEAST_DRAG_PX = 12;
// Each zoomed chart's range of x.
const zooms = new Map();

function zoomTo(element, range) {
  if (range) zooms.set(element, range);
  else zooms.delete(element);
  drawChart(element, plots.get(element)?.chart);
  element.dispatchEvent(new Event("zoom", { bubbles: true }));
}

function enableZoom(element, plot) {
  const between = (...lefts) => lefts.map((left) => plot.posToVal(left, "x")).sort((a, b) => a - b);
  plot.hooks.setSelect = [({ select: { left, width } }) => width && zoomTo(element, between(left, left + width))];
  plot.over.addEventListener("dblclick", () => zoomTo(element));
  element.parentNode.querySelector(".unzoom").onclick = () => zoomTo(element);

  // One finger drags out a range, as the mouse does, and two pinch. A tap reads a value.
  const fingers = new Map();
  let range;
  const select = (left, width) => plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);
  const onTouch = (name, handle) => plot.over.addEventListener(name, (event) => event.pointerType === "touch" && handle(event));
  const lift = ({ type }) => {
    select(0, 0);
    // The browser cancels a touch once it takes it for scrolling.
    if (range && type === "pointerup") zoomTo(element, range);
    range = undefined;
    fingers.clear();
  };
  onTouch("pointerdown", ({ pointerId, offsetX }) => {
    fingers.set(pointerId, { start: offsetX, now: offsetX, value: plot.posToVal(offsetX, "x") });
  });
  onTouch("pointermove", ({ pointerId, offsetX }) => {
    if (!fingers.has(pointerId)) return;
    fingers.get(pointerId).now = offsetX;
    const [one, other] = fingers.values();
    if (!other) {
      const width = Math.abs(one.now - one.start);
      range = width >= LEAST_DRAG_PX ? between(one.start, one.now) : undefined;
      select(Math.min(one.start, one.now), range ? width : 0);
      return;
    }
    // Each finger keeps the value that it first touched.
    const perPixel = (other.value - one.value) / (other.now - one.now);
    if (!(perPixel > 0 && Math.abs(other.now - one.now) >= LEAST_DRAG_PX)) return;
    const min = one.value - one.now * perPixel;
    range = [Math.max(min, 0), min + plot.over.clientWidth * perPixel];
    zooms.set(element, range);
    select(0, 0);
    drawChart(element, plot.chart);
  });
  onTouch("pointerup", lift);
  onTouch("pointercancel", lift);
}
