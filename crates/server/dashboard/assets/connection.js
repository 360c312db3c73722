// Requests on a network that may be slow or dead. The page says so when the server is silent.

import { fill, h } from "./dom.js";

const WORRY_AFTER = 8000;
const banner = /** @type {HTMLElement} */ (document.getElementById("silence"));
let [waiting, alarm] = [0, 0];

/** The silence starts now. */
function listen() {
  clearTimeout(alarm);
  fill(banner);
  if (!waiting) return;
  const since = new Date().toLocaleTimeString();
  const text = `The server has not answered since ${since}. This page may be out of date.`;
  alarm = setTimeout(() => fill(banner, h("p", { class: "notice bad" }, text)), WORRY_AFTER);
}

/**
 * Fetches a whole reply, however slowly it arrives. Rejects if it breaks off or stalls.
 * @param {string} url
 * @param {RequestInit} options
 * @param {number} patience The longest stall, in milliseconds.
 */
export async function exchange(url, options, patience) {
  const stall = new AbortController();
  let timer = 0;
  function wait() {
    clearTimeout(timer);
    timer = setTimeout(() => stall.abort(), patience);
  }
  if (!waiting++) listen();
  try {
    wait();
    const response = await fetch(url, { ...options, cache: "no-store", signal: stall.signal });
    const reader = response.body?.getReader();
    const chunks = [];
    for (let part; reader && !(part = await reader.read()).done;) {
      chunks.push(part.value);
      wait();
      listen();
    }
    // The byte-order mark stays, since Excel needs it in a CSV file.
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    const text = chunks.map((chunk) => decoder.decode(chunk, { stream: true })).join("");
    return { status: response.status, headers: response.headers, text };
  } finally {
    clearTimeout(timer);
    waiting--;
    listen();
  }
}
