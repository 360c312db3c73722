// The Trials tab: a table to sort, filter and page through.

import { h, redraw } from "../dom.js";
import { brief, grouped, when } from "../format.js";
import { form } from "../forms.js";
import { badge, button, card, empty, flags, picker, table } from "../parts.js";
import { saveExport } from "../sheets.js";
import { marksOf } from "../standing.js";
import { dialled, metricsOf, own, pairs } from "../study.js";
import { openTrial } from "./trial.js";
import { decimalChoice } from "./worksheet.js";

/** @import { Feed } from "../feed.js" */
/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} [key] Tells it from the others, where a user chose the title.
 * @property {(trial: Trial) => Value | undefined} of What it sorts by.
 * @property {(trial: Trial) => Child} [show]
 * @property {boolean} [isNumber]
 */

const PAGE = 50;
const MOST_PARAMETERS = 50;
const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Trial} trial */
const notesOf = ({ reason, metadata }) =>
  [reason, ...pairs(metadata).map((pair) => pair.join(": "))].filter(Boolean).join(" · ");

/** @param {Column} column */
const keyOf = ({ key, title }) => key ?? title;

/**
 * @param {Parameter} parameter
 * @returns {Column}
 */
function parameterColumn(parameter) {
  const { name, type, values = [] } = parameter;
  const isRanked = type === "ordinal" && values.some((value) => typeof value !== "number");
  const ranks = new Map(values.map((value, rank) => [value, rank]));
  return {
    title: name,
    key: `parameters.${name}`,
    isNumber: type !== "categorical",
    of(trial) {
      const value = own(trial.parameters, name);
      return isRanked && value !== undefined ? ranks.get(value) : value;
    },
    show(trial) {
      const value = own(trial.parameters, name);
      return value !== undefined && dialled(parameter, value);
    },
  };
}

/**
 * @param {Feed} feed
 * @param {Set<string>} best Tickets.
 * @returns {Column[]}
 */
function columnsOf(feed, best) {
  const { study } = feed;
  return [
    {
      title: "Trial",
      of: ({ id }) => id,
      show: ({ id }) =>
        button(String(id), () => openTrial(feed, id), {
          class: "link",
          "aria-label": `Open trial ${id}`,
          "data-key": id,
        }),
    },
    {
      title: "State",
      of: ({ state }) => state,
      show: (trial) => [
        badge(trial.state),
        best.has(trial.ticket) && badge(study.objectives.length > 1 ? "pareto" : "best"),
        flags(marksOf(feed, trial)),
      ],
    },
    ...metricsOf(study).map((title) => ({
      title,
      key: `values.${title}`,
      isNumber: true,
      of: (/** @type {Trial} */ trial) => own(trial.values, title),
    })),
    ...study.parameters.slice(0, MOST_PARAMETERS).map(parameterColumn),
    { title: "Source", of: ({ source }) => source },
    { title: "Run by", of: ({ worker }) => worker ?? undefined },
    {
      title: "Updated",
      of: ({ updated_at }) => Date.parse(updated_at),
      show: ({ updated_at }) => when(updated_at),
    },
    { title: "Notes", of: (trial) => notesOf(trial) || undefined },
  ];
}

/**
 * Trials with no value come last, in either direction.
 * @param {Trial[]} trials
 * @param {Column} column
 * @param {number} direction
 */
function sorted(trials, column, direction) {
  const keyed = trials.map((trial) => ({ trial, key: column.of(trial) }));
  keyed.sort(({ key: a }, { key: b }) => {
    if (a === undefined || b === undefined)
      return Number(a === undefined) - Number(b === undefined);
    return (
      direction *
      (typeof a === "number" && typeof b === "number"
        ? a - b
        : collator.compare(String(a), String(b)))
    );
  });
  return keyed.map(({ trial }) => trial);
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function trialsView(feed) {
  let [by, direction, page] = ["Trial", -1, 0];
  /** All that match, in the table's order. @type {Trial[]} */
  let listed = [];
  /** @type {Set<string>} */
  let best = new Set();
  const turnTo = (/** @type {number} */ next) => {
    page = next;
    draw();
  };
  const state = picker("State", () => turnTo(0));
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    input: () => turnTo(0),
  });
  const body = h("div", { class: "stack" });

  /** @param {Column} column */
  function heading(column) {
    const [{ title, isNumber }, key] = [column, keyOf(column)];
    const sort = () => {
      [by, direction] = [key, by === key ? -direction : 1];
      turnTo(0);
    };
    const order = by === key && (direction > 0 ? "ascending" : "descending");
    return h(
      "th",
      { "aria-sort": order, class: isNumber && "number" },
      button(title, sort, { class: "sort", "data-key": `sort ${key}` }),
    );
  }

  function draw() {
    const wanted = state.choose(["all", ...Object.keys(feed.study.counts)]);
    const word = search.value.trim().toLowerCase();
    const text = (/** @type {Trial} */ trial) =>
      [
        trial.id,
        trial.worker,
        notesOf(trial),
        ...Object.values(trial.parameters).filter((value) => typeof value === "string"),
      ]
        .join("\n")
        .toLowerCase();
    const columns = columnsOf(feed, best);
    const matching = feed.trials.filter(
      (trial) =>
        (wanted === "all" || trial.state === wanted) && (!word || text(trial).includes(word)),
    );
    listed = sorted(
      matching,
      columns.find((column) => keyOf(column) === by) ?? columns[0],
      direction,
    );
    if (!matching.length)
      return redraw(
        body,
        empty(feed.trials.length ? "No trial matches." : "There is no trial yet."),
      );
    const last = Math.ceil(matching.length / PAGE) - 1;
    page = Math.min(page, last);
    const shown = listed.slice(page * PAGE, (page + 1) * PAGE);
    const rows = shown.map((trial) =>
      columns.map(({ of, show, isNumber }) =>
        h("td", { class: isNumber && "number" }, show?.(trial) ?? brief(of(trial))),
      ),
    );
    redraw(
      body,
      table(columns.map(heading), rows),
      h(
        "div",
        { class: "actions" },
        h(
          "span",
          { class: "muted" },
          `${grouped(page * PAGE + 1)} to ${grouped(page * PAGE + shown.length)} of ${grouped(matching.length)}`,
        ),
        button("Previous", () => turnTo(page - 1), {
          disabled: page === 0,
          "data-key": "previous",
        }),
        button("Next", () => turnTo(page + 1), { disabled: page === last, "data-key": "next" }),
      ),
    );
  }

  async function markBest() {
    best = new Set((await feed.best()).trials.map(({ ticket }) => ticket));
    draw();
  }

  async function update() {
    await Promise.all([feed.withModel(draw), markBest()]);
  }

  const decimals = decimalChoice();
  const save = () => saveExport(feed, listed, decimals.query());
  const exporter = form({ class: "tools" }, save, decimals.element, h("button", {}, "Export CSV"));
  return { element: card("Trials", { tools: [search, state.element, exporter] }, body), update };
}
