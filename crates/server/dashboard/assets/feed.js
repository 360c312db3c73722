// One study as the server has it, kept up to date by reading only what changed.

import { call, list } from "./api.js";

export class Feed {
  /** @type {Map<number, Trial>} */
  #byId = new Map();
  /** Replies that hold for the present revision. @type {Map<string, Promise<any>>} */
  #replies = new Map();
  /** @type {Promise<unknown>} */
  #reading = Promise.resolve();
  /** In id order. @type {Trial[]} */
  trials = [];
  /** Brings the page in line with the feed. @type {() => Promise<void>} */
  show = async () => {};

  /** @param {Study} study */
  constructor(study) {
    this.study = { ...study, revision: -1 };
    this.path = `/studies/${encodeURIComponent(study.name)}`;
  }

  /** Reads what changed, and says whether anything did. Reads take turns, so none undoes a later one. */
  read() {
    const reading = this.#reading.then(() => this.#catchUp());
    this.#reading = reading.catch(() => {});
    return reading;
  }

  async #catchUp() {
    /** @type {Study} */
    const study = await call("GET", this.path);
    const { id, version, revision } = this.study;
    if (study.id === id && study.revision === revision) return false;
    // The first time, the server fits its models while the trials are on their way.
    if (revision < 0) Promise.allSettled([this.best(), this.advice(), this.model()]);
    // An edit touches every trial, and a restored database goes back in time.
    const isContinued =
      revision >= 0 && study.id === id && study.version === version && study.revision > revision;
    /** @type {Trial[]} */
    const changed = await list(
      `${this.path}/trials`,
      "trials",
      isContinued ? { changed_since: String(revision) } : {},
    );
    if (!isContinued) this.#byId.clear();
    for (const trial of changed) this.#byId.set(trial.id, trial);
    this.trials = [...this.#byId.values()].sort((a, b) => a.id - b.id);
    this.study = study;
    if (revision >= 0) this.#replies.clear();
    return true;
  }

  /** Shows the effect of a write. The write stands even if this fails, and the next poll says why. */
  async refresh() {
    await this.read()
      .then(() => this.show())
      .catch(() => {});
  }

  /** @param {number} id */
  trial(id) {
    return this.#byId.get(id);
  }

  /** @param {string} route */
  #get(route) {
    const reply = this.#replies.get(route) ?? call("GET", `${this.path}/${route}`);
    this.#replies.set(route, reply);
    reply.catch(() => this.#replies.delete(route));
    return reply;
  }

  /** @returns {Promise<Best>} */
  best() {
    return this.#get("best");
  }

  /** @returns {Promise<Model>} */
  model() {
    return this.#get("model");
  }

  /** @returns {Promise<Advice>} */
  advice() {
    return this.#get("advice");
  }

  /**
   * @param {Settings[]} points
   * @param {boolean} acquisition
   * @returns {Promise<Predictions>}
   */
  predict(points, acquisition) {
    return call("POST", `${this.path}/predict`, { points, acquisition });
  }
}

/**
 * Runs `step` now and then again and again, while the tab is in view and until `signal` aborts.
 * A slow step runs less often, so that watching never loads the server much.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} step
 */
export async function poll(signal, step) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const start = performance.now();
    if (isFirst || !document.hidden) await step();
    const pause = Math.min(30_000, Math.max(2000, 3 * (performance.now() - start)));
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
