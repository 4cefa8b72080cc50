// One run: its cases by its variants, filled in as they finish.

import { can, canAll, canRun } from "../lib/access.js";
import { get, poll, post } from "../lib/api.js";
import { count, when } from "../lib/format.js";
import { go, noteQuery, query, refresh } from "../lib/router.js";
import { correctedRates } from "../reviews/corrected.js";
import { button, iconButton, linkButton, messageOf, segments, toast } from "../ui/buttons.js";
import { exportButton, formDialog } from "../ui/dialogs.js";
import { h, redraw } from "../ui/dom.js";
import { select } from "../ui/forms.js";
import { empty, link, muted, notice, page, progress, row, spread, stack } from "../ui/layout.js";
import { runNotes } from "../ui/results.js";
import { branchCharts } from "./branches.js";
import { breakdown } from "./breakdown.js";
import { stageCharts } from "./charts.js";
import { estimateLine } from "./estimate.js";
import { gridTable } from "./grid.js";
import { STAGES, addressOf, deleteRun, labelChips, rateChips, runState } from "./parts.js";
import { regradeDialog } from "./regrade.js";

const FILTERS = {
  all: "All",
  notPassed: "Not passed",
  failures: "Failures",
  errored: "Errors",
  unscored: "Unscored",
  different: "Different",
  flaky: "Flaky",
};
const FORMATS = { csv: "CSV", json: "JSON", html: "HTML", markdown: "Markdown", junit: "JUnit" };
const CASES_SHOWN = 50;

/** @param {Visit} visit */
export async function resultPage({ id, signal }) {
  // `pages` holds where each page so far began, since the server can only say where the next one does.
  const starts = () => query().pages?.split(",") ?? [];
  const read = () => {
    const { filter, q, tag, evaluator } = query();
    return readGrid(id, { filter, q, tag, evaluator, from: starts().at(-1) }, signal);
  };
  /** @type {[Grid, {versions: Api["EvaluationVersion"][]}]} */
  const [first, { versions }] = await Promise.all([read(), get(`/evaluations/versions/${id}`)]);
  const run = first.evaluation;
  const isPending = run.status === "pending";

  const [state, top, filters, body] = [row(), stack(), row(), stack()];
  let [latest, timer] = [0, 0];

  /** @param {Grid} grid */
  function draw(grid) {
    const { evaluation, variants, cases, next } = grid;
    const turn = (/** @type {unknown[]} */ pages) =>
      narrow({ pages: pages.join(",") }).then(() => filters.scrollIntoView({ block: "nearest" }));
    redraw(state, runState(evaluation), variants.length === 1 && rateChips(evaluation), labelChips(evaluation));
    redraw(
      top,
      branchCharts(versions),
      isPending && progress(evaluation.completed, evaluation.total, "Executions done"),
      runNotes(grid.notes),
      run.stage && stageCharts(variants),
      !isPending && breakdown(variants, query(), (changes) => narrow({ ...changes, pages: null })),
    );
    redraw(
      filters,
      segments("Show", FILTERS, query().filter ?? "all", (filter) =>
        narrow({ filter: filter === "all" ? null : filter, pages: null }),
      ),
      Object.entries({ tag: "Tag", evaluator: "Not passed by" }).map(
        ([key, words]) =>
          query()[key] &&
          button(`${words}: ${query()[key]}`, () => narrow({ [key]: null, pages: null }), { icon: "cross" }),
      ),
    );
    const scrolled = body.querySelector(".grid")?.scrollLeft ?? 0;

    redraw(
      body,
      gridTable(grid),
      !cases.length &&
        empty("evaluation", isPending ? "Nothing here yet" : "No case matches", "Try another filter or search."),
      (next !== null || starts().length > 0) &&
        spread(
          muted(`Page ${count(starts().length + 1)}`),
          row(
            button("Previous", () => turn(starts().slice(0, -1)), { disabled: !starts().length }),
            button("Next", () => turn([...starts(), next]), { disabled: next === null }),
          ),
        ),
    );
    body.querySelector(".grid")?.scrollTo(scrolled, 0);
  }

  async function update() {
    const turn = ++latest;
    const grid = await read();
    if (turn === latest && !signal.aborted) draw(grid);
    return grid;
  }

  /** @param {Values} changes */
  function narrow(changes) {
    noteQuery(changes);
    return update();
  }

  const failed = (/** @type {unknown} */ error) => toast(messageOf(error), "bad");
  const search = h("input", {
    type: "search",
    name: "q",
    "aria-label": "Search",
    placeholder: "Search",
    value: query().q,
  });
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(
      () => location.pathname.endsWith(id) && narrow({ q: search.value, pages: null }).catch(failed),
      200,
    );
  });
  const follow = async () => {
    if ((await update()).evaluation.status === "pending") return true;
    if (!signal.aborted) refresh();
    return false;
  };
  if (isPending) poll(signal, follow, failed);

  draw(first);
  const about = [
    run.stage && `${STAGES[run.stage][0]} stage`,
    run.datasetName,
    run.judge && `judged by ${run.judge}`,
    run.revision && "run by the command line, and graded here",
    `${run.author ?? (run.uploadedBy ? `Uploaded by ${run.uploadedBy}` : "Command line")}, ${when(run.runDate)}`,
  ]
    .filter(Boolean)
    .join(" · ");
  return page(
    {
      title: run.name,
      about,
      badges: state,
      back: run.stage ? ["/eval", "Compare models"] : ["/evaluations", "Test runs"],
      actions: actions(first, versions),
    },
    run.stopReason && notice("warn", run.stopReason),
    run.revision && isPending && notice("info", "The results come once the command line has sent all its answers."),
    run.regradeOf &&
      notice(
        "info",
        h(
          "p",
          {},
          "These are the answers of ",
          link(addressOf({ ...run, id: run.regradeOf }), "an earlier run"),
          ", scored again. This run never unblocks Publish.",
        ),
      ),
    run.author && !isPending && outdatedNotice(id),
    top,
    run.author && run.status === "completed" && correctedRates(id),
    run.stage && h("h2", {}, "Results by question"),
    spread(filters, row(search)),
    body,
  );
}

