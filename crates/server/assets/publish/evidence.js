// From a gate's ruling to the run behind it, in one click.

import { refusingResult } from "../flows/kinds.js";
import { can } from "../lib/access.js";
import { button } from "../ui/buttons.js";
import { openDialog } from "../ui/dialogs.js";
import { redraw } from "../ui/dom.js";
import { link, stack } from "../ui/layout.js";
import { casePager, checkResult, readCheck } from "./result.js";

/**
 * It is nothing if the run has been deleted, or the role may not read it.
 * @param {Flow} flow @param {{runId: string, runKind?: Maybe<Api["RunKind"]>, hasMissed?: boolean}} run
 */
export function runOpener(flow, { runId, runKind, hasMissed }) {
  const label = hasMissed ? "See the failing cases" : "See the run";
  if (runKind === "check") return button(label, () => checkDialog(flow, runId), { kind: "quiet" });
  return (
    runKind && can("evaluations:view") && link(`/evaluations/${runId}${hasMissed ? "?filter=notPassed" : ""}`, label)
  );
}

/** @param {Flow} flow @param {FlowStatus} status */
export function failingCases(flow, status) {
  const result = refusingResult(status);
  return result && runOpener(flow, { runId: result.checkId, runKind: status.publishGate.resultKind, hasMissed: true });
}

/** @param {Flow} flow @param {string} id */
async function checkDialog(flow, id) {
  const body = stack();
  const show = async (/** @type {number} */ page) => {
    const check = await readCheck(flow, id, page);
    redraw(body, checkResult(check, { isEvidence: true }), casePager(check, page, show));
  };
  await show(1);
  openDialog({ title: "The check", wide: true, body });
}
