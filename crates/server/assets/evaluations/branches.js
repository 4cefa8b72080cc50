// How the runs of one suite have gone on each branch.

import { when } from "../lib/format.js";
import { trendChart } from "../ui/charts.js";
import { h } from "../ui/dom.js";
import { card, disclosure, link, note } from "../ui/layout.js";
import { passedOf } from "../ui/results.js";

const [MOST_BRANCHES, MOST_RUNS] = [6, 30];

/** @param {Api["EvaluationVersion"][]} versions The oldest first. */
export function branchCharts(versions) {
  const points = versions.flatMap(({ id, branch, version, runDate, figures }) => {
    const { cases, interval } = figures ?? {};
    if (!branch || !cases || !interval) return [];
    const title = `${when(runDate)}: ${passedOf(cases, interval)}`;
    return [{ id, branch, label: `Run ${version}`, title, value: cases.percent / 100, interval }];
  });
  if (points.length < 2) return null;
  const branches = [...new Set(points.toReversed().map((it) => it.branch))].slice(0, MOST_BRANCHES);
  const chart = (/** @type {string} */ branch) => {
    const own = points.filter((it) => it.branch === branch).slice(-MOST_RUNS);
    const latest = own[own.length - 1];
    return card(
      branch,
      null,
      trendChart(`The share of cases that passed in each run on ${branch}.`, own),
      note("Latest: ", link(`/evaluations/${latest.id}`, latest.title)),
    );
  };
  return disclosure("Pass rate by branch", h("div", "charts", branches.map(chart)));
}
