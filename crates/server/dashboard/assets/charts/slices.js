// The posterior along each parameter through one trial, with the acquisition below it.

import { fill, h } from "../dom.js";
import { brief, percent, plusMinus, rounded } from "../format.js";
import { card } from "../parts.js";
import { Plot, legend } from "../plot/plot.js";
import { extent, isInFrame, linearScale, parameterScale } from "../plot/scales.js";
import { own, valueOf } from "../study.js";
import { BARRED, anchor, axisOf, settle, thinned } from "./sampling.js";
import { titleOf } from "./spots.js";

/** @import { Feed } from "../feed.js" */
/** @import { Pen } from "../plot/pen.js" */
/** @import { Focus } from "../views/model.js" */
/** @typedef {Expectation & { value: Value, acquisition: number, chance: number | null, isBarred: boolean }} Sample */

const MOST_SLICES = 12;
const SAMPLES = 81;
const MOST_LISTED = 1000;
/** The share of a plot's height that the acquisition takes. */
const STRIP = 0.17;

/**
 * Each sample's acquisition, as a share of the slice's largest.
 * @param {Sample[]} samples
 */
function relativeAcquisition(samples) {
  const logs = samples.map(({ acquisition, isBarred }) => (isBarred ? -Infinity : acquisition));
  const [, top] = extent(logs);
  return logs.map((log) => Math.exp(log - top));
}

/**
 * @param {Pen} pen
 * @param {Sample[]} samples
 * @param {Scale} x
 * @param {Scale} y
 * @param {boolean} areApart Whether the values are a list, with nothing between them.
 */
function drawSlice(pen, samples, x, y, areApart) {
  const heights = relativeAcquisition(samples).map((share) => 0.92 * STRIP * share);
  const places = samples.map(({ value }) => x.at(value));
  samples.forEach(({ isBarred }, index) => {
    const sides = [index - 1, index + 1].map((other, end) =>
      places[other] === undefined ? end : (places[index] + places[other]) / 2,
    );
    if (isBarred)
      pen.band(
        sides.map((side) => [side, 0, 1]),
        { colour: "muted", alpha: 0.13 },
      );
  });
  const half = Math.min(0.07, 0.3 / samples.length);
  const columns = places.map((at, index) => ({ at, index }));
  // An allowed 0 has nothing between it and the range.
  const apart = areApart ? columns.length : x.gap ? 1 : 0;
  const runs = [
    ...columns.slice(0, apart).map(({ at, index }) => {
      const reach = areApart ? half : at / 2;
      return [at - reach, at + reach].map((side) => ({ at: side, index }));
    }),
    columns.slice(apart),
  ];
  for (const run of runs) {
    pen.band(
      run.map(({ at, index }) => [at, ...samples[index].interval.map(y.at)]),
      { colour: "accent", alpha: 0.12 },
    );
    pen.band(
      run.map(({ at, index }) => [at, ...samples[index].mean_interval.map(y.at)]),
      { colour: "accent", alpha: 0.18 },
    );
    pen.line(
      run.map(({ at, index }) => [at, y.at(samples[index].mean)]),
      { colour: "accent", width: 2 },
    );
    pen.band(
      run.map(({ at, index }) => [at, 0, heights[index]]),
      { colour: "good", alpha: 0.5 },
    );
  }
  pen.line(
    [
      [0, STRIP],
      [1, STRIP],
    ],
    { colour: "edge" },
  );
}

/**
 * One scale for all slices, above the strip of the acquisition.
 * @param {string} metric
 * @param {Sample[]} samples
 * @param {number} measured
 * @returns {Scale}
 */
function sharedScale(metric, samples, measured) {
  const [low, high] = extent([measured, ...samples.map(({ mean }) => mean)]);
  const [least, most] = extent(samples.flatMap(({ interval }) => interval));
  // A band's far tail would flatten the curves.
  const room = Math.max(
    0.6 * (high - low),
    ...extent(samples.map(({ sd }) => sd))
      .slice(0, 1)
      .map((sd) => 4 * sd),
  );
  const scale = linearScale(metric, [
    Math.min(low, Math.max(least, low - room)),
    Math.max(high, Math.min(most, high + room)),
  ]);
  const lift = (/** @type {number} */ at) => STRIP + (1 - STRIP) * Math.max(0, Math.min(1, at));
  return {
    title: metric,
    at: (value) => lift(scale.at(value)),
    ticks: (count) => scale.ticks(count).map(({ at, label }) => ({ at: lift(at), label })),
  };
}

