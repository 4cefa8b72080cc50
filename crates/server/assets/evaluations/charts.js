import { cost, count, duration, percent, plural } from "../lib/format.js";
import { barChart } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { card, disclosure, note, stack } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { verdictSentence } from "./compare.js";

/** @typedef {Required<Api["StageMetrics"]>} Metrics */
/** @typedef {{[Key in keyof Metrics]: Metrics[Key] extends number | null ? Key : never}[keyof Metrics]} Figure */

/** @type {[metric: Figure, title: string, format: (value: number) => string, about: string][]} */
const CHARTS = [
  ["accuracy", "Accuracy", percent, "Of the examples with reference outputs, with its 95% interval."],
  ["costUsd", "Cost", cost, "An estimate per example, without retrieval."],
  ["tokens", "Tokens", count, "Model input and output per example."],
  ["latencyMs", "Latency", duration, "The average time per example."],
  ["autonomy", "Autonomy", percent, "Turns that completed without a fallback or a refusal."],
  ["errorRate", "Error rate", percent, "Executions that had a technical error."],
];

/** @type {[metric: Figure, title: string, format: (value: number) => string][]} */
const FIGURES = [
  ["quality", "Answer quality", percent],
  ["hitRate", "Source in the top six", percent],
  ["meanReciprocalRank", "Mean reciprocal rank", (value) => value.toFixed(2)],
  ["latencyMedianMs", "Median time", duration],
  ["latencyP95Ms", "95th percentile", duration],
];

/** @param {Variant[]} variants */
export function stageCharts(variants) {
  const charts = CHARTS.map(([metric, title, format, about]) => {
    const bars = variants.map(({ name, metrics }) => ({
      label: name,
      value: metrics?.[metric] ?? null,
      interval: metric === "accuracy" ? metrics?.accuracyInterval : null,
    }));
    return card(title, null, barChart(bars, format, format === percent ? 1 : undefined), note(about));
  });
  const verdicts = variants.map(
    ({ name, againstFirst }) =>
      againstFirst &&
      h(
        "p",
        "muted",
        verdictSentence(againstFirst, variants[0].name, name),
        againstFirst.erroredAfterPass
          ? ` That leaves out ${plural(againstFirst.erroredAfterPass, "case")} that went from Pass to Error.`
          : null,
      ),
  );
  return stack(
    h("div", "charts six", charts),
    h("div", {}, verdicts),
    disclosure("More figures", moreFigures(variants)),
  );
}

/** @param {Variant[]} variants */
function moreFigures(variants) {
  /** @param {"confusion" | "thresholds"} key @returns {Values[]} */
  const gathered = (key) =>
    variants.flatMap(({ name, metrics }) =>
      (metrics?.[key] ?? []).map((/** @type {Values} */ it) => ({ ...it, name })),
    );
  const [routes, thresholds] = [gathered("confusion"), gathered("thresholds")];
  /** @type {import("../ui/tables.js").Column<Variant>[]} */
  const known = FIGURES.filter(([metric]) => variants.some((it) => it.metrics?.[metric] != null)).map(
    ([metric, title, format]) => [
      title,
      ({ metrics }) => (metrics?.[metric] == null ? "–" : format(metrics[metric])),
      "number",
    ],
  );
  return [
    table(variants, [["Model", (it) => it.name], ...known]),
    routes.length > 0 &&
      table(routes, [
        ["Model", (it) => it.name],
        ["Expected route", (it) => it.expected],
        ["Route taken", (it) => it.taken ?? "None: an Error"],
        ["Executions", (it) => count(it.count), "number"],
      ]),
    thresholds.length > 0 &&
      table(thresholds, [
        ["Model", (it) => it.name],
        ["Confidence", (it) => it.threshold, "number"],
        ["Skips the classifier", (it) => percent(it.coverage), "number"],
        ["Right when it does", (it) => percent(it.precision), "number"],
      ]),
  ];
}
