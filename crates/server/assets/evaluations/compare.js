import { get } from "../lib/api.js";
import { count, plural, when } from "../lib/format.js";
import { query, setQuery } from "../lib/router.js";
import { wordDiff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { byName, choice } from "../ui/forms.js";
import { captioned, chip, columns, empty, link, muted, note, notice, page, row } from "../ui/layout.js";
import { section, text, tight } from "../ui/layout.js";
import { outcome, passedOf } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
import { PHASES, beganSentence } from "./flips.js";
import { addressOf } from "./parts.js";

const CASES_SHOWN = 10;

/** @typedef {{run: WholeEvaluation, variant: Variant}} Side */

/** @type {["regressed" | "fixed" | "errored" | "changed" | "added" | "removed", title: string, about?: string][]} */
const GROUPS = [
  ["regressed", "Regressed"],
  ["fixed", "Fixed"],
  ["errored", "No verdict", "An Error, or no score, on one side or both. They are left out of the test."],
  ["changed", "Expected output changed", "They are left out of the test."],
  ["added", "Added", "Only in B. They are not failures, and are left out of the test."],
  ["removed", "Removed", "Only in A. They are not failures, and are left out of the test."],
];

/** @param {Comparison} comparison @param {string} a @param {string} b */
export function verdictSentence({ verdict, pValue, pairs: { regressed, fixed, bothPass, bothFail } }, a, b) {
  const flips = `${plural(regressed, "case")} regressed and ${count(fixed)} ${fixed === 1 ? "was" : "were"} fixed`;
  if (pValue === null) return `So far ${flips}. A run that stopped early is no random sample, so there is no test.`;
  if (verdict !== "undecided") return `${b} is ${verdict} than ${a}: ${flips}, which is more than chance explains.`;
  if (regressed + fixed > 0) return `There is no clear change from ${a} to ${b}: ${flips}, which could be chance.`;
  return bothPass + bothFail > 0
    ? `No case flipped between Pass and Fail from ${a} to ${b}.`
    : `${a} and ${b} share no scored case, so they cannot be compared.`;
}

export async function comparePage() {
  const { a, b, variantA, variantB } = query();
  const read = (/** @type {string | undefined} */ id) =>
    id ? get(`/evaluations/${encodeURIComponent(id)}`, paging(CASES_SHOWN)) : null;
  /** @type {[Paged<Evaluation>, WholeEvaluation | null, WholeEvaluation | null]} */
  const [{ data: recent }, runA, runB] = await Promise.all([get("/evaluations", { limit: 200 }), read(a), read(b)]);
  const head = {
    title: "Compare runs",
    about: "Did B get better or worse than A? Cases are paired, and those that flipped come first.",
  };
  if (!recent.length)
    return page(
      head,
      empty("compare", "Nothing to compare yet", "Start a test run, change the flow, and run it again."),
    );

  /** @param {WholeEvaluation | null} run @param {string | undefined} name @param {number} fallback */
  const sideOf = (run, name, fallback) =>
    run && {
      run,
      variant: run.variants.find((it) => it.name === name) ?? /** @type {Variant} */ (run.variants.at(fallback)),
    };
  const [sideA, sideB] = [sideOf(runA, variantA, a === b ? 0 : -1), sideOf(runB, variantB, -1)];
  const pickers = columns(picker("A", sideA, recent), picker("B", sideB, recent));
  if (!sideA || !sideB)
    return page(head, pickers, empty("compare", "Pick two runs", "A is the earlier one, or the one that you trust."));

  /** @type {ComparisonView} */
  const comparison = await get("/evaluations/compare", {
    a,
    b,
    variantA: sideA.variant.name,
    variantB: sideB.variant.name,
  });
  /** @param {string[]} ids @param {string} key Under which the address keeps the page. */
  const paged = async (ids, key) => {
    const at = Number(query()[key]) || 1;
    return [
      await pairTable(sideA, sideB, ids.slice((at - 1) * CASES_SHOWN, at * CASES_SHOWN), comparison),
      pager(ids.length, CASES_SHOWN, at, (to) => setQuery({ [key]: to })),
    ];
  };
  /** @param {"regressed" | "fixed"} key */
  const byBeginning = (key) =>
    (comparison.groups ?? [])
      .filter((group) => group[key].length > 0)
      .toSorted((one, other) => other[key].length - one[key].length)
      .map(async ({ beganAt, [key]: ids }) =>
        tight(
          h("h3", {}, beganSentence(key, ids.length, comparison[key].length, beganAt)),
          beganAt === "judge" && note("Every step gave the same output, and it was scored differently."),
          await paged(ids, `${key}-${beganAt}`),
        ),
      );
  const groups = GROUPS.filter(([key]) => comparison[key].length > 0).map(async ([key, title, about]) =>
    section(
      `${title} (${count(comparison[key].length)})`,
      null,
      about && note(about),
      await (key === "regressed" || key === "fixed" ? Promise.all(byBeginning(key)) : paged(comparison[key], key)),
    ),
  );
  const all = pairTable(sideA, sideB, [...new Set(sideB.run.results.map((it) => it.caseId))], comparison);
  const [shown, allShown] = await Promise.all([Promise.all(groups), all]);
  return page(
    head,
    pickers,
    verdictBox(comparison, [sideA, sideB]),
    shown,
    section("Every case of B", null, allShown, pager(sideB.run.totalCases, CASES_SHOWN)),
  );
}

/** @param {"A" | "B"} letter @param {Side | null} side @param {Evaluation[]} recent */
function picker(letter, side, recent) {
  const [key, variantKey] = [letter.toLowerCase(), `variant${letter}`];
  const values = { [key]: side?.run.id, [variantKey]: side?.variant.name };
  const runs = side && !recent.some((it) => it.id === side.run.id) ? [...recent, side.run] : recent;
  const names = byName(
    runs.map(({ id, name, version, runDate, author }) => ({
      id,
      name: `${name}${author ? ` v${version}` : ""}, ${when(runDate)}`,
    })),
    "Choose a run",
  );
  const pageKeys = GROUPS.flatMap(([group]) => [group, ...Object.keys(PHASES).map((phase) => `${group}-${phase}`)]);
  const figures = side?.run.figures.find((it) => it.variant === side.variant.name);
  const firstPages = Object.fromEntries(pageKeys.map((pageKey) => [pageKey, null]));
  return h(
    "div",
    "card stack tight",
    choice(values, key, `Run ${letter}`, names, {
      changed: () => setQuery({ ...firstPages, [key]: values[key], [variantKey]: null }),
    }),
    side &&
      side.run.variants.length > 1 &&
      choice(
        values,
        variantKey,
        `Variant ${letter}`,
        side.run.variants.map(({ name }) => [name, name]),
        { changed: () => setQuery({ ...firstPages, ...values }) },
      ),
    side &&
      row(
        figures?.cases && muted(passedOf(figures.cases, figures.interval)),
        link(addressOf(side.run), `Open ${letter}`),
      ),
  );
}

/** @param {ComparisonView} comparison @param {Side[]} sides */
function verdictBox(comparison, sides) {
  const { verdict, difference, pValue, pairedCases: paired, intervalCaveat, errored, erroredAfterPass } = comparison;
  const signed = (/** @type {number} */ share) => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)}`;
  return notice(
    verdict === "better" ? "good" : verdict === "worse" ? "bad" : "info",
    h("p", "verdict", verdictSentence(comparison, "A", "B")),
    paired > 0 &&
      difference &&
      pValue != null &&
      h(
        "p",
        {},
        `Over ${plural(paired, "paired case")}, the pass rate moved by ${signed(difference.value)} points `,
        `(95% CI ${signed(difference.low)} to ${signed(difference.high)}, ${pValue < 0.001 ? "p < 0.001" : `p = ${pValue.toFixed(3)}`}).`,
      ),
    intervalCaveat && h("p", {}, intervalCaveat),
    comparison.changedParts.map((sentence) => h("p", "text", sentence)),
    sides.some(({ run }) => run.partial) &&
      h("strong", {}, "A run is partial, so this compares only the cases that it asked."),
    errored.length > 0 &&
      h(
        "strong",
        {},
        `This leaves out ${plural(errored.length, "case")} with no verdict`,
        erroredAfterPass ? `, of which ${count(erroredAfterPass)} passed in A.` : ".",
      ),
    sides.some(({ run }) => run.status !== "completed") && h("strong", {}, "One of the runs has not finished."),
  );
}

/** @param {Side} a @param {Side} b @param {string[]} ids @param {Comparison} comparison */
async function pairTable(a, b, ids, { regressed, fixed, flips }) {
  /** @param {Side} side @param {string} caseId */
  const resultsOf = async ({ run, variant }, caseId) => {
    const isAtHand = run.results.some((it) => it.caseId === caseId);
    /** @type {WholeEvaluation} */
    const { results } = isAtHand ? run : await get(`/evaluations/${run.id}`, { caseId });
    return results.filter((it) => it.caseId === caseId && it.variant === variant.name);
  };
  const pairs = await Promise.all(
    ids.map(async (id) => {
      const sides = await Promise.all([resultsOf(a, id), resultsOf(b, id)]);
      const [old, next] = sides.map((repeats) => repeats.find((it) => it.result !== "Pass") ?? repeats.at(0));
      const answers =
        old?.output != null && next?.output != null
          ? wordDiff(old.output, next.output)
          : [old, next].map((it) => text(it?.error ?? it?.output));
      const steps = firstDifference(flips.find((flip) => flip.caseId === id));
      const cells = sides.map((repeats, index) =>
        repeats.length
          ? tight(row(repeats.map((it) => outcome(it.result))), answers[index], steps[index])
          : muted("Not in this run"),
      );
      return { id, shown: next ?? old, cells };
    }),
  );
  return table(
    pairs,
    [
      [
        "Case",
        ({ id, shown }) =>
          tight(
            text(shown?.input ?? id),
            shown?.expected && h("p", "text muted small", `Expected: ${shown.expected}`),
            row(
              regressed.includes(id) && chip("Regressed", "bad", "down"),
              fixed.includes(id) && chip("Fixed", "good", "up"),
            ),
          ),
      ],
      ["A", (it) => it.cells[0]],
      ["B", (it) => it.cells[1]],
    ],
    "even answers",
  );
}

/** What the step at which a case flipped gave on each side, unless that is the answer itself. @param {Flip} [flip] */
function firstDifference(flip) {
  if (!flip?.step || (flip.stepA === flip.a && flip.stepB === flip.b)) return [];
  const { step, stepA, stepB, beganAt, turn } = flip;
  const caption = `${beganAt === "toolCall" ? "The first call that differs" : `The step ${step} gave`}${turn == null ? "" : `, in turn ${turn + 1}`}`;
  const outputs =
    stepA !== null && stepB !== null
      ? wordDiff(stepA, stepB)
      : [stepA, stepB].map((output) => (output === null ? muted("There is no such step.") : text(output)));
  return outputs.map((output) =>
    h(
      "div",
      "step small",
      captioned(caption, output),
      stepA === stepB && note("It starts alike, and differs further on."),
    ),
  );
}
