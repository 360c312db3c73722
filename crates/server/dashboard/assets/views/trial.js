// A dialog that shows and corrects one trial, or adds a result from elsewhere.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { when } from "../format.js";
import {
  confirmation,
  entered,
  field,
  form,
  numberIn,
  parameterField,
  selectInput,
  textInput,
} from "../forms.js";
import { badge, button, dialog, facts, table } from "../parts.js";
import { metricsOf, own, pairs, predicted } from "../study.js";

/** @import { Feed } from "../feed.js" */

/**
 * The field for one metric. `read` gives undefined while it is as it started, and null once cleared.
 * @param {string} name
 * @param {Trial} [trial]
 */
export function metricField(name, trial) {
  const expectation = trial && predicted(trial, name);
  const input = textInput(`values.${name}`, own(trial?.values, name));
  const read = () => (input.value === input.defaultValue ? undefined : (numberIn(input) ?? null));
  return {
    name,
    input,
    element: field(name, input, expectation && `expected ${expectation}`),
    read,
  };
}

/**
 * @param {string} legend
 * @param {Child[]} fields
 */
const group = (legend, ...fields) =>
  h("fieldset", {}, h("legend", {}, legend), h("div", { class: "fields" }, fields));

/** @param {Trial} trial */
function background({ metadata, history, source, worker, updated_at, state }) {
  const versions = history.map((old) => [
    when(old.replaced_at),
    badge(old.state),
    pairs(old.values)
      .map((pair) => pair.join(" = "))
      .join(", "),
  ]);
  return [
    h(
      "p",
      { class: "muted" },
      badge(state),
      ` Source: ${source}`,
      worker && ` · run by ${worker}`,
      ` · ${when(updated_at)}`,
    ),
    Object.keys(metadata).length > 0 &&
      h("fieldset", {}, h("legend", {}, "Metadata"), facts(pairs(metadata))),
    versions.length > 0 &&
      h(
        "fieldset",
        {},
        h("legend", {}, "Before corrections"),
        table(["Until", "State", "Results"], versions),
      ),
  ];
}

/**
 * @param {Feed} feed
 * @param {number} [id] Without one, the dialog adds a result.
 */
export function openTrial(feed, id) {
  const trial = id === undefined ? undefined : feed.trial(id);
  if (id !== undefined && !trial) return;
  const { study } = feed;
  const metrics = [...new Set([...metricsOf(study), ...Object.keys(trial?.values ?? {})])].map(
    (name) => metricField(name, trial),
  );
  const parameters = study.parameters.map((parameter) =>
    parameterField(
      parameter,
      `parameters.${parameter.name}`,
      own(trial?.parameters, parameter.name),
    ),
  );
  const states = [
    ...new Set([trial?.state ?? "completed", "completed", "failed", "stopped", "abandoned"]),
  ];
  const state = selectInput(
    "state",
    states.map((name) => [name, name]),
  );
  const reason = textInput("reason", trial?.reason ?? undefined);
  const excluded = h("input", { type: "checkbox", checked: trial?.excluded });
  const close = (/** @type {string} */ label) => button(label, () => box.close());

  async function save() {
    // Only what was changed is sent, so that others' changes meanwhile are kept.
    const changes = {
      values: entered(metrics),
      parameters: entered(parameters),
      state: state.value === states[0] ? undefined : state.value,
      reason: reason.value === reason.defaultValue ? undefined : reason.value || null,
      excluded: excluded.checked === excluded.defaultChecked ? undefined : excluded.checked,
    };
    // A first result is an observation, which needs no right to correct.
    const hasResult = changes.state !== undefined || Object.keys(changes.values).length > 0;
    const isFirst =
      trial &&
      ["pending", "expired"].includes(trial.state) &&
      hasResult &&
      changes.excluded === undefined;
    const { warnings } = await (!trial || isFirst
      ? call("POST", `${feed.path}/observe`, { trial: id, ...changes })
      : call("PATCH", `${feed.path}/trials/${id}`, changes));
    if (warnings.length) {
      const done = close("Close");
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
    } else {
      box.close();
    }
    await feed.refresh();
  }

  const body = h(
    "div",
    {},
    form(
      { class: "stack" },
      save,
      group(
        "Results",
        metrics.map(({ element }) => element),
        field("State", state),
        field("Reason", reason),
      ),
      group(
        "Settings as run",
        parameters.map(({ element }) => element),
      ),
      trial && h("label", { class: "check" }, excluded, "Exclude from the model and from the best"),
      trial && background(trial),
      h("div", { class: "actions" }, close("Cancel"), h("button", { class: "primary" }, "Save")),
    ),
  );
  const box = dialog(trial ? `Trial ${trial.id}` : "Add a result", body);
  metrics[0].input.select();
}
