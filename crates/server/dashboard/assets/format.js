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

/** Whether someone could have typed it, so that no digit is noise. @param {number} value */
export const isShort = (value) => Number(value.toPrecision(10)) === value;

/** @param {unknown} value A setting, a result or a piece of metadata. */
export function brief(value) {
  if (typeof value === "number") return rounded(value, isShort(value) ? 10 : 6);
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

/** Where the browser's language writes `1.250` for 1250, a point is as unclear as a comma. */
const TWO_READINGS = (1234567).toLocaleString().includes(".")
  ? /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/
  : /^[+-]?[1-9]\d{0,2},\d{3}$/;

/** @param {string} text */
export const isNumeral = (text) => /^[+−-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text);

/** A value as text that has one reading. @param {unknown} value */
export const typed = (value) =>
  typeof value === "number" && TWO_READINGS.test(String(value)) ? `${value}0` : String(value);

/**
 * Reads a typed number, with a decimal point or comma. Throws where it is none, or could be two.
 * @param {string} given
 */
export function parseNumber(given) {
  const text = given.trim().replace("−", "-");
  const decimal = text.replace(",", ".");
  if (TWO_READINGS.test(text)) {
    const fraction = TWO_READINGS.test(decimal) ? `${text}0` : decimal;
    throw new Error(`Type ${text.replace(/[.,]/, "")} or ${fraction}: ${text} could mean either.`);
  }
  if (!isNumeral(text) || !Number.isFinite(Number(decimal)))
    throw new Error("Type a number, without a unit.");
  return Number(decimal);
}
