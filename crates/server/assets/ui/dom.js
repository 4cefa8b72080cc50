// Builds elements. Text only ever becomes a text node, so nothing that a model or a user wrote can become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(withAttributes(document.createElement(tag), attributes), children);
}

/** @param {string} tag @param {Attributes | string} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes */
function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function")
      element.addEventListener(name.slice("on".length), /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/** @template {Element} E @param {E} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...flatten(children));
  return element;
}

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  if (child === false || child == null || child === "") return [];
  return [typeof child === "number" ? String(child) : child];
}

/**
 * Like `fill`, but a part with unsaved text stays, and the focus goes to the control that stands for the one that had it.
 * @param {HTMLElement} element @param {Child[]} children
 */
export function redraw(element, ...children) {
  const focused = document.activeElement;
  const restoreFocus = focused && focused !== element && element.contains(focused) && focusKeeper(element, focused);
  const unsaved = element.querySelectorAll("[data-unsaved]");
  fill(element, children);
  for (const part of unsaved)
    element.querySelector(`[data-part="${CSS.escape(part.getAttribute("data-part") ?? "")}"]`)?.replaceWith(part);
  if (restoreFocus) restoreFocus();
}

/** @param {HTMLElement} element @param {Element} focused */
function focusKeeper(element, focused) {
  /** @param {Element} it */
  const identity = (it) => it.getAttribute("data-key") ?? it.getAttribute("name") ?? it.ariaLabel ?? it.textContent;
  const twins = () => [...element.querySelectorAll(focused.tagName)].filter((it) => identity(it) === identity(focused));
  const rank = twins().indexOf(focused);
  return () => {
    const heir = twins()[rank] ?? twins().at(-1) ?? element.closest("[tabindex]");
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
    if (isTextBox(heir) && isTextBox(focused)) heir.setSelectionRange(focused.selectionStart, focused.selectionEnd);
  };
}

/** @param {Element | null} it @returns {it is HTMLInputElement | HTMLTextAreaElement} */
const isTextBox = (it) =>
  (it instanceof HTMLInputElement || it instanceof HTMLTextAreaElement) && it.selectionStart !== null;

/**
 * While `part` has the attribute `data-unsaved`, a redraw keeps it in place of the new part of that name.
 * @template {HTMLElement} E @param {string} name @param {E} part
 */
export function keptAs(name, part) {
  part.dataset.part = name;
  return part;
}

let lastId = 0;

export const newId = () => `part-${++lastId}`;
