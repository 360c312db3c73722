// Small pieces of page that many views share.

import { fill, h } from "./dom.js";

/**
 * @param {string} title
 * @param {{ note?: Child, tools?: Child, wide?: boolean }} options
 * @param {Child[]} children
 */
export function card(title, { note, tools, wide }, ...children) {
  const heading = h("div", {}, h("h2", {}, title), note && h("p", { class: "muted" }, note));
  const head = h("header", {}, heading, tools && h("div", { class: "tools" }, tools));
  return h("section", { class: wide ? "card wide" : "card", "aria-label": title }, head, children);
}

/** @param {Child[]} children */
export const empty = (...children) => h("div", { class: "empty" }, children);

/** A message of the API, with what it has in backticks set as code. @param {string} text */
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} state */
export const badge = (state) => h("span", { class: `badge ${state}` }, state);

/** @param {string[]} marks What qualifies a trial. */
export const flags = (marks) => marks.map((mark) => h("span", { class: "badge flag" }, mark));

/**
 * @param {string} label
 * @param {(event: Event) => unknown} click
 * @param {Record<string, Value | undefined>} [attributes]
 */
export const button = (label, click, attributes = {}) =>
  h("button", { type: "button", click, ...attributes }, label);

/** @param {[Child, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/**
 * @param {Child[]} headings Cells that are not `th` are wrapped in one.
 * @param {Child[][]} rows The same, with `td`.
 */
export function table(headings, rows) {
  /** @type {(tag: "th" | "td") => (content: Child) => Child} */
  const cell = (tag) => (content) =>
    content instanceof HTMLTableCellElement ? content : h(tag, {}, content);
  const body = h(
    "tbody",
    {},
    rows.map((row) => h("tr", {}, row.map(cell("td")))),
  );
  return h(
    "div",
    { class: "scroll" },
    h("table", {}, h("thead", {}, h("tr", {}, headings.map(cell("th")))), body),
  );
}

/**
 * A labelled choice among names, whose options may change while it keeps its value.
 * @param {string} label
 * @param {() => unknown} change
 */
export function picker(label, change) {
  const select = h("select", { change, "aria-label": label });
  const element = h("label", { class: "picker" }, h("span", {}, label), select);
  let shown = "";
  return {
    element,
    /**
     * Offers these names, and returns the chosen one.
     * @param {string[]} names
     * @param {string} [first] The choice until the user makes one.
     */
    choose(names, first = names[0]) {
      if (shown !== JSON.stringify(names)) {
        const chosen = names.includes(select.value) ? select.value : first;
        fill(
          select,
          names.map((name) => h("option", { value: name, selected: name === chosen }, name)),
        );
        shown = JSON.stringify(names);
      }
      element.hidden = names.length < 2;
      return select.value;
    },
  };
}

/**
 * Shows a modal dialog, which leaves the page when it closes.
 * @param {string} title
 * @param {Child[]} children
 */
export function dialog(title, ...children) {
  const element = h("dialog", { "aria-label": title }, h("h2", {}, title), children);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * @param {number} share
 * @param {string} label
 */
export function meter(share, label) {
  const bar = h("span");
  bar.style.width = `${Math.min(100, 100 * share)}%`;
  return h("span", { class: "meter", role: "img", "aria-label": label }, bar);
}

/** @param {View[]} views */
export async function updateAll(views) {
  await Promise.all(views.map((view) => view.update()));
}
