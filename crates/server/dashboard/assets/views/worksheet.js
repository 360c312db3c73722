// The loop by spreadsheet: download the open trials, and upload them filled in.

import { call, download } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { confirmation, form, notice } from "../forms.js";
import { button, card } from "../parts.js";

/** @import { Feed } from "../feed.js" */

/** Whether to write CSV for a spreadsheet with decimal commas. It starts as the browser's language has it. */
export function decimalChoice() {
  const input = h("input", { type: "checkbox", checked: (0.5).toLocaleString().includes(",") });
  return {
    element: h("label", { class: "check" }, input, "Decimal commas"),
    query: () => (input.checked ? "&decimal=comma" : ""),
  };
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

  /** @param {HTMLElement | null} submitter The download button, or none for an upload. */
  async function submit(submitter) {
    if (submitter) {
      if (!feed.study.counts.pending)
        return notice("warn", "No trial is pending: ask for some first.");
      return download(
        `${feed.path}/trials?state=pending&format=csv${decimals.query()}`,
        `${feed.study.name}-worksheet.csv`,
      );
    }
    const [chosen] = file.files ?? [];
    if (!chosen) return undefined;
    // Cleared, so that the same file can be chosen again once it is mended.
    const { trials, warnings } = await call("POST", `${feed.path}/observe`, chosen).finally(
      () => (file.value = ""),
    );
    await feed.refresh();
    return confirmation(`${counted(trials.length, "row")} of ${chosen.name} recorded.`, warnings);
  }

  const controls = [
    h("button", {}, "Download worksheet"),
    button("Upload results", () => file.click()),
    file,
  ];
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
