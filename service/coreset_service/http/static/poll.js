const INTERVAL_MS = 1000;

/**
 * Runs `step` about once a second while the tab is visible, never twice at a time. A slow step
 * earns a longer rest, so that an open page cannot keep the service busy.
 * Returns a function that asks for the next step at once.
 */
export function poll(step) {
  let hurried = false;
  let wake = () => {};
  const hurry = () => {
    hurried = true;
    wake();
  };

  async function loop() {
    for (;;) {
      const started = performance.now();
      hurried = false;
      if (!document.hidden) await step().catch(reportError);
      const rest = Math.min(
        10 * INTERVAL_MS,
        Math.max(INTERVAL_MS, 2 * (performance.now() - started)),
      );
      await new Promise((resolve) => {
        wake = resolve;
        setTimeout(resolve, hurried ? 0 : rest);
      });
    }
  }

  document.addEventListener("visibilitychange", hurry);
  queueMicrotask(loop);
  return hurry;
}
