// The Trials tab: a table to sort, filter and page through.

import { download } from "../api.js";
import { fill, h } from "../dom.js";
import { brief, grouped, when } from "../format.js";
import { form } from "../forms.js";
import { badge, button, card, empty, picker, table } from "../parts.js";
import { metricsOf, namesOf, own, pairs } from "../study.js";
import { openTrial } from "./trial.js";
import { decimalChoice } from "./worksheet.js";

/** @import { Feed } from "../feed.js" */
/** @typedef {{ title: string, of(trial: Trial): Value | undefined, show?(trial: Trial): Child, isNumber?: boolean }} Column */

const PAGE = 50;
const MOST_PARAMETERS = 50;
const collator = new Intl.Collator(undefined, { numeric: true });

/** @param {Trial} trial */
const notesOf = ({ reason, metadata }) =>
  [reason, ...pairs(metadata).map((pair) => pair.join(": "))].filter(Boolean).join(" · ");

/**
 * @param {Feed} feed
 * @param {Set<number>} best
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
      show: ({ id, state, excluded }) => [
        badge(state),
        excluded && badge("excluded"),
        best.has(id) && badge(study.objectives.length > 1 ? "pareto" : "best"),
      ],
    },
    ...metricsOf(study).map((title) => ({
      title,
      isNumber: true,
      of: (/** @type {Trial} */ trial) => own(trial.values, title),
    })),
    ...namesOf(study.parameters)
      .slice(0, MOST_PARAMETERS)
      .map((title, index) => ({
        title,
        isNumber: study.parameters[index].type !== "categorical",
        of: (/** @type {Trial} */ trial) => own(trial.parameters, title),
      })),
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
  let [by, direction, page] = [0, -1, 0];
  /** @type {Set<number>} */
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

  /**
   * @param {Column} column
   * @param {number} index
   */
  function heading({ title, isNumber }, index) {
    const sort = () => {
      [by, direction] = [index, by === index ? -direction : 1];
      turnTo(0);
    };
    const order = by === index && (direction > 0 ? "ascending" : "descending");
    return h(
      "th",
      { "aria-sort": order, class: isNumber && "number" },
      button(title, sort, { class: "sort", "data-key": `sort ${index}` }),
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
    if (!matching.length)
      return fill(body, empty(feed.trials.length ? "No trial matches." : "There is no trial yet."));
    const last = Math.ceil(matching.length / PAGE) - 1;
    page = Math.min(page, last);
    const shown = sorted(matching, columns[by], direction).slice(page * PAGE, (page + 1) * PAGE);
    const rows = shown.map((trial) =>
      columns.map(({ of, show, isNumber }) =>
        h("td", { class: isNumber && "number" }, show?.(trial) ?? brief(of(trial))),
      ),
    );
    const scrolled = body.firstElementChild?.scrollLeft ?? 0;
    fill(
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
    body.firstElementChild?.scrollTo(scrolled, 0);
  }

  async function update() {
    draw();
    best = new Set((await feed.best()).trials.map(({ id }) => id));
    draw();
  }

  const decimals = decimalChoice();
  const save = () =>
    download(`${feed.path}/trials?format=csv${decimals.query()}`, `${feed.study.name}.csv`);
  const exporter = form({ class: "tools" }, save, decimals.element, h("button", {}, "Export CSV"));
  return { element: card("Trials", { tools: [search, state.element, exporter] }, body), update };
}
