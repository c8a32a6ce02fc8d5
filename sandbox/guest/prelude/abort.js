import { setTimeout } from "./timers.js";

/** @typedef {(event: { type: string, target: AbortSignal }) => void} Listener */

/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

export class AbortSignal {
  /** @type {unknown} */
  #reason;
  /** @type {Set<Listener>} */
  #listeners = new Set();
  /** @type {Listener | null} */
  onabort = null;

  static {
    abort = (signal, reason = new DOMException("the operation was aborted", "AbortError")) => {
      if (signal.aborted) return;
      signal.#reason = reason;
      const event = { type: "abort", target: signal };
      for (const listener of [signal.onabort, ...signal.#listeners]) listener?.call(signal, event);
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} delayMs */
  static timeout(delayMs) {
    const signal = new AbortSignal();
    // Made now, while the tool's line is on the stack.
    const reason = new DOMException(`the operation timed out after ${delayMs} ms`, "TimeoutError");
    setTimeout(() => abort(signal, reason), delayMs);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  /** @type {(type: string, listener: Listener) => void} */
  addEventListener(type, listener) {
    if (type === "abort") this.#listeners.add(listener);
  }

  /** @type {(type: string, listener: Listener) => void} */
  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }
}

export class AbortController {
  signal = new AbortSignal();

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason);
  }
}