/** It comes when it is ready, as finding out can mean reading a whole dataset. @param {string} id */
function outdatedNotice(id) {
  const slot = stack();
  get(`/evaluations/is-outdated/${id}`).then(
    ({ isOutdated, changed }) =>
      isOutdated &&
      slot.append(notice("info", `Changed since this run: ${changed.join(", ")}. Run it again for a current result.`)),
    (error) => slot.append(notice("warn", `Whether this result is still current is not known. ${messageOf(error)}`)),
  );
  return slot;
}

/**
 * The server looks through only so many cases at a time, so a page of rare ones takes several requests.
 * @param {string} id @param {Values} wanted @param {AbortSignal} signal
 */
async function readGrid(id, wanted, signal) {
  const path = `/evaluations/grid/${id}`;
  /** @type {Grid} */
  const grid = await get(path, { ...wanted, limit: CASES_SHOWN });
  while (grid.next !== null && grid.cases.length < CASES_SHOWN && !signal.aborted) {
    const more = await get(path, { ...wanted, from: grid.next, limit: CASES_SHOWN - grid.cases.length });
    Object.assign(grid, { cases: [...grid.cases, ...more.cases], next: more.next });
  }
  return grid;
}

/** @param {Grid} grid @param {Api["EvaluationVersion"][]} versions */
function actions({ evaluation: run, variants, figures }, versions) {
  const { id } = run;
  const mayRun = canRun() && run.author !== null && !run.revision;
  if (run.status === "pending")
    return (
      canRun() &&
      run.author !== null &&
      button("Cancel run", () => post(`/evaluations/cancel/${id}`).then(refresh), { kind: "danger" })
    );

  const picker = select(
    versions.map((it) => [it.id, run.author ? `Version ${it.version}` : when(it.runDate)]),
    id,
    { "aria-label": "Version" },
  );
  picker.addEventListener("change", () => go(addressOf({ ...run, id: picker.value })));
  const earlier = run.regradeOf ?? versions[versions.findIndex((it) => it.id === id) - 1]?.id ?? "";
  const before = variants.length > 1 && !run.regradeOf ? id : earlier;
  const action = async () => {
    const again = await post(`/evaluations/run-again/${id}`);
    return () => go(addressOf(again));
  };
  const parts = run.regradeOf ? "dataset and evaluators" : "dataset, evaluators and flows";
  const runAgain = () =>
    formDialog(
      { title: "Run again", submit: "Run again", action },
      h("p", {}, `This stores another version of ${run.name}, with the ${parts} as they are now.`),
      estimateLine(`/evaluations/run-again/${id}/estimate`, () => ({})).element,
    );
  const isWhole = run.status === "completed";
  const hasErrors = figures.some((it) => it.errors > 0);
  return [
    versions.length > 1 && picker,
    can("evaluations:delete") && iconButton("trash", "Delete", () => deleteRun(run)),
    exportButton(`/evaluations/export/${id}`, FORMATS),
    linkButton("Compare", `/compare?a=${before}&b=${id}`, "compare"),
    mayRun &&
      !run.stoppedEarly &&
      canAll(["evaluations:create", "evaluators:view"]) &&
      button("Regrade", () => regradeDialog(run)),
    mayRun &&
      (!isWhole || hasErrors) &&
      button(isWhole ? "Retry errors" : "Resume", () => post(`/evaluations/resume/${id}`).then(refresh)),
    mayRun && button("Run again", runAgain, { kind: "primary", icon: "play" }),
  ];
}
