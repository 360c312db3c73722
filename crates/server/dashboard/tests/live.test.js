// The page follows its study, says when it cannot, and disturbs nobody in doing so.

import assert from "node:assert/strict";

import { eventually, openPage, settled, startServer } from "./harness.js";
import { past, scenario } from "./scenario.js";

const yieldsIn = (page) => () => page.locator("tbody td:nth-child(3)").allTextContents();

scenario("a live update leaves the chosen point on its trial", async ({ study, open }) => {
  await study.create();
  await study.ask(3);
  await study.tell({ trial: 2, value: 2 }, { trial: 3, value: 3 });
  const { page } = await open("overview");
  await page.getByRole("img", { name: "with the best so far" }).press("Home");
  await study.tell({ trial: 1, value: 1 });
  await page.getByRole("img", { name: "3 results, with the best so far" }).waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("dialog", { name: "Trial 2" }).waitFor();
});

scenario("a live update leaves a brushed range at its values", async ({ study, open }) => {
  await study.create();
  await study.tell(past(20, 0), past(40, 3), past(60, 7), past(80, 8), past(100, 10));
  const { page } = await open("overview");
  const plot = page.getByRole("img", { name: "Parallel coordinates" });
  const x = (await plot.boundingBox()).width - 48;
  await plot.dragTo(plot, { sourcePosition: { x, y: 25 }, targetPosition: { x, y: 171 } });
  assert.match(await plot.getAttribute("aria-label"), / 3 results/);
  await study.tell(past(50, 100), past(51, 9));
  await page.getByRole("img", { name: "7 results, with the best so far" }).waitFor();
  await settled(page);
  assert.match(await plot.getAttribute("aria-label"), / 4 results/);
});

scenario("a live update leaves text in the table selected", async ({ study, open }) => {
  await study.create();
  await study.tell(past(20, 1.5), past(40, 2.5));
  const { page } = await open("trials");
  await page.getByRole("cell", { name: "1.5" }).selectText();
  await study.call("PATCH", "/trials/2", { value: 3.5 });
  await eventually(yieldsIn(page), ["3.5", "1.5"]);
  assert.equal(await page.evaluate("getSelection().toString().trim()"), "1.5");
});

scenario("nothing moves under a pressed pointer", async ({ study, open }) => {
  await study.create();
  await study.tell(past(20, 1.5));
  const { page, button, delay } = await open("trials");
  const release = await delay(/changed_since/);
  await Promise.all([page.waitForRequest(/changed_since/), study.tell(past(40, 2.5))]);
  await button("Open trial 1").hover();
  await page.mouse.down();
  await Promise.all([page.waitForEvent("requestfinished"), release()]);
  // Time for an update that should not come.
  await page.waitForTimeout(500);
  await page.mouse.up();
  await page.getByRole("dialog", { name: "Trial 1" }).waitFor();
  await eventually(yieldsIn(page), ["2.5", "1.5"]);
});

scenario(
  "a restore is noticed, though the revisions go on as if nothing happened",
  async ({ study, open, server }) => {
    await study.create();
    await study.tell(past(20, 1), past(30, 2));
    await server.backUp();
    await study.call("PATCH", "/trials/1", { value: 9 });
    const { page, blind, shows } = await open("trials");
    const cases = [
      { values: [3], shown: ["3", "1"] },
      { values: [4, 5], shown: ["5", "1"] },
    ];
    for (const { values, shown } of cases) {
      const see = await blind();
      await server.restore();
      for (const value of values) await study.call("PATCH", "/trials/2", { value });
      await see();
      await eventually(yieldsIn(page), shown);
      await study.call("PATCH", "/trials/1", { value: 9 });
      await eventually(yieldsIn(page), [shown[0], "9"]);
      await shows("restored to an earlier state");
    }
  },
);

scenario("trials that a restore took away leave the page", async ({ study, open, server }) => {
  await study.create();
  await study.tell(past(20, 1));
  await server.backUp();
  await study.tell(past(30, 2), past(40, 3));
  const { page, blind } = await open("trials");
  const see = await blind();
  await server.restore();
  for (const value of [4, 5]) await study.call("PATCH", "/trials/1", { value });
  await see();
  await eventually(yieldsIn(page), ["5"]);
});

scenario("a study that goes on from another's numbers is followed", async ({ study, open }) => {
  await study.create();
  await study.ask(30);
  const { page, button } = await open("trials");
  await study.call("DELETE", "");
  await study.create();
  await study.tell(past(20, 1));
  await eventually(yieldsIn(page), ["1"]);
  await study.tell(past(30, 2));
  await eventually(yieldsIn(page), ["2", "1"]);
  await button("Open trial 32").waitFor();
});

scenario("a slow model holds up neither the trials nor a save", async ({ study, open }) => {
  await study.create();
  const { page, row, shows, delay } = await open("run");
  const release = await delay(/\/(model|advice)$/);
  await study.ask(1);
  await row(1).waitFor();
  await study.ask(1);
  await row(2).waitFor();
  await shows("Updating…");
  await page.getByRole("button", { name: "Ask", exact: true }).click();
  await shows("from number 3.");
  release();
});

scenario("a hung server is reported, until it answers again", async ({ study, open, server }) => {
  await study.create();
  const { page, shows } = await open("trials");
  await page.clock.install();
  server.signal("SIGSTOP");
  try {
    const alert = page.getByRole("alert").filter({ hasText: "has not answered since" });
    await eventually(() => page.clock.runFor(500).then(() => alert.isVisible()), true);
  } finally {
    server.signal("SIGCONT");
  }
  await study.tell(past(20, 1.5));
  await shows("1.5");
  await eventually(() => page.locator(".notice.bad:visible").count(), 0);
});

scenario("after a slow sign-in the page is as live as ever", async ({ browser }) => {
  const token = "a-token-for-the-browser-test-0123456789";
  const server = await startServer({ token });
  const { page } = await openPage(browser, server, "healthz");
  try {
    await page.clock.install();
    await page.goto(server.url);
    await page.getByLabel("Token").fill(token);
    await page.clock.pauseAt(Date.now() + 60_000);
    await page.keyboard.press("Enter");
    await page.getByText("No study yet").waitFor();
    const definition = {
      parameters: [{ name: "x", type: "int", min: 1, max: 9 }],
      objectives: [{ name: "y", goal: "minimize" }],
    };
    await server.call("POST", "/studies", { name: "fresh", ...definition });
    await page.clock.runFor(2500);
    await page.getByRole("link", { name: "fresh" }).waitFor();
  } finally {
    await Promise.all([page.close(), server.stop()]);
  }
});
