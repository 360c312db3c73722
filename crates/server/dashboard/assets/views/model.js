// The Model tab: what the model believes of one metric, and whether it is any good.

import { contourChart } from "../charts/contour.js";
import { importanceChart } from "../charts/importance.js";
import { slicesChart } from "../charts/slices.js";
import { validationChart } from "../charts/validation.js";
import { fill, h } from "../dom.js";
import { empty, picker } from "../parts.js";
import { metricsOf, own, results, utility, valueOf } from "../study.js";
import { inTurns } from "../turns.js";

/** @import { Feed } from "../feed.js" */
/**
 * @typedef {object} Focus
 * @property {string} metric
 * @property {MetricModel} model
 * @property {Trial} trial The plots pass through it.
 * @property {Parameter[]} parameters The most important first.
 */

/**
 * The recommended trial, or of a Pareto set, the one that is best in this metric.
 * @param {Study} study
 * @param {string} metric
 * @param {Trial[]} recommended
 */
function bestIn({ objectives }, metric, recommended) {
  const objective = objectives.length > 1 && objectives.find(({ name }) => name === metric);
  const score = (/** @type {Trial} */ trial) =>
    objective ? utility(objective, valueOf(trial, metric)) : 0;
  return recommended.toSorted((a, b) => score(b) - score(a)).at(0);
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function modelView(feed) {
  const which = picker("Metric", feed.show);
  const through = h("input", {
    class: "short",
    inputmode: "numeric",
    placeholder: "best",
    change: feed.show,
  });
  const tools = h(
    "div",
    { class: "tools", hidden: true },
    which.element,
    h("label", { class: "picker" }, h("span", {}, "Through trial"), through),
  );
  const [importance, validation, slices, contour] = [
    importanceChart(),
    validationChart(feed),
    slicesChart(feed),
    contourChart(feed),
  ];
  contour.element.classList.add("wide");
  const charts = [importance, validation, slices, contour];
  const grid = h(
    "div",
    { class: "grid", hidden: true },
    charts.map(({ element }) => element),
  );
  const blank = h("div", { class: "card" }, empty("Fitting the model…"));

  async function update() {
    const [{ metrics }, best] = await Promise.all([feed.model(), feed.best()]);
    const metric = which.choose(metricsOf(feed.study));
    const model = own(metrics, metric);
    const asked = feed.trial(Number(through.value));
    through.ariaInvalid = through.value && !asked ? "true" : null;
    const done = results(feed.trials);
    const trial =
      asked ??
      bestIn(feed.study, metric, best.recommended) ??
      done.findLast(({ legal }) => legal) ??
      done.at(-1);
    grid.hidden = !model || !trial;
    blank.hidden = !grid.hidden;
    tools.hidden = !Object.keys(metrics).length;
    if (!model || !trial)
      return fill(blank, empty(`There is a model of ${metric} once two of its results differ.`));
    const weight = (/** @type {Parameter} */ { name }) => own(model.importance, name) ?? 0;
    const parameters = feed.study.parameters.toSorted((a, b) => weight(b) - weight(a));
    await Promise.all(charts.map((chart) => chart.show({ metric, model, trial, parameters })));
  }

  return { element: h("div", { class: "stack" }, tools, blank, grid), update: inTurns(update) };
}
