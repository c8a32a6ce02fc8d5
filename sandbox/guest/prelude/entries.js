/** Keys of the members that the prelude's classes share with each other, but not with the tool. */
export const ENTRIES = Symbol("entries");
export const CHANGED = Symbol("changed");
export const NAME = Symbol("name");
export const VALUE = Symbol("value");

/**
 * Pairs from a list, a map or a plain object.
 * @param {object} source
 * @returns {unknown[][]}
 */
export function pairsOf(source) {
  if (!(Symbol.iterator in source)) return Object.entries(source);
  return Array.from(/** @type {Iterable<Iterable<unknown>>} */ (source), (item) => {
    const pair = typeof item === "string" ? [] : [...item];
    if (pair.length !== 2) throw new TypeError("each entry must be a [name, value] pair");
    return pair;
  });
}

/**
 * The ordered list of names and values behind Headers, URLSearchParams and FormData.
 * @template [Value=string]
 */
export class Entries {
  /** @type {[string, Value][]} */
  [ENTRIES] = [];

  /** @param {unknown} name */
  [NAME](name) {
    return String(name);
  }

  /** @type {(value: unknown, filename?: string) => Value} */
  [VALUE](value) {
    return /** @type {Value} */ (String(value));
  }

  [CHANGED]() {}

  /** @type {(name: unknown, value: unknown, filename?: string) => void} */
  append(name, value, filename) {
    this[ENTRIES].push([this[NAME](name), this[VALUE](value, filename)]);
    this[CHANGED]();
  }

  /** @type {(name: unknown, value: unknown, filename?: string) => void} */
  set(name, value, filename) {
    const key = this[NAME](name);
    const first = this[ENTRIES].findIndex(([other]) => other === key);
    const kept = this[ENTRIES].filter(([other]) => other !== key);
    kept.splice(first < 0 ? kept.length : first, 0, [key, this[VALUE](value, filename)]);
    this[ENTRIES] = kept;
    this[CHANGED]();
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    const matches = this.#matcher(name, value);
    this[ENTRIES] = this[ENTRIES].filter((entry) => !matches(entry));
    this[CHANGED]();
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this[ENTRIES].some(this.#matcher(name, value));
  }

  /** @param {unknown} name */
  get(name) {
    return this[ENTRIES].find(this.#matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this[ENTRIES].filter(this.#matcher(name)).map(([, value]) => value);
  }

  /** @returns {IteratorObject<[string, Value]>} */
  entries() {
    return this[ENTRIES].values().map(([name, value]) => [name, value]);
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /** @type {(visit: (value: Value, name: string, all: this) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  /** @type {(name: unknown, value?: unknown) => (entry: [string, Value]) => boolean} */
  #matcher(name, value) {
    const key = this[NAME](name);
    return (entry) => entry[0] === key && (value === undefined || entry[1] === String(value));
  }
}
