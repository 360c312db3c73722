// The parts of the form that creates a study. Each reads one object of the definition, and can show one.

import { messageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { numberAt } from "../fields.js";
import { counted, typed } from "../format.js";
import { fault, field, selectInput, textInput } from "../forms.js";
import { parseList, typedList } from "../lists.js";
import { button } from "../parts.js";

/** @import { Control } from "../forms.js" */
/** @typedef {Record<string, any>} Json */
/** @typedef {{ texts: Record<string, string>, rest: Json }} Saved */
/** @typedef {ReturnType<typeof parameterRow>} Row */

/** @param {Control} control */
export const numberIn = (control) => numberAt(control.dataset.path ?? "", control.value);

/**
 * Controls for the fields of one object. What they cannot show of it is kept, and named in a note.
 * @param {Record<string, Control>} controls
 * @param {Record<string, () => unknown>} readers By field. Undefined leaves the field out.
 * @param {(value: unknown[]) => string} [listed] Writes a list.
 */
export function objectEditor(controls, readers, listed = typedList) {
  /** @type {Json} */
  let rest = {};
  const blanks = Object.fromEntries(
    Object.entries(controls).map(([key, { value }]) => [key, value]),
  );
  const note = h("small", { class: "muted kept", hidden: true });

  /** @param {Saved} saved */
  function restore(saved) {
    for (const [key, control] of Object.entries(controls))
      control.value = saved.texts[key] ?? blanks[key];
    rest = saved.rest;
    const kept = Object.entries(rest).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
    fill(note, `Also, from the JSON: ${kept.join(", ")}`);
    note.hidden = !kept.length;
  }

  /**
   * @param {string} key
   * @param {unknown} value
   */
  function canShow(key, value) {
    try {
      return (
        Object.hasOwn(readers, key) && JSON.stringify(readers[key]()) === JSON.stringify(value)
      );
    } catch {
      return false;
    }
  }

  return {
    controls,
    note,
    restore,
    /** @returns {Saved} */
    save: () => ({
      texts: Object.fromEntries(Object.entries(controls).map(([key, { value }]) => [key, value])),
      rest,
    }),
    /** @returns {Json} */
    read() {
      const entries = Object.entries(readers).map(([key, read]) => [key, read()]);
      return {
        ...Object.fromEntries(entries),
        ...rest,
        ...Object.fromEntries(entries.filter(([, value]) => value !== undefined)),
      };
    },
    /** @param {Json} object */
    write(object) {
      const entries = Object.entries(object);
      const texts = Object.fromEntries(
        entries.map(([key, value]) => [key, Array.isArray(value) ? listed(value) : typed(value)]),
      );
      restore({ texts, rest: {} });
      const others = entries.filter(([key, value]) => !canShow(key, value));
      for (const [key] of others) delete texts[key];
      restore({ texts, rest: Object.fromEntries(others) });
    },
  };
}

/** @param {Control} control */
export const textIn = (control) => control.value.trim() || undefined;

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
  const [name, min, max, step] = ["", "", "", "any"].map((hint) => textInput("", undefined, hint));
  const values = h("textarea", {
    class: "growing",
    rows: 1,
    placeholder: "water, oil, air",
    spellcheck: "false",
  });
  const reading = h("span");
  const range = [field("Min", min), field("Max", max), field("Step", step), field("Scale", scale)];
  const listed = field("Values", values, reading);
  const isListed = () => type.value === "ordinal" || type.value === "categorical";

  function readList() {
    try {
      return isListed() && textIn(values)
        ? parseList(values.value, type.value === "ordinal")
        : undefined;
    } catch (error) {
      throw fault(values.dataset.path ?? "", messageOf(error));
    }
  }

  function show() {
    listed.hidden = !isListed();
    for (const element of range) element.hidden = isListed();
    try {
      const list = readList() ?? [];
      const kind = typeof list[0] === "number" ? "number" : "label";
      fill(
        reading,
        list.length > 0 && [
          `${counted(list.length, kind)}: `,
          list.slice(0, 50).map((value) => [h("code", {}, String(value)), " "]),
        ],
      );
    } catch {
      fill(reading, "Separate values by a comma and a space, by semicolons, or by lines.");
    }
  }

  const bound = (/** @type {Control} */ control) => () =>
    isListed() ? undefined : numberIn(control);
  const editor = objectEditor(
    { name, type, min, max, step, scale, values },
    {
      name: () => textIn(name),
      type: () => type.value,
      min: bound(min),
      max: bound(max),
      step: bound(step),
      scale: () => (!isListed() && scale.value === "log" ? "log" : undefined),
      values: readList,
    },
  );
  return { ...editor, show, fields: [field("Name", name), field("Type", type), ...range, listed] };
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
  const editor = objectEditor(
    { name, goal, target },
    {
      name: () => textIn(name),
      goal: () => goal.value,
      target: () => (goal.value === "match" ? numberIn(target) : undefined),
    },
  );
  const show = () => void (targetField.hidden = goal.value !== "match");
  return { ...editor, show, fields: [field("Name", name), field("Goal", goal), targetField] };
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

  /** @param {Row} row */
  function add(row) {
    const remove = () => {
      rows.delete(element);
      element.remove();
      renumber();
      adder.focus();
      holder.dispatchEvent(new Event("input", { bubbles: true }));
    };
    const element = h(
      "div",
      { class: "row spread", role: "group", input: row.show },
      row.fields,
      button("Remove", remove, { class: "quiet" }),
      row.note,
    );
    row.show();
    rows.set(element, row);
    holder.append(element);
    return row;
  }

  /**
   * @template T
   * @param {T[]} items
   * @param {(row: Row, item: T) => void} put
   */
  function replace(items, put) {
    rows.clear();
    fill(holder);
    for (const item of items) {
      const row = create();
      put(row, item);
      add(row);
    }
    renumber();
  }

  const adder = button(`Add ${noun}`, () => {
    add(create()).controls.name.focus();
    renumber();
  });
  replace([null], () => {});
  return {
    element: h("div", { class: "stack", "data-path": `${noun}s` }, holder, h("div", {}, adder)),
    read: () => [...rows.values()].map((row) => row.read()),
    save: () => [...rows.values()].map((row) => row.save()),
    restore: (/** @type {Saved[]} */ saved) => replace(saved, (row, each) => row.restore(each)),
    write: (/** @type {Json[]} */ objects) => replace(objects, (row, each) => row.write(each)),
  };
}
