// What the lists of runs have in common.

import { get, patch, poll } from "../lib/api.js";
import { count, plural, short } from "../lib/format.js";
import { go, refresh } from "../lib/router.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { confirmDelete } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { checkbox, toggle } from "../ui/forms.js";
import { chip, muted } from "../ui/layout.js";
import { rateOf } from "../ui/results.js";

/** @type {Record<string, [name: string, compares: string]>} */
export const STAGES = {
  answer: ["Answer", "the answer, the cited Sources, and the answer quality of each model"],
  classifier: ["Classifier", "which route each model selects"],
  orchestration: ["Orchestration", "the complete turn, with each model as the classifier"],
  fallback: ["Fallback", "the fallback models, with the flow's own model unavailable"],
  preflight: ["Pre-flight", "the pre-flight decision and its confidence"],
  reranker: ["Reranker", "the Sources that each reranker puts in the top six"],
};

/** @param {Evaluation} run */
export const addressOf = (run) => `/${run.stage ? "eval" : "evaluations"}/${run.id}`;

/** That a run ended says nothing of how it did, so no state is green. @param {Evaluation} run */
export function runState({ status, completed, total, stage, stoppedEarly, verdict }) {
  if (stoppedEarly && verdict === "failed") return chip("failed, stopped early", "bad", "cross");
  if (status === "pending") return chip(`pending · ${count(completed)}/${count(total)}`, "info", "clock");
  return status === "error" ? chip(stage ? "failed" : "error", "warn", "alert") : chip(status);
}

/** What a run of the command line says of itself. @param {Evaluation} run */
export function labelChips({ partial, labels }) {
  const shown = (/** @type {[string, string]} */ [key, value]) =>
    chip(`${key}: ${key === "commit" && value.length >= 40 ? short(value) : value}`);
  return [partial && chip("Partial run", "warn", "alert"), Object.entries(labels).map(shown)];
}

/** Where a run that did not pass shows what held it back. @param {Evaluation} run */
export const failuresFirst = (run) =>
  addressOf(run) + (run.status === "completed" && run.verdict && run.verdict !== "passed" ? "?filter=notPassed" : "");

/** Each variant under test has its own rate. A stage run has no gate, and so no pass to show. @param {Evaluation} run */
export function rateChips({ figures, stage, status }) {
  const tested = stage ? [] : figures.filter((it) => !it.isBaseline);
  return tested.map(({ variant, counted, verdict, unasked }) => {
    if (!counted) return muted(tested.length > 1 && `${variant}: `, "Not scored");
    const label = [
      tested.length > 1 && `${variant}: `,
      rateOf(counted),
      unasked > 0 && `, with ${plural(unasked, "case")} not asked`,
    ];
    if (verdict === "passed" && status === "completed") return chip(label, "good", "check");
    return verdict === "failed" ? chip(label, "bad", "cross") : chip(label, "warn", "alert");
  });
}

/** Draws the page again when a pending run has got further. @param {Evaluation[]} runs @param {AbortSignal} signal */
export function watchRuns(runs, signal) {
  const pending = runs.filter((run) => run.status === "pending");
  const step = async () => {
    // Drawing would take away what someone is in the middle of.
    if (document.querySelector("dialog, main form:focus-within, main select:focus, main .run-name input:checked"))
      return true;
    /** @type {Evaluation[]} */
    const now = await Promise.all(pending.map((run) => get(`/evaluations/${run.id}`, { limit: 1 })));
    const isSame = now.every((run, index) => run.status === "pending" && run.completed === pending[index].completed);
    if (!isSame && !signal.aborted) refresh();
    return isSame;
  };
  if (pending.length) poll(signal, step, (error) => toast(messageOf(error), "bad"));
}

/** Tick boxes, and a button that compares the two runs that are ticked. */
export function compareAction() {
  /** @type {Set<Evaluation>} */
  const ticked = new Set();
  const compare = () => {
    if (ticked.size !== 2) throw new Error("Tick two runs to compare them.");
    const [a, b] = [...ticked].sort((one, other) => one.runDate.localeCompare(other.runDate));
    return go(`/compare?a=${a.id}&b=${b.id}`);
  };
  return {
    button: button("Compare", compare, { icon: "compare" }),
    box: (/** @type {Evaluation} */ run) =>
      checkbox(h("span", "unseen", `Compare ${run.name}, version ${run.version}`), false, (isOn) =>
        isOn ? ticked.add(run) : ticked.delete(run),
      ),
  };
}

/** @param {Evaluation} run */
export function deleteRun({ id, name, stage }) {
  const values = { isDeleteAllVersion: false };
  const action = async () => {
    await patch("/evaluations", { ids: [id], ...values });
    return location.pathname.endsWith(id) ? () => go(stage ? "/eval" : "/evaluations") : null;
  };
  confirmDelete(
    name,
    "Its answers and scores are lost, and it can no longer be compared.",
    action,
    toggle(values, "isDeleteAllVersion", "Delete every version of this name"),
  );
}
