const UNKNOWN = "–";

/** @param {number | null | undefined} value */
export const count = (value) => (value == null ? UNKNOWN : Math.round(value).toLocaleString("en-US"));

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Only all is 100, and only none is 0. @param {number} share From 0 to 1. */
function points(share) {
  const rounded = Math.round(share * 100);
  if (rounded === 100 && share < 1 - 1e-9) return Math.floor(share * 1000) / 10;
  return rounded === 0 && share > 1e-9 ? Math.ceil(share * 1000) / 10 : rounded;
}

/** @param {number | null | undefined} share From 0 to 1. */
export const percent = (share) => (share == null ? UNKNOWN : `${points(share)}%`);

/** @param {{low: number, high: number}} interval */
export const range = ({ low, high }) => `${points(low)}–${points(high)}%`;

/** @param {number | null | undefined} dollars */
export function cost(dollars) {
  if (dollars == null) return UNKNOWN;
  const digits = dollars > 0 && dollars < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

/** @param {number | null | undefined} ms */
export function duration(ms) {
  if (ms == null) return UNKNOWN;
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** @param {string} date */
export const when = (date) => new Date(date).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The start of a hash, or the whole of a revision that is none. @param {string} sha */
export const short = (sha) => (/^[0-9a-f]{12,}$/i.test(sha) ? sha.slice(0, 7) : sha);

/** @param {string} words */
export const capital = (words) => words.charAt(0).toUpperCase() + words.slice(1);

/** @param {unknown} value */
export const show = (value) =>
  typeof value === "string" ? value : value == null ? "" : JSON.stringify(value, null, 2);

/**
 * The first and last moments of two days, in the time zone in which pages show times.
 * @param {string | undefined} from @param {string | undefined} to Each is written 2026-01-31.
 */
export function localDays(from, to) {
  const moment = (/** @type {string | undefined} */ day, /** @type {string} */ time) =>
    day && (new Date(`${day}T${time}`).toJSON() ?? day);
  // The server counts in microseconds.
  return [moment(from, "00:00:00.000"), moment(to, "23:59:59.999")?.replace(/\.999Z$/, ".999999Z")];
}
