// QuickJS has no locale data. Sorting is approximated, and formatting options are refused, since
// ignoring one such as `timeZone` would give a wrong answer that looks right.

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

/** @type {(prototype: object, method: string, advice: string) => void} */
function refuseOptions(prototype, method, advice) {
  const format = Reflect.get(prototype, method);
  /** @type {(this: unknown, locales?: unknown, options?: object) => string} */
  const checked = function (_locales, options) {
    if (options) throw new TypeError(`${method} takes no options here; ${advice}`);
    return format.call(this);
  };
  Reflect.set(prototype, method, checked);
}

Reflect.set(String.prototype, "localeCompare", localeCompare);
refuseOptions(Number.prototype, "toLocaleString", "use toFixed");
for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
  refuseOptions(Date.prototype, method, "use toISOString or the getUTC methods");
}
