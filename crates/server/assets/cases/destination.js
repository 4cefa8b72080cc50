// Where a real answer is saved as a case, and what will score it there.

import { attachDataset, mayConfigureSuite } from "../flows/suite.js";
import { can, visibleDatasets } from "../lib/access.js";
import { get, post } from "../lib/api.js";
import { button, messageOf } from "../ui/buttons.js";
import { h, redraw } from "../ui/dom.js";
import { byName, choice, field, withButton } from "../ui/forms.js";
import { note, notice, stack } from "../ui/layout.js";

/** @type {Record<string, [label: string, evaluator: Values]>} */
const OWN_EVALUATORS = {
  contains: ["The answer contains the expected output", { type: "contains" }],
  exact: ["The answer is exactly the expected output", { type: "exact" }],
  judge: ["A model compares it with the expected output", { type: "llm", sample: "correctness" }],
};

export const personalData = () =>
  notice(
    "warn",
    "A real message can contain personal data, and anyone who may view datasets can read what you save. Check it first.",
  );

/** @param {OpenFlow} open @param {() => void} [changed] */
export async function destinationFields({ flow, status: { publishGate: gate } }, changed) {
  const element = stack();
  let [problem, isNaming] = ["", false];
  /** @type {Named[]} */
  let datasets = await visibleDatasets().catch((error) => ((problem = messageOf(error)), []));
  const testSet = datasets.find((it) => it.id === gate.datasetId);
  const willAttach = !gate.datasetId && mayConfigureSuite(flow, gate);
  /** @type {Values} */
  const values = { datasetId: testSet?.id };
  const scorers = [
    ...(gate.evaluatorIds.length ? [["", "The evaluators of this flow's test set"]] : []),
    ...Object.entries(OWN_EVALUATORS).map(([key, [label]]) => [key, label]),
  ];

  async function create() {
    const dataset = await post("/datasets/set", { name: values.name });
    [datasets, values.datasetId, isNaming] = [[...datasets, dataset], dataset.id, false];
    chosen();
    element.querySelector("select")?.focus();
  }

  function name() {
    isNaming = true;
    chosen();
    element.querySelector("input")?.focus();
  }

  function chosen() {
    draw();
    changed?.();
  }

  function draw() {
    const isElsewhere = testSet && (isNaming || (values.datasetId && values.datasetId !== testSet.id));
    const picker = byName(datasets, "Choose one");
    redraw(
      element,
      problem && notice("bad", problem),
      h(
        "div",
        "row filters",
        isNaming
          ? withButton(
              field(values, "name", "Dataset name", { required: true, maxlength: 200 }),
              button("Create", create),
            )
          : [
              datasets.length > 0 &&
                choice(values, "datasetId", "Dataset", picker, { required: true, changed: chosen }),
              can("datasets:create") && button("New dataset", name, { icon: "plus" }),
            ],
      ),
      willAttach && note("This flow has no test set yet, so the dataset becomes its test set."),
      isElsewhere && notice("info", `This flow's test set is ${testSet.name}. Its gate does not run other datasets.`),
      choice(values, "scorer", "Scored by", scorers, { changed }),
    );
  }

  draw();
  return {
    element,
    /** The fields that every request to save cases has. A dataset that was named and not yet created is created now. */
    async request() {
      if (isNaming) await create();
      if (!values.datasetId) throw new Error("Choose a dataset, or create one.");
      return { datasetId: values.datasetId, evaluators: values.scorer ? [OWN_EVALUATORS[values.scorer][1]] : [] };
    },
    /** Call this once cases have been saved. It leaves a test set that a colleague has chosen meanwhile. */
    async attach() {
      if (!willAttach) return;
      /** @type {FlowStatus} */
      const { publishGate: now } = await get(`/flow-drafts/${flow.id}`);
      if (!now.datasetId) await attachDataset(flow, now, values.datasetId);
    },
  };
}
