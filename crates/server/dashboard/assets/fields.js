// Fields that show what was typed into them, or else what is stored, wherever they are drawn.

import { messageOf } from "./api.js";
import { arrange, fill, h } from "./dom.js";
import { parseNumber } from "./format.js";
import { fault, field, selectInput, textInput } from "./forms.js";

/** @import { Draft } from "./drafts.js" */
/** @import { Control } from "./forms.js" */
/**
 * @typedef {object} Spec
 * @property {string} name
 * @property {Value} [stored]
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {string[]} [choices]
 */

/**
 * Keeps a control in a draft for as long as it differs from what is stored.
 * @param {Draft} draft
 * @param {Control} control
 * @returns {(stored?: string) => void} Shows the draft's text, or else this one.
 */
export function bind(draft, control) {
  const path = control.dataset.path ?? "";
  const box = control instanceof HTMLInputElement && control.type === "checkbox" && control;
  const text = () => (box ? String(box.checked) : control.value);
  let held = "";
  control.addEventListener("input", () =>
    draft.set(path, text().trim() === held.trim() ? undefined : text()),
  );
  return (stored = "") => {
    held = stored;
    const wanted = draft.get(path) ?? stored;
    if (box) box.checked = wanted === "true";
    else if (text().trim() !== wanted.trim()) control.value = wanted;
  };
}

/**
 * A field for each name. One that holds text stays, even once nobody asks for it. So do all
 * while someone types in them, or the next keys would go astray.
 * @param {Draft} draft
 * @param {string} prefix Of the paths, such as `values.`.
 */
export function fieldList(draft, prefix) {
  const element = h("div", { class: "contents" });
  /** @type {Map<string, ReturnType<typeof create>>} */
  let fields = new Map();

  /** @param {Spec} spec */
  function create({ name, choices }) {
    const path = prefix + name;
    const control = choices
      ? selectInput(
          path,
          choices.map((choice) => [choice, choice]),
        )
      : textInput(path);
    const hint = h("span");
    return {
      kind: JSON.stringify(choices),
      control,
      hint,
      element: field(name, control, hint),
      show: bind(draft, control),
    };
  }

  /** @param {Spec[]} specs */
  function show(specs) {
    const wanted = new Map(specs.map((spec) => [spec.name, spec]));
    const focused = element.contains(document.activeElement) ? fields : [];
    for (const [name] of [...draft.within(prefix), ...focused]) {
      if (!wanted.has(name)) wanted.set(name, { name });
    }
    fields = new Map(
      [...wanted.values()].map(({ name, stored = "", hint, placeholder = "", choices: listed }) => {
        const typed = draft.get(prefix + name);
        const choices = listed && [
          ...new Set([...listed, String(stored), typed ?? String(stored)]),
        ];
        const old = fields.get(name);
        const kept = old && old.kind === JSON.stringify(choices) ? old : create({ name, choices });
        kept.control.setAttribute("placeholder", placeholder);
        kept.show(String(stored));
        fill(kept.hint, typed !== undefined && stored !== "" ? `stored: ${stored}` : hint);
        return [name, kept];
      }),
    );
    arrange(
      element,
      [...fields.values()].map((each) => each.element),
    );
  }

  return { element, show };
}

/**
 * The values among which a parameter is chosen, or undefined if it is typed.
 * @param {Parameter} parameter
 */
const choicesOf = ({ type, values }) =>
  type === "categorical" || values?.some((value) => typeof value !== "number") ? values : undefined;

/**
 * @param {Parameter} parameter
 * @param {Value} [stored]
 * @returns {Spec}
 */
export function parameterSpec(parameter, stored) {
  const { name, values, min, max, when } = parameter;
  const labels = choicesOf(parameter)?.map(String);
  return {
    name,
    stored,
    choices: labels && (when || stored === undefined ? ["", ...labels] : labels),
    placeholder: values ? values.join(", ") : `${min} to ${max}`,
  };
}

/**
 * Undefined if the text is empty.
 * @param {string} path Of the field, for an error.
 * @param {string} [text]
 */
export function numberAt(path, text = "") {
  try {
    return text.trim() ? parseNumber(text) : undefined;
  } catch (error) {
    throw fault(path, messageOf(error));
  }
}

/**
 * What a `fieldList` has put in a draft, by name. A cleared field is null.
 * @param {Draft} draft
 * @param {string} prefix
 * @param {Parameter[]} [parameters] All other names take numbers.
 * @returns {Record<string, Value | null>}
 */
export function valuesIn(draft, prefix, parameters = []) {
  const entries = draft.within(prefix).map(([name, text]) => {
    const parameter = parameters.find((each) => each.name === name);
    const choices = text && parameter && choicesOf(parameter);
    const value = choices
      ? (choices.find((choice) => String(choice) === text) ?? text)
      : numberAt(prefix + name, text);
    return [name, value ?? null];
  });
  return Object.fromEntries(entries);
}
