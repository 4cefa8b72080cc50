// Live scoring: how each version's real answers do.

import { addFailures } from "../cases/bulk.js";
import { can, canAddToTestSet, canFlow, canRun, visibleEvaluators } from "../lib/access.js";
import { get, poll } from "../lib/api.js";
import { count, plural, short, when } from "../lib/format.js";
import { query, refresh, setQuery } from "../lib/router.js";
import { button, messageOf, segments, toast } from "../ui/buttons.js";
import { trendChart } from "../ui/charts.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, ticks } from "../ui/forms.js";
import { card, chip, empty, muted, note, notice, row, section, spread, stack, text, tight } from "../ui/layout.js";
import { passedOf, scoreLine } from "../ui/results.js";
import { saveEdit } from "../ui/saving.js";
import { pager, paging, table } from "../ui/tables.js";
import { versionTerm } from "./kinds.js";

const [VERSIONS_SHOWN, ANSWERS_SHOWN] = [12, 10];
const PERIODS = { 7: "7 days", 30: "30 days", 365: "A year" };

/** @param {OpenFlow} open */
export async function scoringTab(open) {
  const { flow, signal } = open;
  const [path, days, errors] = [`/flow-scoring/${flow.id}`, query().days ?? "30", query().show === "errors"];
  /** @type {[Scoring, Paged<ScoredAnswer>]} */
  const [scoring, answers] = await Promise.all([
    get(path, { days }),
    get(`${path}/failures`, { days, errors, ...paging(ANSWERS_SHOWN) }),
  ]);
  const follow = async () => {
    if (document.querySelector("dialog") || (await get(path, { days })).waiting > 0) return true;
    if (!signal.aborted) refresh();
    return false;
  };
  if (scoring.waiting > 0) poll(signal, follow, (error) => toast(messageOf(error), "bad"));
  const { percent, evaluatorIds, versions, waiting, skipped, outdated } = scoring;
  const isOn = percent > 0 && evaluatorIds.length > 0;
  const mayConfigure = canFlow(flow, "update") && canRun() && can("evaluators:view");
  const leftOut = [
    waiting > 0 && `${count(waiting)} waiting`,
    skipped > 0 && `${count(skipped)} skipped for the budget`,
    outdated > 0 && `${count(outdated)} scored before the evaluators changed`,
  ].filter(Boolean);
  const add = canAddToTestSet() && !errors && answers.total > 0;
  return stack(
    spread(
      row(
        segments("Period", PERIODS, days, (chosen) => setQuery({ days: chosen })),
        muted(isOn ? `${percent}% of answers, by ${plural(evaluatorIds.length, "evaluator")}` : "Live scoring is off"),
      ),
      mayConfigure && button("Scoring settings", () => settingsDialog(path, scoring), { icon: "sliders" }),
    ),
    scoring.isPaused && notice("warn", "This month's budget is used up, so no answer is being scored."),
    versions.length
      ? rates(versions.slice(-VERSIONS_SHOWN), flow)
      : empty(
          "chart",
          "No scored answers yet",
          "Evaluators that need no expected output can score a sample of real answers, in the background.",
        ),
    leftOut.length > 0 && note(`Not counted: ${leftOut.join(", ")}.`),
    versions.length > 0 &&
      section(
        "Answers that did not pass",
        [
          segments("Show", { failures: "Failures", errors: "Errors" }, errors ? "errors" : "failures", (show) =>
            setQuery({ show }),
          ),
          add && button("Save failures as cases", () => addFailures(open, Number(days)), { icon: "plus" }),
        ],
        answers.total ? answerTable(answers.data) : note("There are none in this period."),
        pager(answers.total, ANSWERS_SHOWN),
      ),
  );
}

/** @param {Scoring["versions"]} versions @param {Flow} flow */
function rates(versions, flow) {
  const passed = (/** @type {Api["VersionRate"]} */ it) => passedOf({ ...it.answers, unit: "answers" }, it.interval);
  const points = versions.map((it) => ({
    label: short(it.sha),
    title: passed(it),
    value: it.rate,
    interval: it.interval,
  }));
  const { title, word } = versionTerm(flow);
  return card(
    `Pass rate by ${word}`,
    null,
    h(
      "figure",
      {},
      trendChart(`The share of each ${word}'s answers that passed. The table below has the figures.`, points),
      note(`With 95% intervals. Each ${word} was asked other questions, so a gap may come from those.`),
    ),
    table(versions.toReversed(), [
      [title, ({ sha }) => row(h("code", {}, short(sha)), sha === flow.liveSha && chip("Live"))],
      ["Answers", passed],
      ["Failed", (it) => count(it.answers.failed), "number"],
      ["Errors", (it) => count(it.answers.errored), "number"],
      ["Latest", (it) => muted(when(it.lastDate)), "nowrap"],
    ]),
  );
}

/** @param {ScoredAnswer[]} answers */
function answerTable(answers) {
  return table(
    answers,
    [
      ["Question", (it) => tight(text(it.input), note(`${short(it.sha)} · ${when(it.createdDate)}`))],
      ["Answer", (it) => (it.answer === null ? muted("The flow gave none.") : text(it.answer))],
      ["Why", (it) => tight(it.scores.filter((score) => score.result !== "Pass").map(scoreLine))],
    ],
    "even",
  );
}

/** @param {string} path @param {Scoring} scoring */
async function settingsDialog(path, scoring) {
  const { percent, evaluatorIds } = scoring;
  /** @param {Values} changes @param {Values} base */
  const body = (changes, base) => ({ percent: base.percent, evaluatorIds: base.evaluatorIds, ...changes });
  const values = { percent: evaluatorIds.length ? percent : 10, evaluatorIds };
  formDialog(
    { title: "Scoring settings", submit: "Save", action: () => saveEdit(path, scoring, values, { body }) },
    field(values, "percent", "Percentage of answers", {
      kind: "number",
      min: 0,
      max: 100,
      required: true,
      hint: "They are drawn at random. 0 switches scoring off.",
    }),
    ticks(values, "evaluatorIds", "Evaluators", await visibleEvaluators()),
    note("A judge is sent real messages. What it spends counts toward the budget, and it stops when that is used up."),
  );
}
