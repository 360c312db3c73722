// Filled contours of the posterior or the acquisition over two parameters.

import { messageOf } from "../api.js";
import { brief, rounded } from "../format.js";
import { card, picker } from "../parts.js";
import { drawColourBar, drawField } from "../plot/field.js";
import { dotRadius } from "../plot/pen.js";
import { Plot } from "../plot/plot.js";
import { extent, isInFrame, linearScale, parameterScale } from "../plot/scales.js";
import { namesOf, own, results, valueOf } from "../study.js";
import { BARRED, anchor, axisOf, settle, thinned } from "./sampling.js";
import { asideMarks, titleOf } from "./spots.js";

/** @import { Feed } from "../feed.js" */
/** @import { Focus } from "../views/model.js" */

const MOST_DOTS = 400;
/** Differences below this share of a typical one are not painted. */
const NEGLIGIBLE = 0.01;

/**
 * The values along each axis. A list comes whole, at the cost of the other axis's detail, unless it is very long.
 * @param {Study} study
 * @param {Parameter[]} pair
 * @param {Trial} trial
 */
function gridOf(study, pair, trial) {
  const [detail, mostCells] = study.parameters.length > 100 ? [15, 2000] : [45, 10_000];
  const needed = pair.map(({ values }) => Math.min(values?.length ?? 9, Math.sqrt(mostCells)));
  const cut = pair.map((parameter, k) =>
    thinned(parameter, Math.floor(mostCells / needed[1 - k]), trial),
  );
  return cut.map(({ parameter, entry }, k) => {
    const room = Math.floor(mostCells / (cut[1 - k].parameter.values?.length ?? detail));
    const [values, scale] = [axisOf(parameter, Math.min(detail, room)), parameterScale(parameter)];
    return { values, scale, entry, places: values.map(scale.at) };
  });
}

/**
 * The height of each point, and the least difference among them that means anything.
 * @param {string} layer
 * @param {Predictions} reply
 * @param {string} metric
 * @param {boolean[]} barred
 * @param {number[]} measured
 */
function surfaceOf(layer, reply, metric, barred, measured) {
  if (layer === "acquisition") {
    const logs = barred.map(
      (isBarred, row) => (isBarred ? null : reply.log_acquisition?.[row]) ?? -Infinity,
    );
    const top = logs.some(Number.isFinite) ? extent(logs)[1] : NaN;
    const heights = logs.map((log) => Math.exp(log - top));
    return { heights, least: NEGLIGIBLE };
  }
  const read = (/** @type {"mean" | "sd"} */ field) =>
    reply.predictions.map((prediction) => own(prediction, metric)?.[field] ?? NaN);
  const [[sd], sorted] = [extent(read("sd")), Float64Array.from(measured).sort()];
  if (layer === "sd") return { heights: read("sd"), least: NEGLIGIBLE * sd };
  const quartiles = sorted[(3 * sorted.length) >> 2] - sorted[sorted.length >> 2];
  return { heights: read("mean"), least: NEGLIGIBLE * Math.max(sd, quartiles || 0) };
}

/** @param {Feed} feed */
export function contourChart(feed) {
  const plot = new Plot(340);
  /** @type {() => unknown} */
  const redraw = () => focus && show(focus).catch(() => {});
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
    const [axes, through] = [gridOf(study, pair, trial), anchor(study, trial, pair)];
    const cells = axes[1].values.flatMap((up) => axes[0].values.map((across) => [across, up]));
    const points = cells.map(([across, up]) =>
      settle(study, { ...through.settings, [pair[0].name]: across, [pair[1].name]: up }),
    );
    const reply = await feed.predict(points, shown === "acquisition").catch((error) => {
      // The old plot would stand under the new choices.
      if (turn === latest) plot.show(messageOf(error));
      throw error;
    });
    if (turn !== latest) return;
    const done = results(feed.trials, metric);
    const barred = reply.legal.map((isLegal) => !isLegal && study.constraints.length > 0);
    const measured = done.map((each) => valueOf(each, metric));
    const { heights, least } = surfaceOf(shown, reply, metric, barred, measured);
    const what =
      shown === "acquisition" ? "acquisition, as a share of its largest" : `${shown} of ${metric}`;
    if (!heights.some(Number.isFinite)) return plot.show(`There is no ${shown} to show here.`);
    const [low, high] = extent(heights);
    const isFlat = high - low <= Math.max(least, 1e-12 * Math.abs(high));
    const colours = linearScale(shown, [low, high], { pad: 0 });
    const [x, y] = axes.map(({ scale }) => scale);
    const dotsOf = (/** @type {Trial[]} */ trials) =>
      trials
        .map((each) => ({
          trial: each,
          x: x.at(own(each.parameters, pair[0].name)),
          y: y.at(own(each.parameters, pair[1].name)),
        }))
        .filter(isInFrame);
    const [dots, here] = [dotsOf(done.slice(-MOST_DOTS)), dotsOf([trial])];
    const aside = asideMarks(feed, dots);
    plot.show({
      label: `The ${shown} of ${metric} over ${pair[0].name} and ${pair[1].name}`,
      x,
      y,
      margins: { right: 74 },
      legend: [
        isFlat ? ["none", `flat: the ${what} is ${rounded(high)} all over`] : ["ramp", what],
        [
          "hollow",
          `${done.length > MOST_DOTS ? `the latest ${MOST_DOTS} ` : ""}results, at any value of the other parameters`,
        ],
        aside.entry,
        ["dot best", titleOf(feed, trial)],
        through.entry,
        ...axes.map(({ entry }) => entry),
        barred.includes(true) && ["none", `faded: ${BARRED}`],
      ],
      spots: cells.map((cell, row) => ({
        key: JSON.stringify([namesOf(pair), cell]),
        x: x.at(cell[0]),
        y: y.at(cell[1]),
        describe: () => ({
          title: `${shown} ${rounded(heights[row])}`,
          rows: pair.map(({ name }, k) => [name, brief(cell[k])]),
        }),
      })),
      draw(pen) {
        drawField(
          pen,
          axes,
          heights.map((height) => (isFlat ? 0.47 : colours.at(height))),
          barred,
        );
        if (!isFlat) drawColourBar(pen, colours);
        const radius = dotRadius(4 * dots.length) - 0.5;
        pen.dots(dots, radius + 1, { colour: "rgb(20 24 33)", alpha: 0.6 });
        pen.dots(dots, radius, { colour: "rgb(255 255 255)" });
        pen.dots(here, 6, { colour: "rgb(20 24 33)" });
        pen.dots(here, 4.5, { colour: "best" });
        aside.draw(pen);
      },
    });
  }

  return { element, show };
}
