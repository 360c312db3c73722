// Forms that send themselves to the API, and show each error beside the field that caused it.

import { ApiError, messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { parseNumber } from "./format.js";
import { prose } from "./parts.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

let serial = 0;

/**
 * @param {string} label
 * @param {Control} control Its `data-path` is the path of the API's errors about it.
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  control.id ||= `control-${++serial}`;
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { class: "muted" }, hint),
  );
}

/**
 * @param {string} path
 * @param {Value} [value]
 * @param {string} [placeholder]
 */
export const textInput = (path, value, placeholder) =>
  h("input", {
    "data-path": path,
    value: value === undefined ? undefined : String(value),
    placeholder,
    autocomplete: "off",
    spellcheck: "false",
  });

/**
 * @param {string} path
 * @param {[string, string][]} options Each a value and its label.
 * @param {string} [chosen]
 */
export const selectInput = (path, options, chosen) =>
  h(
    "select",
    { "data-path": path },
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/**
 * An error about a control, in the shape of the API's own.
 * @param {Control} control
 * @param {string} message
 */
export const fault = (control, message) =>
  new ApiError(message, [{ path: control.dataset.path ?? "", message }]);

/**
 * Undefined if it is empty.
 * @param {Control} control
 */
export function numberIn(control) {
  try {
    return control.value.trim() ? parseNumber(control.value) : undefined;
  } catch (error) {
    throw fault(control, messageOf(error));
  }
}

/**
 * The field for one parameter's value. `read` gives undefined while it is as it started.
 * @param {Parameter} parameter
 * @param {string} path
 * @param {Value} [value]
 */
export function parameterField({ name, type, values, min, max }, path, value) {
  const isListed =
    values && (type === "categorical" || values.some((listed) => typeof listed !== "number"));
  const choices = [...new Set([value, ...(values ?? [])])];
  const control = isListed
    ? selectInput(
        path,
        choices.map((choice, index) => [String(index), String(choice ?? "")]),
      )
    : textInput(path, value, values ? values.join(", ") : `${min} to ${max}`);
  const start = control.value;
  const read = () => {
    if (control.value === start) return undefined;
    return isListed ? choices[Number(control.value)] : (numberIn(control) ?? null);
  };
  return { name, element: field(name, control), read };
}

/**
 * The values that were entered or changed, by name. A cleared one is null.
 * @param {{ name: string, read(): Value | null | undefined }[]} fields
 */
export const entered = (fields) =>
  Object.fromEntries(
    fields.map(({ name, read }) => [name, read()]).filter(([, value]) => value !== undefined),
  );

/**
 * Marks the visible element whose path is the longest start of `path`.
 * @param {HTMLElement} form
 * @param {{ path: string, message: string }} error
 */
function mark(form, { path, message }) {
  const pathOf = (/** @type {HTMLElement} */ element) => element.dataset.path ?? "";
  const [target] = [
    .../** @type {NodeListOf<HTMLElement>} */ (form.querySelectorAll("[data-path]")),
  ]
    .filter(
      (element) =>
        path.startsWith(pathOf(element)) && /^($|[.[])/.test(path.slice(pathOf(element).length)),
    )
    .filter((element) => pathOf(element) && element.getClientRects().length)
    .sort((a, b) => pathOf(b).length - pathOf(a).length);
  if (!target) return undefined;
  const line =
    target instanceof HTMLTextAreaElement && /^\[(\d+)\]/.exec(path.slice(pathOf(target).length));
  const note = h(
    "p",
    { class: "error", role: "alert", id: `error-${++serial}` },
    line && `Rule ${Number(line[1]) + 1}: `,
    prose(message),
  );
  target.setAttribute("aria-invalid", "true");
  target.setAttribute("aria-describedby", note.id);
  // A row's fields are too narrow for a sentence.
  const row = target instanceof HTMLTextAreaElement ? null : target.closest(".row");
  (row ?? target.closest(".field") ?? target).append(note);
  return target;
}

/**
 * A form that runs `submit` once at a time, and shows what that throws or returns.
 * @param {Record<string, string>} attributes
 * @param {(submitter: HTMLElement | null) => Promise<Child | void>} submit
 * @param {Child[]} children
 */
export function form(attributes, submit, ...children) {
  const outcome = h("div", { class: "outcome", role: "status" });
  const element = h("form", { novalidate: true, ...attributes }, children, outcome);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(outcome);
    element.querySelectorAll(".error").forEach((note) => note.remove());
    element
      .querySelectorAll("[aria-invalid]")
      .forEach((control) => control.removeAttribute("aria-invalid"));
    try {
      fill(outcome, (await submit(event.submitter)) ?? null);
    } catch (error) {
      const marked =
        error instanceof ApiError ? error.errors.map((each) => mark(element, each)) : [];
      if (!marked.length || !marked.every(Boolean))
        fill(outcome, notice("bad", prose(messageOf(error))));
      marked[0]?.focus();
      marked[0]?.scrollIntoView({ block: "nearest" });
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {Child[]} children
 */
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}` }, children);

/**
 * A confirmation, with the API's warnings below it.
 * @param {string} text
 * @param {string[]} warnings
 */
export const confirmation = (text, warnings) =>
  notice(
    warnings.length ? "warn" : "good",
    text,
    warnings.length > 0 &&
      h(
        "ul",
        {},
        warnings.map((warning) => h("li", {}, prose(warning))),
      ),
  );
