// The model's warnings, each with its cure.

import { h, redraw } from "../dom.js";
import { notice } from "../forms.js";
import { button, prose } from "../parts.js";
import { openTrial } from "./trial.js";

/** @import { Feed } from "../feed.js" */

/**
 * @param {Feed} feed
 * @param {string} [only] The code of the warnings to show.
 * @returns {View}
 */
export function warningsView(feed, only) {
  const element = h("section", { class: "warnings", "aria-label": "Warnings", hidden: true });

  async function update() {
    const warnings = (await feed.model()).warnings.filter(({ code }) => code === (only ?? code));
    element.hidden = !warnings.length;
    redraw(
      element,
      warnings.map(({ code, message, cure, trial }) =>
        notice(
          "warn",
          h("div", {}, h("strong", {}, prose(message)), h("p", {}, prose(cure))),
          code === "suspect_result" &&
            trial !== undefined &&
            button(`Correct trial ${trial}`, () => openTrial(feed, trial), { "data-key": trial }),
        ),
      ),
    );
  }

  return { element, update };
}
