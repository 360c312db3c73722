// The form creates the study that was typed, and only when asked to.

import assert from "node:assert/strict";

import { HEAT, YIELD, scenario } from "./scenario.js";

/** Opens the form, and fills in a study with one number. */
async function filled({ study, open }) {
  const user = await open("#/new");
  const { page, button, shows } = user;
  const group = (name) => page.getByRole("group", { name });
  await page.getByLabel("Study name").fill(study.name);
  await group("objective 1").getByLabel("Name").fill("yield");
  for (const [label, text] of Object.entries({ Name: "heat", Min: "20", Max: "100" }))
    await group("parameter 1").getByLabel(label).fill(text);
  let count = 1;
  return {
    ...user,
    group,
    async addList(type, text) {
      await button("Add parameter").press("Enter");
      const row = group(`parameter ${++count}`);
      await row.getByLabel("Name").fill(`list ${count}`);
      await row.getByLabel("Type").selectOption(type);
      await row.getByLabel("Values").fill(text);
    },
    async create() {
      await button("Create study").click();
      await shows("No trial is waiting");
      return study.call("GET", "");
    },
  };
}

scenario("commas within values stay there, and labels stay labels", async (given) => {
  const { addList, create } = await filled(given);
  const lists = [
    [
      "categorical",
      "1,4-dioxane, THF, N,N-dimethylformamide",
      ["1,4-dioxane", "THF", "N,N-dimethylformamide"],
    ],
    ["ordinal", "0,5; 1,0; 2", [0.5, 1, 2]],
    ["ordinal", "0,5, 1,5", [0.5, 1.5]],
    ["categorical", "oil, cold\nwater\n", ["oil, cold", "water"]],
    ["categorical", "3.10, 3.11", ["3.10", "3.11"]],
    ["ordinal", "3.9, 3.10, 3.11", ["3.9", "3.10", "3.11"]],
    ["categorical", "007, 8", ["007", "8"]],
  ];
  for (const [type, text] of lists) await addList(type, text);
  const { parameters } = await create();
  assert.deepEqual(
    parameters.slice(1).map(({ values }) => values),
    lists.map((list) => list[2]),
  );
});

scenario("a list with two readings is refused at its field", async (given) => {
  const { addList, button, group, shows } = await filled(given);
  await addList("ordinal", "");
  const refusals = { "0,5": "one value or several", "1,250; 2": "Type 1250", "1,2,4, 8": "1,2,4" };
  for (const [text, message] of Object.entries(refusals)) {
    await group("parameter 2").getByLabel("Values").fill(text);
    await button("Check").click();
    await shows(message, group("parameter 2").getByRole("alert"));
  }
});

scenario("Enter moves to the next field, and creates nothing", async (given) => {
  const { page, group, create } = await filled(given);
  await group("parameter 1").getByLabel("Max").press("Enter");
  await page.keyboard.type("5\n\n");
  assert.equal((await create()).parameters[0].step, 5);
});

scenario(
  "edits of the JSON come back into the form, with what it has no field for",
  async (given) => {
    const { page, button, group, create } = await filled(given);
    const parameters = [
      { ...HEAT, when: { oven: [true] } },
      { name: "oven", type: "categorical", values: [true, false] },
      { name: "solvent", type: "categorical", values: ["1,4-dioxane", "THF"] },
    ];
    const definition = {
      name: given.study.name,
      parameters,
      objectives: [YIELD],
      seed: 7,
      budget: 9,
    };
    await button("Edit as JSON").click();
    await page.getByLabel("JSON").fill(JSON.stringify(definition));
    await button("Back to the form").click();
    await group("parameter 1").getByLabel("Max").fill("90");
    const study = await create();
    assert.deepEqual(
      [study.parameters, study.seed, study.budget],
      [parameters.with(0, { ...parameters[0], max: 90 }), 7, 9],
    );
  },
);

scenario("JSON that the form cannot hold stays, and is sent digit for digit", async (given) => {
  const { page, button, create } = await filled(given);
  await button("Edit as JSON").click();
  const json = page.getByLabel("JSON");
  const exact = (await json.inputValue()).replace("{", '{"seed": 9007199254740993,');
  for (const text of ["{", '{"parameters": 3}', exact]) {
    await json.fill(text);
    await button("Back to the form").click();
    await page.locator(".error").waitFor();
    assert.equal(await json.inputValue(), text);
  }
  await create();
  const stored = await fetch(`${given.server.url}/v1/studies/${given.study.name}`);
  assert.match(await stored.text(), /9007199254740993/);
});

scenario("the form outlives Back and a reload, until its study is created", async (given) => {
  const { page, addList, shows, create } = await filled(given);
  await addList("categorical", "oil, air");
  await page.getByRole("link", { name: "Studies" }).click();
  await shows("Studies", page.getByRole("heading"));
  await page.goBack();
  await page.reload();
  assert.equal(await page.getByLabel("Study name").inputValue(), given.study.name);
  assert.deepEqual((await create()).parameters[1].values, ["oil", "air"]);
  await page.goBack();
  assert.equal(await page.getByLabel("Study name").inputValue(), "");
});
