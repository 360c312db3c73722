// A stretch of an axis that someone selected. It is kept as values, since an axis grows with new results.

import { brief, rounded } from "../format.js";
import { extent } from "./scales.js";

/**
 * @typedef {object} Brush
 * @property {(value: Value | undefined) => boolean} holds
 * @property {(scale: Scale) => number[]} endsOn Where it lies on the axis as that is now.
 * @property {string} text
 */

/**
 * @param {Scale} scale
 * @param {number} low From 0 to 1 along the axis, as is `high`.
 * @param {number} high
 * @returns {Brush}
 */
export function brushOn({ title, at, valueAt, values = [] }, low, high) {
  if (valueAt) {
    // A little room, so that rounding never drops the results at an axis's end.
    const [least, most] = [valueAt(low - 1e-9), valueAt(high + 1e-9)];
    return {
      holds: (value) => typeof value === "number" && value >= least && value <= most,
      endsOn: (scale) => [scale.at(least), scale.at(most)],
      text: `${title} ${[low, high].map((end) => rounded(valueAt(end))).join(" to ")}`,
    };
  }
  const chosen = values.filter((value) => at(value) >= low && at(value) <= high);
  return {
    holds: (value) => chosen.some((each) => each === value),
    endsOn: (scale) =>
      chosen.length
        ? extent(chosen.map(scale.at)).map((end, k) => end + (k ? 0.03 : -0.03))
        : [low, high],
    text: `${title} ${chosen.length > 3 ? `${chosen.length} values` : chosen.map(brief).join(", ") || "none"}`,
  };
}
