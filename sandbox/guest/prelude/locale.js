// QuickJS has no locale data. Sorting is approximated and numbers are written as in English. Other
// options are refused, since ignoring one such as `timeZone` gives a wrong answer that looks right.

import * as native from "./native.js";

/**
 * @this {unknown}
 * @param {unknown} other
 * @param {unknown} [_locales]
 * @param {{ numeric?: boolean, sensitivity?: string }} [options]
 */
function localeCompare(other, _locales, options) {
  const sensitivity = options?.sensitivity ?? "variant";
  return native.collate(
    String(this).normalize("NFD"),
    String(other).normalize("NFD"),
    Boolean(options?.numeric),
    sensitivity === "variant" || sensitivity === "accent",
    sensitivity === "variant" || sensitivity === "case",
  );
}

/**
 * @this {number}
 * @param {unknown} [_locales]
 * @param {{ minimumFractionDigits?: number, maximumFractionDigits?: number }} options
 */
function formatNumber(_locales, options = {}) {
  const {
    minimumFractionDigits: least = 0,
    maximumFractionDigits: most = Math.max(least, 3),
    ...others
  } = options;
  const [other] = Object.keys(others);
  if (other) throw new TypeError(`toLocaleString has no option '${other}' here; use toFixed`);
  if (!(Math.abs(this) < 1e21)) return String(this);

  const [whole, digits = ""] = this.toFixed(most).split(".");
  const fraction = digits.replace(/0+$/, "").padEnd(least, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction && `.${fraction}`);
}

Reflect.set(String.prototype, "localeCompare", localeCompare);
Reflect.set(Number.prototype, "toLocaleString", formatNumber);

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  const format = Reflect.get(Date.prototype, method);
  /** @type {(this: Date, locales?: unknown, options?: object) => string} */
  const withoutOptions = function (_locales, options) {
    if (!options) return format.call(this);
    throw new TypeError(`${method} takes no options here; use toISOString or the getUTC methods`);
  };
  Reflect.set(Date.prototype, method, withoutOptions);
}
