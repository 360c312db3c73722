// Filled contours of the posterior or the acquisition over two parameters.

import { h } from "../dom.js";
import { brief, rounded } from "../format.js";
import { card, picker } from "../parts.js";
import { ramp, rampColour } from "../plot/colours.js";
import { dotRadius } from "../plot/pen.js";
import { Plot } from "../plot/plot.js";
import { extent, linearScale, parameterScale } from "../plot/scales.js";
import { axisOf, namesOf, own, results, settle } from "../study.js";

/** @import { Feed } from "../feed.js" */
/** @import { Pen } from "../plot/pen.js" */
/** @import { Focus } from "../views/model.js" */

const LEVELS = 14;
const MOST_DOTS = 400;

/**
 * For each of `count` pixels, the grid lines on either side and the share of the way between them.
 * @param {number[]} places
 * @param {number} count
 * @param {boolean} areApart
 */
function stencil(places, count, areApart) {
  let below = 0;
  return Array.from({ length: count }, (_, pixel) => {
    const at = (pixel + 0.5) / count;
    while (below + 2 < places.length && places[below + 1] < at) below++;
    const above = Math.min(below + 1, places.length - 1);
    const share = Math.max(
      0,
      Math.min(1, (at - places[below]) / (places[above] - places[below] || 1)),
    );
    return { below, above, share: areApart ? Math.round(share) : share };
  });
}

/**
 * @param {Pen} pen
 * @param {{ places: number[], areApart: boolean }[]} axes
 * @param {number[]} shades Row by row, from 0 to 1.
 * @param {boolean[]} barred
 */
function drawField(pen, axes, shades, barred) {
  const { left, top, width, height } = pen.frame;
  const size = [width, height].map((length) => Math.max(1, Math.round(2 * length)));
  const [columns, rows] = axes.map(({ places, areApart }, k) => stencil(places, size[k], areApart));
  const palette = Array.from({ length: LEVELS }, (_, level) => ramp((level + 0.5) / LEVELS));
  const image = new ImageData(size[0], size[1]);
  const stride = axes[0].places.length;
  let offset = 0;
  for (const row of rows.toReversed()) {
    const [low, high] = [row.below * stride, row.above * stride];
    for (const { below, above, share } of columns) {
      const near = shades[low + below] * (1 - share) + shades[low + above] * share;
      const far = shades[high + below] * (1 - share) + shades[high + above] * share;
      const colour =
        palette[
          Math.max(
            0,
            Math.min(LEVELS - 1, Math.floor(LEVELS * (near + row.share * (far - near))) || 0),
          )
        ];
      for (let k = 0; k < 3; k++) image.data[offset++] = colour[k];
      image.data[offset++] = barred[(row.share < 0.5 ? low : high) + (share < 0.5 ? below : above)]
        ? 80
        : 255;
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
function drawColourBar(pen, scale) {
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

/** @param {Feed} feed */
export function contourChart(feed) {
  const plot = new Plot(340);
  const redraw = () => focus && show(focus);
  const [layer, ...pickers] = ["Show", "x", "y"].map((label) => picker(label, redraw));
  const element = card(
    "Contour",
    { tools: [...pickers, layer].map((each) => each.element) },
    plot.element,
  );
  /** @type {Focus | undefined} */
  let focus;
  let latest = 0;

  /** @param {Focus} next */
  async function show(next) {
    const { metric, trial, parameters } = (focus = next);
    const { study } = feed;
    const turn = ++latest;
    element.hidden = parameters.length < 2;
    if (element.hidden) return;
    const names = namesOf(study.parameters);
    const pair = pickers.map(
      (each, k) => study.parameters[names.indexOf(each.choose(names, parameters[k].name))],
    );
    const shown = layer.choose(["mean", "sd", "acquisition"]);
    if (pair[0] === pair[1]) return plot.show("Choose two different parameters.");
    const [xs, ys] = pair.map((parameter) => axisOf(parameter, names.length > 100 ? 15 : 45));
    const cells = ys.flatMap((up) => xs.map((across) => [across, up]));
    const points = cells.map(([across, up]) =>
      settle(study, { ...trial.parameters, [pair[0].name]: across, [pair[1].name]: up }),
    );
    const reply = await feed.predict(points, shown === "acquisition");
    if (turn !== latest) return;
    const logs = cells.map((_, row) => reply.log_acquisition?.[row] ?? -Infinity);
    const [, top] = extent(logs);
    const heights = reply.predictions.map((prediction, row) =>
      shown === "acquisition"
        ? Math.exp(logs[row] - top)
        : (own(prediction, metric)?.[shown === "sd" ? "sd" : "mean"] ?? NaN),
    );
    const barred = reply.legal.map((isLegal) => !isLegal && study.constraints.length > 0);
    const [x, y] = pair.map((parameter) => parameterScale(parameter));
    const colours = linearScale(shown, extent(heights), { pad: 0 });
    const axes = [xs.map(x.at), ys.map(y.at)].map((places, k) => ({
      places,
      areApart: Boolean(pair[k].values),
    }));
    const place = (/** @type {Trial} */ each) => ({
      x: x.at(own(each.parameters, pair[0].name)),
      y: y.at(own(each.parameters, pair[1].name)),
    });
    const dots = results(feed.trials)
      .slice(-MOST_DOTS)
      .map(place)
      .filter((dot) => Math.max(Math.abs(dot.x - 0.5), Math.abs(dot.y - 0.5)) <= 0.501);
    plot.show({
      label: `The ${shown} of ${metric} over ${pair[0].name} and ${pair[1].name}`,
      x,
      y,
      margins: { right: 74 },
      legend: [
        ["hollow", "results, at any value of the other parameters"],
        ["dot best", `trial ${trial.id}`],
        barred.includes(true) && ["none", "faded: breaks a rule"],
      ],
      spots: cells.map((cell, row) => ({
        x: x.at(cell[0]),
        y: y.at(cell[1]),
        describe: () => ({
          title: `${shown} ${rounded(heights[row])}`,
          rows: pair.map(({ name }, k) => [name, brief(cell[k])]),
        }),
      })),
      draw(pen) {
        drawField(pen, axes, heights.map(colours.at), barred);
        drawColourBar(pen, colours);
        const radius = dotRadius(4 * dots.length) - 0.5;
        pen.dots(dots, radius + 1, { colour: "rgb(20 24 33)", alpha: 0.6 });
        pen.dots(dots, radius, { colour: "rgb(255 255 255)" });
        pen.dots([place(trial)], 6, { colour: "rgb(20 24 33)" });
        pen.dots([place(trial)], 4.5, { colour: "best" });
      },
    });
  }

  return { element, show };
}
