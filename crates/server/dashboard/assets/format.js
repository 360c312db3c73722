// Numbers and times as people read and type them.

/**
 * @param {number | null | undefined} value
 * @param {number} [digits] Significant ones. Whole numbers up to a billion keep all of theirs.
 */
export function rounded(value, digits = 4) {
  if (value == null || Number.isNaN(value)) return "–";
  const size = Math.abs(value);
  if (size >= 1e9 || (size < 1e-4 && size > 0))
    return Number(value.toPrecision(digits)).toExponential().replace("e+", "e");
  return String(size >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** @param {unknown} value A setting, a result or a piece of metadata. */
export function brief(value) {
  if (typeof value === "number") return rounded(value, 6);
  if (value === undefined) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}

/** The mean has the digits that its uncertainty leaves meaningful. @param {{ mean: number, sd: number }} prediction */
export function plusMinus({ mean, sd }) {
  const digits = Math.floor(Math.log10(Math.abs(mean))) - Math.floor(Math.log10(sd)) + 2;
  return `${rounded(mean, Math.max(2, Math.min(6, digits || 2)))} ± ${rounded(sd, 2)}`;
}

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)} %`;

/** @param {number} number */
export const grouped = (number) => number.toLocaleString("en");

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} time */
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Reads a typed number, with a decimal point or comma. Throws where it is none, or could be two.
 * @param {string} typed
 */
export function parseNumber(typed) {
  const text = typed.trim().replace("−", "-");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Error(
      `Type ${text.replace(",", "")} or ${text.replace(",", ".")}: the comma could mean either.`,
    );
  }
  const number = Number(text.replace(",", "."));
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(number)) {
    throw new Error("Type a number, without a unit.");
  }
  return number;
}
