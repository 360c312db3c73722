// A dialog that shows and corrects one trial, or adds a result from elsewhere.

import { changesIn, worded } from "../changes.js";
import { Overtaken, addResult, correct } from "../corrections.js";
import { fill, h, redraw } from "../dom.js";
import { Draft, resultDraft } from "../drafts.js";
import { bind, fieldList, parameterSpec } from "../fields.js";
import { confirmation, fault, field, form, notice, textInput } from "../forms.js";
import { button, dialog } from "../parts.js";
import { metricsOf, own, predicted } from "../study.js";
import { background, group } from "./background.js";

/** @import { Feed } from "../feed.js" */

const ENDINGS = ["completed", "failed", "stopped", "abandoned"];

/**
 * The hint below a metric's field.
 * @param {Trial | undefined} trial
 * @param {string} metric
 */
export function expectation(trial, metric) {
  const text = trial && predicted(trial, metric);
  return text && `expected ${text}`;
}

/**
 * @param {Feed} feed
 * @param {number} [id] Without one, the dialog adds a result.
 */
export function openTrial(feed, id) {
  /** As it is shown. */
  let [study, trial] = [feed.study, id === undefined ? undefined : feed.trial(id)];
  if (id !== undefined && !trial) return;
  // The trial's row has the same draft, so each shows what was typed in the other.
  const draft = resultDraft(study, trial);
  const attempt = new Draft("attempt", study.name, "result");
  let before = draft.texts;
  if (!trial && draft.isEmpty) attempt.clear();

  const [metrics, parameters] = [fieldList(draft, "values."), fieldList(draft, "parameters.")];
  const [state, stateHint] = [h("select", { "data-path": "state" }), h("span")];
  const [reason, excluded] = [
    textInput("reason"),
    h("input", { type: "checkbox", "data-path": "excluded" }),
  ];
  const [showState, showReason, showExcluded] = [state, reason, excluded].map((control) =>
    bind(draft, control),
  );
  const past = h("div", { class: "stack" });

  function discard() {
    draft.clear();
    attempt.clear();
    before = {};
    fill(unsaved);
    show();
  }
  const unsaved = h(
    "div",
    { class: "outcome" },
    !draft.isEmpty &&
      notice(
        "warn",
        h("span", {}, `Typed earlier and not stored: ${worded(draft)}`),
        button("Discard", discard, { class: "quiet" }),
      ),
  );

  const hasTypedResult = () => draft.within("values.").some(([, text]) => text.trim());

  function show() {
    const names = new Set([...metricsOf(study), ...Object.keys(trial?.values ?? {})]);
    metrics.show(
      [...names].map((name) => ({
        name,
        stored: own(trial?.values, name),
        hint: expectation(trial, name),
      })),
    );
    parameters.show(
      study.parameters.map((each) => parameterSpec(each, own(trial?.parameters, each.name))),
    );
    const held = trial?.state ?? "completed";
    const states = new Set([held, ...ENDINGS, draft.get("state") ?? held]);
    redraw(
      state,
      [...states].map((name) => h("option", { value: name }, name)),
    );
    showState(!ENDINGS.includes(held) && hasTypedResult() ? "completed" : held);
    fill(
      stateHint,
      hasTypedResult() && state.value !== "completed" && "Only a completed trial can be the best.",
    );
    showReason(trial?.reason?.replace(/[\r\n]+/g, " "));
    showExcluded(String(trial?.excluded));
    redraw(past, trial && background(feed, trial));
  }

  async function send() {
    const changes = { ...changesIn(draft, study), state: state.value };
    if (!ENDINGS.includes(state.value) && (hasTypedResult() || state.value !== trial?.state))
      throw fault("state", "Choose how the trial ended.");
    try {
      return await (trial
        ? correct(feed, trial, changes)
        : addResult(feed, study, changes, attempt));
    } catch (error) {
      if (error instanceof Overtaken) trial = error.trial;
      if (!trial || feed.study.id === study.id) study = feed.study;
      show();
      throw error;
    }
  }

  async function save() {
    const { texts } = draft;
    const warnings = trial && draft.isEmpty ? [] : await send();
    // The dialog may have been closed on the way, and more typed since.
    if (draft.texts === texts) draft.clear();
    feed.refresh();
    if (!warnings.length) return box.close();
    const done = button("Close", () => box.close());
    fill(
      body,
      h(
        "div",
        { class: "stack" },
        confirmation("Saved.", warnings),
        h("div", { class: "actions" }, done),
      ),
    );
    done.focus();
  }

  const cancel = button("Cancel", () => (draft.replace(before), box.close()));
  const body = h(
    "div",
    { input: show },
    form(
      { class: "stack" },
      save,
      unsaved,
      group(
        "Results",
        h(
          "div",
          { class: "fields" },
          metrics.element,
          field("State", state, stateHint),
          field("Reason", reason),
        ),
      ),
      group("Settings as run", h("div", { class: "fields" }, parameters.element)),
      trial && h("label", { class: "check" }, excluded, "Exclude from the model and from the best"),
      trial && past,
      h("div", { class: "actions" }, cancel, h("button", { class: "primary" }, "Save")),
    ),
  );
  show();
  const box = dialog(trial ? `Trial ${trial.id}` : "Add a result", body);
  box.addEventListener("close", () => feed.show());
  const input = metrics.element.querySelector("input");
  input?.focus();
  input?.select();
}
