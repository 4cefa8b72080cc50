// Where a check's questions come from.

import { personalData } from "../cases/destination.js";
import { estimateLine } from "../evaluations/estimate.js";
import { noDataset } from "../flows/kinds.js";
import { can, visibleDatasets, visibleEvaluators } from "../lib/access.js";
import { get, post } from "../lib/api.js";
import { localDays, plural, when } from "../lib/format.js";
import { attempt, button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h, redraw } from "../ui/dom.js";
import { byName, checkbox, choice, field, ticks, toggle, withButton } from "../ui/forms.js";
import { columns, disclosure, muted, note, notice, row, stack, tight } from "../ui/layout.js";

/** @param {Flow} flow @param {string} start @param {CheckOverview} overview @param {Gate} gate */
export async function questionFields(flow, start, { limits, questions }, gate) {
  /** @type {[Named[], Evaluator[]]} */
  const [datasets, evaluators] = await Promise.all([visibleDatasets(), visibleEvaluators()]);
  const isGated = gate.enabled && start === "chat" && can("datasets:view");
  /** @type {Values} */
  const values = {
    source: isGated ? "dataset" : "recent",
    count: limits.defaultCount,
    datasetId: gate.datasetId,
    threshold: gate.threshold,
    evaluatorIds: isGated ? gate.evaluatorIds.filter((id) => evaluators.some((it) => it.id === id)) : [],
  };
  /** @type {Map<string, Question>} */
  let picked = new Map();
  const source = tight();

  function recent() {
    const keep = (/** @type {typeof picked} */ chosen) => {
      picked = chosen;
      draw();
      estimate.update();
    };
    const shown = picked.size ? [...picked.values()] : questions;
    return [
      h(
        "div",
        "row filters",
        picked.size
          ? muted(`${plural(picked.size, "question")} chosen`)
          : field(values, "count", "How many", { kind: "number", min: 0, max: limits.maxCount }),
        flow.type !== "HARNESS" &&
          button("Choose questions", () => chooseQuestions(flow, new Map(picked), keep, datasets)),
        picked.size > 0 && button("Use recent ones", () => keep(new Map())),
      ),
      shown.length
        ? h(
            "ul",
            "muted small",
            shown.slice(0, 4).map((it) => h("li", "clamp", it.text)),
          )
        : note("Nobody has asked this flow anything yet."),
      start === "chat" &&
        disclosure(
          "Add your own question",
          field(values, "questions", "Your questions", { kind: "lines", hint: "One on each line." }),
        ),
    ];
  }

  function draw() {
    if (values.source !== "dataset") return redraw(source, recent());
    redraw(
      source,
      start !== "chat"
        ? notice("warn", noDataset(start))
        : [
            h(
              "div",
              "row filters",
              choice(values, "datasetId", "Dataset", byName(datasets, "Choose one")),
              field(values, "threshold", "Threshold", { kind: "number", min: 0, max: 100 }),
            ),
            toggle(values, "failFast", "Fail fast", {
              hint: "Asks recently failing rows first, and stops once the threshold is out of reach.",
            }),
          ],
    );
  }

  const sources = { recent: start === "chat" ? "Recent questions" : "Recent runs", dataset: "A dataset" };
  const element = columns(
    tight(can("datasets:view") && choice(values, "source", "Questions from", sources, { changed: draw }), source),
    can("evaluators:view") && ticks(values, "evaluatorIds", "Evaluators", evaluators),
  );
  draw();

  function request() {
    const { datasetId, evaluatorIds, threshold, count, questions: typed } = values;
    if (values.source !== "dataset")
      return { evaluatorIds, questions: typed, ...(picked.size ? { questionIds: [...picked.keys()] } : { count }) };
    if (!datasetId) throw new Error("Choose a dataset.");
    return { datasetId, evaluatorIds, threshold, failFast: values.failFast };
  }

  const hasQuestions = () =>
    values.source === "dataset"
      ? start === "chat" && datasets.some((it) => it.id === values.datasetId)
      : picked.size > 0 || values.questions?.length > 0 || (questions.length > 0 && values.count !== 0);
  const estimate = estimateLine(`/flow-drafts/${flow.id}/check/estimate`, () => (hasQuestions() ? request() : null));
  estimate.follow(element);
  return {
    element: [element, estimate.element],
    request,
    suiteRequest: () => ({ suite: true, failFast: values.failFast }),
  };
}

/**
 * @param {Flow} flow @param {Map<string, Question>} picked @param {(picked: Map<string, Question>) => void} keep
 * @param {Named[]} datasets Gains the one that is saved here.
 */
async function chooseQuestions(flow, picked, keep, datasets) {
  /** @type {[Values, Values]} */
  const [filter, saving] = [{}, {}];
  const [items, more, saved] = [h("div", "choices"), row(), h("div", { class: "stack", role: "status" })];

  /** @param {string} [cursor] */
  async function load(cursor) {
    const [from, to] = localDays(filter.from, filter.to);
    /** @type {{items: Question[], nextCursor: string | null}} */
    const found = await get(`/flow-drafts/${flow.id}/check/history`, { q: filter.q, from, to, cursor });
    const boxes = found.items.map((it) =>
      checkbox(
        [h("span", "clamp", it.text), note(it.reason ?? when(it.date))],
        picked.has(it.id),
        (isOn) => (isOn ? picked.set(it.id, it) : picked.delete(it.id)),
        { disabled: !it.replayable },
      ),
    );
    if (cursor) items.append(...boxes);
    else
      fill(
        items,
        boxes.length
          ? boxes
          : note(found.nextCursor ? "None of the newest questions matches." : "No stored question matches."),
      );
    redraw(more, found.nextCursor && button("Load older", () => load(found.nextCursor ?? undefined)));
  }

  async function save() {
    const dataset = await post("/datasets/from-questions", {
      flowId: flow.id,
      name: saving.name,
      questionIds: [...picked.keys()],
    });
    datasets.push(dataset);
    fill(
      saved,
      notice(
        "good",
        `Saved ${plural(dataset.rowCount, "question")} as ${dataset.name}. Each needs an expected output.`,
      ),
    );
  }

  await load();
  const changed = () => attempt(items, load);
  const search = h(
    "div",
    "row filters",
    field(filter, "q", "Search", { kind: "search", changed }),
    field(filter, "from", "From", { kind: "date", changed }),
    field(filter, "to", "To", { kind: "date", changed }),
  );
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    changed();
  });
  formDialog(
    { title: "Choose questions", submit: "Use these questions", action: () => () => keep(picked) },
    search,
    items,
    more,
    note("A hand-picked check compares Live and the draft. It never unblocks Publish."),
    can("datasets:create") &&
      stack(
        personalData(),
        h(
          "div",
          "row filters",
          withButton(field(saving, "name", "Dataset name", { maxlength: 200 }), button("Save as dataset", save)),
        ),
        saved,
      ),
  );
}
