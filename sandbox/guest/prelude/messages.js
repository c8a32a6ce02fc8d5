import { AbortSignal } from "./abort.js";
import { BYTES } from "./blob.js";
import { Body, SUBJECT } from "./body.js";

/**
 * @typedef {object} RequestInit
 * @property {string} [method]
 * @property {object} [headers]
 * @property {unknown} [body]
 * @property {AbortSignal | null} [signal]
 * @property {string} [redirect]
 * @property {string | null} [connector]
 *
 * @typedef {{ status?: number, statusText?: string, headers?: object }} ResponseInit
 */

/** The key of a request's signal, which most requests never need. */
export const SIGNAL = Symbol("signal");

export class Request extends Body {
  /** @type {AbortSignal | undefined} */
  [SIGNAL];

  /**
   * @param {unknown} input A path, a URL or another request.
   * @param {RequestInit | null} [init]
   */
  constructor(input, init) {
    const base = input instanceof Request ? input : undefined;
    super(init?.body ?? base?.[BYTES], init?.headers ?? base?.headers);
    if (input === undefined || input === null) {
      throw new TypeError(`a request needs a path or a URL, not ${input}`);
    }
    /** @type {string} */
    this.url = base?.url ?? String(input);
    /** @type {string} */
    this.method = String(init?.method ?? base?.method ?? "GET").toUpperCase();
    /** @type {string} */
    this.redirect = init?.redirect ?? base?.redirect ?? "follow";
    this[SIGNAL] = init?.signal ?? base?.[SIGNAL];
    /** @type {string | undefined} */
    this.connector = init?.connector?.toString() ?? base?.connector;

    if (this[BYTES] && (this.method === "GET" || this.method === "HEAD")) {
      throw new TypeError(`a ${this.method} request cannot have a body; set its method`);
    }
    if (!["follow", "manual", "error"].includes(this.redirect)) {
      throw new TypeError("redirect must be 'follow', 'manual' or 'error'");
    }
    if (this[SIGNAL] !== undefined && !(this[SIGNAL] instanceof AbortSignal)) {
      throw new TypeError("signal must be an AbortSignal");
    }
  }

  get signal() {
    return (this[SIGNAL] ??= new AbortSignal());
  }

  clone() {
    return new Request(this);
  }
}

export class Response extends Body {
  url = "";
  redirected = false;

  /**
   * @param {unknown} [body]
   * @param {ResponseInit} init
   */
  constructor(body, { status = 200, statusText = "", headers } = {}) {
    super(body, headers);
    this.status = status;
    this.statusText = statusText;
    this.ok = status >= 200 && status < 300;
  }

  /** @type {(value: unknown, init?: ResponseInit) => Response} */
  static json(value, init) {
    const response = new Response(null, init);
    if (!response.headers.has("content-type")) {
      response.headers.set("content-type", "application/json");
    }
    return new Response(JSON.stringify(value), response);
  }

  get [SUBJECT]() {
    return `the body of the ${this.status} response`;
  }

  clone() {
    const { url, redirected } = this;
    return Object.assign(new Response(null, this), { url, redirected, [BYTES]: this[BYTES] });
  }
}
