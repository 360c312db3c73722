// No plot or figure shows what is not so.

import assert from "node:assert/strict";

import { eventually, settled } from "./harness.js";
import { HEAT, YIELD, past, scenario } from "./scenario.js";

/** The colours at these places, each a share of the canvas's width and height. */
const coloursAt = (plot, places) =>
  plot.evaluate(
    (canvas, places) =>
      places.map(([x, y]) => [
        ...canvas.getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data,
      ]),
    places,
  );

/** Whether the plot has any of the yellow that marks the best, below this share of its height. */
const hasYellowBelow = (plot, share) =>
  plot.evaluate((canvas, share) => {
    const { width, height } = canvas;
    const { data } = canvas.getContext("2d").getImageData(0, share * height, width, height);
    return data.some((red, k) => k % 4 === 0 && red > 170 && data[k + 1] > 190 && data[k + 2] < 80);
  }, share);

/** The tooltips of a plot's first points. */
async function tips(plot, count) {
  const texts = [];
  while (texts.length < count) {
    await plot.press(texts.length ? "ArrowRight" : "Home");
    texts.push(await plot.locator("..").locator(".tip").textContent());
  }
  return texts;
}

const legendOf = (plot) => plot.locator("../..").locator(".legend").textContent();

async function contourOver({ page, card }, x, y) {
  await card("Contour").getByLabel("x", { exact: true }).selectOption(x);
  await card("Contour").getByLabel("y", { exact: true }).selectOption(y);
  const plot = page.getByRole("img", { name: `over ${x} and ${y}` });
  await plot.waitFor();
  return plot;
}

scenario("the contour and the slices have every category", async ({ study, open }) => {
  const values = Array.from({ length: 90 }, (_, index) => `L${index}`);
  await study.create({ parameters: [{ name: "ligand", type: "categorical", values }, HEAT] });
  await study.tell(
    ...values
      .slice(0, 12)
      .map((ligand, k) => ({ parameters: { ligand, heat: 20 + 7 * k }, value: k % 5 })),
  );
  const user = await open("model");
  const [contour, slice] = [
    await contourOver(user, "ligand", "heat"),
    user.page.getByRole("img", { name: "along ligand" }),
  ];
  for (const plot of [contour, slice]) {
    assert.deepEqual(
      (await tips(plot, 3)).map((tip) => /L\d/.exec(tip)[0]),
      ["L0", "L1", "L2"],
    );
    await plot.press("End");
    assert.match(await plot.locator("..").locator(".tip").textContent(), /L89/);
  }
});

scenario("the contour does not paint rounding noise", async ({ study, open }) => {
  await study.create({ parameters: [HEAT, { ...HEAT, name: "time" }] });
  await study.tell(
    ...[1, 2, 3].map((value) => ({ parameters: { heat: 20, time: 20 + value }, value })),
  );
  const user = await open("overview");
  await user.page.route("**/predict", async (route) => {
    const json = await (await route.fetch()).json();
    json.predictions.forEach((each, row) => (each.yield.mean = 2 + 1e-9 * Math.sin(row / 50)));
    await route.fulfill({ json });
  });
  await user.page.getByRole("link", { name: "Model" }).click();
  const plot = await contourOver(user, "heat", "time");
  const colours = await coloursAt(
    plot,
    [0.1, 0.2, 0.3, 0.4, 0.5].map((y) => [0.6, y]),
  );
  assert.equal(new Set(colours.map(String)).size, 1);
  assert.match(await legendOf(plot), /flat: the mean of yield is 2 all over/);
});

scenario("a log parameter's allowed 0 is in every plot", async ({ study, open }) => {
  const dose = { name: "dose", type: "float", min: 0.001, max: 10, scale: "log", allow_zero: true };
  await study.create({ parameters: [dose, HEAT] });
  await study.tell(
    ...[0, 0.01, 0.1, 1, 10].map((dose, k) => ({
      parameters: { dose, heat: 90 - 11 * k },
      value: 9 - k,
    })),
  );
  const user = await open("model");
  assert.match(
    (await tips(user.page.getByRole("img", { name: "along dose" }), 1))[0],
    /^dose = 0predicted/,
  );
  assert.match((await tips(await contourOver(user, "dose", "heat"), 1))[0], /dose0heat20$/);
  const plot = (await open("overview")).page.getByRole("img", { name: "Parallel coordinates" });
  await plot.dragTo(plot, { sourcePosition: { x: 56, y: 285 }, targetPosition: { x: 56, y: 315 } });
  assert.match(await plot.getAttribute("aria-label"), / 1 result$/);
});

scenario(
  "a parameter that the best trial leaves out is not shown as having no effect",
  async ({ study, open }) => {
    const cure = { name: "cure", type: "categorical", values: ["UV", "oven"] };
    await study.create({ parameters: [cure, { ...HEAT, when: { cure: ["oven"] } }] });
    const baked = [20, 35, 50, 65, 80, 100].map((heat) => ({
      parameters: { cure: "oven", heat },
      value: heat,
    }));
    await study.tell(...baked, { parameters: { cure: "UV" }, value: 120 });
    const plot = (await open("model")).page.getByRole("img", { name: "along heat" });
    const means = (await tips(plot, 9)).map((tip) => /predicted(\S+)/.exec(tip)[1]);
    assert.notEqual(means[0], means[8]);
    assert.match(await legendOf(plot), /with cure oven/);
  },
);

