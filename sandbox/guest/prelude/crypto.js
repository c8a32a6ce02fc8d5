import { viewBytes } from "./encoding.js";
import * as native from "./native.js";

/** @typedef {string | { name?: string, hash?: Algorithm } | undefined} Algorithm */

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const MAX_RANDOM_BYTES = 65536;

/**
 * @param {Algorithm} algorithm
 * @param {string[]} supported
 */
function nameOf(algorithm, supported) {
  const name = String(typeof algorithm === "object" ? algorithm.name : algorithm).toUpperCase();
  if (supported.includes(name)) return name;
  const message = `${name} is not available here; use ${supported.join(", ")}`;
  throw new DOMException(message, "NotSupportedError");
}

class CryptoKey {
  type = "secret";
  #secret;

  /**
   * @param {native.Bytes} secret
   * @param {string} hash
   * @param {string[]} usages
   */
  constructor(secret, hash, usages) {
    this.#secret = secret;
    this.algorithm = { name: "HMAC", hash: { name: hash }, length: secret.length * 8 };
    this.usages = usages;
  }

  /** @type {(algorithm: Algorithm, key: unknown, data: unknown) => native.Bytes} */
  static sign(algorithm, key, data) {
    nameOf(algorithm, ["HMAC"]);
    if (!(key instanceof CryptoKey)) {
      throw new TypeError("the key must come from `await crypto.subtle.importKey(…)`");
    }
    return native.hash(key.algorithm.hash.name, viewBytes(data), key.#secret);
  }
}

const subtle = {
  /** @type {(algorithm: Algorithm, data: unknown) => Promise<ArrayBuffer>} */
  async digest(algorithm, data) {
    return native.hash(nameOf(algorithm, HASHES), viewBytes(data), undefined).buffer;
  },

  /**
   * @param {string} format
   * @param {unknown} secret
   * @param {Algorithm} algorithm
   * @param {boolean} _extractable
   * @param {string[]} usages
   */
  async importKey(format, secret, algorithm, _extractable, usages) {
    nameOf(algorithm, ["HMAC"]);
    if (format !== "raw")
      throw new DOMException("a key's format must be 'raw'", "NotSupportedError");
    const hash = nameOf(typeof algorithm === "object" ? algorithm.hash : undefined, HASHES);
    return new CryptoKey(viewBytes(secret).slice(), hash, usages);
  },

  /** @type {(algorithm: Algorithm, key: unknown, data: unknown) => Promise<ArrayBuffer>} */
  async sign(algorithm, key, data) {
    return CryptoKey.sign(algorithm, key, data).buffer;
  },

  /** @type {(algorithm: Algorithm, key: unknown, mac: unknown, data: unknown) => Promise<boolean>} */
  async verify(algorithm, key, mac, data) {
    return CryptoKey.sign(algorithm, key, data).toHex() === viewBytes(mac).toHex();
  },
};

export const crypto = {
  subtle,

  /** @param {unknown} array */
  getRandomValues(array) {
    const bytes = viewBytes(array);
    if (bytes.length > MAX_RANDOM_BYTES) {
      throw new DOMException(`at most ${MAX_RANDOM_BYTES} bytes at a time`, "QuotaExceededError");
    }
    bytes.set(native.randomBytes(bytes.length));
    return array;
  },

  randomUUID() {
    const bytes = native.randomBytes(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // Version 4.
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // The standard variant.
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
