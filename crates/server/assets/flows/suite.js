// The fields of a flow's suite, which is also what its gate runs.

import { can, canAll, canFlow, me, visibleDatasets, visibleEvaluators } from "../lib/access.js";
import { byName, choice, field, ticks } from "../ui/forms.js";
import { columns, link } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { ruleList } from "./rules.js";
import { modelField, simulatorField } from "../workspace/models.js";

/** @type {(keyof Gate)[]} */
const KEYS = [
  "enabled",
  "locked",
  "datasetId",
  "evaluatorIds",
  "threshold",
  "count",
  "noRegression",
  "tags",
  "means",
  "judgeModel",
  "judgeSamples",
  "simulatorModel",
  "repeats",
];

/** @param {Flow} flow @param {Gate} stored @param {Values} values @returns {Promise<FlowStatus>} */
export function saveSuite(flow, stored, values) {
  const body = (/** @type {Values} */ publishGate) => ({ publishGate });
  return saveEdit(`/flow-drafts/${flow.id}/settings`, { ...stored, ...settingsOf(stored) }, settingsOf(values), {
    body,
  });
}

/** @param {Values} gate */
export function settingsOf(gate) {
  const settings = Object.fromEntries(KEYS.map((key) => [key, gate[key]]));
  // The server keeps the names in order, and leaves out a list with no rule.
  for (const key of ["tags", "means"])
    settings[key] = Object.fromEntries(Object.entries(gate[key] ?? {}).sort(([a], [b]) => (a < b ? -1 : 1)));
  return structuredClone(settings);
}

/**
 * The settings for a form to edit. A new test set counts cases: by scores, a draft with every answer wrong can pass on
 * the strength of its bans.
 * @param {Gate} gate @returns {Values}
 */
export const editableSettings = (gate) => ({ ...settingsOf(gate), ...(!gate.datasetId && { count: "cases" }) });

/** @param {Flow} flow @param {Gate} gate */
export const mayConfigureSuite = (flow, gate) =>
  canFlow(flow, "update") && canAll(["datasets:view", "evaluators:view"]) && (me.isOwner || !gate.locked);

/** Gives a flow that has none its test set. @param {Flow} flow @param {Gate} gate @param {string} datasetId */
export const attachDataset = (flow, gate, datasetId) => saveSuite(flow, gate, { ...editableSettings(gate), datasetId });

/** @param {Values} values @param {() => unknown} [changed] */
export async function suiteFields(values, changed, mayEdit = true) {
  const [datasets, evaluators] = await Promise.all([visibleDatasets(), visibleEvaluators()]);
  /** @param {Named[]} records @param {string[]} ids @param {string} name */
  const withDeleted = (records, ids, name) => [
    ...records,
    ...ids.filter((id) => id && !records.some((it) => it.id === id)).map((id) => ({ id, name })),
  ];
  const none = ["There are none yet. Add one under ", link("/evaluators", "Evaluators"), "."];
  return {
    main: [
      can("datasets:view") &&
        choice(
          values,
          "datasetId",
          "Dataset",
          byName(withDeleted(datasets, [values.datasetId], "Deleted dataset"), "None"),
          { changed },
        ),
      can("evaluators:view") &&
        ticks(values, "evaluatorIds", "Evaluators", withDeleted(evaluators, values.evaluatorIds, "Deleted evaluator"), {
          changed,
          none,
        }),
      columns(
        wholeNumber(values, "threshold", "Threshold", [0, 100], "Percent. An Error counts as not passed.", changed),
        choice(
          values,
          "count",
          "Counting",
          { cases: "Cases", scores: "Scores" },
          { changed, hint: "A case passes only if all its scores do." },
        ),
      ),
    ],
    more: [
      columns(
        wholeNumber(values, "judgeSamples", "Judge samples", [1, 5], "The majority decides, and a tie fails.", changed),
        wholeNumber(values, "repeats", "Repeats", [1, 100], "How often each case is run.", changed),
      ),
      columns(
        modelField(values, "judgeModel", "Judge model", { changed, hint: "Blank uses the workspace's default." }),
        choice(
          values,
          "noRegression",
          "Against Live",
          { "": "Do not compare", significant: "Refuse if clearly worse", any: "Refuse if any case regressed" },
          { changed },
        ),
      ),
      simulatorField(values, changed),
      ruleList(values, "tags", mayEdit, changed),
      ruleList(values, "means", mayEdit, changed),
    ],
  };
}

/**
 * A blank or invalid entry goes back to the previous value, so that a threshold is never saved as 0 by accident.
 * @param {Values} values @param {string} key @param {string} label @param {[number, number]} bounds
 * @param {string} hint @param {() => unknown} [changed]
 */
function wholeNumber(values, key, label, [min, max], hint, changed) {
  const typed = { [key]: values[key] };
  const commit = () => {
    const control = element.querySelector("input");
    if (control?.validity.valid) values[key] = typed[key];
    else if (control) control.value = String(values[key]);
    changed?.();
  };
  const element = field(typed, key, label, { kind: "number", required: true, min, max, hint, changed: commit });
  return element;
}
