// The Run tab: ask for a batch, type its results, and correct slips.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { brief, counted } from "../format.js";
import {
  confirmation,
  entered,
  fault,
  field,
  form,
  notice,
  numberIn,
  parameterField,
  selectInput,
  textInput,
} from "../forms.js";
import { badge, button, card, empty, table, updateAll } from "../parts.js";
import { dialled, metricsOf, own, pairs } from "../study.js";
import { metricField, openTrial } from "./trial.js";
import { warningsView } from "./warnings.js";
import { worksheetCard } from "./worksheet.js";

/** @import { Feed } from "../feed.js" */

const MOST_OPEN = 200;
const RECENT = 8;

/**
 * @param {Feed} feed
 * @returns {View}
 */
function askCard(feed) {
  const [count, worker, hint] = [
    textInput("count", 1),
    textInput("worker", undefined, "optional"),
    h("span"),
  ];
  const given = feed.study.parameters.map((parameter) =>
    parameterField(parameter, `fixed.${parameter.name}`),
  );

  const fixing = h(
    "details",
    {},
    h("summary", {}, "Values that are given this time"),
    h(
      "div",
      { class: "fields" },
      given.map(({ element }) => element),
    ),
  );

  async function ask() {
    const request = {
      count: numberIn(count),
      worker: worker.value.trim() || undefined,
      fixed: fixing.open ? entered(given) : undefined,
    };
    const { trials, shortfall } = await call("POST", `${feed.path}/suggest`, request);
    await feed.refresh();
    const why =
      shortfall === "budget_reached" ? "the budget allows no more" : "no other point is left";
    const handed = `${counted(trials.length, "trial")} to run, from number ${trials[0].id}`;
    return shortfall ? notice("warn", `Only ${handed}: ${why}.`) : notice("good", `${handed}.`);
  }

  async function update() {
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

/**
 * The form for one open trial.
 * @param {Feed} feed
 * @param {Trial} trial
 * @param {(warnings: string[]) => Promise<void>} saved
 */
function resultForm(feed, trial, saved) {
  const metrics = (trial.state === "completed" ? trial.missing : metricsOf(feed.study)).map(
    (name) => metricField(name, trial),
  );
  const outcome = selectInput("state", [
    ["", "Measured"],
    ["failed", "Failed: bad settings"],
    ["abandoned", "Lost: other cause"],
  ]);
  const reason = textInput("reason");
  const reasonField = field("Reason", reason);
  function showFields() {
    reasonField.hidden = !outcome.value;
    for (const { element } of metrics) element.hidden = Boolean(outcome.value);
  }
  outcome.addEventListener("change", showFields);
  showFields();

  async function save() {
    const result = outcome.value
      ? { state: outcome.value, reason: reason.value || undefined }
      : { values: entered(metrics) };
    if (result.values && !Object.keys(result.values).length)
      throw fault(metrics[0].input, "Type the result, or choose another outcome.");
    await saved(
      (await call("POST", `${feed.path}/observe`, { trial: trial.id, ...result })).warnings,
    );
  }

  // Enter moves on to the next empty metric, and saves from the last.
  metrics.forEach(({ input }, index) =>
    input.addEventListener("keydown", (event) => {
      const next = metrics.slice(index + 1).find((metric) => !metric.input.value);
      if (event.key !== "Enter" || !next) return;
      event.preventDefault();
      next.input.focus();
    }),
  );

  const settings = feed.study.parameters.map((parameter) => {
    const value = own(trial.parameters, parameter.name);
    return (
      value !== undefined &&
      h(
        "div",
        {},
        h("dt", {}, parameter.name),
        h("dd", { title: String(value) }, dialled(parameter, value)),
      )
    );
  });
  return form(
    { class: "open-trial", "aria-label": `Trial ${trial.id}` },
    save,
    h(
      "div",
      { class: "who" },
      button(`Trial ${trial.id}`, () => openTrial(feed, trial.id), { class: "link" }),
      trial.state !== "pending" && badge(trial.state),
      h("small", { class: "muted" }, trial.worker),
    ),
    h("dl", { class: "settings" }, settings),
    h(
      "div",
      { class: "row" },
      metrics.map(({ element }) => element),
      reasonField,
      trial.state !== "completed" && field("Outcome", outcome),
      h("button", {}, "Save"),
    ),
  );
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
function openCard(feed) {
  const [rows, status, rest] = [h("div"), h("div", { class: "outcome", role: "status" }), h("div")];
  /** A form stays as it is while others come and go, so that nothing typed is lost. @type {Map<string, HTMLFormElement>} */
  const forms = new Map();

  /** @param {Trial} trial */
  function create(trial) {
    const element = resultForm(feed, trial, async (warnings) => {
      const next = element.nextElementSibling;
      fill(status, confirmation(`Trial ${trial.id} is saved.`, warnings));
      if (element.contains(document.activeElement)) next?.querySelector("input")?.focus();
      await feed.refresh();
    });
    return element;
  }

  function update() {
    const open = [
      ...feed.trials.filter(({ state }) => state === "pending"),
      ...feed.trials.filter(
        ({ state, missing, excluded }) => !excluded && (state === "expired" || missing.length),
      ),
    ];
    const keyOf = (/** @type {Trial} */ { id, parameters, missing }) =>
      JSON.stringify([id, parameters, missing]);
    const shown = new Map(open.slice(0, MOST_OPEN).map((trial) => [keyOf(trial), trial]));
    for (const [key, element] of forms) {
      if (!shown.has(key) && forms.delete(key)) element.remove();
    }
    /** @type {HTMLFormElement | undefined} */
    let previous;
    for (const [key, trial] of shown) {
      const element = forms.get(key) ?? create(trial);
      if (!forms.has(key))
        rows.insertBefore(element, previous ? previous.nextSibling : rows.firstChild);
      forms.set(key, (previous = element));
    }
    fill(
      rest,
      !open.length && empty("No trial is waiting for a result."),
      open.length > MOST_OPEN &&
        h("p", { class: "muted" }, `${open.length - MOST_OPEN} more are waiting.`),
    );
  }

  const tools = button("Add a result from elsewhere", () => openTrial(feed));
  const note = "The search avoids the settings of a failed trial. A lost one teaches it nothing.";
  return {
    element: card("Waiting for results", { wide: true, tools, note }, status, rows, rest),
    update,
  };
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
function recentCard(feed) {
  const body = h("div");
  const element = card("Latest results", { wide: true }, body);

  function update() {
    const metrics = metricsOf(feed.study);
    const recent = feed.trials
      .filter(({ state }) => !["queued", "pending", "expired"].includes(state))
      .map((trial) => ({ trial, time: Date.parse(trial.updated_at) }))
      .sort((a, b) => b.time - a.time || b.trial.id - a.trial.id)
      .slice(0, RECENT);
    element.hidden = !recent.length;
    const rows = recent.map(({ trial }) => [
      trial.id,
      badge(trial.excluded ? "excluded" : trial.state),
      ...metrics.map((metric) => h("td", { class: "number" }, brief(own(trial.values, metric)))),
      h(
        "td",
        { class: "rest muted" },
        trial.reason ??
          pairs(trial.parameters)
            .map((pair) => pair.join(" "))
            .join(" · "),
      ),
      button("Correct", () => openTrial(feed, trial.id), {
        class: "link",
        "aria-label": `Correct trial ${trial.id}`,
        "data-key": trial.id,
      }),
    ]);
    fill(
      body,
      table(
        [
          "Trial",
          "State",
          ...metrics.map((metric) => h("th", { class: "number" }, metric)),
          "Settings or reason",
          h("td"),
        ],
        rows,
      ),
    );
  }

  return { element, update };
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function runView(feed) {
  const [ask, slips, open, recent] = [
    askCard(feed),
    warningsView(feed, "suspect_result"),
    openCard(feed),
    recentCard(feed),
  ];
  slips.element.classList.add("wide");
  const element = h(
    "div",
    { class: "grid" },
    ask.element,
    worksheetCard(feed),
    open.element,
    slips.element,
    recent.element,
  );
  return { element, update: () => updateAll([open, recent, ask, slips]) };
}
