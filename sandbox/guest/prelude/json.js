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
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? BigInt(source) : value;
}

/** @param {unknown} value */
function asJson(value) {
  return typeof value === "bigint" ? rawJSON(String(value)) : value;
}

JSON.parse = (source, reviver) => {
  if (typeof reviver === "function") return parse(source, reviver);
  const text = `${source}`;
  const value = text.isWellFormed() ? native.parseJson(native.encode(text)) : undefined;
  return value === undefined ? parseSlowly(text) : value;
};

Object.defineProperty(BigInt.prototype, "toJSON", {
  configurable: true,
  writable: true,
  value() {
    return asJson(BigInt(this));
  },
});

/** @type {(value: unknown, replacer?: any, space?: string | number) => string} */
JSON.stringify = (value, replacer, space) => {
  if (typeof replacer !== "function") return stringify(value, replacer, space);
  // A replacer that looks for BigInts must see them, and not what `toJSON` has made of them.
  return stringify(
    value,
    function (key, item) {
      return asJson(replacer.call(this, key, typeof this[key] === "bigint" ? this[key] : item));
    },
    space,
  );
};
