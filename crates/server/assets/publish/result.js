// A check's answers: Live beside the draft.

import { beganSentence } from "../evaluations/flips.js";
import { get } from "../lib/api.js";
import { count, duration, plural, when } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { chip, columns, muted, note, notice, progress, row, section, text, tight } from "../ui/layout.js";
import { againstMark, outcome, passedOf, rateOf, runNotes, shortfalls } from "../ui/results.js";
import { pager, table } from "../ui/tables.js";

const CASES_SHOWN = 20;

/** @param {Flow} flow @param {string} id @param {number} page @returns {Promise<Check>} */
export const readCheck = (flow, id, page) =>
  get(`/flow-drafts/${flow.id}/check/${id}`, { failuresFirst: true, page, limit: CASES_SHOWN });

/** Once a check has ended, it lists only the cases that it asked. @param {Check} check @param {number} page @param {(page: number) => unknown} turn */
export const casePager = (check, page, turn) =>
  pager(check.status === "running" ? check.total : check.completed, CASES_SHOWN, page, turn);

/** @param {Check} check @param {{gate?: Gate, isEvidence?: boolean}} context */
export function checkResult(check, context) {
  const { summary, cases, total, completed } = check;
  const isRunning = check.status === "running";
  const hasLive = check.figures.length > 1;
  const answer = (/** @type {Maybe<CheckSide>} */ it) => (it ? side(it) : muted(isRunning ? "Waiting…" : "Not run"));
  return section(
    "Result",
    muted(isRunning ? `${count(completed)} of ${count(total)}` : when(check.createdDate)),
    isRunning && progress(completed, total, "Questions asked"),
    verdict(check, context),
    runNotes(check.notes),
    columns(
      hasLive && totals("Live", check.figures[0], summary.liveTokens, summary.liveMedianMs, isRunning),
      totals("Draft", check.figures[hasLive ? 1 : 0], summary.draftTokens, summary.draftMedianMs, isRunning),
    ),
    hasLive &&
      note(
        `Answers: ${count(summary.same)} same · ${count(summary.changed)} changed · ${count(summary.errors)} missing on a side.`,
        check.comparison &&
          ` Cases: ${count(check.comparison.regressed)} regressed · ${count(check.comparison.fixed)} fixed.`,
      ),
    check.comparison && beginnings(check.comparison),
    table(
      cases,
      [
        [
          "Question",
          (it) =>
            tight(
              it.question ? text(it.question) : muted("Not shown"),
              it.expected && h("p", "text muted small", `Expected: ${it.expected}`),
              it.same !== null && row(it.same ? chip("Same") : chip("Changed", "info")),
            ),
        ],
        hasLive && ["Live", (it) => answer(it.live)],
        ["Draft", (it) => answer(it.draft)],
      ],
      "even",
    ),
  );
}

/** @param {NonNullable<Check["comparison"]>} comparison */
function beginnings({ groups, regressed }) {
  const sentences = groups
    .filter((group) => group.regressed > 0)
    .map((group) => `${beganSentence("regressed", group.regressed, regressed, group.beganAt)}.`);
  return regressed > 0 && h("p", {}, sentences.join(" "));
}

/** @param {Check} check @param {{gate?: Gate, isEvidence?: boolean}} context */
function verdict(check, { gate, isEvidence }) {
  if (check.status === "failed") return notice("bad", check.error ?? "The check did not finish.");
  if (check.status === "stopped") return notice("warn", "The check was stopped, so it has no verdict.");
  if (check.draftChanged && !isEvidence)
    return notice("warn", "The draft has changed since this check. These are an earlier draft's answers.");
  if (!check.verdict) return null;
  const { result, isUndecided, objections, stoppedEarly } = check.verdict;
  const isIdle = gate?.enabled && (!check.matchesPublishGate || (result === "passed" && gate.block !== null));
  return notice(
    isUndecided ? "warn" : result !== "passed" ? "bad" : isIdle ? "plain" : "good",
    h(
      "strong",
      {},
      stoppedEarly
        ? "The draft failed. The check was stopped early, as it could no longer pass."
        : `The draft ${isUndecided ? "is undecided" : result}: ${againstMark(check.verdict)}.`,
    ),
    objections.map((objection) => h("p", {}, objection)),
    isIdle &&
      h("p", {}, "This check does not unblock Publish. Only a passing run of the test set, as it is now, does."),
  );
}

/**
 * @param {string} name @param {Figures} figures @param {Maybe<number>} tokens @param {Maybe<number>} ms
 * @param {boolean} isRunning
 */
function totals(name, figures, tokens, ms, isRunning) {
  const { counted, cases, interval, unasked } = figures;
  return h(
    "div",
    "step",
    h("strong", {}, `${name}: ${counted ? rateOf(counted) : "not scored"}${counted && unasked ? " so far" : ""}`),
    cases && note([passedOf(cases, interval), ...shortfalls(figures, isRunning)].join(" · ")),
    note(`Median ${duration(ms)}`, tokens ? ` · ${plural(tokens, "token")}` : null),
  );
}

/** @param {CheckSide} it */
function side(it) {
  const faults = it.error ? [] : it.scores.filter((score) => score.result !== "Pass" && score.message);
  return tight(
    it.error ? [row(outcome("Error")), text(it.error)] : text(it.text),
    row(
      it.isUnscored && outcome("Unscored"),
      it.scores.map((score) => outcome(score.result, score.name)),
    ),
    faults.map((score) => h("p", "text muted small", score.message)),
  );
}
