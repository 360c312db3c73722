// What is typed on the Run tab is what is stored, and none of it vanishes.

import assert from "node:assert/strict";

import { eventually, settled } from "./harness.js";
import { HEAT, scenario } from "./scenario.js";

async function waiting({ study, open }, count, definition, options) {
  await study.create(definition);
  await study.ask(count);
  return open("run", options);
}

scenario("results typed ahead of their replies each reach their own trial", async (given) => {
  const { page, result, row, delay } = await waiting(given, 3);
  const release = await delay("**/observe");
  await result(1).focus();
  await page.keyboard.type("21.5\n3");
  release();
  await row(1).waitFor({ state: "detached" });
  await page.keyboard.type("3.5\n44.5\n");
  await eventually(given.study.yields, [21.5, 33.5, 44.5]);
});

scenario("so do several metrics, and a refusal does not take the keys back", async (given) => {
  const { page, result, row, shows } = await waiting(given, 3, {
    outcome_constraints: ["haze <= 3"],
  });
  let refuse;
  const refused = new Promise((resolve) => (refuse = resolve));
  const json = { detail: "too odd", errors: [{ path: "values.yield", message: "too odd" }] };
  await page.route(
    "**/observe",
    (route) => refused.then(() => route.fulfill({ status: 422, json })),
    { times: 1 },
  );
  await result(1).focus();
  await page.keyboard.type("10\n1\n2");
  refuse();
  await shows("too odd", row(1));
  await page.keyboard.type("0\n2\n30\n3\n");
  const stored = async () => (await given.study.trials()).map(({ values }) => values);
  await eventually(stored, [{}, { yield: 20, haze: 2 }, { yield: 30, haze: 3 }]);
  assert.equal(await result(1).inputValue(), "10");
});

scenario("a trial that another ends under the cursor still takes its keys", async (given) => {
  const { study } = given;
  const { page, result, row, shows } = await waiting(given, 2, {
    outcome_constraints: ["haze <= 3"],
  });
  await result(1).focus();
  await study.tell({ trial: 1, values: { yield: 6, haze: 0 } });
  await shows("Latest results");
  await page.keyboard.type("10\n1\n20\n2\n");
  await eventually(async () => (await study.trial(2)).values, { yield: 20, haze: 2 });
  await shows("Typed and not stored: yield 10 · haze 1", row(1));
});

scenario("a field takes no more keys while its result is on the way", async (given) => {
  const { page, result, delay } = await waiting(given, 1);
  const release = await delay("**/observe");
  await result(1).focus();
  await page.keyboard.type("21\n.5");
  assert.equal(await result(1).inputValue(), "21");
  release();
});

scenario(
  "typed results outlive the dialog, Back, a reload and edits of the study",
  async (given) => {
    const { study } = given;
    const { page, result, row, button, dialog, shows } = await waiting(given, 2);
    await result(2).fill("33.5");
    await result(1).fill("21.5");
    await button("Trial 1").click();
    assert.equal(await dialog.getByLabel("yield").inputValue(), "21.5");
    await button("Cancel").click();
    await page.getByRole("link", { name: "Studies" }).click();
    await shows("New study");
    await page.goBack();
    assert.equal(await result(2).inputValue(), "33.5");
    await page.reload();
    await result(1).fill("21.");
    const stirring = { name: "stirring", type: "int", min: 1, max: 9, backfill: 3 };
    await study.call("PATCH", "", {
      parameters: [HEAT, stirring],
      outcome_constraints: ["haze <= 3"],
    });
    await shows("stirring", row(1));
    await page.keyboard.type("7\n1\n\n2\n");
    await eventually(study.yields, [21.7, 33.5]);
  },
);

scenario("another's result leaves what was typed, and says so for good", async (given) => {
  const { study } = given;
  const { page, result, row, button, dialog, shows, blind } = await waiting(given, 3);
  await result(2).fill("33.5");
  const see = await blind();
  await study.tell({ trial: 1, value: 6 }, { trial: 2, value: 7 });
  await result(1).fill("21.5");
  await page.keyboard.press("Enter");
  await shows("already", row(1));
  await see();
  await study.ask(1);
  await row(4).waitFor();
  await shows("Trial 1 is already completed, yield 6. Typed and not stored: yield 21.5", row(1));
  await shows("Typed and not stored: yield 33.5", row(2));
  await button("Discard", row(2)).click();
  await button("Review", row(1)).click();
  await shows("stored: 6", dialog);
  await button("Save", dialog).click();
  await row(1).waitFor({ state: "detached" });
  assert.deepEqual(await study.yields(), [21.5, 7, undefined, undefined]);
  assert.equal(await row(2).count(), 0);
});

scenario("a result whose reply is lost is confirmed once it is seen", async (given) => {
  const { page, result, row, shows, lose } = await waiting(given, 1);
  await lose("**/observe");
  await result(1).fill("21.5");
  await page.keyboard.press("Enter");
  await shows("Trial 1 is saved.");
  await row(1).waitFor({ state: "detached" });
});

