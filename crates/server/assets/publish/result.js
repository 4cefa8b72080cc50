// A check's answers: Live beside the draft.

import { beganSentence } from "../evaluations/flips.js";
import { count, duration, plural, when } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { chip, columns, muted, note, notice, progress, row, section, text, tight } from "../ui/layout.js";
import { outcome, passedOf, runNotes } from "../ui/results.js";
import { table } from "../ui/tables.js";

/** @param {Check} check @param {{gate?: Gate, isEvidence?: boolean}} context */
export function checkResult(check, context) {
  const { summary, cases, total, completed } = check;
  const isRunning = check.status === "running";
  const isPartial = isRunning || Boolean(check.verdict?.stoppedEarly);
  const hasLive = summary.scores.live !== null;
  const answer = (/** @type {Maybe<CheckSide>} */ it) => (it ? side(it) : muted(isRunning ? "Waiting…" : "Not run"));
  return section(
    "Result",
    muted(isRunning ? `${count(completed)} of ${count(total)}` : when(check.createdDate)),
    isRunning && progress(completed, total, "Questions asked"),
    verdict(check, context),
    runNotes(check.notes),
    columns(
      hasLive && totals("Live", summary.scores.live, summary.liveTokens, summary.liveMedianMs, isPartial),
      totals("Draft", summary.scores.draft, summary.draftTokens, summary.draftMedianMs, isPartial),
    ),
    hasLive &&
      note(
        `${summary.same} same · ${summary.changed} changed · ${plural(summary.errors, "error")}`,
        check.comparison && ` · ${check.comparison.regressed} regressed · ${check.comparison.fixed} fixed`,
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
  const { result, passRate, threshold, passed, failed, errored, objections, stoppedEarly } = check.verdict;
  const isIdle = gate?.enabled && (!check.matchesPublishGate || (result === "passed" && gate.block !== null));
  return notice(
    result !== "passed" ? "bad" : isIdle ? "plain" : "good",
    h(
      "strong",
      {},
      stoppedEarly
        ? "The draft failed. The check was stopped early, as it could no longer pass."
        : `The draft ${result}: ${passRate}% against a mark of ${threshold}%.`,
    ),
    `${passed} passed, ${failed} failed, ${errored} errored.`,
    objections.map((objection) => h("p", {}, objection)),
    isIdle &&
      h("p", {}, "This check does not unblock Publish. Only a passing run of the test set, as it is now, does."),
  );
}

/**
 * @param {string} name @param {Maybe<SideScores>} scores @param {Maybe<number>} tokens @param {Maybe<number>} ms
 * @param {boolean} isPartial
 */
function totals(name, scores, tokens, ms, isPartial) {
  const rate =
    scores?.passRate == null ? "not scored" : `${scores.passRate.toFixed(1)}% pass rate${isPartial ? " so far" : ""}`;
  return h(
    "div",
    "step",
    h("strong", {}, `${name}: ${rate}`),
    scores?.passRate != null && !isPartial && note(`Cases: ${passedOf(scores.cases, scores.interval)}`),
    note(`Median ${duration(ms)}`, tokens ? ` · ${plural(tokens, "token")}` : null),
  );
}

/** @param {CheckSide} it */
function side(it) {
  const faults = it.error ? [] : it.scores.filter((score) => score.result !== "Pass" && score.message);
  return tight(
    it.error ? [row(outcome("Error")), text(it.error)] : text(it.text),
    row(it.scores.map((score) => outcome(score.result, score.name))),
    faults.map((score) => h("p", "text muted small", score.message)),
  );
}
