// The Setup tab: the definition, and the settings in force with their reasons.

import { fill, h } from "../dom.js";
import { brief } from "../format.js";
import { card, facts, prose, table } from "../parts.js";
import { goalOf, pairs } from "../study.js";

/** @import { Feed } from "../feed.js" */

/** @param {Advice} advice */
export function settingsTable({ settings }) {
  const rows = Object.entries(settings).map(([name, { value, reason }]) => [
    name.replaceAll("_", " "),
    h(
      "td",
      { class: "prose" },
      [value].flat().map((each) => [h("code", {}, brief(each)), " "]),
    ),
    h("td", { class: "prose muted" }, prose(reason)),
  ]);
  return table(["Setting", "Value", "Why"], rows);
}

/** @param {Parameter} parameter */
function rangeOf({ values, min, max, step, scale, allow_zero, periodic, when = {} }) {
  const conditions = Object.entries(when).map(
    ([parent, wanted]) => `when ${parent} is ${[wanted].flat().join(" or ")}`,
  );
  const range = values ? values.join(", ") : `${min} to ${max}`;
  return [
    range,
    step && `steps of ${step}`,
    scale === "log" && "log scale",
    allow_zero && "or 0",
    periodic && "periodic",
    ...conditions,
  ]
    .filter(Boolean)
    .join(" · ");
}

/**
 * @param {Feed} feed
 * @returns {View}
 */
export function setupView(feed) {
  const [space, aims, plan] = [h("div"), h("div"), h("div")];

  async function update() {
    const { parameters, objectives, constraints, outcome_constraints, budget, metadata } =
      feed.study;
    fill(
      space,
      table(
        ["Name", "Type", "Values"],
        parameters.map((each) => [
          each.name,
          each.type,
          h("td", { class: "prose" }, rangeOf(each)),
        ]),
      ),
    );
    /** @type {(label: string, rules: string[]) => [Child, Child][]} */
    const listed = (label, rules) => rules.map((rule) => [label, h("code", {}, rule)]);
    fill(
      aims,
      facts([
        ...listed("Objective", objectives.map(goalOf)),
        ...listed("Rule", constraints),
        ...listed("Outcome constraint", outcome_constraints),
        ["Budget", budget ?? "none"],
        ...pairs(metadata),
      ]),
    );
    fill(plan, settingsTable(await feed.advice()));
  }

  const cards = [
    card("Parameters", {}, space),
    card("Aims and metadata", {}, aims),
    card("How it searches", { wide: true }, plan),
  ];
  return { element: h("div", { class: "grid" }, cards), update };
}
