// The Run tab: ask for a batch, type its results, and correct slips.

import { h, redraw } from "../dom.js";
import { brief } from "../format.js";
import { badge, button, card, flags, table, updateAll } from "../parts.js";
import { marksOf } from "../standing.js";
import { inLine, metricsOf, own, settingPairs } from "../study.js";
import { askCard } from "./ask.js";
import { openTrial } from "./trial.js";
import { waitingCard } from "./waiting.js";
import { warningsView } from "./warnings.js";
import { worksheetCard } from "./worksheet.js";

/** @import { Feed } from "../feed.js" */

const RECENT = 8;

/**
 * @param {Feed} feed
 * @returns {View}
 */
function recentCard(feed) {
  const body = h("div");
  const element = card("Latest results", { wide: true }, body);

  function draw() {
    const metrics = metricsOf(feed.study);
    const recent = feed.trials
      .filter(({ state }) => !["queued", "pending", "expired"].includes(state))
      .map((trial) => ({ trial, time: Date.parse(trial.updated_at) }))
      .sort((a, b) => b.time - a.time || b.trial.id - a.trial.id)
      .slice(0, RECENT);
    element.hidden = !recent.length;
    const rows = recent.map(({ trial }) => [
      trial.id,
      [badge(trial.state), flags(marksOf(feed, trial))],
      ...metrics.map((metric) => h("td", { class: "number" }, brief(own(trial.values, metric)))),
      h(
        "td",
        { class: "rest muted" },
        trial.reason ?? inLine(settingPairs(feed.study, trial.parameters)),
      ),
      button("Correct", () => openTrial(feed, trial.id), {
        class: "link",
        "aria-label": `Correct trial ${trial.id}`,
        "data-key": trial.id,
      }),
    ]);
    redraw(
      body,
      table(
        [
          "Trial",
          "State",
          ...metrics.map((metric) => h("th", { class: "number" }, metric)),
          "Settings or reason",
          h("td"),
        ],
        rows,
      ),
    );
  }

  return { element, update: () => feed.withModel(draw) };
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function runView(feed) {
  const [ask, slips, open, recent] = [
    askCard(feed),
    warningsView(feed, "suspect_result"),
    waitingCard(feed),
    recentCard(feed),
  ];
  slips.element.classList.add("wide");
  const element = h(
    "div",
    { class: "grid" },
    ask.element,
    worksheetCard(feed),
    open.element,
    slips.element,
    recent.element,
  );
  return { element, update: () => updateAll([open, recent, ask, slips]) };
}
