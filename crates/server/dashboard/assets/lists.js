// The values of a list parameter, as people type them.

import { isNumeral, parseNumber, typed } from "./format.js";

/**
 * Values go on lines, between semicolons, or between a comma and a space. So `1,4-dioxane` is one.
 * @param {string} text
 */
function itemsIn(text) {
  const separator = [/[\n\t]/, /;/].find((each) => each.test(text.trim()));
  const items = text
    .split(separator ?? /,\s|,\s*$/)
    .map((item) => item.trim().replace(/[,;]$/, ""))
    .filter(Boolean);
  const isRunOn = (/** @type {string} */ item) =>
    items.length === 1 ? item.includes(",") : /^[-\d.]+(,[-\d.]+){2,}$/.test(item);
  const unclear = !separator && items.find(isRunOn);
  if (unclear) {
    throw new Error(
      `\`${unclear}\` could be one value or several. Put a space after each comma that separates values, or a semicolon after each value.`,
    );
  }
  return items;
}

/**
 * Numbers, unless that would change a label such as `007` or the version `3.10`. Throws if the
 * text has two readings.
 * @param {string} text
 * @param {boolean} isOrdered
 * @returns {Value[]}
 */
export function parseList(text, isOrdered) {
  const items = itemsIn(text);
  if (!items.every((item) => isNumeral(item) && !/^[+-]?0\d|^\d{16,}$/.test(item))) return items;
  const numbers = items.map(parseNumber);
  const isSorted = [1, -1].some((sign) =>
    numbers.slice(1).every((number, index) => sign * (number - numbers[index]) > 0),
  );
  const isPadded = items.some((item) => /[.,]\d*0$/.test(item));
  return isPadded && !(isOrdered && isSorted) ? items : numbers;
}

/** @param {unknown[]} values */
export function typedList(values) {
  const items = values.map(typed);
  return items.join(items.some((item) => /[,;]/.test(item)) ? "\n" : ", ");
}
