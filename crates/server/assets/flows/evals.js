import { caseTable, rowDialog } from "../datasets/rows.js";
import { estimateLine } from "../evaluations/estimate.js";
import { compareAction, failuresFirst, runState, watchRuns } from "../evaluations/parts.js";
import { can, canRun } from "../lib/access.js";
import { Refusal, get, post } from "../lib/api.js";
import { short, when } from "../lib/format.js";
import { go, query, setQuery } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { trendChart } from "../ui/charts.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { select } from "../ui/forms.js";
import { card, empty, link, muted, note, row, section, spread, stack } from "../ui/layout.js";
import { passedOf, verdictChip } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
import { isApplication, versionName, versionTerm } from "./kinds.js";
import { scheduleSection } from "./schedules.js";
import { attachDataset, editableSettings, mayConfigureSuite, saveSuite, suiteFields } from "./suite.js";

const [CASES_SHOWN, RUNS_SHOWN] = [10, 15];

/** @param {OpenFlow} open */
export async function evalsTab(open) {
  const { flow, status, signal } = open;
  const gate = status.publishGate;
  const runsPage = Number(query().runs) || 1;
  /** @type {[Paged<Evaluation>, {versions: Version[]}, WholeDataset | null]} */
  const [runs, { versions }, dataset] = await Promise.all([
    get(`/flow-suites/${flow.id}/runs`, { page: runsPage, limit: RUNS_SHOWN }),
    get(`/flow-versions/${flow.id}`, { limit: 20 }),
    suiteDataset(gate),
  ]);
  watchRuns(runs.data, signal);
  const mayRun = canRun() && !isApplication(flow);
  const mayConfigure = mayConfigureSuite(flow, gate);
  const earlier = new Set(versions.map((it) => it.sha).filter((sha) => sha !== flow.liveSha));
  const targets = [...(status.draft ? ["draft"] : []), ...(flow.liveSha ? ["live"] : []), ...earlier];
  const version = select(
    targets.map((it) => [it, versionName(it)]),
    null,
    { "aria-label": "Version" },
  );
  const run = async () =>
    go(`/evaluations/${(await post(`/flow-suites/${flow.id}/runs`, { version: version.value })).id}`);
  const add =
    can("datasets:create") &&
    (dataset || mayConfigure) &&
    button(
      "Add case",
      () =>
        rowDialog(dataset?.id ?? (() => beginSuite(open)), null, {
          title: "Add case",
          withGrader: !gate.evaluatorIds.length,
        }),
      { icon: "plus" },
    );
  const estimate = estimateLine(`/flow-suites/${flow.id}/estimate`, () =>
    mayRun && dataset?.total && version.value ? { version: version.value } : null,
  );
  estimate.follow(version);

  return stack(
    spread(
      row(
        mayRun && gate.datasetId && [version, button("Run", run, { kind: "primary", icon: "play" }), estimate.element],
      ),
      mayConfigure && button("Test set settings", () => settingsDialog(open), { icon: "sliders" }),
    ),
    runs.total > 0 && history(flow, runs, gate, runsPage),
    can("datasets:view") &&
      section(
        "Test cases",
        [dataset && link(`/datasets/${dataset.id}`, dataset.name), add],
        dataset?.total
          ? [caseTable(dataset, CASES_SHOWN), pager(dataset.total, CASES_SHOWN)]
          : empty(
              "dataset",
              "No test cases yet",
              "Write one, save a real answer, or choose a dataset in the settings.",
            ),
      ),
    !isApplication(flow) && (await scheduleSection(open)),
  );
}

/** Null if there is none, or it has been deleted. @param {Gate} gate */
async function suiteDataset({ datasetId }) {
  if (!datasetId || !can("datasets:view")) return null;
  return get(`/datasets/set/${datasetId}`, paging(CASES_SHOWN)).catch((error) => {
    if (error instanceof Refusal && error.status === 404) return null;
    throw error;
  });
}

/** Gives the flow a dataset of its own. @param {OpenFlow} open @returns {Promise<string>} */
async function beginSuite({ flow, status: { publishGate: gate } }) {
  const { id } = await post("/datasets/set", { name: `${flow.name} cases` });
  await attachDataset(flow, gate, id);
  return id;
}

/** @param {OpenFlow} open */
async function settingsDialog({ flow, status: { publishGate: gate } }) {
  const values = editableSettings(gate);
  const { main, more } = await suiteFields(values);
  formDialog(
    { title: "Test set settings", submit: "Save", action: () => saveSuite(flow, gate, values) },
    gate.enabled && note("The gate runs this test set, so a change makes an earlier pass out of date."),
    main,
    more,
  );
}

/** @param {Flow} flow @param {Paged<Evaluation>} runs @param {Gate} gate @param {number} page */
function history(flow, { data: runs, total }, gate, page) {
  const points = runs.toReversed().flatMap(({ status, version, figures }) => {
    const { cases, interval } = figures.at(-1) ?? {};
    if (status !== "completed" || !cases || !interval) return [];
    return [{ label: `Run ${version}`, title: passedOf(cases, interval), value: cases.percent / 100, interval }];
  });
  const marksCases = gate.count === "cases";
  const compare = compareAction();
  return card(
    "Run history",
    runs.length > 1 && compare.button,
    points.length > 0 &&
      h(
        "figure",
        {},
        trendChart(
          "The share of cases that passed in each run. The table below has the figures.",
          points,
          marksCases ? gate.threshold / 100 : undefined,
        ),
        note(
          "The share of cases that passed, with 95% intervals. ",
          marksCases
            ? `The dashed line is the threshold of ${gate.threshold}%.`
            : `The threshold of ${gate.threshold}% counts scores.`,
        ),
      ),
    table(runs, [
      [
        "Run",
        (it) => h("div", "run-name", runs.length > 1 && compare.box(it), link(failuresFirst(it), `Run ${it.version}`)),
      ],
      [versionTerm(flow).title, (it) => h("code", {}, short(it.chatflowSha.at(-1) ?? ""))],
      ["Result", (it) => (it.status === "completed" ? verdictChip(it.verdict ?? null) : runState(it))],
      ["Cases", ({ figures }) => figures.slice(-1).map((it) => it.cases && passedOf(it.cases, it.interval))],
      ["When", (it) => muted(when(it.runDate)), "nowrap"],
    ]),
    pager(total, RUNS_SHOWN, page, (to) => setQuery({ runs: to })),
  );
}
