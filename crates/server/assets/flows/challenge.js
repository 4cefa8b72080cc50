// Says whether a flow's test set would catch a bad application.

import { canRun } from "../lib/access.js";
import { get, post } from "../lib/api.js";
import { count, plural } from "../lib/format.js";
import { button, messageOf } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { disclosure, note, notice, row, tight } from "../ui/layout.js";
import { withCode } from "../ui/results.js";

const IDS_SHOWN = 12;

/** @type {Record<Api["Decoy"], string>} */
const BEHAVIOURS = {
  nothing: "does nothing",
  echo: "repeats the question",
  swapped: "answers another case",
  corrupted: "changes a number or drops a call",
};

/** `update` asks again, after the settings have changed. @param {Flow} flow */
export function challengeBox(flow) {
  const path = `/flow-suites/${flow.id}/challenge`;
  const element = h("div", { class: "stack tight", role: "group", "aria-label": "Bad applications" });
  let latest = 0;

  /** @param {Promise<Api["ChallengeView"]>} asked */
  async function show(asked) {
    const turn = ++latest;
    const unknown = (/** @type {unknown} */ error) =>
      note(`How a bad application would do is not known. ${messageOf(error)}`);
    const shown = await asked.then(findings, unknown);
    if (turn === latest) fill(element, shown);
  }

  /** @param {Api["ChallengeView"]} view */
  function findings({ decoys, verdict, partial, judging }) {
    const tried = decoys.filter(({ total }) => total > 0);
    const gaps = tried.flatMap(({ name, gaps }) => gaps.map((gap) => ({ name, ...gap })));
    const tone = verdict === "passed" ? "info" : judging || verdict === "undecided" ? "warn" : "bad";
    return [
      notice(
        tone,
        tried.map((decoy) => h("p", {}, sentence(decoy, Boolean(judging)))),
        partial && note(`These figures are from the first ${plural(decoys[0].total, "case")}.`),
        judging && note("The judges were not asked, and were taken to pass every answer."),
      ),
      judging &&
        canRun() &&
        row(
          button("Ask the judges too", () => show(post(path))),
          note(`That takes at most ${plural(judging.calls, "call")}, on ${plural(judging.cases, "case")}.`),
        ),
      !judging && gaps.length > 0 && disclosure("What would close the gaps", gaps.map(gapView)),
    ];
  }

  /** @param {Gate} gate */
  function update({ datasetId }) {
    if (datasetId) return show(get(path));
    latest++;
    fill(element);
  }

  return { element, update };
}

/** @param {Api["DecoyResult"]} decoy @param {boolean} isBound */
function sentence({ name, percent, unit, passesGate, ungraded }, isBound) {
  return [
    `An application that ${BEHAVIOURS[name]} would score ${isBound && percent > 0 ? "at most " : ""}${percent}%`,
    unit === "scores" && " of scores",
    passesGate && h("strong", {}, isBound ? ", and could pass the gate" : ", and would pass the gate"),
    ungraded > 0 ? `. A judge gave no verdict on ${plural(ungraded, "case")}.` : ".",
  ];
}

/** @param {Api["GapFound"] & {name: Api["Decoy"]}} gap */
function gapView({ name, advice, caseIds }) {
  const more = caseIds.length - IDS_SHOWN;
  return tight(
    h("strong", {}, `An application that ${BEHAVIOURS[name]} passes ${plural(caseIds.length, "case")}.`),
    h("p", {}, withCode(advice)),
    h("p", "text muted small", caseIds.slice(0, IDS_SHOWN).join(", "), more > 0 && `, and ${count(more)} more`),
  );
}
