// Fields write into a plain object as they are typed in, and are never rebuilt by a failure, so nothing typed is lost.

import { refresh } from "../lib/router.js";
import { attempt, problemSlot } from "./buttons.js";
import { h, keptAs, newId } from "./dom.js";
import { note, row } from "./layout.js";

/**
 * @typedef {object} FieldOptions
 * @property {"text" | "long" | "code" | "number" | "email" | "password" | "date" | "search" | "lines" | "json"} [kind]
 * @property {Child} [hint]
 * @property {() => unknown} [changed] Called once a change is committed.
 * @property {boolean} [required]
 * @property {boolean} [disabled]
 * @property {string} [placeholder]
 * @property {string} [autocomplete]
 * @property {number} [min]
 * @property {number} [max]
 * @property {number | "any"} [step]
 * @property {number} [maxlength]
 */

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function labelled(label, control, hint) {
  control.id = newId();
  const help = hint ? Object.assign(note(hint), { id: newId() }) : null;
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", "field", h("label", { for: control.id }, label), control, help);
}

/** @type {WeakMap<Values, Record<string, string | undefined>>} Text that is no value yet, for when its field is drawn again. */
const unreadable = new WeakMap();

/** A blank field leaves its key undefined. @param {Values} values @param {string} key @param {string} label @param {FieldOptions} options */
export function field(values, key, label, { kind = "text", hint, changed, ...attributes } = {}) {
  const control = ["long", "code", "lines", "json"].includes(kind)
    ? h("textarea", { name: key, class: kind !== "long" && "mono", spellcheck: String(kind === "long"), ...attributes })
    : h("input", { name: key, type: kind, autocomplete: "off", ...attributes });
  const drafts = unreadable.get(values) ?? {};
  unreadable.set(values, drafts);
  const validate = () => control.setCustomValidity(drafts[key] === undefined ? "" : "This is not valid JSON.");
  control.value = drafts[key] ?? written(values[key], kind);
  validate();
  control.addEventListener("input", () => {
    try {
      [values[key], drafts[key]] = [control.value === "" ? undefined : read(control.value, kind), undefined];
    } catch {
      drafts[key] = control.value;
    }
    validate();
  });
  // A year that is still being typed, such as 0020, makes a valid date too.
  control.addEventListener("change", () => (kind === "date" && control.value.startsWith("0")) || changed?.());
  return labelled(label, control, hint);
}

/** @param {any} value @param {string} kind @returns {string} */
function written(value, kind) {
  if (value == null) return "";
  if (kind === "json") return JSON.stringify(value, null, 2);
  if (kind === "lines") return value.join("\n");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

/** @param {string} typed @param {string} kind */
function read(typed, kind) {
  if (kind === "json") return JSON.parse(typed);
  if (kind === "lines")
    return typed
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  return kind === "number" ? Number(typed) : typed;
}

/** @typedef {Record<string, string> | string[][]} Choices Labels by value, or pairs of a value and its label. */

/** @param {Choices} choices @param {string | null | undefined} chosen @param {Attributes} attributes */
export function select(choices, chosen, attributes = {}) {
  const entries = Array.isArray(choices) ? choices : Object.entries(choices);
  return h(
    "select",
    attributes,
    entries.map(([value, name]) => h("option", { value, selected: value === chosen }, name)),
  );
}

/** @param {Values} values @param {string} key @param {string} label @param {Choices} choices @param {FieldOptions} options */
export function choice(values, key, label, choices, { hint, changed, required, disabled } = {}) {
  const control = select(choices, values[key], { name: key, required, disabled });
  values[key] = control.value || undefined;
  control.addEventListener("change", () => {
    values[key] = control.value || undefined;
    changed?.();
  });
  return labelled(label, control, hint);
}

/** @param {{id: string, name: string}[]} records @param {string} [blank] @returns {[string, string][]} */
export function byName(records, blank) {
  return [...(blank ? [{ id: "", name: blank }] : []), ...records].map(({ id, name }) => [id, name]);
}

/** @param {Child} label @param {boolean} checked @param {(isOn: boolean) => unknown} changed @param {Attributes} attributes */
export function checkbox(label, checked, changed, attributes = {}) {
  const control = h("input", { type: "checkbox", checked, ...attributes });
  control.addEventListener("change", () => changed(control.checked));
  return h("label", "check", control, h("span", {}, label));
}

/** @param {Values} values @param {string} key @param {string} label @param {FieldOptions} options */
export function toggle(values, key, label, { hint, changed, disabled } = {}) {
  const box = checkbox(
    label,
    Boolean(values[key]),
    (isOn) => {
      values[key] = isOn;
      changed?.();
    },
    { name: key, disabled },
  );
  return hint ? h("div", {}, box, note(hint)) : box;
}

/**
 * Keeps a list of the ticked ids.
 * @param {Values} values @param {string} key @param {string} label @param {{id: string, name: string}[]} records
 * @param {{changed?: () => unknown, none?: Child}} options
 */
export function ticks(values, key, label, records, { changed, none = "There are none yet." } = {}) {
  values[key] ??= [];
  const boxes = records.map(({ id, name }) =>
    checkbox(
      name,
      values[key].includes(id),
      (isOn) => {
        values[key] = [...values[key].filter((/** @type {string} */ other) => other !== id), ...(isOn ? [id] : [])];
        changed?.();
      },
      { name: `${key} ${id}` },
    ),
  );
  return h("fieldset", { name: key }, h("legend", {}, label), boxes.length ? h("div", "choices", boxes) : note(none));
}

/** @param {string} label @param {() => unknown} action @param {Child[]} children */
export function form(label, action, ...children) {
  const submit = h("button", "button primary", label);
  return submitting(h("form", "stack", children, problemSlot(), row(submit)), submit, action);
}

/**
 * A form on a page. What is typed in it and not yet stored outlasts a redraw of that page.
 * @param {string} label @param {() => unknown} action It may give a function, to be called in place of drawing the page again.
 * @param {Child[]} children
 */
export function pageForm(label, action, ...children) {
  let changes = 0;
  const run = async () => {
    const sent = changes;
    const next = await action();
    element.toggleAttribute("data-unsaved", changes !== sent);
    await (typeof next === "function" ? next() : refresh());
  };
  const element = keptAs(label, form(label, run, children));
  element.addEventListener("input", () => element.toggleAttribute("data-unsaved", ++changes > 0));
  return element;
}

/** A field with a button of its own. Enter in it presses that button, and not the form's. @param {HTMLElement} input @param {HTMLElement} own */
export function withButton(input, own) {
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    own.click();
  });
  return [input, own];
}

/** @param {HTMLFormElement} element @param {HTMLElement} submit @param {() => unknown} action */
export function submitting(element, submit, action) {
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(submit, action);
  });
  // A closed part would keep the browser from pointing at the field that is wrong.
  element.addEventListener(
    "invalid",
    (event) => {
      if (event.target instanceof Element) event.target.closest("details")?.setAttribute("open", "");
    },
    true,
  );
  return element;
}
