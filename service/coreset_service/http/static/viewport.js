// Which part of the plane is on screen. It follows the data until the user moves it.

const PADDING = 0.04;
const MOST_STRETCH = 8; // past this, true proportions would leave a sliver, so each axis fills the frame

function padded([low, high]) {
  const margin = PADDING * (high - low) || Math.max(0.01, 1e-9 * Math.abs(low));
  return [low - margin, high + margin];
}

const span = ([low, high]) => high - low;

export class Viewport {
  frame = { left: 0, top: 0, width: 1, height: 1 }; // in CSS pixels
  #box = null;
  #projection = null;
  #moved = false;

  reset() {
    this.#box = null;
    this.#moved = false;
  }

  /** Refits only when the data has left the view or shrunk a lot, so the picture holds still. */
  follow({ box, projection }) {
    const suits = (held, axis) =>
      held[0] <= box[axis][0] && box[axis][1] <= held[1] && span(box[axis]) > 0.55 * span(held);
    if (this.#moved || this.#box?.every(suits)) return;
    this.#box = box.map(padded);
    this.#projection = projection;
  }

  /** Pixels per unit, for x and y. */
  get scales() {
    const fills = [this.frame.width / span(this.#box[0]), this.frame.height / span(this.#box[1])];
    const { aspect, geographic } = this.#projection;
    const [x, y] = [fills[0] / aspect, fills[1]];
    if (!geographic && (!aspect || Math.max(x / y, y / x) > MOST_STRETCH)) return fills;
    return [Math.min(x, y) * aspect, Math.min(x, y)];
  }

  /** The maps between plane and screen, as they stand now. */
  get transform() {
    const [scaleX, scaleY] = this.scales;
    const [x0, y0] = this.#box.map(([low, high]) => (low + high) / 2);
    const { left, top, width, height } = this.frame;
    const [middleX, middleY] = [left + width / 2, top + height / 2];
    return {
      toScreen: ([x, y]) => [middleX + (x - x0) * scaleX, middleY - (y - y0) * scaleY],
      toPlane: ([x, y]) => [x0 + (x - middleX) / scaleX, y0 - (y - middleY) / scaleY],
    };
  }

  shows([x, y]) {
    const { left, top, width, height } = this.frame;
    return x >= left && x <= left + width && y >= top && y <= top + height;
  }

  pan(right, down) {
    const [scaleX, scaleY] = this.scales;
    const shift = [-right / scaleX, down / scaleY];
    this.#move((edge, axis) => edge + shift[axis]);
  }

  /** Zooms about a screen position, by default the middle. */
  zoom(factor, position) {
    const middle = this.#box.map(([low, high]) => (low + high) / 2);
    const anchor = position ? this.transform.toPlane(position) : middle;
    this.#move((edge, axis) => anchor[axis] + (edge - anchor[axis]) / factor);
  }

  #move(moveEdge) {
    const box = this.#box.map((edges, axis) => edges.map((edge) => moveEdge(edge, axis)));
    const resolvable = (edges) => span(edges) > 1e-12 * Math.abs(edges[0]) && span(edges) < 1e300;
    if (box.every(resolvable)) this.#box = box;
    this.#moved = true;
  }
}
