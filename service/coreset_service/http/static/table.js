// The cluster table. Rows are kept by cluster id, so focus and clicks survive a refresh.
import { byId, element, setText } from "./dom.js";
import * as format from "./format.js";

export class ClusterTable {
  #body = byId("rows");
  #rows = new Map();
  #onPick;

  constructor(onPick) {
    this.#onPick = onPick;
  }

  show(clusters, geometry) {
    const focused = document.activeElement;
    this.#rows = new Map(clusters.map(({ id }) => [id, this.#rows.get(id) ?? this.#newRow(id)]));
    for (const { id, share, weight, radius, center } of clusters) {
      const row = this.#rows.get(id);
      row.style.setProperty("--share", share / clusters[0].share);
      const texts = [
        format.percent(share),
        format.number(weight),
        format.distance(radius, geometry),
        format.point(center, geometry),
      ];
      texts.forEach((text, i) => setText(row.cells[i + 1], text));
      row.cells[4].title = texts[3];
    }
    const rows = [...this.#rows.values()];
    if (
      rows.length === this.#body.rows.length &&
      rows.every((row, i) => row === this.#body.rows[i])
    )
      return;
    this.#body.replaceChildren(...rows);
    if (this.#body.contains(focused)) focused.focus({ preventScroll: true });
  }

  select(selected) {
    for (const [id, row] of this.#rows) {
      row.querySelector("button").setAttribute("aria-pressed", id === selected);
    }
  }

  #newRow(id) {
    const button = element("button", { type: "button" }, String(id));
    button.setAttribute("aria-label", `Cluster ${id}`);
    const cells = ["share", "", "", "center"].map((className) => element("td", { className }));
    const row = element("tr", {}, element("th", { scope: "row" }, button), ...cells);
    row.style.setProperty("--color", format.clusterColor(id));
    row.addEventListener("click", () => this.#onPick(id));
    return row;
  }
}
