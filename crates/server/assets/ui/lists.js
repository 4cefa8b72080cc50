import { button, iconButton } from "./buttons.js";
import { h, redraw } from "./dom.js";
import { spread, tight } from "./layout.js";

/**
 * A group of fields for each of `items`, which it adds to and removes from in place.
 * @param {Values[]} items
 * @param {{noun: string, add?: string, blank: () => Values, changed?: () => void}} options
 * @param {(item: Values, index: number) => Child} fields
 */
export function listEditor(items, { noun, add = `Add ${noun.toLowerCase()}`, blank, changed }, fields) {
  const element = tight();
  const edit = (/** @type {() => unknown} */ change) => () => {
    change();
    draw();
    changed?.();
  };

  /** @param {Values} item @param {number} index */
  function group(item, index) {
    const name = `${noun} ${index + 1}`;
    const remove = iconButton(
      "trash",
      `Remove ${name.toLowerCase()}`,
      edit(() => items.splice(index, 1)),
    );
    return h(
      "div",
      { class: "group stack tight", role: "group", "aria-label": name },
      spread(h("span", "caption", name), remove),
      fields(item, index),
    );
  }

  function draw() {
    redraw(
      element,
      items.map(group),
      button(
        add,
        edit(() => items.push(blank())),
        { icon: "plus" },
      ),
    );
  }

  draw();
  return element;
}
