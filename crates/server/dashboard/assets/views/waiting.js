// The trials that wait for a result, and all that was typed and is not stored.

import { worded } from "../changes.js";
import { arrange, h, redraw } from "../dom.js";
import { resultDrafts } from "../drafts.js";
import { confirmation, notice } from "../forms.js";
import { button, card, empty } from "../parts.js";
import { isWaiting, resultRow } from "./result.js";
import { openTrial } from "./trial.js";

/** @import { Draft } from "../drafts.js" */
/** @import { Feed } from "../feed.js" */

const MOST_ROWS = 200;

/**
 * A draft that has no row: a result from elsewhere, or one whose trial is gone.
 * @param {Feed} feed
 * @param {Draft} draft
 */
function leftover(feed, draft) {
  const [, , ticket, id] = draft.scope;
  const what = ticket
    ? `Typed for an earlier trial ${id}, which this study no longer has`
    : "A result from elsewhere is typed and not stored";
  return notice(
    "warn",
    h("span", {}, `${what}: ${worded(draft)}`),
    !ticket && button("Review", () => openTrial(feed)),
    button("Discard", () => (draft.clear(), feed.show()), {
      class: "quiet",
      "data-key": draft.key,
    }),
  );
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function waitingCard(feed) {
  const [list, rest] = [h("div"), h("div")];
  const [status, leftovers] = [
    h("div", { class: "outcome", role: "status" }),
    h("div", { class: "outcome" }),
  ];
  /** By ticket. A row stays as it is while others come and go. @type {Map<string, ReturnType<typeof resultRow>>} */
  let rows = new Map();

  /**
   * A warning stays until it is dismissed, since the next result may be a moment away.
   * @param {Child} text
   * @param {string[]} warnings
   */
  function announce(text, warnings) {
    status.querySelector(".good")?.remove();
    const element = confirmation(text, warnings);
    if (warnings.length)
      element.append(button("Dismiss", () => element.remove(), { class: "quiet" }));
    status.append(element);
  }

  function update() {
    const drafts = resultDrafts(feed.study.name);
    const typed = new Set(drafts.map(({ scope }) => scope[2]));
    const waiting = feed.trials
      .filter(isWaiting)
      .sort((a, b) => Number(a.state !== "pending") - Number(b.state !== "pending"));
    const inHand = feed.trials.filter(
      ({ ticket }) => typed.has(ticket) || rows.get(ticket)?.hasFocus(),
    );
    const shown = new Set([...waiting.slice(0, MOST_ROWS), ...inHand]);
    rows = new Map(
      [...shown].flatMap((trial) => {
        const row = rows.get(trial.ticket) ?? resultRow(feed, trial, announce);
        return row.update(trial) ? [[trial.ticket, row]] : [];
      }),
    );
    arrange(
      list,
      [...rows.values()].map((row) => row.element),
    );
    const homeless = drafts.filter((draft) => !draft.isEmpty && !rows.has(draft.scope[2]));
    redraw(
      leftovers,
      homeless.map((draft) => leftover(feed, draft)),
    );
    const unlisted = waiting.filter((trial) => !shown.has(trial)).length;
    redraw(
      rest,
      !rows.size && empty("No trial is waiting for a result."),
      unlisted > 0 && h("p", { class: "muted" }, `${unlisted} more are waiting.`),
    );
  }

  const tools = button("Add a result from elsewhere", () => openTrial(feed));
  const note = "The search avoids the settings of a failed trial. A lost one teaches it nothing.";
  return {
    element: card(
      "Waiting for results",
      { wide: true, tools, note },
      status,
      leftovers,
      list,
      rest,
    ),
    update,
  };
}
