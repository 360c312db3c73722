// The public API, with its token, its errors and safe retries.

import { h } from "./dom.js";
import { askForToken, token } from "./token.js";

export class ApiError extends Error {
  /**
   * @param {string} detail
   * @param {{ path: string, message: string }[]} [errors]
   * @param {number} [status] 0 without a reply.
   */
  constructor(detail, errors = [], status = 0) {
    super(detail);
    this.errors = errors;
    this.status = status;
  }
}

/** Keys of writes that got no reply: sent again, they take effect once. @type {Map<string, string>} */
const unanswered = new Map();

/**
 * @param {string} method
 * @param {string} path Below `/v1`.
 * @param {object} [content] Sent as JSON, or if it is a file, as CSV.
 * @returns {Promise<Response>}
 */
async function request(method, path, content) {
  const isFile = content instanceof File;
  const body = isFile ? content : content && JSON.stringify(content);
  const headers = new Headers(
    body ? { "Content-Type": isFile ? "text/csv" : "application/json" } : {},
  );
  const sent = token();
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  const identity = `${path} ${isFile ? [content.name, content.size, content.lastModified] : body}`;
  if (method === "POST" && /\/(suggest|observe)$/.test(path)) {
    // `randomUUID` is missing on plain HTTP.
    const key = unanswered.get(identity) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    unanswered.set(identity, key);
    headers.set("Idempotency-Key", key);
  }
  const response = await fetch(`v1${path}`, { method, headers, body, cache: "no-store" }).catch(
    () => {
      throw new ApiError("The server does not answer. It is safe to try again.");
    },
  );
  if (response.status < 500) unanswered.delete(identity);
  if (response.status === 401) {
    if (token() === sent) await askForToken();
    return request(method, path, content);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(
    problem.detail ?? `The server answered ${response.status}.`,
    problem.errors,
    response.status,
  );
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [content]
 * @returns {Promise<any>}
 */
export const call = async (method, path, content) => (await request(method, path, content)).json();

/**
 * Every page of a list.
 * @param {string} path
 * @param {string} plural
 * @param {Record<string, string>} [filter]
 * @returns {Promise<any[]>}
 */
export async function list(path, plural, filter = {}) {
  const query = new URLSearchParams({ ...filter, limit: "10000" });
  const pages = [];
  for (;;) {
    const page = await call("GET", `${path}?${query}`);
    pages.push(page[plural]);
    if (page.next == null) return pages.flat();
    query.set("after", page.next);
  }
}

/**
 * Saves a reply as a file. A plain link could not carry the token.
 * @param {string} path
 * @param {string} name
 */
export async function download(path, name) {
  const url = URL.createObjectURL(await (await request("GET", path)).blob());
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
