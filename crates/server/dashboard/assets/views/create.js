// The form that creates a study.

import { call, messageOf } from "../api.js";
import { h } from "../dom.js";
import { fault, field, form, notice, numberIn, textInput } from "../forms.js";
import { card } from "../parts.js";
import { objectiveRow, parameterRow, rowList } from "./rows.js";
import { settingsTable } from "./setup.js";

/** @param {HTMLTextAreaElement} area */
const linesIn = (area) =>
  area.value
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export function createPage() {
  const [name, budget] = [textInput("name"), textInput("budget", undefined, "no limit")];
  const [parameters, objectives] = [
    rowList("parameter", parameterRow),
    rowList("objective", objectiveRow),
  ];
  const [rules, limits] = [
    ["constraints", "Fe + Ni <= 100"],
    ["outcome_constraints", "density <= 8.1"],
  ].map(([path, placeholder]) =>
    h("textarea", { "data-path": path, rows: 3, placeholder, spellcheck: "false" }),
  );
  const json = h("textarea", { "data-path": "json", rows: 22, spellcheck: "false" });
  const guided = h(
    "div",
    { class: "stack" },
    card(
      "Study",
      {},
      h(
        "div",
        { class: "row spread" },
        field("Study name", name, "Letters, digits and - . _ ~"),
        field("Budget", budget, "The most trials to hand out"),
      ),
    ),
    card("Parameters", { note: "What you can vary." }, parameters.element),
    card("Objectives", { note: "What you measure and want to improve." }, objectives.element),
    card(
      "Constraints",
      { note: "Optional, one on each line." },
      h(
        "div",
        { class: "row spread" },
        field("Rules on parameters", rules),
        field("Limits on measured metrics", limits),
      ),
    ),
  );
  const raw = card(
    "Definition",
    { note: "All of the API's fields work here, such as when, descriptors and strategy." },
    field("JSON", json),
  );
  raw.hidden = true;
  const switcher = h("button", {}, "Edit as JSON");
  const checker = h("button", {}, "Check");

  function read() {
    if (raw.hidden) {
      return {
        name: name.value.trim(),
        parameters: parameters.read(),
        constraints: linesIn(rules),
        objectives: objectives.read(),
        outcome_constraints: linesIn(limits),
        budget: numberIn(budget),
      };
    }
    try {
      return JSON.parse(json.value);
    } catch (error) {
      throw fault(json, messageOf(error));
    }
  }

  /** The form's own definition when the JSON was last written from it. */
  let written = "";

  function switchEditor() {
    const text = raw.hidden ? JSON.stringify(read(), null, 2) : written;
    if (text !== written) json.value = written = text;
    [guided.hidden, raw.hidden] = [raw.hidden, !raw.hidden];
    switcher.textContent = raw.hidden ? "Edit as JSON" : "Back to the form";
  }

  /** @param {HTMLElement | null} submitter */
  async function submit(submitter) {
    if (submitter === switcher) return switchEditor();
    if (submitter === checker) {
      const advice = await call("POST", "/studies?dry_run=true", read());
      return h(
        "div",
        { class: "stack" },
        notice("good", "The definition is valid."),
        card("How it would search", {}, settingsTable(advice)),
      );
    }
    location.hash = `#/studies/${(await call("POST", "/studies", read())).name}/run`;
    return undefined;
  }

  const actions = h(
    "div",
    { class: "tools" },
    h("button", { class: "primary" }, "Create study"),
    checker,
    switcher,
  );
  return form({ class: "stack narrow" }, submit, h("h1", {}, "New study"), guided, raw, actions);
}
