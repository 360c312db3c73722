// CSV files on their way in and out.

import assert from "node:assert/strict";

import { HEAT, past, scenario } from "./scenario.js";

const idsIn = (csv) => csv.match(/^\d+(?=[,;])/gm).map(Number);

scenario(
  "the export is the server's, narrowed and ordered as the table is",
  async ({ study, open, server }) => {
    const size = { name: "size", type: "ordinal", values: ["small", "medium", "large"] };
    await study.create({ parameters: [size] });
    const told = (size, rest) => ({ parameters: { size }, value: 1, worker: "Zoë", ...rest });
    await study.tell(
      told("large", { reason: '=one,\n"two"' }),
      told("small"),
      told("medium", { worker: "Al" }),
      told("medium"),
      told("small", { state: "failed" }),
    );
    const { page, button, download } = await open("trials");
    await button("size").click();
    assert.deepEqual(await page.locator("tbody td:nth-child(4)").allTextContents(), [
      "small",
      "small",
      "medium",
      "medium",
      "large",
    ]);
    await page.getByLabel("State").selectOption("completed");
    await page.getByLabel("Search").fill("zoë");
    const csv = await download("Export CSV");
    assert.deepEqual(idsIn(csv), [2, 4, 1]);
    assert.ok(csv.startsWith("\ufefftrial,") && csv.includes(`"'=one,\n""two"""`));
    const before = await study.trials();
    const sent = await fetch(`${server.url}/v1/studies/${study.name}/observe`, {
      method: "POST",
      body: csv,
    });
    assert.deepEqual([sent.status, await study.trials()], [200, before]);
  },
);

scenario("the export follows the search", async ({ study, open }) => {
  await study.create();
  await study.tell(past(30, 1), { ...past(40, 2), worker: "Al" }, { ...past(50, 3), worker: "Al" });
  const { page, download } = await open("trials");
  await page.getByLabel("Search").fill("al");
  await page.getByLabel("Decimal commas").check();
  assert.deepEqual(idsIn(await download("Export CSV")), [3, 2]);
});

scenario("a download that was cut short is not saved", async ({ study, open }) => {
  await study.create();
  await study.ask(3);
  for (const [tab, name] of [
    ["run", "Download worksheet"],
    ["trials", "Export CSV"],
  ]) {
    const { page, button, shows, download } = await open(tab);
    let saved = 0;
    page.on("download", () => saved++);
    for (const tail of [/[^\n]*\n$/, /..\n$/]) {
      const cut = async (route) =>
        route.fulfill({ body: (await (await route.fetch()).text()).replace(tail, "") });
      await page.route(/format=csv/, cut, { times: 1 });
      await button(name).click();
      await shows("The download was cut short");
    }
    assert.equal(idsIn(await download(name)).length, 3);
    assert.equal(saved, 1);
  }
});

scenario("a file in Windows-1252 is read", async ({ study, open }) => {
  await study.create({ parameters: [{ ...HEAT, name: "heat (°C)" }] });
  const { upload, shows } = await open("run");
  await upload(Buffer.from("heat (°C);yield;worker\r\n40;2,5;Zoë\r\n", "latin1"));
  await shows("1 new trial");
  assert.equal((await study.trial(1)).worker, "Zoë");
});

scenario("cells with two readings are put to the person", async ({ study, open }) => {
  await study.create({ outcome_constraints: ["haze <= 3"] });
  const { upload, button, shows } = await open("run");
  await upload("heat\tyield\thaze\n40\t1,234\t45%\n");
  await button("The decimal mark is a comma: 1,5").click();
  await button("45% means 0.45").click();
  await shows("1 new trial");
  assert.deepEqual((await study.trial(1)).values, { yield: 1.234, haze: 0.45 });
});

scenario(
  "so are rows that may be replicates, and a lost reply adds them once",
  async ({ study, open }) => {
    await study.create();
    const { upload, button, shows, lose } = await open("run");
    await upload("heat,yield\n40,1\n50,2\n");
    await shows("2 new trials");
    await upload("heat,yield\n40,1\n50,2\n60,3\n");
    await shows("1 new trial");
    await upload("heat,yield\n50,2\n70,4\n");
    await button("They were sent before: skip them").waitFor();
    await lose(/observe/);
    await button("They are replicates: add them").click();
    await button("Send past.csv again").click();
    await shows("2 new trials");
    assert.deepEqual(await study.yields(), [1, 2, 3, 2, 4]);
  },
);
