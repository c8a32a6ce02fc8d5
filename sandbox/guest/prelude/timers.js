// Timers live here, so that they count against the run's memory. The host knows only the next one.

/** @typedef {{ id: number, dueMs: number, intervalMs?: number, callback: () => void }} Timer */

/** @type {Timer[]} The next one last. */
const queue = [];
let lastId = 0;

// The built-in clock counts from the snapshot's time, which is zero.
const nowMs = globalThis.performance.now;

export const performance = {
  timeOrigin: 0,
  now: () => nowMs() - performance.timeOrigin,
};

export function startClock() {
  performance.timeOrigin = nowMs();
}

/** @param {Timer} timer */
function enqueue(timer) {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (queue[middle].dueMs > timer.dueMs) low = middle + 1;
    else high = middle;
  }
  queue.splice(low, 0, timer);
}

/** @param {boolean} repeats */
function scheduler(repeats) {
  /** @type {(callback: Function, delayMs?: unknown, ...args: unknown[]) => number} */
  return (callback, delayMs, ...args) => {
    if (typeof callback !== "function") throw new TypeError("a timer needs a function to call");
    const waitMs = Math.max(1, Number(delayMs) || 0);
    enqueue({
      id: ++lastId,
      dueMs: nowMs() + Math.min(waitMs, 2 ** 31),
      intervalMs: repeats ? waitMs : undefined,
      callback: () => callback(...args),
    });
    return lastId;
  };
}

export const setTimeout = scheduler(false);
export const setInterval = scheduler(true);

/** @param {unknown} id */
export function clearTimeout(id) {
  const index = queue.findIndex((timer) => timer.id === id);
  if (index >= 0) queue.splice(index, 1);
}

export function nextTimerMs() {
  return Math.max(0, (queue.at(-1)?.dueMs ?? Infinity) - nowMs());
}

export function fireTimer() {
  const timer = queue.pop();
  if (timer?.intervalMs) enqueue({ ...timer, dueMs: nowMs() + timer.intervalMs });
  timer?.callback();
}
