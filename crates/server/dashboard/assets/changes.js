// What a draft would change in a trial, and whether the trial holds that.

import { valuesIn } from "./fields.js";
import { own } from "./study.js";

/** @import { Draft } from "./drafts.js" */
/**
 * @typedef {object} Changes
 * @property {Record<string, Value | null>} values
 * @property {Record<string, Value | null>} parameters
 * @property {string} [state]
 * @property {string | null} [reason]
 * @property {boolean} [excluded]
 */

/**
 * Throws where a text is no number.
 * @param {Draft} draft
 * @param {Study} study
 * @returns {Changes}
 */
export function changesIn(draft, study) {
  const [reason, excluded] = [draft.get("reason"), draft.get("excluded")];
  return {
    values: valuesIn(draft, "values."),
    parameters: valuesIn(draft, "parameters.", study.parameters),
    state: draft.get("state"),
    reason: reason === undefined ? undefined : reason || null,
    excluded: excluded === undefined ? undefined : excluded === "true",
  };
}

/**
 * @param {Trial} trial
 * @param {Changes} changes
 */
export function holds(trial, { values, parameters, ...rest }) {
  /** @type {(held: object, wanted: object) => boolean} */
  const has = (held, wanted) =>
    Object.entries(wanted).every(
      ([name, value]) => value === undefined || (own({ ...held }, name) ?? null) === value,
    );
  return has(trial.values, values) && has(trial.parameters, parameters) && has(trial, rest);
}

/** A draft in words, such as `yield 21.5 · state failed`. @param {Draft} draft */
export const worded = (draft) =>
  Object.entries(draft.texts)
    .map(([path, text]) => `${path.replace(/^\w+\./, "")} ${text || "(empty)"}`)
    .join(" · ");
