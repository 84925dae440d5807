// What the page says about its own state: one word, a notice, and whether the picture is stale.
import { byId, setText, showText } from "./dom.js";

const STALE_SECONDS = 20;

function judge({ stream, rate, answer, answeredAt, statusError, answerError, paused }) {
  if (statusError) return { word: "Offline", cause: statusError, stale: true };
  if (!stream) return { word: "Connecting" };
  if (paused) return { word: "Paused", cause: stream.problem };
  if (answerError) return { word: "Error", cause: answerError, stale: true };
  if (stream.problem) return { word: "Error", cause: stream.problem };
  if (answer && Date.now() - answeredAt > 1000 * STALE_SECONDS) {
    return { word: "Stale", cause: "The next answer is slow to come", stale: true };
  }
  if (!stream.ready) return { word: "Starting" };
  if (answer?.complete === false) return { word: "Incomplete", cause: answer.incomplete_reason };
  return { word: rate === 0 && !stream.lag ? "Idle" : "Live" };
}

function emptyMessage({ stream, answer, answerError, statusError }) {
  if (answer?.clusters.length) return null;
  if (!answer) return answerError || statusError ? "No answer." : "Working out the first answer…";
  if (stream.count === 0) return `No points yet. Publish some to the topic “${stream.topic}”.`;
  return answer.start
    ? "No points in this window. Choose a longer one, or all time."
    : "No points to show.";
}

export function showCondition(state) {
  const { word, cause, stale } = judge(state);
  setText(byId("state"), word);
  byId("state").dataset.state = word;
  byId("figure").classList.toggle("stale", Boolean(stale));
  const shownAt = stale && state.answer && new Date(state.answeredAt).toLocaleTimeString();
  showText(byId("notice"), shownAt ? `${cause}. The picture is from ${shownAt}.` : cause);
  showText(byId("empty"), emptyMessage(state));
}
