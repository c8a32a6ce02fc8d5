// QuickJS has no locale data. Sorting is approximated and numbers are written as in US English.
// Other locales and options are refused, since ignoring one gives a wrong answer that looks right.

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

/** @param {unknown} locales */
function checkLocale(locales = "en", advice = "toFixed") {
  if (/^(en|en-US|default|)$/i.test(String(locales))) return;
  throw new RangeError(`the only locale here is en-US, and not ${locales}; use ${advice}`);
}

/**
 * Rounds the number as it is written, so 1.005 gives 1.01, where `toFixed` gives 1.00.
 * @param {number} number
 * @param {number} places
 */
function rounded(number, places) {
  const [digits, exponent] = Math.abs(number).toExponential().split("e");
  const scaled = Math.round(Number(`${digits}e${Number(exponent) + places}`));
  if (!Number.isSafeInteger(scaled)) return number.toFixed(places);
  return (number < 0 ? "-" : "") + Number(`${scaled}e-${places}`).toFixed(places);
}

/**
 * @this {number | bigint}
 * @param {unknown} [locales]
 * @param {{ minimumFractionDigits?: number, maximumFractionDigits?: number }} options
 */
function formatNumber(locales, options = {}) {
  checkLocale(locales);
  const {
    minimumFractionDigits: least = 0,
    maximumFractionDigits: most = Math.max(least, 3),
    ...others
  } = options;
  const [other] = Object.keys(others);
  if (other) throw new TypeError(`toLocaleString has no option '${other}' here; use toFixed`);
  if (typeof this === "number" && !(Math.abs(this) < 1e21)) return String(this);

  const plain = typeof this === "number" ? rounded(this, most) : `${this}`;
  const [whole, digits = ""] = plain.split(".");
  const fraction = digits.replace(/0+$/, "").padEnd(least, "0");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction && `.${fraction}`);
}

Reflect.set(String.prototype, "localeCompare", localeCompare);
Reflect.set(Number.prototype, "toLocaleString", formatNumber);
Reflect.set(BigInt.prototype, "toLocaleString", formatNumber);

for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  const format = Reflect.get(Date.prototype, method);
  /** @type {(this: Date, locales?: unknown, options?: object) => string} */
  const withoutOptions = function (locales, options) {
    const advice = "toISOString or the getUTC methods";
    checkLocale(locales, advice);
    if (options) throw new TypeError(`${method} takes no options here; use ${advice}`);
    // QuickJS pads the month, the day and the hour.
    return format.call(this).replace(/(?<![:\d])0(?=\d[/:])/g, "");
  };
  Reflect.set(Date.prototype, method, withoutOptions);
}
