import { capital, show } from "../lib/format.js";
import { wordDiff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { chip, muted, note, row, text, tight } from "../ui/layout.js";
import { table } from "../ui/tables.js";

/** @type {Record<string, string>} */
const FIELDS = { knowledgeSnapshot: "Knowledge snapshot", postProcess: "Answer post-processing" };

/** @param {Difference[]} changes @param {[string, string]} headings */
export function changeTable(changes, [before, after] = ["Before", "After"]) {
  if (!changes.length) return note("Nothing differs.");
  const rows = changes.map((it) => {
    const written = (/** @type {unknown} */ value) => (it.change === "moved" ? `Place ${value}` : show(value));
    const [old, next] = [written(it.before), written(it.after)];
    const sides = old && next ? wordDiff(old, next) : [text(old), text(next)];
    return { ...it, sides: sides.map((side) => (side.textContent ? h("div", "mono", side) : muted("Nothing"))) };
  });
  return table(
    rows,
    [
      [
        "Where",
        (it) =>
          tight(
            row(
              h("strong", {}, [it.step, FIELDS[it.field ?? ""] ?? it.field].filter(Boolean).join(" › ")),
              chip(capital(it.change)),
            ),
          ),
      ],
      [before, (it) => it.sides[0]],
      [after, (it) => it.sides[1]],
    ],
    "even",
  );
}
