// The technician's whole loop in a real browser, on a study whose every text is HTML.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, before, test } from "node:test";

import { openPage, settled, startBrowser, startServer } from "./harness.js";

const TOKEN = "a-token-for-the-browser-test-0123456789";
const [HEAT, SCORE, OIL, NOTE] = [
  "<img src=x onerror=alert(1)>",
  "<b>score</b>",
  "<i>oil</i>",
  "<script>alert(2)</script>",
];

let server, browser, page, faults;
const trial = (id) => server.call("GET", `/studies/cake/trials/${id}`);
const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const row = (id) => page.getByRole("form", { name: `Trial ${id}`, exact: true });
const shows = (text) => page.getByText(text).first().waitFor();

async function openTab(name) {
  await page.getByRole("link", { name, exact: true }).click();
  await page.locator("[aria-current]", { hasText: name }).waitFor();
  await settled(page);
}

const upload = (text) =>
  page.locator("[type=file]").setInputFiles({
    name: "filled.csv",
    mimeType: "application/vnd.ms-excel",
    buffer: Buffer.from(text),
  });

before(async () => {
  [server, browser] = await Promise.all([startServer({ token: TOKEN }), startBrowser()]);
  ({ page, faults } = await openPage(browser, server, ""));
});

after(() => Promise.all([browser?.close(), server?.stop()]));

test("it asks for the token until it gets the right one", async () => {
  await page.getByLabel("Token").fill("wrong");
  await page.keyboard.press("Enter");
  await shows("That token was not accepted.");
  await page.getByLabel("Token").fill(TOKEN);
  await page.keyboard.press("Enter");
  await shows("No study yet");
});

test("the form shows an error at its field, then creates the study", async () => {
  await page.getByRole("link", { name: "New study" }).click();
  await page.getByLabel("Study name").fill("cake");
  const group = (name) => page.getByRole("group", { name });
  await group("parameter 1").getByLabel("Name").fill(HEAT);
  await group("parameter 1").getByLabel("Min").fill("150");
  await group("parameter 1").getByLabel("Max").fill("100");
  await group("parameter 1").getByLabel("Step").fill("0,5");
  await button("Add parameter").click();
  await page.keyboard.type("fat");
  await group("parameter 2").getByLabel("Type").selectOption("Categories");
  await group("parameter 2").getByLabel("Values").fill(`butter, ${OIL}`);
  await group("objective 1").getByLabel("Name").fill(SCORE);
  await button("Create study").click();
  assert.match(await group("parameter 1").getByRole("alert").textContent(), /min|max/);
  await group("parameter 1").getByLabel("Max").fill("250");
  await button("Check").click();
  await shows("initial trials");
  await button("Create study").click();
  await shows("No trial is waiting for a result.");
  const { parameters } = await server.call("GET", "/studies/cake");
  assert.deepEqual(parameters, [
    { name: HEAT, type: "float", min: 150, max: 250, step: 0.5 },
    { name: "fat", type: "categorical", values: ["butter", OIL] },
  ]);
});

test("a batch is asked for, and results are typed by keyboard alone", async () => {
  await page.getByLabel("How many").fill("6");
  await page.getByLabel("Run by").fill(NOTE);
  await page.keyboard.press("Enter");
  await row(1).getByLabel(SCORE).fill("1,250");
  await page.keyboard.press("Enter");
  await shows("Type 1250 or 1.250");
  await row(1).getByLabel(SCORE).fill("7,5");
  await page.keyboard.press("Enter");
  await row(1).waitFor({ state: "detached" });
  await page.keyboard.type("950");
  await page.keyboard.press("Enter");
  await row(2).waitFor({ state: "detached" });
  assert.deepEqual(
    [(await trial(1)).values, (await trial(2)).values],
    [{ [SCORE]: 7.5 }, { [SCORE]: 950 }],
  );
});

test("a failure is marked, and what is typed survives others' results", async () => {
  await row(3).getByLabel("Outcome").selectOption("failed");
  await row(3).getByLabel("Reason").fill(NOTE);
  await server.call("POST", "/studies/cake/observe", {
    trial: 4,
    value: 6,
    metadata: { [OIL]: NOTE },
  });
  await row(4).waitFor({ state: "detached" });
  await button("Save", row(3)).click();
  await row(3).waitFor({ state: "detached" });
  const { state, reason } = await trial(3);
  assert.deepEqual([state, reason], ["failed", NOTE]);
});

test("the worksheet goes out and comes back", async () => {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button("Download worksheet").click(),
  ]);
  const [header, ...rows] = (await readFile(await download.path(), "utf8"))
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  assert.deepEqual(
    rows.map(([id]) => id),
    ["5", "6"],
  );
  const filled = (values) =>
    [header, ...rows.map((cells, index) => cells.with(header.indexOf(SCORE), values[index]))].join(
      "\r\n",
    );
  await upload(filled(["8.25", "tasty"]));
  await page.locator(".notice.bad", { hasText: "tasty" }).waitFor();
  await upload(filled(["8.25", "5"]));
  await shows("2 rows of filled.csv recorded.");
  const [five, six] = [await trial(5), await trial(6)];
  assert.deepEqual(
    [five.state, five.values, six.values],
    ["completed", { [SCORE]: 8.25 }, { [SCORE]: 5 }],
  );
});

test("a slip is corrected, and its history stays", async () => {
  await button("Correct trial 2").last().click();
  await page.keyboard.type("9.5");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  const { values, history } = await trial(2);
  assert.deepEqual(
    [values, history.map((old) => old.values)],
    [{ [SCORE]: 9.5 }, [{ [SCORE]: 950 }]],
  );
  await openTab("Overview");
  await page
    .getByRole("region", { name: `Best ${SCORE}` })
    .getByText("9.5")
    .waitFor();
});

test("an ask whose reply is lost hands out its trials once", async () => {
  await openTab("Run");
  await page.route("**/suggest", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await page.getByLabel("How many").fill("2");
  await button("Ask").click();
  await shows("It is safe to try again.");
  await button("Ask").click();
  await shows("2 trials to run, from number 7.");
  assert.equal((await server.call("GET", "/studies/cake")).counts.pending, 2);
});

test("every view shows the HTML as text", async () => {
  await server.call("PATCH", "/studies/cake", { metadata: { [SCORE]: NOTE } });
  const markup = page.locator("main, dialog").locator("img, script, b b, i:not(.swatch)");
  const texts = {
    Run: [HEAT, SCORE, NOTE],
    Overview: [HEAT, SCORE],
    Model: [HEAT],
    Setup: [HEAT, OIL, NOTE],
    Trials: [HEAT, SCORE, `${OIL}: ${NOTE}`],
  };
  for (const [tab, wanted] of Object.entries(texts)) {
    await openTab(tab);
    for (const text of wanted)
      await page.getByText(text).filter({ visible: true }).first().waitFor();
    assert.equal(await markup.count(), 0, tab);
  }
  await button("Open trial 4").click();
  assert.ok((await page.getByRole("dialog").textContent()).includes(OIL + NOTE));
  assert.equal(await markup.count(), 0);
  assert.deepEqual(faults, []);
});
