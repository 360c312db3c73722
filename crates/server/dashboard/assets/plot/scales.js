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

/** @param {{ x: number, y: number }} place */
export const isInFrame = ({ x, y }) => Math.max(Math.abs(x - 0.5), Math.abs(y - 0.5)) <= 0.501;

/**
 * @param {string} title
 * @param {Interval} ends
 * @param {{ pad?: number, whole?: boolean }} [options] A margin as a share of the span, and whether ticks are whole numbers.
 * @returns {Scale}
 */
export function linearScale(title, [least, most], { pad = 0.05, whole = false } = {}) {
  // Ends that differ by rounding alone are one value.
  const margin =
    most - least > 1e-13 * Math.abs(most) ? pad * (most - least) : Math.abs(least) / 10 || 1;
  const [low, span] = [least - margin, most - least + 2 * margin];
  return {
    title,
    at: (value) => (typeof value === "number" ? (value - low) / span : NaN),
    valueAt: (share) => low + share * span,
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
 * @returns {Scale}
 */
function logScale(title, [least, most]) {
  const exponents = linearScale(title, [Math.log10(least), Math.log10(most)], { pad: 0 });
  /** @type {Scale["at"]} */
  const at = (value) =>
    typeof value === "number" && value > 0 ? exponents.at(Math.log10(value)) : NaN;
  return {
    title,
    at,
    valueAt: (share) => 10 ** (exponents.valueAt?.(share) ?? NaN),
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

/** Where an allowed 0 lies on its axis, and where the range begins. */
const [ZERO_AT, RANGE_AT] = [0.04, 0.14];

/**
 * Gives 0 a place of its own, apart from a range that starts at `least`.
 * @param {Scale} range
 * @param {number} least
 * @returns {Scale}
 */
function withZero(range, least) {
  const [lead, width] = [RANGE_AT - ZERO_AT, 1 - RANGE_AT];
  return {
    title: range.title,
    gap: [2 * ZERO_AT, RANGE_AT],
    at: (value) =>
      typeof value === "number" && value < least
        ? ZERO_AT + (lead * value) / least
        : RANGE_AT + width * range.at(value),
    valueAt: (share) =>
      share < RANGE_AT
        ? (least * (share - ZERO_AT)) / lead
        : (range.valueAt?.((share - RANGE_AT) / width) ?? NaN),
    ticks: (count) => [
      { at: ZERO_AT, label: "0" },
      ...range.ticks(count).map(({ at, label }) => ({ at: RANGE_AT + width * at, label })),
    ],
  };
}

/**
 * @param {Parameter} parameter
 * @param {(Value | undefined)[]} [seen] Values that need a place, though the definition has none for them now.
 * @returns {Scale}
 */
export function parameterScale(
  { name, type, values: listed, min = 0, max = 1, scale, allow_zero },
  seen = [],
) {
  if (!listed) {
    const numbers = seen.filter((value) => typeof value === "number");
    const isLog = scale === "log";
    const hasZero = min > 0 && (allow_zero || (isLog && numbers.includes(0)));
    const ends = extent([min, max, ...numbers.filter((value) => value > 0 || !(isLog || hasZero))]);
    const range = isLog
      ? logScale(name, ends)
      : linearScale(name, ends, { pad: 0, whole: type === "int" });
    return hasZero ? withZero(range, ends[0]) : range;
  }
  const values = [...new Set([...listed, ...seen.filter((value) => value !== undefined)])];
  if (type === "ordinal" && values.every((value) => typeof value === "number"))
    values.sort((a, b) => a - b);
  const places = new Map(values.map((value, index) => [value, (index + 0.5) / values.length]));
  return {
    title: name,
    values,
    at: (value) => (value === undefined ? NaN : (places.get(value) ?? NaN)),
    ticks: (count) =>
      [...places]
        .filter((_, index) => index % Math.ceil(values.length / (2 * count)) === 0)
        .map(([value, at]) => ({ at, label: String(value) })),
  };
}
