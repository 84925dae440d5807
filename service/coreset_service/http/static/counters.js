// The stream's live counters: rate, count, lag, rejections and missed input.
import { byId, element, setText } from "./dom.js";
import * as format from "./format.js";

const HISTORY = 60;
const RATE_SECONDS = 10; // other nodes' counts advance in steps, one per checkpoint

let samples = [];

/** Adds a sample and returns the points per second lately, or null while that is unknown. */
function measureRate({ name, count, complete }) {
  const time = performance.now() / 1000;
  const last = samples.at(-1);
  // A partition that joins or leaves the count is not ingest.
  if (last?.name !== name || count < last.count || complete !== last.complete) samples = [];
  const base = samples.findLast((sample) => time - sample.time >= RATE_SECONDS) ?? samples[0];
  const rate = time - base?.time > 0.5 ? (count - base.count) / (time - base.time) : null;
  samples = [...samples.slice(1 - HISTORY), { name, time, count, complete, rate }];
  return rate;
}

function drawRates() {
  const rates = samples.map(({ rate }) => rate).filter((rate) => rate !== null);
  const peak = 1.25 * Math.max(1, ...rates);
  const step = (HISTORY - 1) / Math.max(1, rates.length - 1);
  const places = rates.map((rate, i) => `${i * step},${20 - (20 * rate) / peak}`);
  byId("spark").setAttribute("points", places.join(" "));
  byId("spark-area").setAttribute("points", `0,20 ${places.join(" ")} ${HISTORY - 1},20`);
}

/** Shows a stream's status, and returns its rate. */
export function showCounters(stream) {
  const rate = measureRate(stream);
  setText(byId("rate"), rate === null ? "–" : format.number(rate));
  drawRates();

  const reasons = Object.entries(stream.rejected).filter(([, count]) => count > 0);
  const rejected = reasons.reduce((sum, [, count]) => sum + count, 0);
  for (const [id, value] of Object.entries({
    count: stream.count,
    lag: stream.lag,
    rejected,
    missed: stream.missed,
  })) {
    setText(byId(id), value === null ? "–" : format.count(value));
  }
  byId("rejected").classList.toggle("alarming", rejected > 0);
  byId("missed").classList.toggle("alarming", stream.missed > 0);
  byId("rejections").hidden = rejected === 0;
  const counts = reasons.map(([reason, count]) => `${reason} ${format.count(count)}`);
  setText(byId("reasons"), `Rejected: ${counts.join(", ")}`);
  return rate;
}

export function showRejections(rejections) {
  const rows = rejections.map(({ reason, field, partition, offset }) =>
    element(
      "tr",
      {},
      ...[reason, field ?? "", partition, offset].map((value) => element("td", {}, String(value))),
    ),
  );
  byId("recent").replaceChildren(...rows);
}
