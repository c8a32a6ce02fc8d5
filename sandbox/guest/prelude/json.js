// An integer that a double cannot hold is read as a BigInt, which is written as a number again.
// Standard JavaScript would round it without a word, and a rounded id names something else.

import { utf8 } from "./encoding.js";
import * as native from "./native.js";

const { parse, stringify } = JSON;
const { rawJSON } = /** @type {JSON & { rawJSON(text: string): object }} */ (JSON);

/** @param {native.Bytes} bytes */
export function parseBytes(bytes) {
  const value = native.parseJson(bytes);
  // The standard also allows a byte-order mark and malformed UTF-8.
  return value === undefined ? parseSlowly(utf8.decode(bytes)) : value;
}

/** @param {string} text */
function parseSlowly(text) {
  return /\d{16}/.test(text) ? parse(text, keepDigits) : parse(text);
}

/** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
function keepDigits(_key, value, { source = "" } = {}) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && /^-?\d+$/.test(source) ? BigInt(source) : value;
}

JSON.parse = (source, reviver) => {
  const text = `${source}`;
  if (typeof reviver === "function") {
    /** @type {(this: unknown, key: string, value: unknown, context?: object) => unknown} */
    const revive = function (key, value, context) {
      return Reflect.apply(reviver, this, [key, keepDigits(key, value, context), context]);
    };
    return parse(text, revive);
  }
  const value = text.isWellFormed() ? native.parseJson(native.encode(text)) : undefined;
  return value === undefined ? parseSlowly(text) : value;
};

/** @type {(value: unknown, replacer?: any, space?: string | number) => string} */
JSON.stringify = (value, replacer, space) => {
  try {
    // This is the faster way, and the only one that takes a list of keys.
    if (typeof replacer !== "function") return stringify(value, replacer, space);
  } catch (error) {
    if (!(error instanceof TypeError) || Array.isArray(replacer)) throw error;
  }
  /** @type {(this: unknown, key: string, item: unknown) => unknown} */
  const replace = function (key, item) {
    const replaced = typeof replacer === "function" ? replacer.call(this, key, item) : item;
    return typeof replaced === "bigint" ? rawJSON(String(replaced)) : replaced;
  };
  return stringify(value, replace, space);
};
