import { CHANGED, ENTRIES, Entries, pairsOf } from "./entries.js";
import * as native from "./native.js";

/** @import { UrlParts } from "./native.js" */

/** @param {string} query */
function parseQuery(query) {
  return native.parseQuery(query.startsWith("?") ? query.slice(1) : query);
}

/** @extends {Entries<string>} */
export class URLSearchParams extends Entries {
  /** @param {unknown} [init] */
  constructor(init) {
    super();
    if (init === undefined || init === null) return;
    const pairs = typeof init === "object" ? pairsOf(init) : parseQuery(String(init));
    for (const [name, value] of pairs) this.append(name, value);
  }

  get size() {
    return this[ENTRIES].length;
  }

  sort() {
    this[ENTRIES].sort(([a], [b]) => Number(a > b) - Number(a < b));
    this[CHANGED]();
  }

  toString() {
    return this[ENTRIES].map((entry) => entry.map(native.encodeQueryPart).join("=")).join("&");
  }
}

/** @type {(input: unknown, base?: unknown) => UrlParts | undefined} */
function parse(input, base) {
  return native.parseUrl(String(input), base === undefined ? undefined : String(base));
}

/** @type {(input: unknown, base?: unknown) => UrlParts} */
function parseOrThrow(input, base) {
  const parts = parse(input, base);
  if (parts) return parts;
  const advice =
    base === undefined && String(input).startsWith("/")
      ? "; fetch takes a path as it is, as in fetch(`/items?${new URLSearchParams(query)}`)"
      : "";
  const against = base === undefined ? "" : ` against the base '${base}'`;
  throw new TypeError(`Invalid URL '${input}'${against}${advice}`);
}

export class URL {
  /** @type {UrlParts} */
  #parts;
  /** @type {URLSearchParams | undefined} */
  #searchParams;
  /** Whether `searchParams` has changes that `#parts` lacks. Many appends then cost one parse. */
  #stale = false;

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#parts = parseOrThrow(input, base);
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base) {
    return parse(input, base) !== undefined;
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  static {
    for (const part of /** @type {(keyof UrlParts)[]} */ (Object.keys(parseOrThrow("a:")))) {
      Object.defineProperty(URL.prototype, part, {
        /** @this {URL} */
        get() {
          return this.#current()[part];
        },
        /** @this {URL} */
        set(/** @type {unknown} */ value) {
          this.#set(part, String(value));
        },
      });
    }
  }

  get searchParams() {
    this.#searchParams ??= Object.assign(new URLSearchParams(this.#parts.search), {
      [CHANGED]: () => (this.#stale = true),
    });
    return this.#searchParams;
  }

  toString() {
    return this.#current().href;
  }

  toJSON() {
    return this.toString();
  }

  #current() {
    if (this.#stale) {
      this.#parts = native.setUrlPart(this.#parts.href, "search", String(this.#searchParams));
      this.#stale = false;
    }
    return this.#parts;
  }

  /** @type {(part: keyof UrlParts, value: string) => void} */
  #set(part, value) {
    const { href } = this.#current();
    this.#parts = part === "href" ? parseOrThrow(value) : native.setUrlPart(href, part, value);
    if (this.#searchParams) this.#searchParams[ENTRIES] = parseQuery(this.#parts.search);
  }
}
