// The gate's rules on a part of the results: a threshold for a tag, or a least mean for an evaluator.

import { button, iconButton } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { note, row, tight } from "../ui/layout.js";

const KINDS = {
  tags: {
    legend: "Thresholds for tags",
    hint: "The cases with such a tag must also reach this percentage on their own.",
    labels: ["Tag", "Percent that must pass"],
    add: "Add a tag",
  },
  means: {
    legend: "Least mean scores",
    hint: "The mean of a judge's scores, from 0 to 1. A case with no score keeps the gate shut.",
    labels: ["Evaluator's name", "Least mean"],
    add: "Add a mean",
  },
};

/** @param {Values} values @param {keyof KINDS} key @param {boolean} mayEdit @param {() => unknown} [changed] */
export function ruleList(values, key, mayEdit, changed) {
  const { legend, hint, labels, add } = KINDS[key];
  /** @type {Values[]} */
  const rules = Object.entries(values[key] ?? {}).map(([name, least]) => ({ name, least }));
  const list = tight();

  // A rule that is half typed keeps the last whole one in force, so that clearing a field never lowers the gate.
  function commit() {
    for (const rule of rules)
      if (rule.name?.trim() && rule.least !== undefined) rule.whole = [rule.name.trim(), rule.least];
    values[key] = Object.fromEntries(rules.filter((rule) => rule.whole).map((rule) => rule.whole));
    changed?.();
  }

  /** @param {Values} rule */
  function line(rule) {
    if (rule.name) rule.whole = [rule.name, rule.least];
    const remove = () => {
      rules.splice(rules.indexOf(rule), 1);
      element.remove();
      commit();
    };
    const element = h(
      "div",
      "rule",
      field(rule, "name", labels[0], { required: true, changed: commit }),
      field(rule, "least", labels[1], {
        kind: "number",
        step: "any",
        min: 0,
        max: 100,
        required: true,
        changed: commit,
      }),
      mayEdit && iconButton("trash", "Remove this rule", remove),
    );
    return element;
  }

  fill(list, rules.map(line));
  const another = () => list.append(line(rules[rules.push({}) - 1]));
  return h(
    "fieldset",
    { name: key, class: "stack tight" },
    h("legend", {}, legend),
    note(hint),
    list,
    mayEdit && row(button(add, another, { icon: "plus" })),
  );
}
