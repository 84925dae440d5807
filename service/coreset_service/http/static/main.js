// Polls the stream's status and its clustering, each at its own pace, and hands them to the parts.
import { get, request } from "./api.js";
import { showCondition } from "./condition.js";
import * as controls from "./controls.js";
import { showCounters, showRejections } from "./counters.js";
import { byId, element, setText, showText } from "./dom.js";
import { clearPicture, refitPicture, showPicture } from "./picture.js";
import { poll } from "./poll.js";

const STATUS_TIMEOUT_SECONDS = 10;
const [FEWEST_DOTS, MOST_DOTS, MOST_VALUES] = [300, 4000, 100_000];

const state = {
  stream: null,
  rate: null,
  answer: null,
  answeredAt: 0,
  statusError: null,
  answerError: null,
  paused: false,
};
let queryNumber = 0; // rises with each change of the query, so that late replies can be dropped

function update(changes) {
  showCondition(Object.assign(state, changes));
}

async function refreshStatus() {
  if (!controls.query().stream) controls.offerStreams(await get([]));
  const name = controls.query().stream;
  const stream = await get([name], {}, STATUS_TIMEOUT_SECONDS);
  if (name !== controls.query().stream) return;
  if (!state.stream) {
    document.title = `${name} · Coreset`;
    controls.offerOptions(stream);
    hurryAnswer();
  }
  update({ stream, rate: showCounters(stream), statusError: null });
  if (byId("rejections").open) showRejections(await get([name, "rejections"]));
}

async function refreshAnswer() {
  const { stream } = state;
  if (!stream || (state.paused && state.answer)) return;
  const asked = queryNumber;
  const { objective, k, window, key } = controls.query();
  const affordable = Math.round(MOST_VALUES / stream.fields.length);
  const points = Math.min(MOST_DOTS, Math.max(FEWEST_DOTS, 2 * k, affordable));
  try {
    const answer = await get([stream.name, "clustering"], { objective, k, window, key, points });
    if (asked !== queryNumber) return;
    showPicture(answer, stream, controls.view());
    update({ answer, answeredAt: Date.now(), answerError: null });
  } catch (error) {
    if (asked !== queryNumber) return;
    if (!state.answer) clearPicture(); // what is on screen answers an earlier query
    update({ answerError: error.message });
  }
}

const hurryAnswer = poll(refreshAnswer);
const hurryStatus = poll(() =>
  refreshStatus().catch((error) => update({ statusError: error.message })),
);

function changeQuery() {
  queryNumber++;
  update({ answer: null, answerError: null });
  hurryAnswer();
}

async function download() {
  const { stream, window, key } = controls.query();
  const response = await request([stream, "coreset"], { window, key, format: "csv" });
  const href = URL.createObjectURL(await response.blob());
  element("a", { href, download: `${stream}-coreset.csv` }).click();
  URL.revokeObjectURL(href);
}

controls.listen({
  onStream() {
    update({ stream: null, answer: null });
    clearPicture();
    changeQuery();
    hurryStatus();
  },
  onQuery: changeQuery,
  onView() {
    refitPicture();
    if (state.answer) showPicture(state.answer, state.stream, controls.view());
  },
  async onKeysWanted() {
    controls.offerKeys((await get([controls.query().stream, "keys"])).keys);
  },
});

byId("login").addEventListener("close", hurryStatus);
byId("rejections").addEventListener("toggle", hurryStatus);
byId("download").addEventListener("click", () =>
  download().catch((error) => showText(byId("notice"), error.message)),
);
byId("pause").addEventListener("click", ({ target }) => {
  update({ paused: !state.paused });
  setText(target, state.paused ? "Resume" : "Pause");
  hurryAnswer();
});
