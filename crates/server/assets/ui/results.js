// How an outcome looks, wherever it is shown. Each has a word and a shape of its own, as well as a colour.

import { cost, count, duration, percent, plural, range, show } from "../lib/format.js";
import { h } from "./dom.js";
import { captioned, chip, disclosure, muted, note, notice, row, spread, text, tight } from "./layout.js";

/** @param {string} result @param {string | null} [name] */
export function outcome(result, name) {
  const label = name ? `${name}: ${result}` : result;
  if (result === "Pass") return chip(label, "good", "check");
  if (result === "Fail") return chip(label, "bad", "cross");
  return result === "Unscored" ? chip(label, "plain", "dash") : chip(label, "warn", "alert");
}

/** @param {string | null} verdict */
export function verdictChip(verdict) {
  if (verdict === "passed") return chip("Passed", "good", "check");
  return verdict === "failed" ? chip("Failed", "bad", "cross") : chip("Undecided", "warn", "alert");
}

/** @param {{unit: string, passed: number, total: number}} share @param {Interval | null} [interval] */
export function passedOf({ unit, passed, total }, interval) {
  const caption = interval ? ` (95% CI ${range(interval)}${interval.judgeNoise ? ", incl. judge noise" : ""})` : "";
  return `${count(passed)}/${count(total)} ${unit} passed${caption}`;
}

/** @param {Share} share */
export const rateOf = ({ percent, unit }) => `${percent}% of ${unit} passed`;

/** @param {GateOutcome} outcome */
export const againstMark = ({ passRate, count: unit, threshold }) =>
  `${passRate}%${unit ? ` of ${unit}` : ""} passed, against a threshold of ${threshold}%`;

/** The cases that did not pass, by cause. @param {Figures} figures @param {boolean} isRunning */
export function shortfalls({ cases, failed, errors, unscored, unasked }, isRunning) {
  return [
    cases && `${count(failed)} failed`,
    plural(errors, "error"),
    unscored > 0 && `${count(unscored)} unscored`,
    unasked > 0 && `${count(unasked)} ${isRunning ? "to go" : "not asked"}`,
  ].filter(Boolean);
}

/** @param {Score} score */
export function scoreLine(score) {
  const verdicts = (score.samples ?? []).map((sample, index) =>
    h(
      "li",
      {},
      row(outcome(sample.result, `Sample ${index + 1}`), sample.score != null && muted(`Score ${sample.score}`)),
      text(sample.reason),
    ),
  );
  return tight(
    row(
      outcome(score.result),
      h("strong", {}, score.name),
      score.score != null && muted(`Score ${+score.score.toFixed(3)}`),
      score.disagreed && chip("Judge disagreed", "warn", "compare"),
    ),
    score.message && h("p", "text muted small", score.message),
    score.note && h("p", "text muted small", `Note: ${score.note}`),
    score.mismatches?.map(mismatchView),
    verdicts.length > 1 && disclosure("Show verdicts", h("ol", "stack tight", verdicts)),
    score.log && disclosure("Log", h("pre", {}, score.log)),
    score.raw && disclosure("The grader's reply", h("pre", {}, score.raw)),
  );
}

/** @param {Api["CallMismatch"]} mismatch */
function mismatchView({ expected, actual, difference }) {
  const call = (/** @type {string | null} */ it) => (it === null ? muted("No call") : h("code", {}, it));
  return h(
    "div",
    "mismatch small",
    captioned("Expected call", call(expected)),
    captioned("Actual call", call(actual), difference && h("p", {}, h("mark", {}, difference))),
  );
}

/** The chance that a case passes every one of its repeats. @param {Figures} figures */
export function reliabilityOf({ reliability }) {
  if (!reliability) return null;
  const { passAll, passAny } = reliability;
  return `A case passes all ${passAll.length} tries ${percent(passAll.at(-1))} of the time, and at least one ${percent(passAny.at(-1))}`;
}

/** Shows what stands between backticks as code. @param {string} words */
export const withCode = (words) => words.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** Settings that may not do what their author expects. @param {string[]} notes */
export function runNotes(notes) {
  return notes.length > 0 && notice("info", ...notes.map((it) => h("p", "text", withCode(it))));
}

/** @param {Usage | undefined} usage */
export function spending(usage) {
  if (!usage?.calls) return "";
  const priced = usage.costUsd == null ? "" : ` · ${cost(usage.costUsd)}`;
  return ` · ${count(usage.inputTokens)} in, ${count(usage.outputTokens)} out tokens${priced}`;
}

/** @param {StepRecord[]} steps */
export function stepList(steps) {
  return h(
    "ol",
    { class: "stack tight", "aria-label": "Steps" },
    steps.map((step, index) => {
      const summary = [
        h("strong", {}, `${index + 1}. ${step.id ?? step.kind}`),
        " ",
        step.error && outcome("Error"),
        h("span", "muted small", step.model && ` ${step.model} ·`, ` ${duration(step.ms)}`, spending(step.usage)),
      ];
      return h("li", "step", disclosure(summary, stepDetail(step)));
    }),
  );
}

/** @param {StepRecord} step */
export function stepDetail(step) {
  return [
    step.input && captioned("Input", h("pre", {}, step.input)),
    step.thinking && captioned("Thinking, which is not scored", h("pre", {}, step.thinking)),
    step.log && captioned("Log", h("pre", {}, step.log)),
    step.output && captioned("Output", h("pre", {}, step.output)),
    step.error && notice("warn", text(step.error)),
    step.choice &&
      captioned(
        "Route",
        step.choice.route,
        step.choice.confidence != null && `, with confidence ${step.choice.confidence.toFixed(2)}`,
      ),
    step.wouldSend != null && captioned("Would have sent", h("pre", {}, show(step.wouldSend))),
    step.outages?.map((outage) => note(outage)),
    step.attempts > 1 && note(plural(step.attempts, "attempt")),
    step.truncated && note("The answer was cut at the step's token limit."),
  ];
}

/** Addresses are shown as text: they come from documents, which nobody has vouched for. @param {Source[]} sources */
export function sourceList(sources) {
  return captioned(
    "Sources",
    h(
      "ol",
      {},
      sources.map((it) => h("li", {}, spread(it.title, note(it.url ?? it.source)))),
    ),
  );
}
