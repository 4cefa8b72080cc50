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
 * Like `fill`, but the focus goes to the new control that stands for the one that had it.
 * @param {HTMLElement} element @param {Child[]} children
 */
export function redraw(element, ...children) {
  const focused = document.activeElement;
  if (!focused || !element.contains(focused) || focused === element) return void fill(element, children);
  /** @param {Element} it */
  const identity = (it) => it.getAttribute("data-key") ?? it.getAttribute("name") ?? it.ariaLabel ?? it.textContent;
  const twins = () => [...element.querySelectorAll(focused.tagName)].filter((it) => identity(it) === identity(focused));
  const rank = twins().indexOf(focused);
  fill(element, children);
  const heir = twins()[rank] ?? twins().at(-1) ?? element.closest("[tabindex]");
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

let lastId = 0;

export const newId = () => `part-${++lastId}`;
