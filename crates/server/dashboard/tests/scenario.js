// A study and a page of its own for each test, on one server and browser for each file.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, test } from "node:test";

import { openPage, settled, startBrowser, startServer } from "./harness.js";

export const HEAT = { name: "heat", type: "float", min: 20, max: 100, step: 1 };
export const YIELD = { name: "yield", goal: "maximize" };

let server, browser;
let serial = 0;

before(async () => ([server, browser] = await Promise.all([startServer(), startBrowser()])));
after(() => Promise.all([browser?.close(), server?.stop()]));

/** A study through the API, as another user has it. */
function studyNamed(name) {
  const call = (method, path, body) => server.call(method, `/studies/${name}${path}`, body);
  const trials = async () => (await call("GET", "/trials")).trials;
  return {
    name,
    call,
    trials,
    create: (definition) =>
      server.call("POST", "/studies", {
        name,
        seed: 1,
        parameters: [HEAT],
        objectives: [YIELD],
        ...definition,
      }),
    ask: async (count) => (await call("POST", "/suggest", { count })).trials,
    tell: (...observations) => call("POST", "/observe", { observations }),
    trial: (id) => call("GET", `/trials/${id}`),
    yields: async () => (await trials()).map(({ values }) => values.yield),
  };
}

/** The page, as its user has it. */
function userOf(page) {
  const button = (name, within = page) => within.getByRole("button", { name, exact: true });
  const row = (id) => page.getByRole("form", { name: `Trial ${id}`, exact: true });
  return {
    page,
    button,
    row,
    dialog: page.getByRole("dialog"),
    result: (id, metric = "yield") => row(id).getByLabel(metric),
    shows: (text, within = page) =>
      within.getByText(text).filter({ visible: true }).first().waitFor(),
    card: (name) => page.getByRole("region", { name, exact: true }),
    async download(name) {
      const [file] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
      return readFile(await file.path(), "utf8");
    },
    upload: (content) =>
      page
        .locator("[type=file]:enabled")
        .setInputFiles({ name: "past.csv", mimeType: "text/csv", buffer: Buffer.from(content) }),
    /** Holds back the replies to these requests, which the server does get, until the returned function is called. */
    async delay(pattern) {
      let release;
      const released = new Promise((resolve) => (release = resolve));
      await page.route(pattern, async (route) => {
        const response = await route.fetch();
        await released;
        await route.fulfill({ response });
      });
      return release;
    },
    /** Lets the next such request take effect, and loses its reply. */
    lose: (pattern) =>
      page.route(pattern, (route) => route.fetch().then(() => route.abort()), { times: 1 }),
    /** Cuts the page off from news of its study, until the returned function is called. */
    async blind() {
      const polls = /\/v1\/studies\/[^/]+$/;
      await page.route(polls, (route) => route.abort());
      return () => page.unroute(polls);
    },
  };
}

/** A test that gets a study yet to be created, and `open`, which shows one of its tabs or a `#/` address. */
export function scenario(title, run) {
  test(title, async () => {
    const [study, opened] = [studyNamed(`study-${++serial}`), []];
    async function open(tab, options) {
      const hash = tab.startsWith("#") ? tab : `#/studies/${study.name}/${tab}`;
      opened.push(await openPage(browser, server, hash, options));
      const { page } = opened.at(-1);
      if (hash !== tab) await settled(page);
      return userOf(page);
    }
    try {
      await run({ study, open, server, browser });
      assert.deepEqual(
        opened.flatMap(({ faults }) => faults),
        [],
      );
    } finally {
      for (const { page } of opened) {
        await page.unrouteAll({ behavior: "ignoreErrors" });
        await page.close();
      }
    }
  });
}

/** A result from elsewhere. */
export const past = (heat, value, others = {}) => ({
  parameters: { heat },
  values: { yield: value, ...others },
});
