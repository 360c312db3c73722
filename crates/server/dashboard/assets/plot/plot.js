// A canvas that follows its size and the theme, with tooltips by pointer and by arrow keys.

import { fill, h } from "../dom.js";
import { empty, facts } from "../parts.js";
import { Pen } from "./pen.js";

/**
 * @typedef {object} Scene
 * @property {string} label What it shows, for those who cannot see it.
 * @property {Scale} [x]
 * @property {Scale} [y]
 * @property {(pen: Pen) => void} draw
 * @property {Spot[]} [spots]
 * @property {([string, string] | false)[]} [legend] Each a swatch's classes and its text.
 * @property {{ left?: number, right?: number, top?: number, bottom?: number }} [margins]
 */

export class Plot {
  /** @type {Scene | undefined} */
  #scene;
  #pointed = -1;
  #tip = h("div", { class: "tip", hidden: true, role: "status" });
  #ring = h("div", { class: "ring", hidden: true });
  #legend = h("div", { class: "legend" });
  #blank = empty("Loading…");
  canvas = h("canvas", { role: "img", tabindex: 0, hidden: true });
  /** The pen of the last painting. @type {Pen | undefined} */
  pen;

  /** @param {number} height In CSS pixels. */
  constructor(height) {
    const stage = h("div", { class: "stage" }, this.canvas, this.#blank, this.#ring, this.#tip);
    stage.style.height = `${height}px`;
    this.element = h("div", { class: "plot" }, stage, this.#legend);
    new ResizeObserver(() => this.paint()).observe(stage);
    const { canvas } = this;
    canvas.addEventListener("repaint", () => this.paint());
    canvas.addEventListener("pointermove", (event) => this.#point(this.#nearest(event)));
    canvas.addEventListener(
      "pointerleave",
      ({ pointerType }) => pointerType === "mouse" && this.#point(-1),
    );
    canvas.addEventListener("blur", () => this.#point(-1));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    // A finger cannot hover: its first tap shows the tooltip, and its second opens the trial.
    canvas.addEventListener("click", (event) => {
      const index = this.#nearest(event);
      if (index === this.#pointed) this.#scene?.spots?.[index]?.open?.();
      else this.#point(index);
    });
  }

  /** @param {Scene | string} scene Or why there is nothing to show. */
  show(scene) {
    const key = this.#scene?.spots?.[this.#pointed]?.key;
    this.#scene = typeof scene === "string" ? undefined : scene;
    this.canvas.hidden = !this.#scene;
    this.#blank.hidden = Boolean(this.#scene);
    if (typeof scene === "string") fill(this.#blank, scene);
    this.canvas.ariaLabel = this.#scene?.label ?? null;
    fill(this.#legend, legend(this.#scene?.legend ?? []));
    this.#pointed = this.#scene?.spots?.findIndex((spot) => spot.key === key) ?? -1;
    this.paint();
  }

  paint() {
    const { canvas } = this;
    const [scene, width, height] = [this.#scene, canvas.clientWidth, canvas.clientHeight];
    const context = canvas.getContext("2d");
    if (!scene || !width || !context) return this.#point(scene ? this.#pointed : -1);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    context.scale(canvas.width / width, canvas.height / height);
    const longest = Math.max(
      2,
      ...(scene.y?.ticks(Math.round(height / 42)) ?? []).map(({ label }) => label.length),
    );
    const fitted = Math.min(120, 7 * longest + (scene.y?.title ? 28 : 12));
    const { left = fitted, right = 14, top = 8, bottom = 40 } = scene.margins ?? {};
    this.pen = new Pen(context, {
      left,
      top,
      width: width - left - right,
      height: height - top - bottom,
    });
    this.pen.axes(scene.x, scene.y);
    scene.draw(this.pen);
    this.#point(this.#pointed);
  }

  /** @param {MouseEvent} event */
  #nearest({ offsetX, offsetY }) {
    const { pen } = this;
    let [nearest, least] = [-1, 28];
    this.#scene?.spots?.forEach(({ x, y }, index) => {
      const distance = pen ? Math.hypot(pen.x(x) - offsetX, pen.y(y) - offsetY) : Infinity;
      if (distance < least) [nearest, least] = [index, distance];
    });
    return nearest;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const spots = this.#scene?.spots ?? [];
    const last = spots.length - 1;
    const moves = {
      ArrowRight: Math.min(last, this.#pointed + 1),
      ArrowLeft: Math.max(0, this.#pointed - 1),
      Home: 0,
      End: last,
      Escape: -1,
    };
    if (event.key === "Enter") spots[this.#pointed]?.open?.();
    else if (event.key in moves) this.#point(moves[/** @type {keyof typeof moves} */ (event.key)]);
    else return;
    event.preventDefault();
  }

  /** @param {number} index Of a spot, or -1 for none. */
  #point(index) {
    const [spot, pen, tip] = [this.#scene?.spots?.[index], this.pen, this.#tip];
    this.#pointed = index;
    tip.hidden = this.#ring.hidden = !spot;
    this.canvas.classList.toggle("opens", Boolean(spot?.open));
    if (!spot || !pen) return;
    const { title, rows } = spot.describe();
    fill(tip, h("strong", {}, title), facts(rows.slice(0, 12)));
    const [x, y] = [pen.x(spot.x), pen.y(spot.y)];
    const top = Math.max(0, Math.min(y - 16, this.canvas.clientHeight - tip.offsetHeight));
    this.#ring.style.translate = `${x}px ${y}px`;
    tip.style.translate = `${spot.x > 0.5 ? x - 14 - tip.offsetWidth : x + 14}px ${top}px`;
  }
}

/** @param {([string, string] | false)[]} entries */
export const legend = (entries) =>
  entries.map((entry) => entry && h("span", {}, h("i", { class: `swatch ${entry[0]}` }), entry[1]));
