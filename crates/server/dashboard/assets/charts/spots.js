// Trials as places in a plot.

import { pairs } from "../study.js";
import { openTrial } from "../views/trial.js";

/** @import { Feed } from "../feed.js" */

/**
 * Its tooltip lists the trial, and a click opens it.
 * @param {Feed} feed
 * @param {Trial} trial
 * @param {number} x
 * @param {number} y
 * @returns {Spot & { trial: Trial }}
 */
export function trialSpot(feed, trial, x, y) {
  const title =
    trial.state === "completed" ? `Trial ${trial.id}` : `Trial ${trial.id}, ${trial.state}`;
  return {
    x,
    y,
    trial,
    describe: () => ({ title, rows: [...pairs(trial.values), ...pairs(trial.parameters)] }),
    open: () => openTrial(feed, trial.id),
  };
}
