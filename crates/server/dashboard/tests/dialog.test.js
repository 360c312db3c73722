// A trial's dialog saves what it shows, and shows all that the trial has been.

import assert from "node:assert/strict";

import { eventually } from "./harness.js";
import { past, scenario } from "./scenario.js";

/** Opens the dialog of a trial that was told this. */
async function dialogOf({ study, open }, told) {
  await study.create();
  await study.ask(1);
  if (told) await study.tell({ trial: 1, ...told });
  const user = await open("trials");
  await user.button("Open trial 1").click();
  async function save() {
    await user.button("Save", user.dialog).click();
    await user.dialog.waitFor({ state: "detached" });
    const { state, reason, values } = await study.trial(1);
    return [state, reason, values.yield];
  }
  return { ...user, save };
}

scenario("a yield typed on a failed trial leaves it failed, with its reason", async (given) => {
  const { dialog, save } = await dialogOf(given, { state: "failed", reason: "cracked" });
  await dialog.getByLabel("yield").fill("4");
  assert.deepEqual(await save(), ["failed", "cracked", 4]);
});

scenario("a new state keeps the reason that is shown", async (given) => {
  const { dialog, save } = await dialogOf(given, { state: "failed", reason: "dropped\nit" });
  await dialog.getByLabel("State").selectOption("abandoned");
  assert.deepEqual(await save(), ["abandoned", "dropped\nit", undefined]);
});

scenario("a first result shows the state that it will give", async (given) => {
  const { dialog, save } = await dialogOf(given);
  await dialog.getByLabel("yield").fill("4");
  assert.equal(await dialog.getByLabel("State").inputValue(), "completed");
  assert.deepEqual(await save(), ["completed", null, 4]);
});

scenario("a correction never overwrites one that it has not shown", async (given) => {
  const { page, dialog, button, shows, save } = await dialogOf(given, { value: 950 });
  await dialog.getByLabel("yield").fill("9.5");
  // The other correction comes at the last moment, while this one is on its way.
  let isFirst = true;
  await page.route("**/trials/1", async (route) => {
    if (route.request().method() === "PATCH" && isFirst) {
      isFirst = false;
      await given.study.call("PATCH", "/trials/1", { value: 95, reason: "reweighed" });
    }
    await route.continue();
  });
  await button("Save", dialog).click();
  await shows("Someone has changed this trial meanwhile", dialog);
  await shows("stored: 95", dialog);
  assert.deepEqual(await given.study.yields(), [95]);
  assert.deepEqual(await save(), ["completed", "reweighed", 9.5]);
});

scenario("a correction outlives Back and Escape, and a lost reply", async (given) => {
  const { page, dialog, button, shows, save } = await dialogOf(given, { value: 950 });
  await dialog.getByLabel("yield").fill("9.5");
  await page.keyboard.press("Escape");
  await page.getByRole("link", { name: "Studies" }).click();
  await shows("New study");
  await page.goBack();
  await button("Open trial 1").click();
  assert.equal(await dialog.getByLabel("yield").inputValue(), "9.5");
  await shows("1 not stored");
  await page.route("**/trials/1", (route) =>
    route.request().method() === "PATCH"
      ? route.fetch().then(() => route.abort())
      : route.continue(),
  );
  await button("Save", dialog).click();
  await shows("It is safe to try again.", dialog);
  assert.deepEqual(await save(), ["completed", null, 9.5]);
});

scenario("a correction does not reach the trial that took its number", async (given) => {
  const { study } = given;
  const { dialog, button, shows } = await dialogOf(given, { value: 950 });
  await dialog.getByLabel("yield").fill("9.5");
  await study.call("DELETE", "");
  await study.create();
  await study.tell(past(50, 1));
  await button("Save", dialog).click();
  await shows("no longer has this trial 1", dialog);
  assert.deepEqual(await study.yields(), [1]);
});

scenario(
  "the history has old settings, reasons, exclusion and what was suggested",
  async ({ study, open }) => {
    await study.create();
    const [{ parameters }] = await study.ask(1);
    await study.tell({ trial: 1, value: 5, parameters: { heat: 41.25 } });
    await study.call("PATCH", "/trials/1", { excluded: true, reason: "smelled odd" });
    await study.call("PATCH", "/trials/1", {
      excluded: false,
      reason: null,
      parameters: { heat: 42.5 },
    });
    const { dialog, button, shows } = await open("trials");
    await button("Open trial 1").click();
    for (const text of ["heat 41.25", "excluded", "smelled odd"])
      await shows(text, dialog.getByRole("table"));
    await shows(String(parameters.heat), dialog.getByRole("group", { name: "Suggested" }));
  },
);

scenario(
  "results from elsewhere are neither doubled nor dropped by lost replies",
  async ({ study, open }) => {
    await study.create();
    const { dialog, button, shows, lose } = await open("run");
    async function add(value) {
      await button("Add a result from elsewhere").click();
      await dialog.getByLabel("yield").fill(value);
      await dialog.getByLabel("heat").fill("50");
      await button("Save", dialog).click();
    }
    await lose("**/observe");
    await add("7");
    await shows("It is safe to try again.", dialog);
    await button("Cancel").click();
    // A true replicate.
    await lose("**/observe");
    await add("7");
    await shows("It is safe to try again.", dialog);
    await eventually(study.yields, [7, 7]);
    await dialog.getByLabel("yield").fill("7.5");
    await button("Save", dialog).click();
    await shows("was stored after all", dialog);
    assert.deepEqual(await study.yields(), [7, 7]);
  },
);
