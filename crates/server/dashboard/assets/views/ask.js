// Asks for a batch of trials.

import { postEachOnce } from "../api.js";
import { fill, h } from "../dom.js";
import { Draft } from "../drafts.js";
import { bind, fieldList, numberAt, parameterSpec, valuesIn } from "../fields.js";
import { counted } from "../format.js";
import { field, form, notice, textInput } from "../forms.js";
import { card } from "../parts.js";
import { inLine } from "../study.js";
import { sleep } from "../turns.js";

/** @import { Feed } from "../feed.js" */

/** However quick the server is, two presses within this many milliseconds are one ask. */
const DOUBLE_PRESS = 500;

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function askCard(feed) {
  const [draft, attempt] = [
    new Draft("ask", feed.study.name),
    new Draft("attempt", feed.study.name, "ask"),
  ];
  const [count, worker] = [textInput("count"), textInput("worker", undefined, "optional")];
  bind(draft, count)("1");
  bind(draft, worker)();
  const given = fieldList(draft, "fixed.");
  const [hint, summary] = [h("span"), h("b")];
  const summarize = () => fill(summary, inLine(draft.within("fixed.")));
  const fixing = h(
    "details",
    { input: summarize },
    h("summary", {}, "Values that are given this time ", summary),
    h("div", { class: "fields" }, given.element),
  );

  /**
   * @param {object} request
   * @returns {Promise<Child>}
   */
  async function send(request) {
    const { reply, isReplay } = await postEachOnce(attempt, `${feed.path}/suggest`, request);
    /** @type {{ trials: Trial[], shortfall: string | null }} */
    const { trials, shortfall } = reply;
    if (isReplay) {
      await feed.read();
      const isWaiting = (/** @type {Trial} */ { id, ticket }) =>
        feed.trial(id)?.ticket === ticket && feed.trial(id)?.state === "pending";
      // The unanswered ask's trials have been dealt with, so this press is for more.
      if (!trials.every(isWaiting)) return send(request);
    }
    await feed.refresh();
    const why =
      shortfall === "budget_reached" ? "the budget allows no more" : "no other point is left";
    const handed = `${counted(trials.length, "trial")} to run, from number ${trials[0].id}`;
    return notice(
      shortfall ? "warn" : "good",
      shortfall ? `Only ${handed}: ${why}.` : `${handed}.`,
      isReplay && " This is the ask that got no answer. Ask again for more.",
    );
  }

  async function ask() {
    const request = {
      count: numberAt("count", count.value),
      worker: worker.value.trim() || undefined,
      fixed: valuesIn(draft, "fixed.", feed.study.parameters),
    };
    const [outcome] = await Promise.all([send(request), sleep(DOUBLE_PRESS)]);
    return outcome;
  }

  async function update() {
    given.show(feed.study.parameters.map((parameter) => parameterSpec(parameter)));
    summarize();
    const { value } = (await feed.advice()).settings.batch_size;
    fill(
      hint,
      value
        ? `If trials can run side by side, up to ${value} at once is advised.`
        : "The budget is spent.",
    );
  }

  const body = form(
    { class: "stack" },
    ask,
    h(
      "div",
      { class: "row" },
      field("How many", count),
      field("Run by", worker),
      h("button", { class: "primary" }, "Ask"),
    ),
    fixing,
  );
  return { element: card("Ask for trials", { note: hint }, body), update };
}
