// How much each parameter matters, beside the model's hyperparameters.

import { fill, h } from "../dom.js";
import { counted, percent, rounded } from "../format.js";
import { card, facts, meter, table } from "../parts.js";
import { own } from "../study.js";

/** @import { Focus } from "../views/model.js" */

const MOST_ROWS = 25;

/** @param {{ value: number, unit: string } | undefined} scale */
function lengthOf(scale) {
  if (!scale) return "–";
  const text = rounded(scale.value, 3);
  return own({ factor: `× ${text}`, ranks: `${text} ranks` }, scale.unit) ?? text;
}

export function importanceChart() {
  const body = h("div", { class: "stack" });

  /** @param {Focus} focus */
  function show({ model: { importance, hyperparameters, results }, parameters }) {
    const shareOf = (/** @type {string} */ name) => own(importance, name) ?? 0;
    const rows = parameters
      .slice(0, MOST_ROWS)
      .map(({ name }) => [
        name,
        h(
          "td",
          { class: "bar" },
          meter(shareOf(name) / (shareOf(parameters[0].name) || 1), percent(shareOf(name))),
        ),
        h("td", { class: "number" }, percent(shareOf(name))),
        h("td", { class: "number muted" }, lengthOf(own(hyperparameters.length_scales, name))),
      ]);
    fill(
      body,
      table(
        [
          "Parameter",
          h("th", { colspan: 2 }, "Share"),
          h("th", { class: "number" }, "Length scale"),
        ],
        rows,
      ),
      parameters.length > MOST_ROWS &&
        h("p", { class: "muted" }, `and ${parameters.length - MOST_ROWS} that matter less`),
      facts([
        ["Kernel", hyperparameters.kernel],
        ["Noise (sd)", rounded(hyperparameters.noise_sd, 3)],
        ["Signal (sd)", rounded(hyperparameters.signal_sd, 3)],
        ["Fitted to", counted(results, "result")],
      ]),
    );
  }

  const note = "Each parameter's share of the predicted variation, interactions included.";
  return { element: card("Importance", { note }, body), show };
}
