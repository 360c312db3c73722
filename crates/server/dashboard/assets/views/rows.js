// The rows of the form that creates a study: one for each parameter and objective.

import { h } from "../dom.js";
import { field, numberIn, selectInput, textInput } from "../forms.js";
import { button } from "../parts.js";

/** @import { Control } from "../forms.js" */
/** @typedef {{ fields: HTMLElement[], controls: Record<string, Control>, read(): object }} Row */

/**
 * Values are separated by commas. Those that are all plain numbers become numbers; `007` stays a label.
 * @param {string} text
 */
function listIn(text) {
  const items = text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
  return items.every((item) => /^-?(0|[1-9]\d*)(\.\d+)?(e-?\d+)?$/.test(item))
    ? items.map(Number)
    : items;
}

/** @returns {Row} */
export function parameterRow() {
  const type = selectInput("", [
    ["float", "Number"],
    ["int", "Whole number"],
    ["ordinal", "Ordered list"],
    ["categorical", "Categories"],
  ]);
  const scale = selectInput("", [
    ["linear", "Linear"],
    ["log", "Log"],
  ]);
  const [name, min, max, step, values] = ["", "", "", "any", "water, oil, air"].map((hint) =>
    textInput("", undefined, hint),
  );
  const range = [field("Min", min), field("Max", max), field("Step", step), field("Scale", scale)];
  const listed = field("Values", values);

  const isListed = () => type.value === "ordinal" || type.value === "categorical";
  function showFields() {
    listed.hidden = !isListed();
    for (const element of range) element.hidden = isListed();
  }
  type.addEventListener("change", showFields);
  showFields();
  const domain = () =>
    isListed()
      ? { values: listIn(values.value) }
      : {
          min: numberIn(min),
          max: numberIn(max),
          step: numberIn(step),
          scale: scale.value === "log" ? "log" : undefined,
        };
  return {
    fields: [field("Name", name), field("Type", type), ...range, listed],
    controls: { name, type, min, max, step, scale, values },
    read: () => ({ name: name.value.trim(), type: type.value, ...domain() }),
  };
}

/** @returns {Row} */
export function objectiveRow() {
  const [name, target] = [textInput(""), textInput("")];
  const goal = selectInput("", [
    ["maximize", "Maximize"],
    ["minimize", "Minimize"],
    ["match", "Match a target"],
  ]);
  const targetField = field("Target", target);
  targetField.hidden = true;
  goal.addEventListener("change", () => (targetField.hidden = goal.value !== "match"));
  return {
    fields: [field("Name", name), field("Goal", goal), targetField],
    controls: { name, goal, target },
    read: () => ({
      name: name.value.trim(),
      goal: goal.value,
      target: targetField.hidden ? undefined : numberIn(target),
    }),
  };
}

/**
 * Rows that can be added and removed, whose controls carry the paths of the API's errors.
 * @param {string} noun
 * @param {() => Row} create
 */
export function rowList(noun, create) {
  /** @type {Map<HTMLElement, Row>} */
  const rows = new Map();
  const holder = h("div", { class: "stack" });

  function renumber() {
    [...rows].forEach(([element, { controls }], index) => {
      element.dataset.path = `${noun}s[${index}]`;
      element.ariaLabel = `${noun} ${index + 1}`;
      for (const [key, control] of Object.entries(controls))
        control.dataset.path = `${noun}s[${index}].${key}`;
    });
  }

  function add() {
    const row = create();
    const remove = () => {
      rows.delete(element);
      element.remove();
      renumber();
      adder.focus();
    };
    const element = h(
      "div",
      { class: "row spread", role: "group" },
      row.fields,
      button("Remove", remove, { class: "quiet" }),
    );
    rows.set(element, row);
    holder.append(element);
    renumber();
    return row;
  }

  const adder = button(`Add ${noun}`, () => add().controls.name.focus());
  add();
  return {
    element: h("div", { class: "stack", "data-path": `${noun}s` }, holder, h("div", {}, adder)),
    read: () => [...rows.values()].map((row) => row.read()),
  };
}
