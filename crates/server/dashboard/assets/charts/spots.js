// Trials as places in a plot, and the marks of those that do not simply count.

import { BARS, barOf, marksOf } from "../standing.js";
import { pairs, settingPairs } from "../study.js";
import { openTrial } from "../views/trial.js";

/** @import { Feed } from "../feed.js" */
/** @import { Pen } from "../plot/pen.js" */
/** @typedef {Spot & { trial: Trial }} TrialSpot */

/**
 * A tooltip's title.
 * @param {Feed} feed
 * @param {Trial} trial
 */
export const titleOf = (feed, trial) =>
  [
    `Trial ${trial.id}`,
    ...(trial.state === "completed" ? [] : [trial.state]),
    ...marksOf(feed, trial),
  ].join(", ");

/**
 * Its tooltip lists the trial, and a click opens it.
 * @param {Feed} feed
 * @param {Trial} trial
 * @param {number} x
 * @param {number} y
 * @returns {TrialSpot}
 */
export const trialSpot = (feed, trial, x, y) => ({
  key: trial.ticket,
  x,
  y,
  trial,
  describe: () => ({
    title: titleOf(feed, trial),
    rows: [...pairs(trial.values), ...settingPairs(feed.study, trial.parameters)],
  }),
  open: () => openTrial(feed, trial.id),
});

/**
 * Rings around the results that the model set aside.
 * @param {Feed} feed
 * @param {{ trial: Trial, x: number, y: number }[]} spots
 */
export function asideMarks(feed, spots) {
  const aside = spots.filter(({ trial }) => feed.setAside(trial).length);
  return {
    /** @type {[string, string] | false} */
    entry: aside.length > 0 && ["hollow bad", "set aside by the model"],
    draw: (/** @type {Pen} */ pen) => pen.dots(aside, 7.5, { colour: "bad", width: 1.6 }),
  };
}

/**
 * Parts results into those that can be the best, and the others, which it draws.
 * @param {Feed} feed
 * @param {TrialSpot[]} spots
 * @param {string[]} needed The metrics that a result must have.
 */
export function barMarks(feed, spots, needed) {
  const bars = spots.map(({ trial }) => barOf(feed.study, trial, needed));
  const [counting, illegal, infeasible, unmeasured] = [
    undefined,
    "illegal",
    "infeasible",
    "unmeasured",
  ].map((bar) => spots.filter((_, index) => bars[index] === bar));
  return {
    counting,
    /** @type {([string, string] | false)[]} */
    entries: [
      infeasible.length > 0 && ["hollow", BARS.infeasible],
      unmeasured.length > 0 && ["hollow good", BARS.unmeasured],
      illegal.length > 0 && ["cross", BARS.illegal],
    ],
    /** @type {(pen: Pen, radius: number) => void} */
    draw(pen, radius) {
      pen.dots(infeasible, radius - 0.4, { colour: "muted", width: 1.2, alpha: 0.7 });
      pen.dots(unmeasured, radius - 0.4, { colour: "good", width: 1.4 });
      pen.crosses(illegal, radius, { colour: "muted", width: 1.3 });
    },
  };
}
