// An answer laid out on the plane: what the plot draws, in data units.
import { range } from "./projection.js";

const TAIL = 0.002;

/** The span of the bulk of the weight, widened to take in all but the far outliers. */
function extent(dots, marks, axis) {
  const sorted = dots.toSorted((a, b) => a.at[axis] - b.at[axis]);
  const quantile = (ordered) => {
    let share = 0;
    return ordered.find((dot) => (share += dot.share) > TAIL).at[axis];
  };
  const [low, high] = [quantile(sorted), quantile(sorted.toReversed())];
  const reach = (high - low) / 4 || Infinity;
  const values = sorted.map((dot) => dot.at[axis]);
  const near = values.filter((value) => value >= low - reach && value <= high + reach);
  const centers = marks.filter(({ share }) => share > TAIL).map(({ at }) => at[axis]);
  return range([...near, ...centers]);
}

export function buildScene({ points, weights, labels }, clusters, projection) {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const dots = points.map((point, i) => ({
    point,
    at: projection.place(point),
    weight: weights[i],
    share: weights[i] / total,
    id: labels[i],
  }));
  const marks = clusters.map(({ id, center, ends, share }) => ({
    id,
    at: (projection.placeCenter ?? projection.place)(center),
    share,
    // By way of the centre, since a stretch may go the long way round the globe.
    stretch: ends && projection.path([ends[0], center, ends[1]]),
  }));
  return {
    projection,
    marks,
    dots: dots.sort((a, b) => b.weight - a.weight), // light dots are drawn over heavy ones
    box: [extent(dots, marks, 0), projection.titles[1] === null ? [-3, 3] : extent(dots, marks, 1)],
  };
}
