// Numbers, times and cluster colours, as people read them.

const LOCALE = "en-US";
const whole = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });
const UNITS = [
  [86400, "day"],
  [3600, "hour"],
  [60, "minute"],
  [1, "second"],
];

export const count = (value) => (value < 1e7 ? whole : compact).format(value);
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-3)) return value.toExponential(1);
  return size >= 100 ? count(value) : String(Number(value.toPrecision(3)));
}

export function percent(ratio) {
  return ratio > 0 && ratio < 0.001 ? "<0.1%" : `${(100 * ratio).toFixed(1)}%`;
}

export function distance(value, geometry) {
  if (geometry !== "geo") return number(value);
  return value < 1000 ? `${Math.round(value)} m` : `${number(value / 1000)} km`;
}

/** Keeps the units and a decimal of large values: 1700000000.5 must not read as 1700000000. */
export function coordinate(value, geometry) {
  if (geometry === "geo") return value.toFixed(3);
  const size = Math.abs(value);
  return String(Number(size >= 1000 && size < 1e15 ? value.toFixed(1) : value.toPrecision(4)));
}

export function point(values, geometry) {
  const shown = values.slice(0, 4).map((value) => coordinate(value, geometry));
  return shown.join(", ") + (values.length > shown.length ? ", …" : "");
}

export function duration(seconds) {
  const [length, name] = UNITS.find(([length]) => seconds % length === 0) ?? UNITS.at(-1);
  return seconds === length ? name : `${seconds / length} ${name}s`;
}

export function interval(start, end) {
  const [from, to] = [new Date(start), new Date(end)];
  const style = { dateStyle: "medium", timeStyle: to - from < 36e5 ? "medium" : "short" };
  const dates = new Intl.DateTimeFormat(LOCALE, { ...style, hourCycle: "h23", timeZone: "UTC" });
  return `${dates.formatRange(from, to)} UTC`;
}

/** Hues a golden angle apart, in three tones, keep any run of ids easy to tell apart. */
export function clusterColor(id) {
  return `oklch(${[0.8, 0.71, 0.87][id % 3]} 0.15 ${((210 + id * 137.508) % 360).toFixed(1)})`;
}
