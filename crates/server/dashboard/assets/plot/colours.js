// The theme's colours, and a ramp for ordered values.

/** @param {string} name A colour of the style sheet, without its dashes. */
export const themed = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Stops along viridis, which reads alike in both themes and to colour-blind eyes. */
const STOPS = [
  [68, 1, 84],
  [72, 40, 120],
  [62, 74, 137],
  [49, 104, 142],
  [38, 130, 142],
  [31, 158, 137],
  [53, 183, 121],
  [109, 205, 89],
  [180, 222, 44],
  [253, 231, 37],
];

/** Red, green and blue. @param {number} share From 0 to 1. */
export function ramp(share) {
  const place = Math.min(1, Math.max(0, share || 0)) * (STOPS.length - 1);
  const below = Math.min(STOPS.length - 2, Math.floor(place));
  return STOPS[below].map((start, k) =>
    Math.round(start + (place - below) * (STOPS[below + 1][k] - start)),
  );
}

/** @param {number} share */
export const rampColour = (share) => `rgb(${ramp(share).join(" ")})`;
