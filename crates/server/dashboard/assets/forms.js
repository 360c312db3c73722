// Forms that send themselves to the API, and show each error beside the field that caused it.

import { ApiError, messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { prose } from "./parts.js";

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

let serial = 0;

/**
 * @param {string} label
 * @param {Control} control Its `data-path` is the path of the API's errors about it.
 * @param {Child} [hint]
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
 * @param {string} path
 * @param {string} message
 */
export const fault = (path, message) => new ApiError(message, { errors: [{ path, message }] });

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
    .filter((element) => pathOf(element) && !element.closest("[hidden]"))
    .sort((a, b) => pathOf(b).length - pathOf(a).length);
  if (!target) return undefined;
  target.closest("details")?.setAttribute("open", "");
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
 * What is typed into a form while it is on its way would look stored, and not be.
 * @param {HTMLElement} form
 * @param {boolean} isLocked
 */
function lock(form, isLocked) {
  form.ariaBusy = isLocked ? "true" : null;
  for (const control of form.querySelectorAll("input, textarea, select")) {
    const isTyped = control.matches("textarea, input:not([type])");
    control.toggleAttribute(isTyped ? "readonly" : "disabled", isLocked);
  }
}

/** Takes away what a form said when it was last sent. @param {HTMLElement} form */
export function dismiss(form) {
  form.lastElementChild?.replaceChildren();
  form.querySelectorAll(".error").forEach((note) => note.remove());
  form
    .querySelectorAll("[aria-invalid]")
    .forEach((control) => control.removeAttribute("aria-invalid"));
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

  // The second half of a double click, or a held key, would act again or on whatever is there by then.
  element.addEventListener(
    "click",
    (event) => {
      const isButton = event.target instanceof Element && event.target.closest("button");
      if (!isButton || !(event.detail > 1 || element.ariaBusy)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  element.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  });

  /** @param {unknown} error */
  function complain(error) {
    const marked = error instanceof ApiError ? error.errors.map((each) => mark(element, each)) : [];
    if (!marked.length || !marked.every(Boolean))
      fill(outcome, notice("bad", prose(messageOf(error))));
    // Someone who has moved on is typing elsewhere.
    const { activeElement, body } = document;
    if (activeElement !== body && !element.contains(activeElement)) return;
    marked[0]?.focus();
    (marked[0] ?? outcome).scrollIntoView({ block: "nearest" });
  }

  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    dismiss(element);
    lock(element, true);
    try {
      fill(outcome, (await submit(event.submitter).finally(() => lock(element, false))) ?? null);
    } catch (error) {
      complain(error);
    }
  });
  return element;
}

/**
 * Whether this is a press of Enter that would submit the form of a text field.
 * @param {KeyboardEvent} event
 * @returns {event is KeyboardEvent & { target: HTMLInputElement }}
 */
export const isEnterInField = (event) =>
  event.key === "Enter" && !event.isComposing && event.target instanceof HTMLInputElement;

/**
 * @param {"good" | "warn" | "bad"} tone
 * @param {Child[]} children
 */
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}` }, children);

/**
 * A confirmation, with the API's warnings below it.
 * @param {Child} text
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
