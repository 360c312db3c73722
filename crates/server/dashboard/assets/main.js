// Shows the page that the address names: `#/`, `#/new` or `#/studies/NAME/TAB`.

import { fill } from "./dom.js";
import "./theme.js";
import { createPage } from "./views/create.js";
import { studiesPage } from "./views/studies.js";
import { studyPage } from "./views/study.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let leaving = new AbortController();
/** @type {ReturnType<typeof studyPage> | undefined} */
let study;

function route() {
  const [, section, name, tab] = location.hash.split("/");
  if (section === "studies" && study && study.name === name) return study.select(tab);
  leaving.abort();
  leaving = new AbortController();
  study = section === "studies" && name ? studyPage(name, tab, leaving.signal) : undefined;
  document.title = study ? `${name} · asktell` : "asktell";
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  fill(main, study?.element ?? (section === "new" ? createPage() : studiesPage(leaving.signal)));
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

addEventListener("hashchange", route);
route();
