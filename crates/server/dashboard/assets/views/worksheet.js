// The loop by spreadsheet: download the open trials, and upload them filled in.

import { ApiError, postEachOnce } from "../api.js";
import { h } from "../dom.js";
import { Draft } from "../drafts.js";
import { counted, grouped } from "../format.js";
import { confirmation, form, notice } from "../forms.js";
import { button, card, prose } from "../parts.js";
import { saveWorksheet } from "../sheets.js";

/** @import { Feed } from "../feed.js" */

/** What a refusal may leave to the person, by the query parameter that carries the answer. */
const QUESTIONS = {
  decimal: { point: "The decimal mark is a point: 1.5", comma: "The decimal mark is a comma: 1,5" },
  percent: { points: "45% means 45", fraction: "45% means 0.45" },
  repeats: { skip: "They were sent before: skip them", add: "They are replicates: add them" },
};

/** Whether to write CSV for a spreadsheet with decimal commas. It starts as the browser's language has it. */
export function decimalChoice() {
  const input = h("input", { type: "checkbox", checked: (0.5).toLocaleString().includes(",") });
  return {
    element: h("label", { class: "check" }, input, "Decimal commas"),
    query: () => (input.checked ? "&decimal=comma" : ""),
  };
}

/**
 * A refused file's faults, with a button for each answer that they offer to the first open question.
 * @param {ApiError} error
 */
function refusal({ message, errors }) {
  const faults =
    errors.length > 1 ? errors.map((each) => `${each.path}: ${each.message}`) : [message];
  const offers = Object.entries(QUESTIONS).map(([name, choices]) =>
    Object.entries(choices)
      .filter(([value]) => faults.some((text) => text.includes(`${name}=${value}`)))
      .map(([value, label]) => h("button", { name, value }, label)),
  );
  const buttons = offers.find(({ length }) => length) ?? [];
  return notice(
    "bad",
    "Nothing of the file is stored.",
    h(
      "ul",
      {},
      faults.map((text) => h("li", {}, prose(text))),
    ),
    buttons.length > 0 && h("div", { class: "tools" }, buttons),
  );
}

/**
 * @param {string} name Of the file.
 * @param {{ trials: Trial[], added: number, warnings: string[] }} reply
 * @param {Trial[]} before
 */
function receipt(name, { trials, added, warnings }, before) {
  const times = new Map(before.map(({ ticket, updated_at }) => [ticket, updated_at]));
  const filled = trials.filter(
    ({ ticket, updated_at }) => (times.get(ticket) ?? updated_at) !== updated_at,
  ).length;
  const kinds = [
    counted(added, "new trial"),
    filled > 0 && `${grouped(filled)} filled in`,
    trials.length > added + filled && `${grouped(trials.length - added - filled)} already stored`,
  ];
  return confirmation(
    `${counted(trials.length, "row")} of ${name} recorded. ${kinds.filter(Boolean).join(", ")}.`,
    warnings,
  );
}

/** @param {Feed} feed */
export function worksheetCard(feed) {
  const decimals = decimalChoice();
  const file = h("input", {
    type: "file",
    accept: ".csv,.tsv,.txt",
    hidden: true,
    change: () => body.requestSubmit(),
  });
  const downloader = h("button", {}, "Download worksheet");
  const attempt = new Draft("attempt", feed.study.name, "upload");
  /** The file last chosen, and the answers to what was unclear in it. */
  let upload = { name: "", bytes: new ArrayBuffer(0), answers: new URLSearchParams() };

  async function send() {
    const [{ name, bytes, answers }, before] = [upload, feed.trials];
    try {
      const path = `${feed.path}/observe${answers.size ? `?${answers}` : ""}`;
      const { reply } = await postEachOnce(attempt, path, bytes);
      await feed.refresh();
      return receipt(name, reply, before);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.status >= 400 && error.status < 500) return refusal(error);
      return notice("bad", h("span", {}, error.message), h("button", {}, `Send ${name} again`));
    }
  }

  /** @param {HTMLElement | null} submitter None for a newly chosen file. */
  async function submit(submitter) {
    if (submitter === downloader) {
      const isSaved = await saveWorksheet(feed, decimals.query());
      return !isSaved && notice("warn", "No trial is pending: ask for some first.");
    }
    if (submitter instanceof HTMLButtonElement) {
      if (submitter.name) upload.answers.set(submitter.name, submitter.value);
      return send();
    }
    const [chosen] = file.files ?? [];
    if (!chosen) return undefined;
    // Cleared, so that the same file can be chosen again once it is mended.
    const bytes = await chosen.arrayBuffer().finally(() => (file.value = ""));
    upload = { name: chosen.name, bytes, answers: new URLSearchParams() };
    return send();
  }

  const controls = [downloader, button("Upload results", () => file.click()), file];
  const body = form(
    { class: "stack" },
    submit,
    h("div", { class: "tools" }, controls),
    decimals.element,
  );
  return card(
    "Worksheet",
    { note: "Fill it in with any spreadsheet. Past data can be uploaded too." },
    body,
  );
}
