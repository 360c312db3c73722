// What follows from a study's definition.

import { brief, plusMinus, rounded } from "./format.js";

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
 * @param {Study} study
 * @param {Trial} trial
 */
export const isFeasible = (study, trial) =>
  study.outcome_bounds.every(({ metric, limit, upper, strict }) => {
    const room = (limit - valueOf(trial, metric)) * (upper ? 1 : -1);
    return strict ? room > 0 : room >= 0;
  });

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
  if (type !== "float" || step || typeof value !== "number") return String(value);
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
 * Legal values of a parameter, evenly spread on its scale: all of them if they are few.
 * @param {Parameter} parameter
 * @param {number} count
 * @returns {Value[]}
 */
export function axisOf(
  { type, values, min = 0, max = 1, step = type === "int" ? 1 : 0, scale, allow_zero },
  count,
) {
  if (values) return values.filter((_, index) => index % Math.ceil(values.length / count) === 0);
  const lastStep = Math.floor((max - min) / step + 1e-9);
  const spread = Array.from({ length: count }, (_, index) => {
    const share = index / (count - 1);
    const value = scale === "log" ? min * (max / min) ** share : min + share * (max - min);
    const snapped = step
      ? min + step * Math.min(lastStep, Math.round((value - min) / step))
      : value;
    return Math.min(max, Math.max(min, Number(snapped.toPrecision(14))));
  });
  return [...new Set(allow_zero && scale !== "log" ? [0, ...spread] : spread)];
}

/**
 * These settings with each parameter whose `when` holds, at its middle if it had no value, and no others.
 * @param {Study} study
 * @param {Settings} settings
 * @returns {Settings}
 */
export function settle(study, settings) {
  const byName = new Map(study.parameters.map((parameter) => [parameter.name, parameter]));
  /** @type {Map<string, Value | undefined>} */
  const settled = new Map();
  /** @type {(name: string) => Value | undefined} */
  const value = (name) => {
    const parameter = byName.get(name);
    if (parameter && !settled.has(name)) {
      const isActive = Object.entries(parameter.when ?? {}).every(([parent, wanted]) =>
        [wanted].flat().some((one) => one === value(parent)),
      );
      const given = own(settings, name);
      const isRetired =
        typeof given !== "number" && !parameter.values?.some((listed) => listed === given);
      const middle = isRetired ? axisOf(parameter, 3) : [];
      settled.set(name, isActive ? (middle[middle.length >> 1] ?? given) : undefined);
    }
    return settled.get(name);
  };
  return Object.fromEntries(
    namesOf(study.parameters)
      .map((name) => [name, value(name)])
      .filter(([, each]) => each !== undefined),
  );
}
