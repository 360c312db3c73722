// A real server on a fresh database, and a real Chromium.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";

import { chromium } from "playwright-core";

/** The longest wait for anything, in milliseconds. */
const PATIENCE = Number(process.env.ASKTELL_TEST_PATIENCE ?? 30_000);

const BINARY =
  process.env.ASKTELL_BINARY ??
  fileURLToPath(new URL("../../../../target/debug/asktell", import.meta.url));

/** Starts `asktell serve` on the database in `folder`. */
async function serve(folder, address, token) {
  const options = ["serve", "--listen", address, "--database", `sqlite://${folder}/asktell.db`];
  const child = spawn(BINARY, options, {
    env: token ? { ASKTELL_TOKEN: token } : {},
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  const url = await new Promise((resolve, reject) => {
    const log = [];
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      const found = /listening on (http:\/\/\S+)/.exec(line);
      if (found) resolve(found[1]);
    });
    exited.then(() => reject(new Error(`the server did not start:\n${log.join("\n")}`)), reject);
  });
  return { url, child, kill: () => (child.kill("SIGKILL"), exited) };
}

/** Starts a server on a free loopback port. */
export async function startServer({ token } = {}) {
  const root = await mkdtemp(join(tmpdir(), "asktell-dashboard-"));
  const [live, backup] = [join(root, "live"), join(root, "backup")];
  await mkdir(live);
  let running = await serve(live, "127.0.0.1:0", token);
  const { url } = running;

  async function copyWhileDown(from, to) {
    await running.kill();
    await rm(to, { recursive: true, force: true });
    await cp(from, to, { recursive: true });
    running = await serve(live, new URL(url).host, token);
  }

  return {
    url,
    async call(method, path, body) {
      // A kept connection would be dead after a restart.
      const headers = { Connection: "close", ...(token && { Authorization: `Bearer ${token}` }) };
      const response = await fetch(`${url}/v1${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
      return response.status === 204 ? undefined : response.json();
    },
    backUp: () => copyWhileDown(live, backup),
    restore: () => copyWhileDown(backup, live),
    signal: (name) => running.child.kill(name),
    async stop() {
      await running.kill();
      await rm(root, { recursive: true });
    },
  };
}

export function startBrowser() {
  const find = "command -v chromium || command -v chromium-browser || command -v google-chrome";
  return chromium.launch({
    executablePath: execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim(),
  });
}

/** A fresh page. `faults` collects its exceptions, its breaches of the content policy and its requests to other hosts. */
export async function openPage(browser, server, hash, options = {}) {
  const page = await browser.newPage({
    viewport: { width: 1320, height: 860 },
    locale: "en-US",
    ...options,
  });
  page.setDefaultTimeout(PATIENCE);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().includes(server.url) || faults.push(request.url()));
  await page.goto(`${server.url}/${hash}`);
  return { page, faults };
}

/** Waits until `read` gives the expected value. */
export async function eventually(read, expected) {
  const deadline = Date.now() + PATIENCE;
  while (!isDeepStrictEqual(await read(), expected) && Date.now() < deadline) await sleep(50);
  assert.deepEqual(await read(), expected);
}

/** Waits until a study's tab has drawn all that it has. */
export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector(".heading .badge") && !document.querySelector("[aria-busy]"),
  );
}
