// The server's CSV files, saved only once they are known to be whole.

import { request } from "./api.js";
import { h } from "./dom.js";

/** @import { Feed } from "./feed.js" */

const CUT_SHORT = "The download was cut short, so nothing is saved. Try again.";

/**
 * The records of a CSV text, each with its line end. Undefined if the last is incomplete.
 * @param {string} text
 */
function recordsOf(text) {
  const records = [];
  let [start, isQuoted] = [0, false];
  for (const { 0: sign, index } of text.matchAll(/["\n]/g)) {
    if (sign === '"') isQuoted = !isQuoted;
    else if (!isQuoted) records.push(text.slice(start, (start = index + 1)));
  }
  return start === text.length && records.length ? records : undefined;
}

/**
 * The header, and the rows by their first cell, the trial's id.
 * @param {Feed} feed
 * @param {string} query
 */
async function fetchSheet(feed, query) {
  const { headers, text } = await request("GET", `${feed.path}/trials?format=csv${query}`);
  const length = !headers.has("Content-Encoding") && headers.get("Content-Length");
  const records = recordsOf(text);
  if (!records || (length && Number(length) !== new Blob([text]).size)) throw new Error(CUT_SHORT);
  const rows = new Map(records.slice(1).map((row) => [parseInt(row), row]));
  return { header: records[0], rows };
}

/**
 * A plain link to the server could not carry the token.
 * @param {string[]} records
 * @param {string} name
 */
function save(records, name) {
  const url = URL.createObjectURL(new Blob(records, { type: "text/csv" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * Saves the export's rows of these trials, in this order.
 * @param {Feed} feed
 * @param {Trial[]} trials
 * @param {string} options The rest of the query.
 */
export async function saveExport(feed, trials, options) {
  const { header, rows } = await fetchSheet(feed, options);
  await feed.read();
  if (trials.some(({ id, ticket }) => feed.trial(id)?.ticket !== ticket))
    throw new Error("The study was replaced or restored meanwhile, so nothing is saved.");
  const chosen = trials.map(({ id }) => rows.get(id) ?? "");
  if (chosen.includes("")) throw new Error(CUT_SHORT);
  save([header, ...chosen], `${feed.study.name}.csv`);
}

/**
 * Saves the worksheet of all pending trials, and says whether there is any.
 * @param {Feed} feed
 * @param {string} options The rest of the query.
 */
export async function saveWorksheet(feed, options) {
  const before = feed.trials.filter(({ state }) => state === "pending");
  const { header, rows } = await fetchSheet(feed, `&state=pending${options}`);
  // A proxy may drop the length. Then a missing row is the only sign, unless its trial has ended.
  const absent = before.filter(({ id }) => !rows.has(id));
  if (absent.length) await feed.refresh();
  if (absent.some(({ id }) => feed.trial(id)?.state === "pending")) throw new Error(CUT_SHORT);
  if (rows.size) save([header, ...rows.values()], `${feed.study.name}-worksheet.csv`);
  return rows.size > 0;
}
