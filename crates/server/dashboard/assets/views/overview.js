// The Overview tab: how the search is going.

import { curvesChart } from "../charts/curves.js";
import { parallelChart } from "../charts/parallel.js";
import { paretoChart } from "../charts/pareto.js";
import { progressChart } from "../charts/progress.js";
import { h, redraw } from "../dom.js";
import { brief, counted, grouped, rounded } from "../format.js";
import { button, card, empty, facts, flags, meter, updateAll } from "../parts.js";
import { BARS, barOf, doubtsOf } from "../standing.js";
import { metricsOf, namesOf, predicted, results, settingPairs, valueOf } from "../study.js";
import { openTrial } from "./trial.js";
import { warningsView } from "./warnings.js";

/** @import { Feed } from "../feed.js" */

/**
 * @param {string} label
 * @param {() => Child[] | Promise<Child[]>} content The figure, and what stands below it.
 * @returns {View}
 */
function tile(label, content) {
  const [title, figure, detail] = [
    h("h2", {}, label),
    h("strong", {}, "…"),
    h("div", { class: "muted" }, "\u00a0"),
  ];
  async function update() {
    const [main, ...rest] = await content();
    redraw(figure, main);
    redraw(detail, rest);
  }
  return {
    element: h("section", { class: "card tile", "aria-label": label }, title, figure, detail),
    update,
  };
}

/** @param {Feed} feed */
function whyNoBest({ study, trials }) {
  const bars = results(trials).flatMap(
    (trial) => barOf(study, trial, namesOf(study.objectives)) ?? [],
  );
  const reasons = [...new Set(bars)].map((bar) => BARS[bar]);
  return reasons.length ? `Each result is ${reasons.join(" or ")}` : "No result yet";
}

/**
 * The best trials, once the model's doubts about them are known.
 * @param {Feed} feed
 */
const vettedBest = async (feed) => (await Promise.all([feed.best(), feed.model()]))[0];

/** @param {Feed} feed */
function tiles(feed) {
  const [{ name }, second] = feed.study.objectives;
  const unit = second ? " in hypervolume" : "";
  return [
    tile(second ? "Pareto set" : `Best ${name}`, async () => {
      const { trials, hypervolume } = await vettedBest(feed);
      if (!trials.length) return ["–", whyNoBest(feed)];
      const doubted = trials.filter((trial) => doubtsOf(feed, trial).length).length;
      if (second)
        return [
          counted(trials.length, "trial"),
          `Hypervolume ${rounded(hypervolume)} `,
          flags(doubted ? [`${doubted} in doubt`] : []),
        ];
      return [
        rounded(valueOf(trials[0], name), 6),
        `Trial ${trials[0].id} `,
        flags(doubtsOf(feed, trials[0])),
      ];
    }),
    tile("Completed trials", () => {
      const { counts, budget, budget_used } = feed.study;
      const others = Object.entries(counts).filter(
        ([state, count]) => count && state !== "completed",
      );
      const used = budget !== null && `${grouped(budget_used)} of ${grouped(budget)} handed out`;
      const notes = [used, ...others.map(([state, count]) => `${grouped(count)} ${state}`)];
      return [
        grouped(counts.completed),
        used && meter(budget_used / (budget || 1), used),
        notes.filter(Boolean).join(" · ") || "No budget is set",
      ];
    }),
    tile("Gain so far", async () => {
      const { so_far, expected, horizon } = (await feed.advice()).gain;
      if (expected === null || !horizon)
        return [rounded(so_far, 3), `Over the initial design${unit}`];
      return [
        rounded(so_far, 3),
        `About ${rounded(expected, 2)} more${unit} is expected of the next ${counted(horizon, "trial")}`,
      ];
    }),
    tile("Advice", async () => {
      const { advised, reason } = (await feed.advice()).stop;
      return [h("span", { class: advised ? "stop" : "go" }, advised ? "Stop" : "Go on"), reason];
    }),
  ];
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
function bestCard(feed) {
  const body = h("div", { class: "stack" }, empty("Loading…"));
  const link = (/** @type {Trial} */ { id }) =>
    button(`trial ${id}`, () => openTrial(feed, id), { class: "link", "data-key": id });

  async function update() {
    const {
      trials: [best],
      recommended: [trusted],
    } = await vettedBest(feed);
    if (!best) {
      const start = h("a", { class: "button primary", href: `#${feed.path}/run` }, "Run trials");
      return redraw(body, empty("The best settings appear here.", start));
    }
    const metrics = metricsOf(feed.study);
    const expectation = trusted && predicted(trusted, metrics[0]);
    const doubts = doubtsOf(feed, best);
    redraw(
      body,
      h(
        "div",
        { class: "capped" },
        facts([
          ...metrics.map(
            (metric) =>
              /** @type {[Child, Child]} */ ([
                h("b", {}, metric),
                h("b", {}, brief(valueOf(best, metric))),
              ]),
          ),
          ...settingPairs(feed.study, best.parameters),
        ]),
      ),
      h(
        "p",
        { class: "muted" },
        "Measured in ",
        link(best),
        ". ",
        flags(doubts),
        doubts.length > 0 && "The other results contradict it: check it, or repeat it. ",
        expectation &&
          !doubtsOf(feed, trusted).length && [
            trusted.id === best.id && !doubts.length
              ? "The model agrees"
              : ["Allowing for noise, the model prefers ", link(trusted)],
            `, and expects ${expectation} there.`,
          ],
      ),
    );
  }

  return { element: card("Best settings", {}, body), update };
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function overview(feed) {
  const isSingle = feed.study.objectives.length === 1;
  const [figures, warnings] = [tiles(feed), warningsView(feed)];
  const cards = [
    progressChart(feed),
    isSingle ? bestCard(feed) : paretoChart(feed),
    parallelChart(feed),
    curvesChart(feed),
  ];
  const element = h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "tiles" },
      figures.map((each) => each.element),
    ),
    warnings.element,
    h(
      "div",
      { class: isSingle ? "grid lopsided" : "grid" },
      cards.map((each) => each.element),
    ),
  );
  return { element, update: () => updateAll([...figures, warnings, ...cards]) };
}
