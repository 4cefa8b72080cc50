import { visibleEvaluators } from "../lib/access.js";
import { post } from "../lib/api.js";
import { go } from "../lib/router.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, ticks } from "../ui/forms.js";
import { columns, note } from "../ui/layout.js";
import { modelField } from "../workspace/models.js";
import { estimateLine } from "./estimate.js";
import { addressOf } from "./parts.js";

/** @param {Evaluation} run */
export async function regradeDialog(run) {
  const evaluators = await visibleEvaluators();
  const values = { evaluatorIds: run.evaluatorIds.filter((id) => evaluators.some((it) => it.id === id)) };
  const action = async () => {
    const regraded = await post(`/evaluations/regrade/${run.id}`, values);
    return () => go(addressOf(regraded));
  };
  const estimate = estimateLine(`/evaluations/regrade/${run.id}/estimate`, () => values);
  const dialog = formDialog(
    { title: "Regrade", submit: "Regrade", action },
    h("p", {}, "This scores the stored answers as a new run, against the dataset as it is now. No flow is asked."),
    ticks(values, "evaluatorIds", "Evaluators", evaluators),
    columns(
      modelField(values, "model", "Judge", { hint: "Blank chooses it as this run did." }),
      field(values, "threshold", "Threshold", { kind: "number", min: 0, max: 100, hint: "Blank keeps the threshold." }),
    ),
    note("A regraded run never unblocks Publish."),
    estimate.element,
  );
  estimate.follow(dialog.content);
}
