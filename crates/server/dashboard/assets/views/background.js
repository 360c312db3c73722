// Where a trial came from, and all that it held before each correction.

import { h } from "../dom.js";
import { when } from "../format.js";
import { badge, facts, flags, table } from "../parts.js";
import { marksOf } from "../standing.js";
import { inLine, own, pairs, settingPairs } from "../study.js";

/** @import { Feed } from "../feed.js" */

/**
 * @param {string} legend
 * @param {Child[]} children
 */
export const group = (legend, ...children) => h("fieldset", {}, h("legend", {}, legend), children);

/**
 * Those of a record's entries that `other` does not have.
 * @template T
 * @param {Record<string, T>} record
 * @param {Record<string, T>} other
 */
const differing = (record, other) =>
  Object.fromEntries(
    Object.entries(record).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(own(other, name)),
    ),
  );

/**
 * @param {Study} study
 * @param {Trial} trial
 */
function historyTable(study, trial) {
  const rows = trial.history.map((old, index) => {
    const next = trial.history[index + 1] ?? trial;
    const results = Object.entries(old.values).map(([name, value]) => {
      const stderr = own(old.stderr, name);
      return `${name} ${value}${stderr === undefined ? "" : ` ± ${stderr}`}`;
    });
    const notes = [
      old.reason,
      old.worker !== next.worker && old.worker && `run by ${old.worker}`,
      inLine(pairs(differing(old.metadata, next.metadata))),
    ];
    const texts = [
      results.join("\n"),
      settingPairs(study, differing(old.parameters, next.parameters))
        .map((pair) => pair.join(" "))
        .join("\n"),
    ];
    return [
      h("td", { class: "prose" }, when(old.replaced_at)),
      h("td", { class: "prose" }, badge(old.state), flags(old.excluded ? ["excluded"] : [])),
      ...texts.map((text) => h("td", { class: "lines" }, text)),
      h("td", { class: "prose" }, notes.filter(Boolean).join(" · ")),
    ];
  });
  return table(["Until", "State", "Results", "Old settings", "Notes"], rows);
}

/**
 * @param {Feed} feed
 * @param {Trial} trial
 */
export function background(feed, trial) {
  const { metadata, history, source, worker, updated_at, state, suggested, parameters } = trial;
  const planned = settingPairs(feed.study, differing(suggested ?? {}, parameters));
  return [
    h(
      "p",
      { class: "muted" },
      badge(state),
      flags(marksOf(feed, trial)),
      ` Source: ${source}`,
      worker && ` · run by ${worker}`,
      ` · ${when(updated_at)}`,
    ),
    planned.length > 0 && group("Suggested, where something else was run", facts(planned)),
    Object.keys(metadata).length > 0 && group("Metadata", facts(pairs(metadata))),
    history.length > 0 && group("Before corrections", historyTable(feed.study, trial)),
  ];
}
