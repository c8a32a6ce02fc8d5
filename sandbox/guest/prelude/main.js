// One run, from loading the tool to its result. src/lib.rs calls these exports.

import { describeError, failureCode } from "./errors.js";
import { pendingRequests } from "./fetch.js";
import "./globals.js";
import { Response } from "./messages.js";
import * as native from "./native.js";
import { nextTimerMs } from "./timers.js";

export { answer } from "./fetch.js";
export { fireTimer, startClock } from "./timers.js";

/** @type {"compiling" | "loading" | "running" | "returned" | "ended"} */
let phase = "compiling";
let output = "null";

/** @type {Map<Promise<unknown>, unknown>} */
const unhandledRejections = new Map();

/**
 * @param {{ default?: unknown }} exports
 * @param {Promise<void>} loaded
 * @param {unknown} input Undefined where the code is only to be checked.
 */
export async function start(exports, loaded, input) {
  phase = "loading";
  try {
    await loaded;
    const tool = exports.default;
    if (typeof tool !== "function") {
      throw new TypeError(
        "the code has no default function export; write `export default async function (input) {…}`",
      );
    }
    phase = "running";
    if (input !== undefined) output = toJson(await tool(input));
    if (phase === "running") phase = "returned";
  } catch (error) {
    fail(error);
  }
}

/** @returns {number} Milliseconds until the next timer. */
export function endTurn() {
  if (phase === "compiling" || phase === "ended") return Infinity;
  const timerMs = phase === "returned" ? Infinity : nextTimerMs();
  if (timerMs < Infinity || pendingRequests.size > 0) return timerMs;

  // Nothing more can happen, so nothing will handle these.
  if (unhandledRejections.size > 0) {
    fail(unhandledRejections.values().next().value, "a promise that nothing awaits was rejected: ");
  } else if (phase === "returned") {
    native.succeed(output);
  } else {
    fail("the code awaits a promise that nothing will settle");
  }
  return Infinity;
}

/** @param {unknown} error */
export function fail(error, context = "") {
  const loading = phase === "compiling" || phase === "loading";
  const code = loading ? "invalid_implementation" : "tool_error";
  phase = "ended";
  try {
    native.fail(failureCode(error) ?? code, context + describeError(error));
  } catch {
    native.fail(code, "the code threw a value that cannot be described");
  }
}

/**
 * @param {Promise<unknown>} promise
 * @param {unknown} reason
 * @param {boolean} handled
 */
export function trackRejection(promise, reason, handled) {
  if (handled) unhandledRejections.delete(promise);
  else unhandledRejections.set(promise, reason);
}

/** @param {unknown} result */
function toJson(result) {
  if (result instanceof Response) {
    throw new TypeError("the result is a Response; return `await response.json()` instead");
  }
  try {
    return JSON.stringify(result) ?? "null";
  } catch (error) {
    throw `the result is not JSON: ${describeError(error)}`;
  }
}
