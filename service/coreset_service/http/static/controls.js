// The query and view controls. The query lives in the address, so that a view can be shared.
import { byId, setOptions, setText } from "./dom.js";
import { duration } from "./format.js";

const WINDOWS = [10, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86400, 7 * 86400];
const NOT_A_CLUSTERING = /-regression|^cur\b/;

const form = byId("controls");
const inputs = form.elements;
const axes = byId("axes").elements;

const reveal = (input, visible) => (input.closest("label").hidden = !visible);
const named = (names) => names.map((name) => [name, name]);
const linked = () => new URLSearchParams(location.hash.slice(1));
const showK = () => setText(byId("k"), inputs.k.value);

export const query = () => Object.fromEntries(new FormData(form));
export const view = () => ({
  mode: axes.mode.value,
  x: Number(axes.x.value),
  y: Number(axes.y.value),
});

export function offerStreams(streams) {
  setOptions(inputs.stream, named(streams.map(({ name }) => name)), linked().get("stream"));
}

function windowChoices(longest) {
  const shorter = WINDOWS.filter((seconds) => seconds < longest && seconds >= longest / 30);
  const spans = longest ? [longest, ...shorter.reverse()] : [];
  return [...spans.map((seconds) => [seconds, `Last ${duration(seconds)}`]), ["", "All time"]];
}

/** Offers what this stream can answer, preset from the address if that names the stream. */
export function offerOptions(stream) {
  const wanted = linked().get("stream") === stream.name ? linked() : new URLSearchParams();
  const clusterings = stream.objectives.filter((name) => !NOT_A_CLUSTERING.test(name));
  setOptions(inputs.objective, named(clusterings), wanted.get("objective"));
  Object.assign(inputs.k, { max: stream.k, value: Number(wanted.get("k")) || stream.k });
  showK();
  setOptions(inputs.window, windowChoices(stream.window), wanted.get("window"));
  reveal(inputs.window, stream.window);
  inputs.key.value = (stream.key_field && wanted.get("key")) ?? "";
  reveal(inputs.key, stream.key_field);

  const fields = stream.fields.map((name, index) => [index, name]);
  setOptions(axes.x, fields, "0");
  setOptions(axes.y, fields, "1");
  byId("axes").hidden = fields.length <= 2;
}

export function offerKeys(keys) {
  byId("keys").replaceChildren(...keys.map(({ key }) => new Option("", key)));
}

export function listen({ onStream, onQuery, onView, onKeysWanted }) {
  form.addEventListener("submit", (event) => event.preventDefault());
  inputs.k.addEventListener("input", showK);
  inputs.key.addEventListener("focus", onKeysWanted);
  form.addEventListener("change", ({ target }) => {
    const switched = target === inputs.stream;
    history.replaceState(
      null,
      "",
      `#${new URLSearchParams(switched ? { stream: target.value } : query())}`,
    );
    (switched ? onStream : onQuery)();
  });
  byId("axes").addEventListener("change", () => {
    for (const axis of [axes.x, axes.y]) reveal(axis, axes.mode.value === "fields");
    onView();
  });
}
