// Requests to the service, with the bearer token where it asks for one.
import { byId, setText } from "./dom.js";

const TOKEN = "coreset-token";
const dialog = byId("login");

dialog.querySelector("form").addEventListener("submit", () => {
  sessionStorage.setItem(TOKEN, byId("token").value.trim());
  byId("token").value = "";
});

function askForToken(refused) {
  if (refused) setText(byId("login-note"), "That token was refused. Try again.");
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

/** Fetches `v1/streams/...path`. A failure throws its cause; empty parameters are left out. */
export async function request(path, parameters = {}, timeoutSeconds = 60) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const url = `${["v1", "streams", ...path].map(encodeURIComponent).join("/")}?${query}`;
  const token = sessionStorage.getItem(TOKEN);
  const response = await fetch(url, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(1000 * timeoutSeconds),
  }).catch(() => {
    throw new Error("The service does not answer");
  });
  if (response.status === 401) {
    await askForToken(Boolean(token));
    return request(path, parameters, timeoutSeconds);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new Error(problem.detail ?? `The service answered with status ${response.status}`);
}

export const get = async (...query) => (await request(...query)).json();
