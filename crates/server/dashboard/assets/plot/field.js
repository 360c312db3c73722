// Paints heights on a grid as filled contours, with their colour bar.

import { h } from "../dom.js";
import { ramp, rampColour } from "./colours.js";

/** @import { Pen } from "./pen.js" */
/** @typedef {{ scale: Scale, places: number[] }} GridAxis */

const LEVELS = 14;

/**
 * For each of `count` pixels, the grid lines on either side and the share of the way between them.
 * @param {GridAxis} axis
 * @param {number} count
 */
function stencil({ places, scale: { values, gap = [0, 0] } }, count) {
  let below = 0;
  return Array.from({ length: count }, (_, pixel) => {
    const at = (pixel + 0.5) / count;
    while (below + 2 < places.length && places[below + 1] < at) below++;
    const above = Math.min(below + 1, places.length - 1);
    const share = Math.max(
      0,
      Math.min(1, (at - places[below]) / (places[above] - places[below] || 1)),
    );
    // Nothing lies between listed values, or between an allowed 0 and the range.
    if (at < gap[1]) return { below, above, share: at < gap[0] ? 0 : NaN };
    return { below, above, share: values ? Math.round(share) : share };
  });
}

/**
 * @param {Pen} pen
 * @param {GridAxis[]} axes
 * @param {number[]} shades Row by row, from 0 to 1. A NaN stays blank.
 * @param {boolean[]} barred
 */
export function drawField(pen, axes, shades, barred) {
  const { left, top, width, height } = pen.frame;
  const size = [width, height].map((length) => Math.max(1, Math.round(2 * length)));
  const [columns, rows] = axes.map((axis, k) => stencil(axis, size[k]));
  const palette = Array.from({ length: LEVELS }, (_, level) => ramp((level + 0.5) / LEVELS));
  const image = new ImageData(size[0], size[1]);
  const stride = axes[0].places.length;
  let offset = -4;
  for (const row of rows.toReversed()) {
    const [low, high] = [row.below * stride, row.above * stride];
    for (const { below, above, share } of columns) {
      offset += 4;
      const near = shades[low + below] * (1 - share) + shades[low + above] * share;
      const far = shades[high + below] * (1 - share) + shades[high + above] * share;
      const level = Math.floor(LEVELS * (near + row.share * (far - near)));
      if (Number.isNaN(level)) continue;
      const colour = palette[Math.max(0, Math.min(LEVELS - 1, level))];
      for (let k = 0; k < 3; k++) image.data[offset + k] = colour[k];
      const nearest = (row.share < 0.5 ? low : high) + (share < 0.5 ? below : above);
      image.data[offset + 3] = barred[nearest] ? 80 : 255;
    }
  }
  const buffer = h("canvas", { width: size[0], height: size[1] });
  buffer.getContext("2d")?.putImageData(image, 0, 0);
  pen.context.globalAlpha = 1;
  pen.context.drawImage(buffer, left, top, width, height);
}

/**
 * @param {Pen} pen
 * @param {Scale} scale
 */
export function drawColourBar(pen, scale) {
  const sides = [12, 24].map((pixels) => 1 + pixels / pen.frame.width);
  for (let level = 0; level < LEVELS; level++) {
    pen.band(
      sides.map((x) => [x, level / LEVELS, Math.min(1, (level + 1.05) / LEVELS)]),
      { colour: rampColour((level + 0.5) / LEVELS) },
    );
  }
  for (const { at, label } of scale.ticks(5))
    pen.text(label, pen.x(1) + 29, pen.y(at), { align: "left", room: 44 });
}
