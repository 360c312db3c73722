// Whether a result can be the best, and what must be said of it wherever it is shown.

import { valueOf } from "./study.js";

/** @import { Feed } from "./feed.js" */

/** Why a result cannot be the best. */
export const BARS = {
  illegal: "not allowed now",
  infeasible: "not feasible",
  unmeasured: "not fully measured",
};

/**
 * Undefined if nothing bars it.
 * @param {Study} study
 * @param {Trial} trial A completed one.
 * @param {string[]} [needed] The metrics that it must have, besides those with limits.
 * @returns {keyof typeof BARS | undefined}
 */
export function barOf({ outcome_bounds }, trial, needed = []) {
  if (!trial.legal) return "illegal";
  const breaks = outcome_bounds.some(({ metric, limit, upper, strict }) => {
    const room = (limit - valueOf(trial, metric)) * (upper ? 1 : -1);
    return strict ? room <= 0 : room < 0;
  });
  if (breaks) return "infeasible";
  const lacks = (/** @type {string} */ metric) => Number.isNaN(valueOf(trial, metric));
  return needed.some(lacks) || outcome_bounds.some(({ metric }) => lacks(metric))
    ? "unmeasured"
    : undefined;
}

/**
 * The model's doubts about a result, as of its latest report.
 * @param {Feed} feed
 * @param {Trial} trial
 */
export function doubtsOf(feed, trial) {
  const aside = feed.setAside(trial);
  const isSole = Object.keys(trial.values).length === 1;
  const isSuspect = feed.lastModel?.warnings.some(
    (warning) => warning.code === "suspect_result" && warning.trial === trial.id,
  );
  return [
    ...aside.map((metric) => (isSole ? "set aside" : `${metric} set aside`)),
    ...(isSuspect ? ["suspect"] : []),
  ];
}

/**
 * All that qualifies a trial, besides its state.
 * @param {Feed} feed
 * @param {Trial} trial
 */
export function marksOf(feed, trial) {
  if (trial.excluded) return ["excluded"];
  const bar = barOf(feed.study, trial, trial.missing);
  const isBarred = bar && (bar === "illegal" || trial.state === "completed");
  return [...(isBarred ? [BARS[bar]] : []), ...doubtsOf(feed, trial)];
}
