// Draws marks on a canvas, in coordinates that run from 0 to 1 across the plot's frame, y upwards.

import { themed } from "./colours.js";

/** @typedef {{ colour: string, alpha?: number, width?: number, dash?: number[] }} Ink A colour is `rgb(…)` or a theme's name. */

export class Pen {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {{ left: number, top: number, width: number, height: number }} frame In CSS pixels.
   */
  constructor(context, frame) {
    this.context = context;
    this.frame = frame;
  }

  /** @param {number} share */
  x(share) {
    return this.frame.left + share * this.frame.width;
  }

  /** @param {number} share */
  y(share) {
    return this.frame.top + (1 - share) * this.frame.height;
  }

  /** @param {Ink} ink */
  #dip({ colour, alpha = 1, width = 1, dash = [] }) {
    const style = colour.startsWith("rgb") ? colour : themed(colour);
    Object.assign(this.context, {
      fillStyle: style,
      strokeStyle: style,
      globalAlpha: alpha,
      lineWidth: width,
      lineJoin: "round",
    });
    this.context.setLineDash(dash);
    this.context.beginPath();
    return this.context;
  }

  /**
   * A NaN leaves a gap.
   * @param {number[][]} points
   * @param {Ink} ink
   */
  line(points, ink) {
    const context = this.#dip(ink);
    let isDown = false;
    for (const [x, y] of points) {
      const isReal = Number.isFinite(x + y);
      if (isReal)
        context[isDown ? "lineTo" : "moveTo"](this.x(x), this.y(Math.max(-99, Math.min(99, y))));
      isDown = isReal;
    }
    context.stroke();
  }

  /**
   * @param {number[][]} columns Each an x, a lower y and an upper y.
   * @param {Ink} ink
   */
  band(columns, ink) {
    const context = this.#dip(ink);
    for (const [x, low] of columns) context.lineTo(this.x(x), this.y(low));
    for (const [x, , high] of columns.toReversed()) context.lineTo(this.x(x), this.y(high));
    context.fill();
  }

  /**
   * With a width they are rings.
   * @param {{ x: number, y: number }[]} points
   * @param {number} radius
   * @param {Ink} ink
   */
  dots(points, radius, ink) {
    const context = this.#dip(ink);
    for (const { x, y } of points) {
      // Thousands of small squares draw many times faster than circles, and look the same.
      if (radius < 2 && !ink.width) {
        context.fillRect(this.x(x) - radius, this.y(y) - radius, 2 * radius, 2 * radius);
        continue;
      }
      context.beginPath();
      context.arc(this.x(x), this.y(y), radius, 0, 2 * Math.PI);
      context[ink.width ? "stroke" : "fill"]();
    }
  }

  /**
   * @param {{ x: number, y: number }[]} points
   * @param {number} radius
   * @param {Ink} ink
   */
  crosses(points, radius, ink) {
    const context = this.#dip(ink);
    for (const { x, y } of points) {
      for (const slant of [radius, -radius]) {
        context.moveTo(this.x(x) - radius, this.y(y) - slant);
        context.lineTo(this.x(x) + radius, this.y(y) + slant);
      }
    }
    context.stroke();
  }

  /**
   * Text at a place in pixels, cut short to fit its `room`.
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {{ colour?: string, align?: CanvasTextAlign, room?: number, bold?: boolean, halo?: boolean }} [style]
   */
  text(
    text,
    x,
    y,
    { colour = "muted", align = "center", room = Infinity, bold = false, halo = false } = {},
  ) {
    const context = this.#dip({ colour, width: 3 });
    Object.assign(context, {
      font: `${bold ? "600 12px" : "11px"} ${themed("font")}`,
      textAlign: align,
      textBaseline: "middle",
    });
    const letters = [...text];
    let shown = text;
    while (letters.length > 1 && context.measureText(shown).width > room) {
      letters.pop();
      shown = `${letters.join("")}…`;
    }
    if (halo) {
      context.strokeStyle = themed("card");
      context.strokeText(shown, x, y);
    }
    context.fillText(shown, x, y);
  }

  /** Keeps what `draw` draws inside the frame. @param {() => void} draw */
  clipped(draw) {
    const { left, top, width, height } = this.frame;
    this.context.save();
    this.context.beginPath();
    this.context.rect(left, top, width, height);
    this.context.clip();
    draw();
    this.context.restore();
  }

  /**
   * @param {Scale | undefined} xScale
   * @param {Scale | undefined} yScale
   */
  axes(xScale, yScale) {
    const { left, top, width, height } = this.frame;
    const across = xScale?.ticks(Math.max(2, Math.round(width / 90))) ?? [];
    for (const { at, label } of across) {
      this.line(
        [
          [at, 0],
          [at, 1],
        ],
        { colour: "grid" },
      );
      this.text(label, this.x(at), top + height + 12, { room: width / across.length - 4 });
    }
    for (const { at, label } of yScale?.ticks(Math.max(2, Math.round(height / 42))) ?? []) {
      this.line(
        [
          [0, at],
          [1, at],
        ],
        { colour: "grid" },
      );
      this.text(label, left - 6, this.y(at), {
        align: "right",
        room: left - (yScale?.title ? 22 : 6),
      });
    }
    if (xScale) {
      this.line(
        [
          [0, 0],
          [1, 0],
        ],
        { colour: "edge" },
      );
      this.text(xScale.title, this.x(0.5), top + height + 31, { bold: true, room: width });
    }
    this.context.save();
    this.context.rotate(-Math.PI / 2);
    this.text(yScale?.title ?? "", -this.y(0.5), 7, { bold: true, room: height });
    this.context.restore();
  }
}

/** The radius at which this many dots can still be told apart. @param {number} count */
export const dotRadius = (count) => (count > 2000 ? 1.1 : count > 300 ? 2.2 : 3.5);
