// The page of one study: its heading and tabs, kept live.

import { ApiError, call, messageOf } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { Draft, resultDrafts } from "../drafts.js";
import { Feed } from "../feed.js";
import { counted } from "../format.js";
import { notice } from "../forms.js";
import { badge, button, empty, updateAll } from "../parts.js";
import { goalOf, own, statusOf } from "../study.js";
import { poll } from "../turns.js";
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
    h("div", { class: "outcome trouble", role: "alert" }),
    h("div", {}, empty("Loading…")),
  ];
  const links = Object.keys(TABS).map((key) =>
    h("a", { href: `#/studies/${name}/${key}` }, key[0].toUpperCase() + key.slice(1)),
  );
  const unsaved = h("a", { class: "unsaved", href: `#/studies/${name}/run` });
  const upheaval = h("div", { class: "outcome", role: "status" });
  /** Kept, with their choices and messages, while the page is open. @type {Map<string, View>} */
  const views = new Map();
  /** @type {Feed | undefined} */
  let feed;
  /** @type {Study | undefined} */
  let shown;
  let [tab, aims, upheavals, latest] = ["overview", "", 0, 0];
  /** Why the last read, and the last drawing, failed. @type {{ read?: unknown, show?: unknown }} */
  const failures = {};

  /**
   * @param {keyof typeof failures} step
   * @param {unknown} [failure]
   */
  function report(step, failure) {
    failures[step] = failure;
    const error = failures.read ?? failures.show;
    const isGone = error instanceof ApiError && error.status === 404;
    redraw(
      trouble,
      Boolean(error) &&
        notice("bad", isGone ? `There is no study named ${name}.` : messageOf(error)),
    );
    if (error && !feed) fill(body);
  }

  function countUnsaved() {
    const { length } = resultDrafts(name);
    unsaved.hidden = !length;
    fill(unsaved, `${length} not stored`);
  }

  async function show() {
    if (!feed || feed.study.revision < 0) return;
    const study = (shown = feed.study);
    const summary = [
      ...study.objectives.map(goalOf),
      ...study.outcome_constraints,
      counted(study.parameters.length, "parameter"),
    ];
    redraw(
      heading,
      h("h1", {}, study.name),
      badge(statusOf(study)),
      h("small", { class: "muted updating" }, "Updating…"),
      h("p", { class: "muted" }, summary.join(" · ")),
    );
    if (feed.upheavals !== upheavals) {
      upheavals = feed.upheavals;
      const text =
        "This study was replaced, or restored to an earlier state. The page shows it as it is now.";
      fill(
        upheaval,
        notice(
          "warn",
          h("span", {}, text),
          button("Dismiss", () => fill(upheaval), { class: "quiet" }),
        ),
      );
      // Choices and messages may name trials that are gone. What was typed is in the drafts.
      views.clear();
    }
    // The objectives decide which cards it has.
    if (JSON.stringify(study.objectives) !== aims) views.delete("overview");
    aims = JSON.stringify(study.objectives);
    const view = views.get(tab) ?? (own(TABS, tab) ?? overview)(feed);
    views.set(tab, view);
    if (body.firstChild !== view.element) fill(body, view.element);
    const turn = ++latest;
    body.ariaBusy = "true";
    const failure = await updateAll([view]).catch((error) => error);
    if (turn !== latest) return;
    report("show", failure);
    body.ariaBusy = null;
  }

  /** @param {string | undefined} wanted */
  function select(wanted = "") {
    tab = own(TABS, wanted) ? wanted : "overview";
    links.forEach((link) => (link.ariaCurrent = link.hash.endsWith(`/${tab}`) ? "page" : null));
    show();
  }

  select(firstTab);
  countUnsaved();
  Draft.events.addEventListener("change", countUnsaved, { signal });
  poll(signal, async () => {
    try {
      feed ??= Object.assign(new Feed(await call("GET", `/studies/${encodeURIComponent(name)}`)), {
        show,
      });
      await feed.read();
      // A slow model must not hold up the next read.
      if (feed.study !== shown || failures.show) show();
      report("read");
    } catch (error) {
      report("read", error);
    }
  });
  return {
    name,
    select,
    element: h(
      "div",
      { class: "stack" },
      heading,
      h("nav", { class: "tabs", "aria-label": "Study" }, links, unsaved),
      trouble,
      upheaval,
      body,
    ),
  };
}
