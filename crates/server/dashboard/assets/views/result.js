// The row in which one trial's result is typed.

import { call, hasCode } from "../api.js";
import { changesIn, holds, worded } from "../changes.js";
import { h, redraw } from "../dom.js";
import { resultDraft } from "../drafts.js";
import { bind, fieldList } from "../fields.js";
import {
  dismiss,
  fault,
  field,
  form,
  isEnterInField,
  notice,
  selectInput,
  textInput,
} from "../forms.js";
import { badge, button, flags } from "../parts.js";
import { marksOf } from "../standing.js";
import { metricsOf, own, pairs, settingPairs } from "../study.js";
import { expectation, openTrial } from "./trial.js";

/** @import { Feed } from "../feed.js" */

/** @type {[string, string][]} */
const OUTCOMES = [
  ["", "Measured"],
  ["failed", "Failed: bad settings"],
  ["abandoned", "Lost: other cause"],
];

const NEEDS_REVIEW = "Not saved. Review it beside what the trial holds, and save it there.";

/** @param {Trial} trial */
export const isWaiting = ({ state, missing, excluded }) =>
  state === "pending" || (!excluded && (state === "expired" || missing.length > 0));

/** @param {Trial} trial */
const hasEnded = ({ state }) => ["completed", "failed", "stopped"].includes(state);

/**
 * @param {Feed} feed
 * @param {Trial} first The trial as it is now.
 * @param {(text: Child, warnings: string[]) => void} announce
 */