scenario("a result that the server takes for a retry is not called saved", async (given) => {
  const { study } = given;
  const { page, result, row, shows } = await waiting(given, 1, {
    outcome_constraints: ["haze <= 3"],
  });
  await study.tell({ trial: 1, values: { yield: 5, haze: 2 } });
  await study.call("PATCH", "/trials/1", { values: { haze: null } });
  await shows("completed", row(1));
  await result(1, "haze").fill("2");
  await page.keyboard.press("Enter");
  await shows("This is not stored", row(1));
});

scenario("choosing an outcome hides and drops nothing that is typed", async (given) => {
  const { result, row, button } = await waiting(given, 1);
  await result(1).fill("0.4");
  await row(1).getByLabel("Outcome").selectOption("failed");
  await row(1).getByLabel("Reason").fill("cracked");
  assert.ok(await result(1).isVisible());
  await button("Save", row(1)).click();
  await row(1).waitFor({ state: "detached" });
  const { state, reason, values } = await given.study.trial(1);
  assert.deepEqual([state, reason, values], ["failed", "cracked", { yield: 0.4 }]);
});

scenario("a result's warning outlasts the next result", async (given) => {
  const { page, result, row, shows } = await waiting(given, 2);
  const warn = async (route) => {
    const response = await route.fetch();
    await route.fulfill({
      response,
      json: { ...(await response.json()), warnings: ["mind this"] },
    });
  };
  await page.route("**/observe", warn, { times: 1 });
  await result(1).fill("1");
  await page.keyboard.press("Enter");
  await row(1).waitFor({ state: "detached" });
  await page.keyboard.type("2\n");
  await shows("Trial 2 is saved.");
  await shows("mind this");
});

scenario("where a point marks thousands, 1.250 is refused too", async (given) => {
  const { page, result, shows } = await waiting(given, 1, {}, { locale: "de-DE" });
  await result(1).fill("1.250");
  await page.keyboard.press("Enter");
  await shows("Type 1250 or 1.2500");
});

scenario("what was typed for a trial never reaches another with its number", async (given) => {
  const { study, server } = given;
  await study.create();
  await server.backUp();
  await study.ask(2);
  const { page, result, row, shows, blind } = await given.open("run");
  await result(2).fill("33.5");
  const see = await blind();
  await server.restore();
  await study.ask(2);
  await result(1).fill("21.5");
  await Promise.all([page.waitForResponse("**/observe"), page.keyboard.press("Enter")]);
  assert.deepEqual(await study.yields(), [undefined, undefined]);
  await see();
  await shows("Typed for an earlier trial 1, which this study no longer has: yield 21.5");
  await page.reload();
  await settled(page);
  await shows("yield 33.5");
  assert.deepEqual([await result(1).inputValue(), await result(2).inputValue()], ["", ""]);

  await result(1).fill("7");
  await study.call("DELETE", "");
  await study.create();
  const [{ id }] = await study.ask(1);
  await row(2).waitFor({ state: "detached" });
  await shows("yield 7");
  assert.equal(await result(id).inputValue(), "");
});

scenario("a double click, or a double Enter, asks once", async ({ study, open }) => {
  await study.create();
  const { page, button, shows } = await open("run");
  await button("Ask").hover();
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
    await settled(page);
  }
  await shows("1 trial to run, from number 1.");
  await page.getByLabel("How many").focus();
  await page.keyboard.down("Enter");
  await shows("from number 2.");
  await page.keyboard.down("Enter");
  await settled(page);
  assert.equal((await study.trials()).length, 2);
});

scenario("an ask long after a lost one hands out new trials", async ({ study, open }) => {
  await study.create();
  const { button, row, shows, lose } = await open("run");
  await lose("**/suggest");
  await button("Ask").click();
  await shows("It is safe to try again.");
  await study.tell({ trial: 1, value: 5 });
  await button("Ask").click();
  await shows("1 trial to run, from number 2.");
  await row(2).waitFor();
});

scenario(
  "an ask whose reply breaks off counts once, even after a reload",
  async ({ study, open }) => {
    await study.create();
    const { page, button, shows } = await open("run");
    const cut = async (route) =>
      route.fulfill({ body: (await (await route.fetch()).text()).slice(0, 20) });
    await page.route("**/suggest", cut, { times: 1 });
    await button("Ask").click();
    await page.locator(".notice.bad").waitFor();
    await page.reload();
    await button("Ask").click();
    await shows("1 trial to run");
    assert.equal((await study.trials()).length, 1);
  },
);

scenario("given values hold, and show, while their section is folded", async ({ study, open }) => {
  await study.create({ parameters: [HEAT, { name: "humidity", type: "float", min: 0, max: 100 }] });
  const { page, button, row, shows } = await open("run");
  await page.locator("summary").click();
  await page.getByLabel("humidity").fill("41,3");
  await page.locator("summary").click();
  await button("Ask").click();
  await row(1).waitFor();
  assert.equal((await study.trial(1)).parameters.humidity, 41.3);
  await shows("humidity 41,3", page.locator("summary"));
});