/** Each way in which the highest yield, at the lowest heat, cannot be the best. */
const BARRED = {
  "not feasible": { haze: 9 },
  "not fully measured": {},
  "not allowed now": { haze: 1, min: 30 },
};

for (const [mark, { haze, min }] of Object.entries(BARRED)) {
  scenario(
    `a result that is ${mark} is marked so, and is nowhere the best`,
    async ({ study, open }) => {
      await study.create({ outcome_constraints: ["haze <= 3"] });
      await study.tell(
        past(20, 10, { haze }),
        past(100, 9, { haze: 3 }),
        past(90, 1, { haze: -90 }),
      );
      if (min) await study.call("PATCH", "", { parameters: [{ ...HEAT, min }] });
      const { page, card, shows } = await open("overview");
      const progress = page.getByRole("img", { name: "with the best so far" });
      const parallel = page.getByRole("img", { name: "Parallel coordinates" });
      for (const plot of [progress, parallel])
        assert.deepEqual(
          (await legendOf(plot)).match(/not (feasible|fully measured|allowed now)/g),
          [mark],
        );
      assert.deepEqual(
        [await hasYellowBelow(parallel, 0), await hasYellowBelow(parallel, 0.5)],
        [true, false],
      );
      assert.ok((await tips(progress, 1))[0].startsWith(`Trial 1, ${mark}`));
      // The ring is on trial 1, where a record would be orange.
      const [box, ring] = [
        await progress.boundingBox(),
        await card("Best so far").locator(".ring").boundingBox(),
      ];
      const place = [(ring.x + 7 - box.x) / box.width, (ring.y + 7 - box.y) / box.height];
      const [[red, , blue]] = await coloursAt(progress, [place]);
      assert.ok(red - blue < 60);
      await page.getByRole("link", { name: "Trials" }).click();
      await shows(mark, page.getByRole("row").last());
    },
  );
}

scenario(
  "the Pareto front calls no result dominated or infeasible that is not",
  async ({ study, open }) => {
    const objectives = [YIELD, ...["cost", "waste"].map((name) => ({ name, goal: "minimize" }))];
    await study.create({ objectives });
    await study.tell(
      past(50, 1, { cost: 5, waste: 1 }),
      past(60, 2, { cost: 1 }),
      past(700, 3, { cost: 0, waste: 0 }),
    );
    const plot = (await open("overview")).page.getByRole("img", {
      name: "with 1 trial on the Pareto front",
    });
    assert.match(await legendOf(plot), /not fully measured.*not allowed now/);
    const titles = (await tips(plot, 3)).map(
      (tip) => /^Trial \d(, not (fully measured|allowed now))?/.exec(tip)[0],
    );
    assert.deepEqual(titles, [
      "Trial 1",
      "Trial 2, not fully measured",
      "Trial 3, not allowed now",
    ]);
  },
);

scenario("equal results have one colour", async ({ study, open }) => {
  await study.create();
  await study.tell(past(20, 5), past(100, 5), past(90, 5));
  const { page } = await open("overview");
  assert.ok(await hasYellowBelow(page.getByRole("img", { name: "Parallel coordinates" }), 0.7));
});

/** Shows the study with the model's report changed, since no data makes every model doubt the same. */
async function withReport({ study, open }, change) {
  await study.create();
  await study.tell(...[20, 40, 60, 80, 100].map((heat) => past(heat, heat)));
  const user = await open("overview");
  await user.shows("The model agrees");
  await user.page.route("**/model", async (route) => {
    const json = await (await route.fetch()).json();
    change(json);
    await route.fulfill({ json });
  });
  await user.page.reload();
  await settled(user.page);
  return user;
}

scenario("the model is not said to agree with a result that it suspects", async (given) => {
  const warning = { code: "suspect_result", message: "a slip?", cure: "Check it.", trial: 5 };
  const { card } = await withReport(given, (report) => (report.warnings = [warning]));
  const text = await card("Best settings").textContent();
  assert.doesNotMatch(text, /agrees/);
  assert.match(text, /suspect/);
});

scenario("a result that the model set aside is marked wherever it is shown", async (given) => {
  const { page, card, button, dialog, shows } = await withReport(
    given,
    (report) => (report.metrics.yield.set_aside = [5]),
  );
  for (const name of ["Best yield", "Best settings", "Best so far", "Parallel coordinates"])
    await shows("set aside", card(name));
  assert.doesNotMatch(await card("Best settings").textContent(), /agrees/);
  const marked = () =>
    page
      .getByRole("row")
      .filter({ hasText: "set aside" })
      .locator("td:first-child")
      .allTextContents();
  for (const name of ["Run", "Trials"]) {
    await page.getByRole("link", { name, exact: true }).click();
    await shows(name === "Run" ? "Latest results" : "Export CSV");
    await eventually(marked, ["5"]);
  }
  await button("Open trial 5").click();
  await shows("set aside", dialog);
});

scenario("settings and results keep the digits that tell them apart", async ({ study, open }) => {
  await study.create({ parameters: [{ name: "hertz", type: "float", min: 1e6, max: 1e6 + 1 }] });
  await study.tell({ parameters: { hertz: 1e6 + 1 / 3 }, value: 1234.5678 });
  const { card, shows } = await open("overview");
  for (const text of ["1000000.33333", "1234.5678"]) await shows(text, card("Best settings"));
});
