import { fill, h, newId } from "../ui/dom.js";
import { notice } from "../ui/layout.js";

/** @typedef {{line: number | null, message: string}} Problem */

/** A text box with line numbers, which marks the line of a problem. @param {string} source @param {boolean} isReadOnly */
export function yamlBox(source, isReadOnly) {
  const [gutter, told] = [
    h("div", { class: "gutter", "aria-hidden": "true" }),
    h("div", { id: newId(), role: "status" }),
  ];
  const box = h("textarea", {
    "aria-label": "YAML",
    "aria-describedby": told.id,
    spellcheck: "false",
    wrap: "off",
    readonly: isReadOnly,
  });
  box.value = source;
  /** @type {number | null | undefined} */
  let faultyLine;

  function number() {
    box.rows = Math.max(box.value.split("\n").length + 1, 14);
    fill(
      gutter,
      box.value.split("\n").map((_, index) => h("div", { class: index + 1 === faultyLine && "faulty" }, index + 1)),
    );
  }

  /** @param {Problem | null} problem */
  function mark(problem) {
    faultyLine = problem?.line;
    box.ariaInvalid = String(problem !== null);
    fill(told, problem && notice("bad", problem.line ? `Line ${problem.line}: ${problem.message}` : problem.message));
    number();
  }

  box.addEventListener("input", number);
  number();
  return { element: h("div", "stack tight", h("div", "code", gutter, box), told), box, mark };
}
