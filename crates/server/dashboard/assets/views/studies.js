// The list of studies.

import { list, messageOf } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { grouped, when } from "../format.js";
import { notice } from "../forms.js";
import { badge, empty, meter, table } from "../parts.js";
import { goalOf, statusOf } from "../study.js";
import { poll } from "../turns.js";

const MOST_ROWS = 200;

/** @param {Study} study */
function row(study) {
  const { name, counts, budget, budget_used } = study;
  const used = budget !== null && `${grouped(budget_used)} of ${grouped(budget)}`;
  return [
    h("a", { class: "name", href: `#/studies/${name}`, "data-key": name }, name),
    badge(statusOf(study)),
    study.objectives.map(goalOf).join(", "),
    ...[study.parameters.length, counts.completed, counts.pending].map((count) =>
      h("td", { class: "number" }, grouped(count)),
    ),
    used
      ? h("div", { class: "budget" }, meter(budget_used / (budget || 1), "Budget"), used)
      : h("span", { class: "muted" }, "none"),
    h("span", { class: "muted" }, when(study.created_at)),
  ];
}

/** @param {AbortSignal} signal Aborts when the user leaves. */
export function studiesPage(signal) {
  /** The newest first. @type {Study[]} */
  let studies = [];
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": "Search",
    input: draw,
  });
  const [trouble, body] = [
    h("div", { class: "outcome", role: "alert" }),
    h("div", { class: "card" }, empty("Loading…")),
  ];

  function draw() {
    const matching = studies.filter(({ name }) =>
      name.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
    search.hidden = !studies.length;
    if (!studies.length) {
      const start = h(
        "a",
        { class: "button primary", href: "#/new", "data-key": "/" },
        "Create the first study",
      );
      return redraw(
        body,
        empty(
          h("h2", {}, "No study yet"),
          "Name what you can vary and what you measure, and asktell suggests what to try next.",
          start,
        ),
      );
    }
    const counts = ["Parameters", "Completed", "Pending"].map((title) =>
      h("th", { class: "number" }, title),
    );
    redraw(
      body,
      matching.length
        ? table(
            ["Study", "Status", "Aim", ...counts, "Budget", "Created"],
            matching.slice(0, MOST_ROWS).map(row),
          )
        : empty("No study matches."),
      matching.length > MOST_ROWS &&
        h(
          "p",
          { class: "muted" },
          `Search to find the other ${grouped(matching.length - MOST_ROWS)}.`,
        ),
    );
  }

  poll(signal, async () => {
    try {
      studies = (await list("/studies", "studies")).reverse();
      draw();
      fill(trouble);
    } catch (error) {
      fill(trouble, notice("bad", messageOf(error)));
    }
  });
  const tools = h(
    "div",
    { class: "tools" },
    search,
    h("a", { class: "button primary", href: "#/new" }, "New study"),
  );
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "heading" }, h("h1", {}, "Studies"), tools),
    trouble,
    body,
  );
}
