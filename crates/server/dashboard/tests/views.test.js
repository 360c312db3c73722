// Plots and tables on studies of several kinds.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { openPage, settled, startBrowser, startServer } from "./harness.js";
import { alloy, reaction, training } from "./samples.js";

let server, browser;

before(async () => {
  [server, browser] = await Promise.all([startServer(), startBrowser()]);
  await Promise.all([
    reaction(server, "reaction"),
    alloy(server, "alloy"),
    training(server, "training"),
  ]);
});

after(() => Promise.all([browser?.close(), server?.stop()]));

/** Runs `check` on a tab once it is drawn, and expects no fault and no complaint. */
async function on(hash, check, options) {
  const { page, faults } = await openPage(browser, server, `#/studies/${hash}`, options);
  await settled(page);
  await check(page);
  assert.deepEqual([...faults, ...(await page.locator(".notice.bad").allTextContents())], []);
  await page.close();
}

/** The share of a plot's pixels that have a colour, as opposed to a grey. */
const colouredShare = (page, name) =>
  page.getByRole("img", { name }).evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const coloured = data.filter(
      (red, index) => index % 4 === 0 && Math.abs(red - data[index + 2]) > 60,
    );
    return (4 * coloured.length) / data.length;
  });

test("each plot is drawn, on a tablet in the dark too, and nothing overflows", async () => {
  const plots = {
    "reaction/overview": ["with the best so far", "Parallel coordinates"],
    "reaction/model": [
      "Predicted against measured",
      "along temperature",
      "along solvent",
      "The mean of yield",
    ],
    "alloy/overview": ["on the Pareto front"],
    "alloy/model": ["along bath", "along furnace"],
    "training/overview": ["loss by step"],
    "alloy/run": [],
    "alloy/trials": [],
  };
  const tablet = { viewport: { width: 768, height: 1024 }, colorScheme: "dark", hasTouch: true };
  for (const [hash, names] of Object.entries(plots)) {
    await on(
      hash,
      async (page) => {
        for (const name of names)
          assert.ok((await colouredShare(page, name)) > 0.002, `${hash}: ${name}`);
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 768, hash);
      },
      tablet,
    );
  }
});

test("a plot's trials are reached by keyboard", () =>
  on("alloy/overview", async (page) => {
    await page.getByRole("img", { name: "with the best so far" }).focus();
    for (const key of ["ArrowRight", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    await page.getByRole("dialog", { name: "Trial 2" }).waitFor();
  }));

test("dragging along an axis keeps only the lines that pass there", () =>
  on("alloy/overview", async (page) => {
    const plot = page.getByRole("img", { name: "Parallel coordinates" });
    const count = async () => Number(/\d+/.exec(await plot.getAttribute("aria-label")));
    assert.equal(await count(), 48);
    await plot.dragTo(plot, {
      sourcePosition: { x: 56, y: 30 },
      targetPosition: { x: 56, y: 171 },
    });
    const { trials } = await server.call("GET", "/studies/alloy/trials");
    const above = (least) => trials.filter(({ parameters }) => parameters.Ni > least).length;
    assert.ok((await count()) >= above(33) && (await count()) <= above(32));
  }));

test("the table sorts and filters", () =>
  on("reaction/trials", async (page) => {
    const { trials } = await server.call("GET", "/studies/reaction/trials?state=completed");
    await page.getByLabel("State").selectOption("completed");
    await page.getByRole("button", { name: "yield" }).press("Enter");
    await page.keyboard.press("Enter");
    const shown = await page.locator("tbody td:nth-child(3)").allTextContents();
    assert.deepEqual(
      shown.map(Number),
      trials.map(({ values }) => values.yield).sort((a, b) => b - a),
    );
  }));

test("the overview follows a running study, and leads from a slip to its trial", () =>
  on("reaction/overview", async (page) => {
    const [{ parameters, values }] = (await server.call("GET", "/studies/reaction/best")).trials;
    const slip = { parameters, values: { ...values, yield: Math.round(100 * values.yield) } };
    const [{ id }] = (await server.call("POST", "/studies/reaction/observe", slip)).trials;
    await page.getByRole("button", { name: `Correct trial ${id}` }).click();
    await page.getByLabel("Exclude").check();
    await page.getByRole("button", { name: "Save" }).click();
    await page
      .getByRole("region", { name: "Best yield" })
      .getByText(String(values.yield), { exact: true })
      .waitFor();
  }));

test("a study with no trial shows every tab, whatever its names", async () => {
  const parameters = [{ name: "__proto__", type: "int", min: 1, max: 9 }];
  await server.call("POST", "/studies", {
    name: "bare",
    parameters,
    objectives: [{ name: "constructor", goal: "match", target: 3 }],
  });
  const texts = {
    overview: "No result yet",
    run: "No trial is waiting",
    model: "once two of its results differ",
    trials: "There is no trial yet",
    setup: "initial design",
  };
  for (const [tab, text] of Object.entries(texts))
    await on(`bare/${tab}`, (page) => page.getByText(text).first().waitFor());
  const observations = [1, 4, 8].map((n) => ({ parameters: { ["__proto__"]: n }, value: n }));
  await server.call("POST", "/studies/bare/observe", { observations });
  await on("bare/model", async (page) =>
    assert.ok((await colouredShare(page, "along __proto__")) > 0.002),
  );
});
