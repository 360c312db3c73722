// When things happen: polls, work that must not overlap, and updates that wait for a click to end.

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Gives the rest that is due after work that began at `start`, so that watching never loads the
 * server much. One slow turn, such as one that waited for a sign-in, earns none.
 */
function pacer() {
  let before = 0;
  return (/** @type {number} */ start) => {
    const took = performance.now() - start;
    const rest = Math.min(30_000, 3 * Math.min(before, took));
    before = took;
    return rest;
  };
}

/**
 * Runs `step` now and then again and again, while the tab is in view and until `signal` aborts.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 */
export async function poll(signal, step) {
  const restAfter = pacer();
  let wake = () => {};
  document.addEventListener("visibilitychange", () => wake(), { signal });
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const start = performance.now();
    if (isFirst || !document.hidden) await step();
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(resolve, Math.max(2000, restAfter(start)));
    });
  }
}

/**
 * Makes runs of `work` take turns, so that none undoes a later one. Calls that wait share one run.
 * @template T
 * @param {() => Promise<T>} work
 * @param {{ paced?: boolean }} [options] Whether slow work rests between its turns.
 * @returns {() => Promise<T>}
 */
export function inTurns(work, { paced = false } = {}) {
  const restAfter = pacer();
  /** @type {Promise<unknown>} */
  let free = Promise.resolve();
  /** @type {Promise<T> | undefined} */
  let next;
  return () => {
    if (next) return next;
    let start = 0;
    next = free.then(() => {
      [next, start] = [undefined, performance.now()];
      return work();
    });
    free = next.catch(() => {}).then(() => paced && sleep(restAfter(start)));
    return next;
  };
}

/** @type {Promise<unknown>} */
let press = Promise.resolve();

addEventListener(
  "pointerdown",
  () => {
    const pressed = new AbortController();
    const { signal } = pressed;
    const released = new Promise((resolve) => {
      // A menu that opens keeps the release to itself.
      for (const end of ["pointerup", "pointercancel", "contextmenu", "change"])
        addEventListener(end, resolve, { signal, capture: true });
      setTimeout(resolve, 10_000);
    });
    press = released.then(() => (pressed.abort(), sleep(0)));
  },
  { capture: true },
);

/** Resolves once the click or drag under way is over. What moves under a pressed pointer loses the click. */
export const pointerReleased = () => press;
