// The two leading principal components of weighted points, by orthogonal iteration.

const ROUNDS = 30;

export function dot(a, b) {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}

export function unit(vector) {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}

function combine(rows, factors) {
  const sum = rows[0].map(() => 0);
  rows.forEach((row, index) => {
    for (let i = 0; i < row.length; i++) sum[i] += factors[index] * row[i];
  });
  return sum;
}

function orthonormal([first, second]) {
  const leading = unit(first);
  return [leading, unit(combine([second, leading], [1, -dot(second, leading)]))];
}

/** Starting from the `previous` axes keeps the picture from flipping between refreshes. */
export function principalComponents(points, weights, previous) {
  const total = weights.reduce((sum, weight) => sum + weight, 0);
  const shares = weights.map((weight) => weight / total);
  const mean = combine(points, shares);
  const rows = points.map((point) => point.map((value, i) => value - mean[i]));
  const spread = (axis) =>
    combine(
      rows,
      rows.map((row, i) => shares[i] * dot(row, axis)),
    );

  // A dash of a fixed direction lets the iteration leave an axis that no longer leads.
  let axes = [1, 2].map((wave, a) =>
    mean.map((_, i) => (previous?.[a][i] ?? 0) + 1e-3 * Math.sin(wave * (i + 1))),
  );
  for (let round = 0; round < ROUNDS; round++) axes = orthonormal(axes.map(spread).map(unit));

  const variance =
    dot(
      shares,
      rows.map((row) => dot(row, row)),
    ) || 1;
  return { mean, axes, explained: axes.map((axis) => dot(spread(axis), axis) / variance) };
}
