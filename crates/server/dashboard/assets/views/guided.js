// The fields of a study's definition, for those who do not want to write JSON.

import { h } from "../dom.js";
import { field, textInput } from "../forms.js";
import { card } from "../parts.js";
import { numberIn, objectEditor, objectiveRow, parameterRow, rowList, textIn } from "./rows.js";

/** @import { Json, Saved } from "./rows.js" */

/** @param {HTMLTextAreaElement} area */
function linesIn(area) {
  const lines = area.value.split("\n").map((line) => line.trim());
  return textIn(area) && lines.filter(Boolean);
}

export function guidedEditor() {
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
  const study = objectEditor(
    { name, budget, constraints: rules, outcome_constraints: limits },
    {
      name: () => textIn(name),
      budget: () => numberIn(budget),
      constraints: () => linesIn(rules),
      outcome_constraints: () => linesIn(limits),
    },
    (lines) => lines.join("\n"),
  );
  const element = h(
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
        study.note,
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
  return {
    element,
    read: () => ({ ...study.read(), parameters: parameters.read(), objectives: objectives.read() }),
    /** @param {Json} definition */
    write({ parameters: varied = [], objectives: aims = [], ...rest }) {
      study.write(rest);
      parameters.write(varied);
      objectives.write(aims);
    },
    /** All as it is typed, right or wrong. */
    save: () => JSON.stringify([study.save(), parameters.save(), objectives.save()]),
    /** @param {string} text */
    restore(text) {
      /** @type {[Saved, Saved[], Saved[]]} */
      const saved = JSON.parse(text);
      study.restore(saved[0]);
      parameters.restore(saved[1]);
      objectives.restore(saved[2]);
    },
  };
}
