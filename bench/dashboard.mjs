// Times the dashboard and the insight routes on a study of 10,000 trials.
//
//     cargo build --release && npm ci --prefix crates/server/dashboard
//     ASKTELL_BINARY=target/release/asktell node bench/dashboard.mjs [TRIALS]

import {
  openPage,
  settled,
  startBrowser,
  startServer,
} from "../crates/server/dashboard/tests/harness.js";
import { large, randomSettings } from "../crates/server/dashboard/tests/samples.js";

const TRIALS = Number(process.argv[2] ?? 10_000);
const REPEATS = 5;

/**
 * @param {string} label
 * @param {() => Promise<number>} measure Milliseconds.
 */
async function report(label, measure) {
  const times = [];
  for (let repeat = 0; repeat < REPEATS; repeat++) times.push(await measure());
  times.sort((a, b) => a - b);
  console.log(
    `| ${label} | ${Math.round(times[REPEATS >> 1])} | ${Math.round(times[REPEATS - 1])} |`,
  );
}

/** @param {() => Promise<unknown>} work */
async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const server = await startServer();
const browser = await startBrowser();
try {
  await large(server, "large", TRIALS);
  console.log(
    `| ${TRIALS} trials, 5 parameters, 2 metrics | Median (ms) | Worst of ${REPEATS} (ms) |\n|---|--:|--:|`,
  );
  const points = randomSettings(10_000);
  await report("`predict`, 10,000 points", () =>
    timed(() => server.call("POST", "/studies/large/predict", { points })),
  );
  for (const route of ["model", "advice"]) {
    await report(`\`${route}\``, () => timed(() => server.call("GET", `/studies/large/${route}`)));
  }
  // From the start of navigation, with an empty cache, until every plot and figure of the tab is drawn.
  for (const tab of ["overview", "run", "model", "trials"]) {
    await report(`Dashboard, ${tab} tab`, async () => {
      const { page, faults } = await openPage(browser, server, `#/studies/large/${tab}`);
      await settled(page);
      const time = await page.evaluate(
        "new Promise(requestAnimationFrame).then(() => performance.now())",
      );
      faults.push(...(await page.locator(".notice.bad").allTextContents()));
      if (faults.length) throw new Error(faults.join("\n"));
      await page.close();
      return time;
    });
  }
} finally {
  await Promise.all([browser.close(), server.stop()]);
}