/** @param {Feed} feed */
export function slicesChart(feed) {
  const grid = h("div", { class: "slices" });
  const [note, key] = [h("span"), h("div", { class: "legend" })];
  /** @type {Plot[]} */
  const plots = [];
  let latest = 0;

  /** @param {Focus} focus */
  async function show({ metric, trial, parameters }) {
    const { study } = feed;
    const turn = ++latest;
    const shown = parameters.slice(0, MOST_SLICES).map((each) => thinned(each, MOST_LISTED, trial));
    const anchors = shown.map(({ parameter }) => anchor(study, trial, [parameter]));
    const axes = shown.map(({ parameter }) => axisOf(parameter, SAMPLES));
    const points = shown.flatMap(({ parameter: { name } }, k) =>
      axes[k].map((value) => settle(study, { ...anchors[k].settings, [name]: value })),
    );
    const reply = await feed.predict(points, true);
    if (turn !== latest) return;
    let row = -1;
    const slices = axes.map((values) =>
      values.flatMap((value) => {
        const expectation = own(reply.predictions[++row], metric);
        const isBarred = study.constraints.length > 0 && !reply.legal[row];
        const acquisition = reply.log_acquisition?.[row] ?? -Infinity;
        return expectation
          ? [
              {
                ...expectation,
                value,
                acquisition,
                isBarred,
                chance: reply.probability_feasible[row],
              },
            ]
          : [];
      }),
    );
    const y = sharedScale(metric, slices.flat(), valueOf(trial, metric));
    while (plots.length < shown.length) plots.push(new Plot(250));
    if (grid.children.length !== shown.length)
      fill(
        grid,
        plots.slice(0, shown.length).map(({ element }) => element),
      );
    shown.forEach(({ parameter, entry }, k) => {
      const x = parameterScale(parameter);
      const here = {
        x: x.at(own(trial.parameters, parameter.name)),
        y: y.at(valueOf(trial, metric)),
      };
      plots[k].show({
        label: `Predicted ${metric} along ${parameter.name}`,
        x,
        y,
        legend: [anchors[k].entry, entry],
        spots: slices[k].map((sample) => ({
          key: JSON.stringify([parameter.name, sample.value]),
          x: x.at(sample.value),
          y: y.at(sample.mean),
          describe: () => describe(study, parameter, sample),
        })),
        draw(pen) {
          pen.clipped(() =>
            drawSlice(pen, slices[k], x, y, Boolean(parameter.values) || slices[k].length < 3),
          );
          pen.dots([here].filter(isInFrame), 4, { colour: "best" });
        },
      });
    });
    fill(
      note,
      `One parameter varies, and the others stay as in trial ${trial.id}. The most important come first.`,
    );
    fill(
      key,
      legend([
        ["line", "predicted mean"],
        ["area", "95 % of the function"],
        ["area pale", "95 % of new measurements"],
        ["dot best", titleOf(feed, trial)],
        ["area good", "acquisition, scaled in each plot"],
        slices.flat().some(({ isBarred }) => isBarred) && ["area faint", BARRED],
      ]),
    );
  }

  return { element: card("Slices", { wide: true, note }, grid, key), show };
}

/**
 * @param {Study} study
 * @param {Parameter} parameter
 * @param {Sample} sample
 */
function describe(study, { name }, { value, mean, sd, interval, chance }) {
  /** @type {[string, string][]} */
  const rows = [
    ["predicted", plusMinus({ mean, sd })],
    ["new result", interval.map((end) => rounded(end)).join(" to ")],
  ];
  if (study.outcome_bounds.length && chance !== null) rows.push(["feasible", percent(chance)]);
  return { title: `${name} = ${brief(value)}`, rows };
}
