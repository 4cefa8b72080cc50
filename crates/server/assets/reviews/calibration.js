// How a judge does against the labels that people gave.

import { encodingField } from "../datasets/upload.js";
import { summary } from "../evaluators/fields.js";
import { can } from "../lib/access.js";
import { download, get, poll, post, remove } from "../lib/api.js";
import { count, percent, plural, range } from "../lib/format.js";
import { go, query, refresh, setQuery } from "../lib/router.js";
import { button, iconButton, messageOf, segments, toast } from "../ui/buttons.js";
import { confirmDelete, formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, labelled } from "../ui/forms.js";
import { chip, disclosure, empty, figures, muted, note, notice, page, progress, row } from "../ui/layout.js";
import { section, spread, text, tight } from "../ui/layout.js";
import { outcome } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";

/** With fewer of either kind, a corrected rate's interval is too wide to be of use. */
const ENOUGH = 30;

/** @param {Evaluator} evaluator */
export const isJudge = ({ type }) => ["judge", "llm", "similar"].includes(type);

/** @param {Visit} visit */
export async function calibrationPage({ id, signal }) {
  const [path, shown] = [`/evaluators/${id}`, query().show === "all" ? "all" : "misjudged"];
  /** @type {[Evaluator, Calibration, Paged<Label>]} */
  const [evaluator, calibration, labels] = await Promise.all([
    get(path),
    get(`${path}/calibration`),
    get(`${path}/labels`, { misjudged: shown === "misjudged", ...paging() }),
  ]);
  const follow = async () => {
    /** @type {Calibration} */
    const now = await get(`${path}/calibration`);
    const isSame = now.isMeasuring && now.unmeasured === calibration.unmeasured;
    if (isSame || document.querySelector("dialog")) return true;
    if (!signal.aborted) refresh();
    return false;
  };
  if (calibration.isMeasuring) poll(signal, follow, (error) => toast(messageOf(error), "bad"));
  const actions = [
    calibration.labels > 0 && button("Export labels", () => download(`${path}/labels/export`), { icon: "download" }),
    can("evaluations:update") && [
      button("Import labels", () => importDialog(path), { icon: "upload" }),
      button("Review answers", () => go(`${path}/review`), { kind: "primary", icon: "play" }),
    ],
  ];
  return page(
    {
      title: evaluator.name,
      about: h("span", "clamp", summary(evaluator)),
      badges: calibration.model && chip(calibration.model),
      back: ["/evaluators", "Evaluators"],
      actions,
    },
    calibration.labels === 0
      ? empty(
          "evaluator",
          "This judge has not been checked yet",
          "Mark some of its answers right or wrong, and see how often it agrees with you.",
        )
      : [
          state(path, calibration),
          rates(calibration),
          section(
            "Labelled answers",
            segments("Show", { misjudged: "Where it was wrong", all: "All" }, shown, (show) => setQuery({ show })),
            labels.total ? labelTable(path, labels.data) : note("It agrees with every label that it was asked about."),
            pager(labels.total),
          ),
        ],
  );
}

/** @param {string} path @param {Calibration} calibration */
function state(path, { labels, measured, unmeasured, isMeasuring, agreement: { errored }, model }) {
  if (isMeasuring) {
    return notice(
      "info",
      `The judge is being measured: ${count(measured)} of ${plural(labels, "label")}.`,
      progress(measured, labels, "Labels judged"),
    );
  }
  if (!model) return notice("warn", "Give this evaluator a model, or give the workspace a default judge.");
  const gaps = [
    unmeasured > 0 && `${model} has not been asked about ${plural(unmeasured, "label")}.`,
    errored > 0 && `It gave an Error for ${plural(errored, "label")}, which neither rate counts.`,
  ].filter(Boolean);
  const measure = can("evaluations:update") && button("Measure", () => post(`${path}/calibration`).then(refresh));
  return gaps.length > 0 && notice("warn", spread(gaps.join(" "), measure));
}

/** @param {Calibration} calibration */
function rates({ sensitivity, specificity, rightAnswers: right, wrongAnswers: wrong, agreement }) {
  const { rightPassed, wrongFailed } = agreement;
  return tight(
    figures([
      ["Sensitivity", [withRange(sensitivity), note(`It passed ${rightPassed} of ${plural(right, "right answer")}.`)]],
      ["Specificity", [withRange(specificity), note(`It failed ${wrongFailed} of ${plural(wrong, "wrong answer")}.`)]],
    ]),
    Math.min(right, wrong) < ENOUGH &&
      note(`Aim for ${ENOUGH} labels of each kind. With fewer, the intervals are wide.`),
  );
}

/** @param {Maybe<Rate>} it */
export function withRange(it) {
  return it ? [percent(it.rate), " ", h("span", "muted small nowrap", `(95% CI ${range(it)})`)] : muted("Not known");
}

/** @param {string} path @param {Label[]} labels */
function labelTable(path, labels) {
  const discard = (/** @type {Label} */ it) =>
    confirmDelete("this label", "The answer can then come up for review again.", () =>
      remove(`${path}/labels/${it.id}`),
    );
  return table(labels, [
    ["Question", (it) => tight(text(it.input), it.expected && h("p", "text muted small", `Expected: ${it.expected}`))],
    ["Answer", (it) => text(it.answer)],
    ["Label", (it) => tight(h("strong", {}, it.label === "right" ? "Right" : "Wrong"), note(it.author))],
    [
      "Judge",
      ({ verdict }) =>
        verdict ? tight(row(outcome(verdict.result)), h("p", "text muted small", verdict.message)) : muted("Not asked"),
    ],
    ["Actions", (it) => can("evaluations:update") && iconButton("trash", "Delete label", () => discard(it)), "actions"],
  ]);
}

/** @param {string} path */
function importDialog(path) {
  /** @type {Values} */
  const options = {};
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.xlsx,.json,.jsonl", required: true });
  const action = async () => {
    const body = new FormData();
    for (const [name, value] of Object.entries({ ...options, file: picker.files?.[0] }))
      if (value) body.set(name, value);
    const { imported, notes } = await post(`${path}/labels/import`, body);
    toast([`Imported ${plural(imported, "label")}.`, ...notes].join(" "));
  };
  formDialog(
    { title: "Import labels", submit: "Import", action },
    labelled("File", picker, "CSV, TSV, Excel or JSON, with the columns input, answer and label (right or wrong)."),
    encodingField(options),
    disclosure("Format", field(options, "sheet", "Sheet")),
    note("The judge is then asked about each answer. Pick them at random, and label them without its verdicts."),
  );
}
