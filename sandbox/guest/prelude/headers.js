import { ENTRIES, Entries, NAME, VALUE, pairsOf } from "./entries.js";

/** @extends {Entries<string>} */
export class Headers extends Entries {
  /** @param {object | null} [init] */
  constructor(init) {
    super();
    if (init === undefined || init === null) return;
    if (typeof init !== "object")
      throw new TypeError("headers must be an object or a list of pairs");
    for (const [name, value] of pairsOf(init)) this.append(name, value);
  }

  /** @param {unknown} name */
  [NAME](name) {
    const text = String(name);
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(text)) {
      throw new TypeError(`${JSON.stringify(text)} is not a valid header name`);
    }
    return text.toLowerCase();
  }

  /** @param {unknown} value */
  [VALUE](value) {
    const text = String(value).trim();
    if (/[\r\n]/.test(text) || text.includes("\0")) {
      throw new TypeError("a header's value cannot hold a line break or a NUL");
    }
    return text;
  }

  /** @param {unknown} name */
  get(name) {
    const values = this.getAll(name);
    return values.length > 0 ? values.join(", ") : null;
  }

  getSetCookie() {
    return this.getAll("set-cookie");
  }

  /** Sorted, with the values of one name joined. */
  entries() {
    const names = [...new Set(this[ENTRIES].map(([name]) => name))].sort();
    return names.values().flatMap((name) => {
      const values = this.getAll(name);
      const lines = name === "set-cookie" ? values : [values.join(", ")];
      return lines.map((line) => /** @type {[string, string]} */ ([name, line]));
    });
  }
}
