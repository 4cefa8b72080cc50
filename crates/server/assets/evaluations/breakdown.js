// A run's results by tag and by evaluator. A click on a name narrows the grid to it.

import { count, plural, range } from "../lib/format.js";
import { attempt } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { card, disclosure, muted, note, tight } from "../ui/layout.js";
import { table } from "../ui/tables.js";

const ROWS_SHOWN = 8;

/** @typedef {{cases: Api["Counts"], interval: Interval | null, mean?: Api["Mean"] | null}} Part */
/** @typedef {{name: string, parts: (Part | undefined)[]}} Line */

/** @param {Variant[]} variants @param {Values} chosen @param {(changes: Values) => unknown} narrow */
export function breakdown(variants, chosen, narrow) {
  const tags = lines(variants.map(({ byTag }) => byTag.map((it) => ({ ...it, name: it.tag }))));
  const evaluators = lines(variants.map(({ byEvaluator }) => byEvaluator));
  const saysMore = evaluators.length > 1 || evaluators.some(({ parts }) => parts.some((it) => it?.mean));

  /** @param {"tag" | "evaluator"} key @param {string} heading @param {Line[]} all @param {string} hint */
  function section(key, heading, all, hint) {
    const chooser = (/** @type {Line} */ { name }) => {
      const isChosen = chosen[key] === name;
      const element = h("button", { type: "button", class: "chooser text", "aria-pressed": String(isChosen) }, name);
      element.addEventListener("click", () => attempt(element, () => narrow({ [key]: isChosen ? null : name })));
      return element;
    };
    /** @type {import("../ui/tables.js").Column<Line>[]} */
    const columns = variants.map(({ name }, index) => [
      variants.length > 1 ? name : "Cases passed",
      ({ parts }) => figures(parts[index]),
    ]);
    const some = (/** @type {Line[]} */ shown) => table(shown, [[heading, chooser], ...columns]);
    const rest = all.slice(ROWS_SHOWN);
    return card(
      `By ${key}`,
      note(hint),
      some(all.slice(0, ROWS_SHOWN)),
      rest.length > 0 && disclosure(plural(rest.length, `more ${key}`), some(rest)),
    );
  }

  const cards = [
    tags.length > 0 && section("tag", "Tag", tags, "Choose one to see its cases."),
    saysMore && section("evaluator", "Evaluator", evaluators, "Choose one to see what it did not pass."),
  ];
  return cards.some(Boolean) && h("div", variants.length > 2 ? "stack" : "charts", cards);
}

/** The weakest line comes first. @param {(Part & {name: string})[][]} ofVariants @returns {Line[]} */
function lines(ofVariants) {
  const names = [...new Set(ofVariants.flat().map(({ name }) => name))];
  const lowest = (/** @type {Line} */ { parts }) =>
    Math.min(...parts.map((it) => (it?.cases.total ? it.cases.passed / it.cases.total : 1)));
  return names
    .map((name) => ({ name, parts: ofVariants.map((parts) => parts.find((it) => it.name === name)) }))
    .sort((one, other) => lowest(one) - lowest(other));
}

/** @param {Part | undefined} part */
function figures(part) {
  if (!part) return muted("–");
  const { cases, interval, mean } = part;
  return tight(
    h("span", {}, `${count(cases.passed)}/${count(cases.total)} `, interval && muted(`(95% CI ${range(interval)})`)),
    mean &&
      h(
        "span",
        {},
        // Rounding down never shows a mean at a threshold that it misses.
        `Mean score ${(Math.floor(mean.value * 1000 + 1e-9) / 1000).toFixed(3)} `,
        muted(
          mean.low !== null && mean.high !== null && `(95% CI ${mean.low.toFixed(2)} to ${mean.high.toFixed(2)})`,
          mean.cases < cases.total && ` over ${plural(mean.cases, "case")}`,
        ),
      ),
  );
}
