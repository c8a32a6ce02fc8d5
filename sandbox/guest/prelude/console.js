import { describeError } from "./errors.js";
import * as native from "./native.js";

const MAX_DEPTH = 6;
const MAX_ITEMS = 100;

/**
 * Any value on one line, much as it would be written in code.
 * @param {unknown} value
 * @param {unknown[]} ancestors
 * @returns {string}
 */
export function inspect(value, ancestors = []) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return `[Function ${value.name}]`;
  if (typeof value !== "object" || value === null || value instanceof RegExp) return String(value);
  if (value instanceof Error) return describeError(value, ancestors.length + 1);
  if (ancestors.includes(value)) return "[Circular]";
  if (ancestors.length >= MAX_DEPTH) return "…";

  const path = [...ancestors, value];
  if ("toJSON" in value && typeof value.toJSON === "function") return inspect(value.toJSON(), path);
  const kind = value.constructor?.name ?? "Object";
  const prefix = kind === "Object" || kind === "Array" ? "" : `${kind} `;
  if (Symbol.iterator in value && !("next" in value)) {
    const items = /** @type {Iterable<unknown>} */ (value);
    return `${prefix}[${list(items, (item) => inspect(item, path))}]`;
  }
  const entries = Object.entries(value);
  return `${prefix}{${list(entries, ([key, item]) => `${key}: ${inspect(item, path)}`)}}`;
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string} show
 */
function list(items, show) {
  const shown = [];
  for (const item of items) {
    if (shown.length === MAX_ITEMS) return `${shown.join(", ")}, …`;
    shown.push(show(item));
  }
  return shown.join(", ");
}

/** @param {unknown} value */
function toText(value) {
  return typeof value === "string" ? value : inspect(value);
}

/** @param {string} prefix */
function logger(prefix) {
  return (/** @type {unknown[]} */ ...values) => {
    const [first, ...rest] = values.map(toText);
    const filled = first?.replace(/%[sdifoOj]/g, (specifier) => rest.shift() ?? specifier);
    native.log(prefix + [filled, ...rest].join(" "));
  };
}

const log = logger("");
const error = logger("error: ");
const ignore = () => {};

export const console = {
  log,
  info: log,
  debug: log,
  trace: log,
  dir: log,
  table: log,
  group: log,
  groupCollapsed: log,
  warn: logger("warning: "),
  error,
  assert(/** @type {unknown} */ holds, /** @type {unknown[]} */ ...values) {
    if (!holds) error("assertion failed", ...values);
  },
  groupEnd: ignore,
  count: ignore,
  time: ignore,
  timeLog: ignore,
  timeEnd: ignore,
};
