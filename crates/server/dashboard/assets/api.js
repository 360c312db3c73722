// The public API, with its token, its errors and safe retries.

import { exchange } from "./connection.js";
import { askForToken, token } from "./token.js";
import { pointerReleased } from "./turns.js";

/** @import { Draft } from "./drafts.js" */
/**
 * @typedef {object} Options
 * @property {Record<string, string>} [headers]
 * @property {boolean} [isQuick] The server has no work to do, so a stall means a dead connection.
 */

export class ApiError extends Error {
  /**
   * @param {string} detail
   * @param {{ errors?: { path: string, message: string }[], status?: number, code?: string }} [problem]
   */
  constructor(detail, { errors = [], status = 0, code = "" } = {}) {
    super(detail);
    this.errors = errors;
    /** 0 without a reply. */
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string[]} codes
 */
export const hasCode = (error, ...codes) => error instanceof ApiError && codes.includes(error.code);

const NO_ANSWER = "The server does not answer. It is safe to try again.";

/**
 * A proxy may end a reply early without a sign.
 * @param {string} text
 * @param {Error} otherwise
 */
function parsed(text, otherwise) {
  try {
    return JSON.parse(text);
  } catch {
    throw otherwise;
  }
}

/**
 * @param {string} method
 * @param {string} path Below `/v1`.
 * @param {object | string} [content] JSON as a value or as text, or the bytes of a CSV file.
 * @param {Options} [options]
 * @returns {Promise<{ headers: Headers, text: string }>}
 */
export async function request(method, path, content, options = {}) {
  const isFile = content instanceof ArrayBuffer;
  const body = isFile || typeof content === "string" ? content : JSON.stringify(content);
  const headers = new Headers(options.headers);
  // With no charset, the server finds a file's encoding.
  if (body) headers.set("Content-Type", isFile ? "text/csv" : "application/json");
  const sent = token();
  if (sent) headers.set("Authorization", `Bearer ${sent}`);
  // The progress of an upload cannot be seen, so it is given time for 10 kB a second.
  const patience = options.isQuick ? 15_000 : 90_000 + (isFile ? content.byteLength / 10 : 0);
  const reply = await exchange(`v1${path}`, { method, headers, body }, patience).catch(() => {});
  await pointerReleased();
  if (!reply) throw new ApiError(NO_ANSWER);
  const { status, text } = reply;
  if (status === 401) {
    if (token() === sent) await askForToken();
    return request(method, path, content, options);
  }
  if (status < 300) return reply;
  const unexplained = new ApiError(`The server answered ${status}.`, { status });
  const problem = parsed(text, unexplained);
  throw problem?.detail ? new ApiError(problem.detail, { ...problem, status }) : unexplained;
}

/**
 * The value of a reply in JSON.
 * @param {{ text: string }} reply
 */
export const jsonOf = ({ text }) => parsed(text, new ApiError(NO_ANSWER));

/**
 * @param {Parameters<typeof request>} what
 * @returns {Promise<any>}
 */
export const call = async (...what) => jsonOf(await request(...what));

/**
 * A POST that takes effect once, however often it is sent until a reply arrives. If an unanswered
 * one with other content did take effect, this one is refused with `idempotency_key_reused`.
 * @param {Draft} attempt Keeps the key meanwhile.
 * @param {string} path
 * @param {object} content
 * @returns {Promise<{ reply: any, isReplay: boolean }>}
 */
export async function postOnce(attempt, path, content) {
  // `randomUUID` is missing on plain HTTP.
  const key = attempt.get("key") ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  attempt.set("key", key);
  try {
    const response = await request("POST", path, content, { headers: { "Idempotency-Key": key } });
    const reply = jsonOf(response);
    attempt.clear();
    return { reply, isReplay: response.headers.has("Idempotent-Replayed") };
  } catch (error) {
    if (hasCode(error, "idempotency_key_reused")) attempt.clear();
    throw error;
  }
}

/**
 * As `postOnce`, where other content is simply another request.
 * @param {Parameters<typeof postOnce>} what
 */
export const postEachOnce = (...what) =>
  postOnce(...what).catch((error) => {
    if (hasCode(error, "idempotency_key_reused")) return postOnce(...what);
    throw error;
  });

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

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
