// QuickJS reads a date that cannot be, such as MySQL's `0000-00-00`, as some other day.

const nativeParse = Date.parse;

/** @param {unknown} text */
function isImpossible(text) {
  return (
    typeof text === "string" &&
    /^\s*\d{4}-(?!(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])(?!\d))\d+-\d/.test(text)
  );
}

Date.parse = (text) => (isImpossible(text) ? NaN : nativeParse(text));

globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
  construct: (target, given, newTarget) =>
    Reflect.construct(
      target,
      given.length === 1 && isImpossible(given[0]) ? [NaN] : given,
      newTarget,
    ),
});
