import { isBinary, utf8, viewBytes } from "./encoding.js";
import * as native from "./native.js";

/** The key of a blob's or a message's bytes, which are never changed in place. */
export const BYTES = Symbol("bytes");

/**
 * Joins text, binary data and blobs into new bytes.
 * @param {Iterable<unknown>} parts
 * @returns {native.Bytes}
 */
export function joinBytes(parts) {
  const chunks = Array.from(parts, (part) => {
    if (part instanceof Blob) return part[BYTES];
    return isBinary(part) ? viewBytes(part) : native.encode(String(part));
  });
  const bytes = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

export class Blob {
  /** @type {native.Bytes} */
  [BYTES];

  /**
   * @param {Iterable<unknown>} parts
   * @param {{ type?: string }} options
   */
  constructor(parts = [], { type = "" } = {}) {
    if (typeof parts !== "object" || isBinary(parts)) {
      throw new TypeError("a Blob is made from a list of parts, as in new Blob([data])");
    }
    this[BYTES] = joinBytes(parts);
    this.size = this[BYTES].length;
    this.type = /^[ -~]*$/.test(type) ? String(type).toLowerCase() : "";
  }

  /** @type {(start?: number, end?: number, type?: string) => Blob} */
  slice(start, end, type) {
    return new Blob([this[BYTES].subarray(start, end)], { type });
  }

  async text() {
    return utf8.decode(this[BYTES]);
  }

  async bytes() {
    return this[BYTES].slice();
  }

  async arrayBuffer() {
    return this[BYTES].slice().buffer;
  }
}

export class File extends Blob {
  /**
   * @param {Iterable<unknown>} parts
   * @param {string} name
   * @param {{ type?: string, lastModified?: number }} options
   */
  constructor(parts, name, options = {}) {
    super(parts, options);
    this.name = String(name);
    this.lastModified = options.lastModified ?? Date.now();
  }
}
