import * as native from "./native.js";

/** @import { Bytes } from "./native.js" */

/**
 * @param {unknown} value
 * @returns {value is ArrayBuffer | ArrayBufferView<ArrayBuffer>}
 */
export function isBinary(value) {
  return value instanceof ArrayBuffer || ArrayBuffer.isView(value);
}

/**
 * A view of the same memory, not a copy.
 * @param {unknown} value
 * @returns {Bytes}
 */
export function viewBytes(value) {
  if (!isBinary(value)) {
    throw new TypeError(
      "expected an ArrayBuffer or a typed array; for text, use new TextEncoder().encode(text)",
    );
  }
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
}

export class TextEncoder {
  encoding = "utf-8";

  /** @param {unknown} text */
  encode(text = "") {
    return native.encode(String(text));
  }
}

export class TextDecoder {
  /**
   * @param {string} label
   * @param {{ fatal?: boolean, ignoreBOM?: boolean }} options
   */
  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const name = native.encodingName(String(label));
    if (!name) throw new RangeError(`there is no encoding named '${label}'`);
    this.encoding = name.toLowerCase();
    this.fatal = Boolean(fatal);
    this.ignoreBOM = Boolean(ignoreBOM);
  }

  /**
   * @param {unknown} bytes
   * @param {{ stream?: boolean }} options
   */
  decode(bytes = new Uint8Array(), options = {}) {
    if (options.stream)
      throw new TypeError("streams are not available; decode all of the bytes at once");
    const text = native.decode(viewBytes(bytes), this.encoding, this.fatal);
    if (text === undefined) throw new TypeError(`the bytes are not valid ${this.encoding}`);
    return text[0] === "\ufeff" && !this.ignoreBOM ? text.slice(1) : text;
  }
}

export const utf8 = new TextDecoder();
