// One answer on screen: its caption, the plot and the table, with the cluster picked in either.
import { byId, setText } from "./dom.js";
import * as format from "./format.js";
import { attachGestures } from "./gestures.js";
import { Plot } from "./plot.js";
import { project } from "./projection.js";
import { buildScene } from "./scene.js";
import { ClusterTable } from "./table.js";

const plot = new Plot(byId("plot"));
const table = new ClusterTable(toggle);
attachGestures(plot, toggle);
let selected = null;

function select(id) {
  selected = id;
  plot.select(id);
  table.select(id);
}

function toggle(id) {
  select(id === selected ? null : id);
}

function showCaption({ objective, count, key, start, end, clusters, sample, ...costs }) {
  const found = format.plural(clusters.length, `${objective} cluster`);
  setText(byId("headline"), count ? `${found} of ${format.plural(count, "point")}` : "No clusters");
  const coverage = [
    start && end ? format.interval(start, end) : "All time",
    key && `key ${key}`,
    sample?.points.length && `drawn from a coreset of ${format.count(sample.points.length)}`,
  ];
  setText(byId("coverage"), coverage.filter(Boolean).join(" · "));
  const quality = `mean cost ${format.number(costs.mean_cost)} · estimated error ${format.percent(costs.estimated_error)}`;
  setText(byId("quality"), clusters.length ? quality : "");
}

export function showPicture(answer, stream, view) {
  const { clusters, sample } = answer;
  showCaption(answer);
  table.show(clusters, stream.geometry);
  const projection = clusters.length > 0 && project(sample, stream, view, plot.scene?.projection);
  plot.show(projection ? buildScene(sample, clusters, projection) : null);
  select(clusters.some(({ id }) => id === selected) ? selected : null);
}

export function clearPicture() {
  setText(byId("headline"), "No answer yet");
  for (const id of ["coverage", "quality"]) setText(byId(id), "");
  table.show([]);
  plot.viewport.reset();
  plot.show(null);
  select(null);
}

/** Forgets where the user has moved the plot, for a picture with other axes. */
export function refitPicture() {
  plot.viewport.reset();
  plot.show(null);
}
