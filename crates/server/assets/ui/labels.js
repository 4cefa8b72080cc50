// A form's own words for what the API names by fields and ids.

import { capital, show } from "../lib/format.js";

/** The dialog on top, or else the page. */
export const activeScope = () => [...document.querySelectorAll("dialog")].at(-1) ?? document.body;

/** @param {Element} scope @param {string} name */
const controlNamed = (scope, name) => scope.querySelector(`[name="${CSS.escape(name)}"]`);

/** @param {Element} scope @param {string} key */
export function labelOf(scope, key) {
  const control = /** @type {HTMLInputElement | HTMLFieldSetElement | null} */ (controlNamed(scope, key));
  return (control instanceof HTMLFieldSetElement ? control.querySelector("legend") : control?.labels?.[0])?.textContent;
}

/** @param {Element} scope @param {string} key */
export const titleOf = (scope, key) => labelOf(scope, key) ?? capital(key.replace(/[A-Z]/g, " $&").toLowerCase());

/** A value as its control shows it. @param {Element} scope @param {string} key @param {unknown} value */
export function wordsFor(scope, key, value) {
  const control = controlNamed(scope, key);
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (control instanceof HTMLSelectElement)
    return [...control.options].find((option) => option.value === (value ?? ""))?.text ?? show(value);
  if (Array.isArray(value) && value.every((item) => typeof item === "string"))
    return value.map((item) => labelOf(scope, `${key} ${item}`) ?? item).join("\n");
  return show(value);
}

/** The server writes a field's name between backticks. @param {Maybe<Element>} scope @param {string} message */
export function withLabels(scope, message) {
  return message.replace(/`(\w+)(?:: true)?`/g, (asWritten, key) => {
    const label = scope && labelOf(scope, key);
    return label ? `“${label}”` : asWritten;
  });
}
