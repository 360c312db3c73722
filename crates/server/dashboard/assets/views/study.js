// The page of one study: its heading and tabs, kept live.

import { ApiError, call, messageOf } from "../api.js";
import { fill, h } from "../dom.js";
import { Feed, poll } from "../feed.js";
import { counted } from "../format.js";
import { notice } from "../forms.js";
import { badge, empty } from "../parts.js";
import { goalOf, own, statusOf } from "../study.js";
import { modelView } from "./model.js";
import { overview } from "./overview.js";
import { runView } from "./run.js";
import { setupView } from "./setup.js";
import { trialsView } from "./trials.js";

const TABS = { overview, run: runView, model: modelView, trials: trialsView, setup: setupView };

/**
 * @param {string} name
 * @param {string | undefined} firstTab
 * @param {AbortSignal} signal Aborts when the user leaves.
 */
export function studyPage(name, firstTab, signal) {
  const [heading, trouble, body] = [
    h("div", { class: "heading" }, h("h1", {}, name)),
    h("div", { class: "outcome", role: "alert" }),
    h("div", {}, empty("Loading…")),
  ];
  const links = Object.keys(TABS).map((key) =>
    h("a", { href: `#/studies/${name}/${key}` }, key[0].toUpperCase() + key.slice(1)),
  );
  /** Views are kept, with what was typed in them, until the definition changes. @type {Map<string, View>} */
  const views = new Map();
  /** @type {Feed | undefined} */
  let feed;
  let [tab, definition, isStale] = ["overview", "", true];

  /** @param {unknown} error */
  function complain(error) {
    isStale = true;
    const isGone = error instanceof ApiError && error.status === 404;
    fill(trouble, notice("bad", isGone ? `There is no study named ${name}.` : messageOf(error)));
    if (!feed) fill(body);
  }

  async function show() {
    if (!feed || feed.study.revision < 0) return;
    const { study } = feed;
    const summary = [
      ...study.objectives.map(goalOf),
      ...study.outcome_constraints,
      counted(study.parameters.length, "parameter"),
    ];
    fill(
      heading,
      h("h1", {}, study.name),
      badge(statusOf(study)),
      h("p", { class: "muted" }, summary.join(" · ")),
    );
    const now = JSON.stringify([
      study.id,
      study.parameters,
      study.objectives,
      study.outcome_constraints,
    ]);
    if (now !== definition) views.clear();
    definition = now;
    const view = views.get(tab) ?? (own(TABS, tab) ?? overview)(feed);
    views.set(tab, view);
    if (body.firstChild !== view.element) fill(body, view.element);
    isStale = false;
    body.ariaBusy = "true";
    try {
      await view.update();
      fill(trouble);
    } catch (error) {
      complain(error);
    }
    body.ariaBusy = null;
  }

  /** @param {string | undefined} wanted */
  function select(wanted = "") {
    tab = own(TABS, wanted) ? wanted : "overview";
    links.forEach((link) => (link.ariaCurrent = link.hash.endsWith(`/${tab}`) ? "page" : null));
    show();
  }

  select(firstTab);
  poll(signal, async () => {
    try {
      feed ??= Object.assign(new Feed(await call("GET", `/studies/${encodeURIComponent(name)}`)), {
        show,
      });
      if ((await feed.read()) || isStale) await show();
    } catch (error) {
      complain(error);
    }
  });
  return {
    name,
    select,
    element: h(
      "div",
      { class: "stack" },
      heading,
      h("nav", { class: "tabs", "aria-label": "Study" }, links),
      trouble,
      body,
    ),
  };
}