export function resultRow(feed, first, announce) {
  let trial = first;
  const draft = resultDraft(feed.study, trial);
  const metrics = fieldList(draft, "values.");
  const [outcome, reason] = [selectInput("state", OUTCOMES), textInput("reason")];
  const [outcomeField, reasonField] = [field("Outcome", outcome), field("Reason", reason)];
  const bound = [bind(draft, outcome), bind(draft, reason)];
  const [who, settings, note] = [
    h("div", { class: "who" }),
    h("dl", { class: "settings" }),
    h("div", { class: "outcome" }),
  ];
  const open = () => openTrial(feed, trial.id);
  /** The draft's texts when it was last sent. @type {object | undefined} */
  let sent;

  /** Whether the draft is more than a first result, so that only the trial's dialog can save it. */
  const isCorrection = () =>
    Object.entries(draft.texts).some(([path, text]) => {
      if (path.startsWith("values.")) {
        const isHeld = own(trial.values, path.slice("values.".length)) !== undefined;
        return isHeld || trial.state === "failed" || trial.state === "stopped";
      }
      if (hasEnded(trial)) return true;
      return path === "state" ? !OUTCOMES.some(([state]) => state === text) : path !== "reason";
    });

  /** A reply may be lost, or someone else may have told the same. */
  function isStored() {
    try {
      return !draft.isEmpty && holds(trial, changesIn(draft, feed.study));
    } catch {
      return false;
    }
  }

  const hasFocus = () =>
    document.activeElement?.matches("input, select") && element.contains(document.activeElement);

  /** @param {string[]} warnings */
  function settle(warnings) {
    announce(
      [`Trial ${trial.id} is saved.`, " ", h("span", { class: "muted" }, worded(draft))],
      warnings,
    );
    draft.clear();
    if (hasFocus()) /** @type {HTMLElement} */ (document.activeElement).blur();
  }

  /** The next keys belong to the next trial, however long the reply takes. */
  function moveOn() {
    if (!element.contains(document.activeElement)) return;
    let next = element.nextElementSibling;
    while (next?.ariaBusy) next = next.nextElementSibling;
    /** @type {HTMLInputElement | null | undefined} */
    const input = next?.querySelector(".field:not([hidden]) input");
    input?.focus();
    input?.select();
  }

  async function save() {
    const changes = changesIn(draft, feed.study);
    if (!changes.state && !Object.keys(changes.values).length && !isCorrection()) {
      const path = metrics.element.querySelector("input")?.dataset.path ?? "";
      throw fault(path, "Type the result, or choose another outcome.");
    }
    moveOn();
    if (isCorrection()) throw new Error(NEEDS_REVIEW);
    sent = draft.texts;
    try {
      const told = { trial: trial.id, ticket: trial.ticket, ...changes };
      const { trials, warnings } = await call("POST", `${feed.path}/observe`, told);
      // The server takes what a trial held before a correction for a retry, and stores nothing.
      if (!holds(trials[0], changes))
        throw new Error(
          "This is not stored, since it would undo a correction or another's entry. Open the trial to save it.",
        );
      trial = trials[0];
      // The page may have been left and opened again, and more typed there.
      if (draft.texts === sent) settle(warnings);
    } catch (error) {
      if (!hasCode(error, "result_conflict")) throw error;
      await feed.refresh();
      throw new Error(
        isCorrection() ? NEEDS_REVIEW : "Not saved: the trial already has another result.",
      );
    }
    feed.show();
    feed.refresh();
  }

  function showNote() {
    const held = [trial.state, ...pairs(trial.values).map((pair) => pair.join(" "))].join(", ");
    const isLate = hasEnded(trial) && !isWaiting(trial);
    const isOwn = element.ariaBusy && isStored();
    redraw(
      note,
      (isCorrection() || isLate) &&
        !isOwn &&
        notice(
          "warn",
          h(
            "span",
            {},
            hasEnded(trial) && `Trial ${trial.id} is already ${held}. `,
            !draft.isEmpty && `Typed and not stored: ${worded(draft)}`,
          ),
          !draft.isEmpty && [
            button("Review", open),
            button("Discard", () => (draft.clear(), dismiss(element), feed.show()), {
              class: "quiet",
            }),
          ],
        ),
    );
  }

  function show() {
    const { study } = feed;
    const wanted = hasEnded(trial) ? trial.missing : draft.get("state") ? [] : metricsOf(study);
    metrics.show(wanted.map((name) => ({ name, hint: expectation(trial, name) })));
    bound.forEach((showText) => showText());
    reasonField.hidden = !draft.get("state") && !reason.value && reason !== document.activeElement;
    outcomeField.hidden = hasEnded(trial) && !outcome.value;
    redraw(
      who,
      button(`Trial ${trial.id}`, open, { class: "link" }),
      trial.state !== "pending" && badge(trial.state),
      h("small", { class: "muted" }, trial.worker),
    );
    redraw(
      settings,
      settingPairs(study, trial.parameters).map(([name, text]) =>
        h("div", {}, h("dt", {}, name), h("dd", { title: String(trial.parameters[name]) }, text)),
      ),
      h("div", { class: "marks" }, flags(marksOf(feed, trial))),
    );
    showNote();
  }

  const element = form(
    { class: "open-trial", "aria-label": `Trial ${trial.id}` },
    save,
    who,
    settings,
    h("div", { class: "row" }, metrics.element, reasonField, outcomeField, h("button", {}, "Save")),
    note,
  );
  element.addEventListener("input", show);
  // Enter moves on to the next empty metric, and saves from the last.
  metrics.element.addEventListener("keydown", (event) => {
    if (!isEnterInField(event)) return;
    const inputs = [...metrics.element.querySelectorAll("input")];
    const next = inputs.slice(inputs.indexOf(event.target) + 1).find((input) => !input.value);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });

  return {
    element,
    /**
     * Says whether the row is still needed.
     * @param {Trial} now
     */
    update(now) {
      // The reply to a save is ahead of the feed.
      if (now.updated_at >= trial.updated_at) trial = now;
      if (!element.ariaBusy && isStored() && (sent === draft.texts || !hasFocus())) settle([]);
      show();
      return isWaiting(trial) || !draft.isEmpty || Boolean(hasFocus());
    },
    hasFocus,
  };
}
