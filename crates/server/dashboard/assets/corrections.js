// Saves what a trial's dialog shows, and never over something that it has not shown.

import { call, hasCode, jsonOf, postOnce, request } from "./api.js";
import { holds } from "./changes.js";

/** @import { Changes } from "./changes.js" */
/** @import { Draft } from "./drafts.js" */
/** @import { Feed } from "./feed.js" */

/** A running trial changes with each report, so a correction may have to try again. */
const TRIES = 5;

/** Someone else changed the trial after it was shown. */
export class Overtaken extends Error {
  /** @param {Trial} trial As it is now. */
  constructor(trial) {
    super(
      "Someone has changed this trial meanwhile, so nothing is saved. It is shown as it is now, with what you typed. Check it, and save again.",
    );
    this.trial = trial;
  }
}

/** @param {Trial} trial */
const shownOf = ({ state, values, parameters, reason, excluded }) =>
  JSON.stringify([state, values, parameters, reason, excluded]);

/**
 * @param {Feed} feed
 * @param {Trial} shown
 * @param {Changes} changes With the state that is shown.
 * @returns {Promise<string[]>} Warnings.
 */
async function correctOnce(feed, shown, changes) {
  const { id, ticket } = shown;
  const gone = new Error(
    `The study was replaced or restored, and no longer has this trial ${id}. Nothing is saved.`,
  );
  const reply = await request("GET", `${feed.path}/trials/${id}`).catch((error) => {
    throw hasCode(error, "not_found") ? gone : error;
  });
  /** @type {Trial} */
  const now = jsonOf(reply);
  if (now.ticket !== ticket) throw gone;
  if (holds(now, changes)) return [];
  if (shownOf(now) !== shownOf(shown)) throw new Overtaken(now);
  const hasEnding = !["queued", "pending", "expired"].includes(changes.state ?? "");
  // A first result is an observation, which needs no right to correct.
  if (hasEnding && ["pending", "expired"].includes(now.state) && changes.excluded === undefined) {
    const { trials, warnings } = await call("POST", `${feed.path}/observe`, {
      trial: id,
      ticket,
      ...changes,
    });
    if (!holds(trials[0], changes)) throw new Overtaken(trials[0]);
    return warnings;
  }
  // Left to itself, the server completes a trial that gets a value, and drops the reason of a new state.
  const reason = changes.reason === undefined ? now.reason : changes.reason;
  const correction = { ticket, ...changes, reason, state: hasEnding ? changes.state : undefined };
  const headers = { "If-Match": reply.headers.get("ETag") ?? "*" };
  return (await call("PATCH", `${feed.path}/trials/${id}`, correction, { headers })).warnings;
}

/** @type {typeof correctOnce} */
export async function correct(feed, shown, changes) {
  for (let tries = 1; ; tries++) {
    try {
      return await correctOnce(feed, shown, changes);
    } catch (error) {
      if (tries === TRIES || !hasCode(error, "version_mismatch", "result_conflict", "wrong_trial"))
        throw error;
    }
  }
}

/**
 * Adds a result from elsewhere.
 * @param {Feed} feed
 * @param {Study} study The one that it was typed for.
 * @param {Changes} changes
 * @param {Draft} attempt
 * @returns {Promise<string[]>} Warnings.
 */
export async function addResult(feed, study, changes, attempt) {
  // It has no ticket that the server could check.
  await feed.read();
  if (feed.study.id !== study.id)
    throw new Error(
      "Another study has replaced the one that this was typed for. Save again to add it there.",
    );
  try {
    return (await postOnce(attempt, `${feed.path}/observe`, changes)).reply.warnings;
  } catch (error) {
    if (!hasCode(error, "idempotency_key_reused")) throw error;
    throw new Error(
      "The result that got no answer was stored after all, as it read then. Correct that trial, or save again to add this as another.",
    );
  }
}
