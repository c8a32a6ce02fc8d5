// How an error reads to the person or model who has to fix the tool.

import { inspect } from "./console.js";

const MODULES = "a tool has no modules; use globals such as fetch, URL and crypto";
const EXPORT = "write `export default async function (input) {…}`";
const HTTP = "use fetch";
const BIG_INTEGERS =
  "a JSON integer beyond 2^53 is a BigInt; compare with <, or convert with Number()";

/** These stay undefined, so that code which tests for one with `typeof` takes its other path. */
const ADVICE_FOR_MISSING_GLOBALS = new Map([
  [
    "Buffer",
    "use new TextEncoder().encode(text).toBase64(), " +
      "new TextDecoder().decode(Uint8Array.fromBase64(base64)), or toHex and fromHex",
  ],
  ["Intl", "use toISOString, toFixed, padStart or localeCompare"],
  ["Temporal", "use Date"],
  ["process", "take values from the input; the host adds credentials to each request"],
  ["require", MODULES],
  ["module", EXPORT],
  ["exports", EXPORT],
  ["axios", HTTP],
  ["XMLHttpRequest", HTTP],
  ["DOMParser", "use regular expressions on the text"],
  ["setImmediate", "use setTimeout"],
]);

/** @type {WeakMap<object, string>} */
const failureCodes = new WeakMap();

/**
 * An error that ends the run with the host's own code, unless the tool catches it.
 * @param {{ code: string, message: string }} failure
 * @param {string | undefined} stack
 */
export function hostError({ code, message }, stack) {
  const error = new TypeError(message);
  error.stack = stack;
  failureCodes.set(error, code);
  return error;
}

/** @param {unknown} error */
export function failureCode(error) {
  if (!(error instanceof Error)) return undefined;
  const tooLarge = error.name === "InternalError" && /out of memory|too long/.test(error.message);
  return tooLarge ? "memory_limit" : failureCodes.get(error);
}

/**
 * The innermost place in the tool's own code, as a suffix for a message.
 * @param {unknown} stack
 */
export function placeIn(stack) {
  const place = /\btool\.js:(\d+):(\d+)/.exec(String(stack));
  return place ? ` (line ${place[1]}, column ${place[2]})` : "";
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function describeError(error, depth = 0) {
  if (typeof error === "string" && error) return error;
  if (!(error instanceof Error)) return `${depth ? "" : "the code threw "}${inspect(error)}`;

  // The stack of a tool's own kind of error starts in its constructor, which says little.
  const stack = String(error.stack).replace(`at ${error.constructor.name} (tool.js`, "");
  let text = `${error.name}: ${error.message}${placeIn(stack)}`;
  const missing = error instanceof ReferenceError && /^(\w+) is not defined$/.exec(error.message);
  const advice = missing && ADVICE_FOR_MISSING_GLOBALS.get(missing[1]);
  if (advice) text += `; ${advice}`;
  if (error instanceof TypeError && /bigint/i.test(error.message)) text += `; ${BIG_INTEGERS}`;

  const cause = error instanceof AggregateError ? error.errors[0] : error.cause;
  if (cause !== undefined && depth < 3) text += `; caused by ${describeError(cause, depth + 1)}`;
  return text;
}
