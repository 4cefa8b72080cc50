import { get } from "../lib/api.js";
import { count, plural, when } from "../lib/format.js";
import { query, setQuery } from "../lib/router.js";
import { wordDiff } from "../ui/diff.js";
import { h } from "../ui/dom.js";
import { byName, choice } from "../ui/forms.js";
import { chip, columns, empty, link, muted, note, notice, page, row, section, text, tight } from "../ui/layout.js";
import { outcome, passedOf } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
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
export function verdictSentence({ verdict, pairs: { regressed, fixed, bothPass, bothFail } }, a, b) {
  const flips = `${plural(regressed, "case")} regressed and ${count(fixed)} ${fixed === 1 ? "was" : "were"} fixed`;
  if (verdict !== "undecided") return `${b} is ${verdict} than ${a}: ${flips}, which is more than chance explains.`;
  if (regressed + fixed > 0)
    return `It is not clear whether ${b} is better or worse than ${a}: ${flips}, which could be chance.`;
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
    title: "Compare",
    about: "Did B get better or worse than A? Cases are paired, and those that flipped come first.",
  };
  if (!recent.length)
    return page(
      head,
      empty("compare", "Nothing to compare yet", "Run an evaluation, change the flow, and run it again."),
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

  /** @type {Comparison} */
  const comparison = await get("/evaluations/compare", {
    a,
    b,
    variantA: sideA.variant.name,
    variantB: sideB.variant.name,
  });
  const groups = GROUPS.filter(([key]) => comparison[key].length > 0).map(async ([key, title, about]) => {
    const [ids, at] = [comparison[key], Number(query()[key]) || 1];
    return section(
      `${title} (${count(ids.length)})`,
      null,
      about && note(about),
      await pairTable(sideA, sideB, ids.slice((at - 1) * CASES_SHOWN, at * CASES_SHOWN), comparison),
      pager(ids.length, CASES_SHOWN, at, (to) => setQuery({ [key]: to })),
    );
  });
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
    runs.map(({ id, name, version, runDate }) => ({ id, name: `${name} v${version}, ${when(runDate)}` })),
    "Choose a run",
  );
  const firstPages = Object.fromEntries(GROUPS.map(([group]) => [group, null]));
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
      row(muted(passedOf(side.variant.cases, side.variant.interval)), link(addressOf(side.run), `Open ${letter}`)),
  );
}

/** @param {Comparison} comparison @param {Side[]} sides */
function verdictBox(comparison, sides) {
  const { verdict, difference, pValue, pairs, errored, erroredAfterPass } = comparison;
  const signed = (/** @type {number} */ share) => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)}`;
  const paired = pairs.bothPass + pairs.bothFail + pairs.regressed + pairs.fixed;
  return notice(
    verdict === "better" ? "good" : verdict === "worse" ? "bad" : "info",
    h("p", "verdict", verdictSentence(comparison, "A", "B")),
    paired > 0 &&
      h(
        "p",
        {},
        `Over ${plural(paired, "paired case")}, the pass rate moved by ${signed(difference.value)} points `,
        `(95% CI ${signed(difference.low)} to ${signed(difference.high)}, ${pValue < 0.001 ? "p < 0.001" : `p = ${pValue.toFixed(3)}`}).`,
      ),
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
async function pairTable(a, b, ids, { regressed, fixed }) {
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
      const cells = sides.map((repeats, index) =>
        repeats.length ? tight(row(repeats.map((it) => outcome(it.result))), answers[index]) : muted("Not in this run"),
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
