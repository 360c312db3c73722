// One study as the server has it, kept up to date by reading only what changed.

import { call, list } from "./api.js";
import { own } from "./study.js";
import { inTurns } from "./turns.js";

/** @typedef {"best" | "model" | "advice"} Route */

export class Feed {
  /** @type {Map<number, Trial>} */
  #byId = new Map();
  /** Replies that hold for the present revision. @type {Map<Route, Promise<any>>} */
  #replies = new Map();
  #readers = {
    best: this.#reader("best"),
    model: this.#reader("model"),
    advice: this.#reader("advice"),
  };
  /** The latest that has arrived. @type {Model | undefined} */
  lastModel;
  /** In id order. @type {Trial[]} */
  trials = [];
  /** How often the study turned out to be replaced, or restored to an earlier state. */
  upheavals = 0;
  /** Brings the page in line with the feed. @type {() => Promise<void>} */
  show = async () => {};
  /** Reads what changed. `study` is another object if anything did. */
  read = inTurns(() => this.#catchUp());

  /** @param {Study} study */
  constructor(study) {
    this.study = { ...study, revision: -1 };
    this.path = `/studies/${encodeURIComponent(study.name)}`;
  }

  async #catchUp() {
    /** @type {Study} */
    const study = await call("GET", this.path, undefined, { isQuick: true });
    const { version, revision } = this.study;
    // The first time, the server fits its models while the trials are on their way.
    if (revision < 0) {
      this.#replies.clear();
      Promise.allSettled([this.best(), this.advice(), this.model()]);
    }
    const changed = revision < 0 ? undefined : await this.#changesUpTo(study);
    if (changed && study.revision === revision) return;
    // An edit can change any trial's `missing` and `legal`.
    const isContinued = changed && study.version === version;
    /** @type {Trial[]} */
    const trials = isContinued ? changed : await list(`${this.path}/trials`, "trials");
    if (!isContinued) this.#byId.clear();
    for (const trial of trials) this.#byId.set(trial.id, trial);
    this.trials = [...this.#byId.values()].sort((a, b) => a.id - b.id);
    this.study = study;
    if (revision >= 0) this.#replies.clear();
    if (revision >= 0 && !changed)
      [this.upheavals, this.lastModel] = [this.upheavals + 1, undefined];
  }

  /**
   * The trials that changed, or undefined if `study` does not continue what the feed holds. A
   * restored database counts the same revisions again, so their number proves nothing.
   * @param {Study} study
   */
  async #changesUpTo(study) {
    const { id, revision } = this.study;
    if (study.id !== id || study.revision < revision) return undefined;
    if (study.revision === revision && !this.#agreesWith(study)) return undefined;
    const since = { changed_since: String(revision) };
    /** @type {Trial[]} */
    const changed =
      study.revision > revision ? await list(`${this.path}/trials`, "trials", since) : [];
    if (changed.some(({ id, ticket }) => (this.trial(id)?.ticket ?? ticket) !== ticket))
      return undefined;
    // If a restore undid anything among the others, it undid the latest change to them.
    const ids = new Set(changed.map(({ id }) => id));
    /** @type {Trial | undefined} */
    let latest;
    for (const trial of this.trials) {
      if (!ids.has(trial.id) && trial.updated_at >= (latest?.updated_at ?? "")) latest = trial;
    }
    return !latest || (await this.#stillStands(latest, revision)) ? changed : undefined;
  }

  /** @param {Study} study At the feed's own revision. */
  #agreesWith(study) {
    const counts = { ...study.counts };
    for (const { state } of this.trials) counts[state]--;
    return (
      !Object.values(counts).some(Boolean) && JSON.stringify(study) === JSON.stringify(this.study)
    );
  }

  /**
   * Whether the server has a trial as the feed does, or has changed it since.
   * @param {Trial} held
   * @param {number} revision
   */
  async #stillStands({ id, ticket, updated_at }, revision) {
    /** @type {(filter: string) => Promise<Trial | undefined>} */
    const read = async (filter) => {
      const path = `${this.path}/trials?after=${id - 1}&limit=1${filter}`;
      const [trial] = (await call("GET", path, undefined, { isQuick: true })).trials;
      return trial?.ticket === ticket ? trial : undefined;
    };
    return (
      (await read(""))?.updated_at === updated_at ||
      Boolean(await read(`&changed_since=${revision}`))
    );
  }

  /** Shows the effect of a write. The write stands even if this fails, and the next poll says why. */
  async refresh() {
    await this.read().catch(() => {});
    this.show();
  }

  /** @param {number} id */
  trial(id) {
    return this.#byId.get(id);
  }

  /**
   * The metrics whose values the model leaves out. Its report is fresher than a trial that has not changed.
   * @param {Trial} trial
   */
  setAside({ id, set_aside = [] }) {
    const metrics = this.lastModel?.metrics ?? {};
    return [
      ...Object.keys(metrics).filter((metric) => metrics[metric].set_aside.includes(id)),
      ...set_aside.filter((metric) => !own(metrics, metric)),
    ];
  }

  /** @param {Route} route */
  #reader(route) {
    /** @type {() => Promise<any>} */
    const read = async () => {
      const { upheavals } = this;
      const reply = await call("GET", `${this.path}/${route}`);
      // Its ids may be those of other trials.
      if (upheavals !== this.upheavals) return read();
      if (route === "model") this.lastModel = reply;
      return reply;
    };
    return inTurns(read, { paced: true });
  }

  /** @param {Route} route */
  #get(route) {
    const reply = this.#replies.get(route) ?? this.#readers[route]();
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

  /**
   * Draws at once, and again when the model's doubts are known.
   * @param {() => void} draw
   */
  async withModel(draw) {
    draw();
    await this.model();
    draw();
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
