// What was typed and is not stored yet. It outlives any change of the page, and a reload.

const PREFIX = "asktell.draft ";

/** @type {Map<string, Record<string, string>>} */
const drafts = new Map(
  Object.entries(sessionStorage)
    .filter(([key]) => key.startsWith(PREFIX))
    .map(([key, texts]) => [key, JSON.parse(texts)]),
);

/** Texts by the path that the API has for them, such as `values.yield`. */
export class Draft {
  /** Hears a `change` of any draft. */
  static events = new EventTarget();

  /** @param {string[]} scope Says what it was typed for. */
  constructor(...scope) {
    this.scope = scope;
    this.key = PREFIX + JSON.stringify(scope);
  }

  /** Those whose scope starts so. @param {string[]} start */
  static under(...start) {
    return [...drafts.keys()]
      .map((key) => new Draft(...JSON.parse(key.slice(PREFIX.length))))
      .filter(({ scope }) => start.every((part, index) => scope[index] === part));
  }

  get texts() {
    return drafts.get(this.key) ?? {};
  }

  get isEmpty() {
    return !drafts.has(this.key);
  }

  /**
   * The names and texts of the paths that start with `prefix`.
   * @param {string} prefix
   * @returns {[string, string][]}
   */
  within(prefix) {
    return Object.entries(this.texts)
      .filter(([path]) => path.startsWith(prefix))
      .map(([path, text]) => [path.slice(prefix.length), text]);
  }

  /**
   * @param {string} path
   * @returns {string | undefined}
   */
  get(path) {
    return this.texts[path];
  }

  /**
   * @param {string} path
   * @param {string | undefined} text
   */
  set(path, text) {
    const texts = { ...this.texts };
    if (text === undefined) delete texts[path];
    else texts[path] = text;
    this.replace(texts);
  }

  /** @param {Record<string, string>} texts */
  replace(texts) {
    if (Object.keys(texts).length) drafts.set(this.key, texts);
    else drafts.delete(this.key);
    try {
      if (this.isEmpty) sessionStorage.removeItem(this.key);
      else sessionStorage.setItem(this.key, JSON.stringify(texts));
    } catch {
      // With the storage full, it still lasts as long as the page.
    }
    Draft.events.dispatchEvent(new Event("change"));
  }

  clear() {
    this.replace({});
  }
}

/**
 * It goes by the ticket, since an id may pass to another trial.
 * @param {Study} study
 * @param {Trial} [trial] None for a result from elsewhere.
 */
export const resultDraft = ({ name }, trial) =>
  new Draft("result", name, ...(trial ? [trial.ticket, String(trial.id)] : []));

/** @param {string} name Of the study. */
export const resultDrafts = (name) => Draft.under("result", name);

// Closing the tab is the one thing that ends them.
addEventListener("beforeunload", (event) => {
  if (Draft.under("result").length || Draft.under("definition").length) event.preventDefault();
});
