// What a Request and a Response have in common.

import { BYTES, Blob } from "./blob.js";
import { isBinary, utf8, viewBytes } from "./encoding.js";
import { FormData, encodeMultipart } from "./form-data.js";
import { Headers } from "./headers.js";
import { parseBytes } from "./json.js";
import * as native from "./native.js";
import { URLSearchParams } from "./url.js";

/** The key of the words that name a body in an error. */
export const SUBJECT = Symbol("subject");

const EXCERPT_BYTES = 200;

/**
 * @param {unknown} body
 * @returns {{ bytes: native.Bytes, type?: string }}
 */
function encode(body) {
  if (body instanceof FormData) return encodeMultipart(body);
  if (body instanceof Blob) return { bytes: body[BYTES], type: body.type };
  if (isBinary(body)) return { bytes: viewBytes(body).slice() };
  if (Array.isArray(body) || body?.toString === Object.prototype.toString) {
    throw new TypeError(
      "a body cannot be an object or an array; pass JSON.stringify(body), " +
        "with the header content-type: application/json",
    );
  }
  const type = body instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return { bytes: native.encode(String(body)), type: `${type};charset=UTF-8` };
}

/** Bodies arrive whole, so there is nothing to stream and nothing to cancel. */
const NO_STREAM = {
  async cancel() {},
  getReader: refuseStream,
  [Symbol.asyncIterator]: refuseStream,
};

function refuseStream() {
  throw new TypeError("streams are not available; use text(), json() or bytes()");
}

export class Body {
  /** @type {native.Bytes | null} */
  [BYTES] = null;
  #used = false;

  /**
   * @param {unknown} body
   * @param {object} [headers]
   */
  constructor(body, headers) {
    this.headers = new Headers(headers);
    if (body === undefined || body === null) return;
    const { bytes, type } = encode(body);
    this[BYTES] = bytes;
    // Code often names the multipart type itself, which is of no use without the boundary.
    const given = this.headers.get("content-type");
    const bare = body instanceof FormData && given === "multipart/form-data";
    if (type && (given === null || bare)) this.headers.set("content-type", type);
  }

  get [SUBJECT]() {
    return "the body";
  }

  get body() {
    return this[BYTES] && NO_STREAM;
  }

  get bodyUsed() {
    return this.#used;
  }

  async bytes() {
    return this.#read().slice();
  }

  async arrayBuffer() {
    return this.#read().slice().buffer;
  }

  async blob() {
    return new Blob([this.#read()], { type: this.headers.get("content-type") ?? "" });
  }

  async text() {
    return utf8.decode(this.#read());
  }

  async json() {
    const bytes = this.#read();
    try {
      return parseBytes(bytes);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const start = JSON.stringify(utf8.decode(bytes.subarray(0, EXCERPT_BYTES)));
      const found = bytes.length > 0 ? `it begins ${start}` : "it is empty";
      throw new SyntaxError(`${this[SUBJECT]} is not JSON: ${found}`);
    }
  }

  /** Unlike a browser's, a body can be read again, as in trying `json()` and then `text()`. */
  #read() {
    this.#used = true;
    return this[BYTES] ?? new Uint8Array();
  }
}
