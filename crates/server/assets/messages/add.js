// Turning real answers into test cases.

import { can, visibleDatasets } from "../lib/access.js";
import { post } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h, redraw } from "../ui/dom.js";
import { byName, choice, field } from "../ui/forms.js";
import { captioned, chip, columns, notice, stack, text } from "../ui/layout.js";
import { table } from "../ui/tables.js";

export const personalData = () =>
  notice(
    "warn",
    "A real message can contain personal data, and anyone who may view datasets can read what you save. Check it first.",
  );

/** Keeps `values.datasetId`. @param {Values} values @param {() => void} [changed] */
export async function datasetPicker(values, changed) {
  const element = stack();
  /** @type {Named[]} */
  let datasets = [];
  let [problem, isNaming] = ["", false];
  /** @type {Values} */
  const fresh = {};
  await visibleDatasets().then(
    (found) => (datasets = found),
    (error) => (problem = messageOf(error)),
  );
  if (!datasets.some((it) => it.id === values.datasetId)) values.datasetId = undefined;

  async function create() {
    const dataset = await post("/datasets/set", fresh);
    [datasets, values.datasetId, isNaming] = [[...datasets, dataset], dataset.id, false];
    draw();
    element.querySelector("select")?.focus();
    changed?.();
  }

  function name() {
    isNaming = true;
    draw();
    element.querySelector("input")?.focus();
  }

  const draw = () =>
    redraw(
      element,
      problem && notice("bad", problem),
      h(
        "div",
        "row filters",
        datasets.length > 0 &&
          choice(values, "datasetId", "Dataset", byName(datasets, "Choose one"), { required: true, changed }),
        isNaming
          ? [field(fresh, "name", "Dataset name", { maxlength: 200 }), button("Create", create)]
          : can("datasets:create") && button("New dataset", name, { icon: "plus" }),
      ),
    );
  draw();
  return element;
}

/** @param {Values} values @returns {string} */
export function chosenDataset({ datasetId }) {
  if (!datasetId) throw new Error("Choose a dataset, or create one.");
  return datasetId;
}

/**
 * @param {{title: string, question: string, answer: string, datasetId?: string | null, isRejected?: boolean,
 *   more?: Child, save: (datasetId: string, expected: string) => Promise<unknown>}} request
 */
export async function addToTestSet({ title, question, answer, datasetId, isRejected, more, save }) {
  const values = { datasetId, output: answer };
  const action = async () => {
    await save(chosenDataset(values), values.output ?? "");
    return () => toast("It is in the test set.");
  };
  const hint = isRejected
    ? "This answer was rated down. Write what it should have been."
    : "Edit it if the check should expect something else.";
  formDialog(
    { title, submit: "Save", action },
    captioned("Question", text(question)),
    field(values, "output", "Expected answer", { kind: "long", hint }),
    more,
    await datasetPicker(values),
    personalData(),
  );
}

/** @param {OpenFlow} open @param {string} rating */
export async function addRatedAnswers({ flow, status }, rating) {
  /** @type {Values} */
  const values = { days: 30, limit: 500, datasetId: status.publishGate.datasetId };
  const found = h("div", { class: "stack", role: "status" });
  /** @type {Values | null} What was counted, which is exactly what gets added. */
  let counted = null;

  function forget() {
    [counted, dialog.submit.disabled] = [null, true];
    fill(found);
  }

  /** @param {unknown} [cursor] */
  async function scan(cursor) {
    if (!dialog.submit.form?.reportValidity()) return;
    const [request, asked] = [
      { ...values, datasetId: chosenDataset(values), flowId: flow.id, rating },
      JSON.stringify(values),
    ];
    const {
      count,
      skipped,
      preview,
      truncated,
      feedbackIds,
      cursor: next,
    } = await post("/datasets/rows/from-ratings", { ...request, cursor, dryRun: true });
    if (asked !== JSON.stringify(values)) return;
    [counted, dialog.submit.disabled] = [{ ...request, feedbackIds }, count === 0];
    redraw(
      found,
      h("strong", {}, `${plural(count, "row")} would be added. ${skipped} already in the dataset.`),
      count > 0 &&
        table(
          /** @type {Row[]} */ (preview),
          [
            ["Input", (it) => h("span", "clamp", it.input)],
            [
              "Expected Output",
              (it) =>
                it.needsExpectedAnswer ? chip("needs expected answer", "warn", "edit") : h("span", "clamp", it.output),
            ],
          ],
          "even",
        ),
      truncated &&
        notice(
          "info",
          "The scan stopped early, and there are older ratings. Add these rows first if you want them: the next scan takes their place.",
          button("Scan older ratings", () => scan(next)),
        ),
    );
  }

  const action = async () => {
    const { count, skipped } = await post("/datasets/rows/from-ratings", counted);
    return () => toast(`Added ${plural(count, "row")}${skipped ? `, and skipped ${skipped}` : ""}.`);
  };
  const dialog = formDialog(
    {
      title: "Add rated answers to test set",
      submit: "Add Rated Answers",
      action,
      extra: button("See how many", () => scan()),
    },
    h(
      "p",
      "muted",
      rating === "THUMBS_UP"
        ? "Each answer that was rated up becomes the expected output of its question."
        : "Each question is saved without the answer that was rated down. Write its expected answer afterwards.",
    ),
    columns(
      field(values, "days", "Days to look back", { kind: "number", min: 1, max: 90, required: true }),
      field(values, "limit", "Limit", { kind: "number", min: 1, max: 500, required: true }),
    ),
    await datasetPicker(values, forget),
    personalData(),
    found,
  );
  dialog.content.addEventListener("input", forget);
  forget();
}
