import { Blob } from "./blob.js";

/** @param {unknown} value */
export function structuredClone(value) {
  return clone(value, new Map());
}

/**
 * @param {unknown} value
 * @param {Map<object, object>} copies Keeps cycles and shared references as they are.
 * @returns {unknown}
 */
function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
    throw new DOMException("a function, symbol or promise cannot be cloned", "DataCloneError");
  }
  if (typeof value !== "object" || value === null || value instanceof Blob) return value;
  if (copies.has(value)) return copies.get(value);

  const copy = withoutChildren(value);
  copies.set(value, copy);
  if (value instanceof Map && copy instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  } else if (value instanceof Set && copy instanceof Set) {
    for (const item of value) copy.add(clone(item, copies));
  } else if (!ArrayBuffer.isView(value)) {
    for (const [key, item] of Object.entries(value)) {
      // Assignment would treat a key named __proto__ as the prototype.
      const property = { writable: true, enumerable: true, configurable: true };
      Object.defineProperty(copy, key, { ...property, value: clone(item, copies) });
    }
  }
  return copy;
}

/**
 * @param {object} value
 * @returns {object}
 */
function withoutChildren(value) {
  if (Array.isArray(value)) return Object.assign([], { length: value.length });
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) {
    return new DataView(value.buffer.slice(0), value.byteOffset, value.byteLength);
  }
  if (value instanceof Date || value instanceof RegExp || ArrayBuffer.isView(value)) {
    return Reflect.construct(value.constructor, [value]);
  }
  if (value instanceof Error) {
    const error = Object.setPrototypeOf(new Error(value.message), Object.getPrototypeOf(value));
    return Object.assign(error, { stack: value.stack });
  }
  return {};
}
