// A real server on a fresh database, and a real Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const BINARY =
  process.env.ASKTELL_BINARY ??
  fileURLToPath(new URL("../../../../target/debug/asktell", import.meta.url));

/** Starts `asktell serve` on a free loopback port. */
export async function startServer({ token } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "asktell-dashboard-"));
  const options = [
    "serve",
    "--listen",
    "127.0.0.1:0",
    "--database",
    `sqlite://${folder}/asktell.db`,
  ];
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
  return {
    url,
    folder,
    async call(method, path, body) {
      const headers = token ? { Authorization: `Bearer ${token}` } : {};
      const response = await fetch(`${url}/v1${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
      return response.json();
    },
    async stop() {
      child.kill("SIGKILL");
      await exited;
      await rm(folder, { recursive: true });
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

/** Waits until a study's tab has drawn all that it has. */
export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector(".heading .badge") && !document.querySelector("[aria-busy]"),
  );
}
