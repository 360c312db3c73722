// What follows from a study's definition.

import { brief, isShort, plusMinus, rounded } from "./format.js";

/**
 * Looks up a user's name, which may be `constructor`.
 * @template T
 * @param {Record<string, T> | null | undefined} record
 * @param {string} name
 */
export const own = (record, name) =>
  record && Object.hasOwn(record, name) ? record[name] : undefined;

/**
 * @param {Trial} trial
 * @param {string} metric
 * @returns {number} NaN if there is none.
 */
export const valueOf = (trial, metric) => own(trial.values, metric) ?? NaN;

/** @param {{ name: string }[]} named */
export const namesOf = (named) => named.map(({ name }) => name);

/** The objectives, then the other metrics that outcome constraints name. @param {Study} study */
export const metricsOf = (study) => [
  ...new Set([...namesOf(study.objectives), ...study.outcome_bounds.map(({ metric }) => metric)]),
];

/**
 * Larger is better.
 * @param {Objective} objective
 * @param {number} value
 */
export function utility({ goal, target = 0 }, value) {
  if (goal === "match") return -Math.abs(value - target);
  return goal === "minimize" ? -value : value;
}

/** @param {Objective} objective */
export const goalOf = ({ goal, name, target }) =>
  goal === "match" ? `match ${name} to ${target}` : `${goal} ${name}`;

/**
 * The completed trials that count, and that have these metrics.
 * @param {Trial[]} trials
 * @param {string[]} metrics
 */
export const results = (trials, ...metrics) =>
  trials.filter(
    (trial) =>
      trial.state === "completed" &&
      !trial.excluded &&
      metrics.every((metric) => !Number.isNaN(valueOf(trial, metric))),
  );

/** @param {Study} study */
export function statusOf({ paused, budget, budget_used, counts }) {
  if (paused) return "paused";
  if (counts.pending) return "running";
  return budget !== null && budget_used >= budget ? "finished" : "idle";
}

/**
 * @param {Trial} trial
 * @param {string} metric
 */
export function predicted(trial, metric) {
  const prediction = own(trial.prediction, metric);
  return prediction && plusMinus(prediction);
}

/**
 * A setting as someone would dial it in: exact, or if continuous, to a hundred-thousandth of its range.
 * @param {Parameter} parameter
 * @param {Value} value
 */
export function dialled({ type, step, min = 0, max = 1, scale }, value) {
  if (type !== "float" || step || typeof value !== "number" || isShort(value)) return String(value);
  const span = scale === "log" ? value * Math.min(1, Math.log(max / min)) : max - min;
  return rounded(
    value,
    Math.min(17, 5 + Math.max(0, Math.ceil(Math.log10(Math.abs(value / span) || 1)))),
  );
}

/**
 * @param {Record<string, unknown>} record
 * @returns {[string, string][]}
 */
export const pairs = (record) =>
  Object.entries(record).map(([name, value]) => [name, brief(value)]);

/**
 * As `pairs`, with the digits that each parameter's range calls for.
 * @param {Study} study
 * @param {Settings} settings
 * @returns {[string, string][]}
 */
export function settingPairs({ parameters }, settings) {
  const byName = new Map(parameters.map((parameter) => [parameter.name, parameter]));
  return Object.entries(settings).map(([name, value]) => {
    const parameter = byName.get(name);
    return [name, parameter ? dialled(parameter, value) : brief(value)];
  });
}

/** Such as `heat 80 · solvent THF`. @param {[string, string][]} named */
export const inLine = (named) => named.map((pair) => pair.join(" ")).join(" · ");
