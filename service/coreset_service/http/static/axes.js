// Grid, tick labels, axis titles and, on a map, the scale bar.
import { distance } from "./format.js";

const METRES_PER_DEGREE = 111_195;
const [GRID, LABEL] = ["#17233a", "#94a5c0"];

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

/** Round values between `low` and `high`, about `wanted` of them, as [value, text]. */
function ticks(low, high, wanted, label) {
  const step = roundStep((high - low) / wanted);
  const decimals = Math.min(15, Math.max(0, -Math.floor(Math.log10(step))));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => {
    const value = (first + i) * step;
    return [value, label(value, decimals)];
  });
}

function plain(value, decimals) {
  const extreme = value !== 0 && (Math.abs(value) >= 1e12 || decimals > 6);
  return extreme ? Number(value.toPrecision(12)).toExponential() : value.toFixed(decimals);
}

const degrees = (value, decimals, sides) =>
  `${Math.abs(value).toFixed(decimals)}°${sides[+(value < 0)]}`;
const longitude = (value, decimals) =>
  degrees(value - 360 * Math.round(value / 360), decimals, "EW");
const latitude = (value, decimals) => (Math.abs(value) > 90 ? "" : degrees(value, decimals, "NS"));

function drawScaleBar(context, viewport) {
  const { left, top, height } = viewport.frame;
  const pixelsPerMetre = viewport.scales[1] / METRES_PER_DEGREE;
  const metres = roundStep(50 / pixelsPerMetre);
  context.fillRect(left + 12, top + height - 12, metres * pixelsPerMetre, 2);
  context.textAlign = "left";
  context.fillText(distance(metres, "geo"), left + 12, top + height - 22);
}

function drawTitles(context, { left, top, width, height }, [xTitle, yTitle]) {
  context.textAlign = "right";
  context.fillText(`${xTitle} →`, left + width - 6, top + height - 12, width - 12);
  context.textAlign = "left";
  if (yTitle) context.fillText(`↑ ${yTitle}`, left + 6, top + 12, width - 130);
}

export function drawAxes(context, viewport, { titles, geographic }) {
  const { left, top, width, height } = viewport.frame;
  const { toScreen, toPlane } = viewport.transform;
  const [west, north] = toPlane([left, top]);
  const [east, south] = toPlane([left + width, top + height]);
  const mark = (text, x, y, line) => {
    context.fillStyle = GRID;
    context.fillRect(...line);
    context.fillStyle = LABEL;
    context.fillText(text, x, y, context.textAlign === "right" ? left - 10 : undefined);
  };

  context.textAlign = "center";
  for (const [value, text] of ticks(west, east, width / 70, geographic ? longitude : plain)) {
    const [x] = toScreen([value, 0]);
    mark(text, x, top + height + 13, [Math.round(x), top, 1, height]);
  }
  context.textAlign = "right";
  const rows =
    titles[1] === null ? [] : ticks(south, north, height / 55, geographic ? latitude : plain);
  for (const [value, text] of rows) {
    const [, y] = toScreen([0, value]);
    mark(text, left - 6, y, [left, Math.round(y), width, 1]);
  }

  context.fillStyle = LABEL;
  if (geographic) drawScaleBar(context, viewport);
  else drawTitles(context, viewport.frame, titles);
}
