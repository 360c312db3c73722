// The page that creates a study, from a form or from JSON.

import { call, messageOf } from "../api.js";
import { h } from "../dom.js";
import { Draft } from "../drafts.js";
import { fault, field, form, isEnterInField, notice } from "../forms.js";
import { button, card } from "../parts.js";
import { guidedEditor } from "./guided.js";
import { settingsTable } from "./setup.js";

/**
 * A text that is the same for equal values, whatever the order of their keys.
 * @param {unknown} json
 */
const canonical = (json) =>
  JSON.stringify(json, (_, value) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );

/** Whether a whole number in it would lose digits here. @param {string} text JSON. */
const hasHugeNumber = (text) =>
  (text.replace(/"(\\.|[^"\\])*"/g, "").match(/(?<![\d.])\d{16,}(?![\d.eE])/g) ?? []).some(
    (digits) => String(Number(digits)) !== digits,
  );

export function createPage() {
  const guided = guidedEditor();
  const json = h("textarea", { "data-path": "json", rows: 22, spellcheck: "false" });
  const raw = card(
    "Definition",
    { note: "All of the API's fields work here, such as when, descriptors and strategy." },
    field("JSON", json),
  );
  const [switcher, checker] = [h("button"), h("button", {}, "Check")];
  const [draft, blank] = [new Draft("definition"), guided.save()];

  /** @param {boolean} isRaw */
  function choose(isRaw) {
    [guided.element.hidden, raw.hidden] = [isRaw, !isRaw];
    switcher.textContent = isRaw ? "Back to the form" : "Edit as JSON";
  }

  function keep() {
    const typed = guided.save();
    draft.replace({
      ...(typed !== blank && { form: typed }),
      ...(!raw.hidden && { json: json.value }),
    });
    clearer.hidden = draft.isEmpty;
  }

  function load() {
    guided.restore(draft.get("form") ?? blank);
    json.value = draft.get("json") ?? "";
    choose(draft.get("json") !== undefined);
    keep();
  }

  function parsed() {
    try {
      return JSON.parse(json.value);
    } catch (error) {
      throw fault("json", messageOf(error));
    }
  }

  /** Shows the JSON in the form, and says whether all of it arrived. */
  function carryOver() {
    const [definition, before] = [parsed(), guided.save()];
    const isShown = () =>
      canonical(guided.read()) === canonical({ parameters: [], objectives: [], ...definition });
    try {
      if (hasHugeNumber(json.value)) return false;
      if (!isShown()) guided.write(definition);
      if (isShown()) return true;
    } catch {
      // It does not have the shape of a definition.
    }
    guided.restore(before);
    return false;
  }

  function switchEditor() {
    if (raw.hidden) json.value = JSON.stringify(guided.read(), null, 2);
    else if (!carryOver())
      throw fault(
        "json",
        "The form cannot show all of this. Check it, or create the study from here.",
      );
    choose(Boolean(raw.hidden));
    keep();
  }

  /** JSON goes as it is typed, so that no digit is lost on the way. */
  const read = () => (raw.hidden ? guided.read() : (parsed(), json.value));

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
    const { texts } = draft;
    const { name } = await call("POST", "/studies", read());
    if (draft.texts === texts) draft.clear();
    if (element.isConnected) location.hash = `#/studies/${name}/run`;
    return undefined;
  }

  function startOver() {
    if (!confirm("Discard all that is typed here?")) return;
    draft.clear();
    load();
  }

  const clearer = button("Start over", startOver, { class: "quiet apart" });
  const actions = h(
    "div",
    { class: "tools" },
    h("button", { class: "primary" }, "Create study"),
    checker,
    switcher,
    clearer,
  );
  const element = form(
    { class: "stack narrow" },
    submit,
    h("h1", {}, "New study"),
    guided.element,
    raw,
    actions,
  );
  element.addEventListener("input", keep);
  // Enter goes to the next field. Only its button creates the study.
  element.addEventListener("keydown", (event) => {
    const isInSelect = event.key === "Enter" && event.target instanceof HTMLSelectElement;
    if (!isEnterInField(event) && !isInSelect) return;
    event.preventDefault();
    const controls = [...element.querySelectorAll("input, select, textarea")].filter(
      (each) => !each.closest("[hidden]"),
    );
    /** @type {HTMLElement | undefined} */ (
      controls[controls.findIndex((each) => each === event.target) + 1]
    )?.focus();
  });
  load();
  return element;
}
