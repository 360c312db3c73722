// Scales: where a value lies along an axis, and the ticks that label it.

import { rounded } from "../format.js";

/**
 * The least and greatest of the finite values.
 * @param {number[]} values
 * @returns {Interval}
 */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values.filter(Number.isFinite))
    [low, high] = [Math.min(low, value), Math.max(high, value)];
  return low <= high ? [low, high] : [0, 1];
}

/**
 * @param {string} title
 * @param {Interval} ends
 * @param {{ pad?: number, whole?: boolean }} [options] A margin as a share of the span, and whether ticks are whole numbers.
 * @returns {Scale}
 */
export function linearScale(title, [least, most], { pad = 0.05, whole = false } = {}) {
  const margin = most > least ? pad * (most - least) : Math.abs(least) / 10 || 1;
  const [low, span] = [least - margin, most - least + 2 * margin];
  return {
    title,
    at: (value) => (typeof value === "number" ? (value - low) / span : NaN),
    ticks(count) {
      const power = 10 ** Math.floor(Math.log10(span / count));
      const factor = [1, 2, 5].find((each) => span / (each * power) <= 1.3 * count) ?? 10;
      const step = Math.max(factor * power, whole ? 1 : 0);
      const first = Math.ceil(low / step - 1e-9);
      return Array.from({ length: 2 * count + 2 }, (_, index) => (first + index) * step)
        .map((value) => ({ at: (value - low) / span, label: rounded(value, 12) }))
        .filter(({ at }) => at <= 1 + 1e-9);
    },
  };
}

/**
 * @param {string} title
 * @param {Interval} ends
 * @param {number} pad
 * @returns {Scale}
 */
function logScale(title, [least, most], pad) {
  const exponents = linearScale(title, [Math.log10(least), Math.log10(most)], { pad });
  /** @type {Scale["at"]} */
  const at = (value) =>
    typeof value === "number" && value > 0 ? exponents.at(Math.log10(value)) : NaN;
  return {
    title,
    at,
    ticks(count) {
      const decades = Math.log10(most / least);
      if (decades < 1) {
        return linearScale(title, [least, most], { pad: 0 })
          .ticks(count)
          .map(({ label }) => ({ at: at(Number(label)), label }));
      }
      const [first, stride] = [Math.floor(Math.log10(least)), Math.ceil(decades / count)];
      return Array.from({ length: count + 2 }, (_, index) => first + index * stride)
        .flatMap((power) =>
          (3 * decades <= count + 3 ? [1, 2, 5] : [1]).map((digit) => Number(`${digit}e${power}`)),
        )
        .map((value) => ({ at: at(value), label: rounded(value) }))
        .filter((tick) => tick.at > -1e-9 && tick.at < 1 + 1e-9);
    },
  };
}

/**
 * @param {Parameter} parameter
 * @param {number} [pad]
 * @returns {Scale}
 */
export function parameterScale(
  { name, type, values, min = 0, max = 1, scale, allow_zero },
  pad = 0,
) {
  if (!values) {
    if (scale === "log") return logScale(name, [min, max], pad);
    return linearScale(name, [allow_zero ? 0 : min, max], { pad, whole: type === "int" });
  }
  const places = new Map(values.map((value, index) => [value, (index + 0.5) / values.length]));
  return {
    title: name,
    at: (value) => (value === undefined ? NaN : (places.get(value) ?? NaN)),
    ticks: (count) =>
      [...places]
        .filter((_, index) => index % Math.ceil(values.length / (2 * count)) === 0)
        .map(([value, at]) => ({ at, label: String(value) })),
  };
}
