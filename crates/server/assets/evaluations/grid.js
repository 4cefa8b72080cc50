import { get } from "../lib/api.js";
import { cost, count, duration, plural, show } from "../lib/format.js";
import { attempt } from "../ui/buttons.js";
import { conversationView, hasConversation } from "../ui/conversation.js";
import { openDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { captioned, card, chip, columns, disclosure, muted, note, notice, row, text, tight } from "../ui/layout.js";
import {
  outcome,
  passedOf,
  reliabilityOf,
  scoreLine,
  shortfalls,
  sourceList,
  spending,
  stepList,
  verdictChip,
} from "../ui/results.js";

/** @param {Grid} grid */
export function gridTable({ evaluation: run, variants, figures, cases }) {
  /** @param {GridCase} it @param {string} key @param {Child[]} content */
  const opener = (it, key, ...content) => {
    const element = h(
      "button",
      { type: "button", class: "cell", "data-key": `${it.position} ${key}`, tabindex: key !== "case" && -1 },
      content,
    );
    element.addEventListener("click", () => attempt(element, () => caseDialog(run, it)));
    return element;
  };
  const rows = cases.map((it) =>
    h(
      "tr",
      {},
      h(
        "th",
        { scope: "row" },
        opener(
          it,
          "case",
          h("span", it.expected ? "one-line" : "clamp", it.input || it.caseId),
          it.expected && h("span", "one-line muted expected", `Expected: ${it.expected}`),
        ),
      ),
      it.cells.map((cell, index) =>
        h(
          "td",
          {},
          cell ? opener(it, String(index), answer(cell)) : muted(run.status === "pending" ? "Waiting…" : "Not run"),
        ),
      ),
    ),
  );
  const element = h(
    "div",
    { class: "table grid", tabindex: 0, role: "group", "aria-label": "Results" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("th", { scope: "col" }, tight(h("strong", {}, "Case"), plural(variants[0]?.cases.total ?? 0, "case"))),
          variants.map((variant, index) => h("th", { scope: "col" }, variantHead(run, variant, figures[index]))),
        ),
      ),
      h("tbody", {}, rows),
    ),
  );
  element.style.setProperty("--variants", String(variants.length));
  return element;
}

/** @param {GridCell} cell */
function answer({ result, flaky, disagreed, error, output }) {
  return h(
    "span",
    "clamp",
    result ? outcome(result) : chip("Unfinished", "plain", "clock"),
    flaky && chip("Flaky", "info", "compare"),
    disagreed && chip("Judge disagreed", "warn", "compare"),
    error ?? output,
  );
}

/** @param {Evaluation} run @param {Variant} variant @param {Figures} figures */
function variantHead(run, { name, objections, retried = 0, latencyMs, usage, simulatorUsage, metrics }, figures) {
  const { verdict, cases, scores, interval } = figures;
  // A stage's models share the steps before it, so only its own figures charge each model alike.
  const spent = run.stage
    ? [
        metrics?.latencyMs != null && `${duration(metrics.latencyMs)} a case`,
        metrics?.costUsd != null && `${cost(metrics.costUsd)} a case`,
      ]
    : [latencyMs != null && `${duration(latencyMs)} on average`, usage.costUsd && `${cost(usage.costUsd)} in all`];
  const facts = [
    ...shortfalls(figures, run.status === "pending"),
    retried > 0 && `${count(retried)} retried`,
    !run.stage && scores && passedOf(scores),
    ...spent,
    simulatorUsage?.calls && `simulated users: ${plural(simulatorUsage.calls, "call")}${spending(simulatorUsage)}`,
  ];
  return tight(
    row(h("strong", {}, name), verdict && verdictChip(verdict)),
    cases && h("span", {}, passedOf(cases, interval)),
    h("span", {}, facts.filter(Boolean).join(" · ")),
    figures.reliability && h("span", {}, reliabilityOf(figures)),
    verdict && objections?.filter(({ code }) => code !== "threshold").map(({ message }) => h("span", {}, message)),
  );
}

/** @param {Evaluation} run @param {GridCase} it */
async function caseDialog(run, { caseId, position, input }) {
  /** @type {WholeEvaluation} */
  const { results } = await get(`/evaluations/${run.id}`, { caseId });
  const [first] = results;
  const hasRepeats = results.some((result) => result.repeat > 0);
  openDialog({
    title: `Case ${count(position + 1)}`,
    wide: true,
    body: [
      columns(
        captioned("Input", text(first?.input ?? input)),
        first?.expected && captioned("Expected output", text(first.expected)),
      ),
      Object.keys(first?.vars ?? {}).length > 0 && captioned("Variables", h("pre", {}, show(first.vars))),
      first
        ? h(
            "div",
            "charts",
            results.map((result) => resultCard(result, hasRepeats)),
          )
        : note("This case has not been run."),
    ],
  });
}

/** @param {Result} it @param {boolean} hasRepeats */
function resultCard(it, hasRepeats) {
  const isConversation = hasConversation(it);
  return card(
    hasRepeats ? `${it.variant}, repeat ${it.repeat + 1}` : it.variant,
    outcome(it.result),
    isConversation ? conversationView(it) : !it.error && h("div", "bubble text", it.output),
    it.error && notice("warn", text(`Error in ${it.errorStage}: ${it.error}`)),
    note(duration(it.latencyMs), spending(it.usage), it.retried ? ` · replaced ${plural(it.retried, "Error")}` : null),
    it.route && captioned("Route", it.route),
    Boolean(it.sources?.length) && sourceList(it.sources ?? []),
    it.scores.filter((score) => !isConversation || score.turn == null).map(scoreLine),
    Boolean(it.steps?.length) && (it.toolCalls?.length ? disclosure : captioned)("Steps", stepList(it.steps ?? [])),
  );
}
