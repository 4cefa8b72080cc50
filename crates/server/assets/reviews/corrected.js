// On a run's page: each judge's pass rate, beside what the labels say that it really is.

import { can, canAll } from "../lib/access.js";
import { get } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { messageOf } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { card, link, muted, note, notice, stack } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { withRange } from "./calibration.js";

/** It comes when it is ready, as it reads every result. @param {string} runId */
export function correctedRates(runId) {
  const slot = stack();
  get(`/evaluations/corrected/${runId}`).then(
    (/** @type {{judges: CorrectedJudge[]}} */ { judges }) =>
      fill(
        slot,
        judges.map((judge) => (judge.variants.length ? rates(judge, runId) : unchecked(judge, runId))),
      ),
    (error) => slot.append(notice("warn", `The corrected pass rates are not known. ${messageOf(error)}`)),
  );
  return slot;
}

/** @param {CorrectedJudge} judge @param {string} runId */
const reviewLink = ({ evaluatorId }, runId) =>
  canAll(["evaluations:update", "evaluators:view"]) &&
  link(`/evaluators/${evaluatorId}/review?evaluation=${runId}`, "Review its answers");

/** @param {CorrectedJudge} judge @param {string} runId */
const unchecked = (judge, runId) =>
  note(`The judge ${judge.name}, as this run used it, has not been checked against labels. `, reviewLink(judge, runId));

/** @param {CorrectedJudge} judge @param {string} runId */
function rates(judge, runId) {
  const labels = plural(judge.labels, "label");
  return card(
    `Pass rate by ${judge.name}`,
    [can("evaluators:view") && link(`/evaluators/${judge.evaluatorId}`, labels), reviewLink(judge, runId)],
    table(
      judge.variants,
      [
        ["Variant", (it) => it.variant],
        ["As judged", (it) => h("span", {}, withRange(it.raw))],
        ["Corrected", (it) => (it.corrected ? h("span", {}, withRange(it.corrected)) : muted(`None. ${it.reason}`))],
      ],
      "even",
    ),
    note(`The corrected rate allows for the judge's mistakes on ${labels}. The verdict does not use it.`),
  );
}
