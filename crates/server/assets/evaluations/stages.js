// Eval: the same questions through several models, in one stage of a flow.

import { datasetList } from "../datasets/pages.js";
import { reportUpload, uploadFields } from "../datasets/upload.js";
import { can, visibleDatasets, visibleEvaluators, visibleFlows } from "../lib/access.js";
import { get, post } from "../lib/api.js";
import { when } from "../lib/format.js";
import { go, refresh } from "../lib/router.js";
import { button, iconButton, linkButton, messageOf } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { byName, choice, field, form, ticks } from "../ui/forms.js";
import { card, columns, disclosure, empty, link, muted, note, notice, page, stack, tabs } from "../ui/layout.js";
import { pager, paging, table } from "../ui/tables.js";
import { estimateLine } from "./estimate.js";
import { STAGES, addressOf, deleteRun, runState, watchRuns } from "./parts.js";

/** @typedef {{stage: string, unavailable: string | null, connections: string[], models: string[]}} Offer */

/** @param {Child[]} content */
function frame(...content) {
  return page(
    { title: "Eval", about: "Run the same questions through several models, in one stage of an assistant." },
    can("datasets:view") &&
      can("evaluations:view") &&
      tabs("Eval", [
        ["/eval", "Runs"],
        ["/eval/datasets", "Datasets"],
      ]),
    content,
  );
}

/** @param {Visit} visit */
export async function stageRunsPage({ signal }) {
  /** @type {Paged<Evaluation>} */
  const { data, total } = await get("/evaluations", { stage: true, ...paging() });
  watchRuns(data, signal);
  return frame(
    can("evaluations:create") && (await startCard()),
    !total
      ? empty(
          "chart",
          "No runs yet",
          "A run shows each model's accuracy, cost, tokens, latency, autonomy and error rate.",
        )
      : table(data, [
          [
            "Run",
            (it) => h("span", "run-name", h("span", {}, link(addressOf(it), it.name), " ", muted(`v${it.version}`))),
          ],
          ["Stage", (it) => it.stage && STAGES[it.stage][0]],
          ["Assistant", (it) => it.chatflowName[0] ?? muted("Command line")],
          ["Dataset", (it) => it.datasetName],
          ["Status", runState],
          ["When", (it) => muted(when(it.runDate)), "nowrap"],
          [
            "Actions",
            (it) =>
              can("evaluations:delete") &&
              iconButton("trash", `Delete ${it.name}, version ${it.version}`, () => deleteRun(it)),
            "actions",
          ],
        ]),
    pager(total),
  );
}

async function startCard() {
  const [all, datasets, evaluators] = await Promise.all([visibleFlows(), visibleDatasets(), visibleEvaluators()]);
  const flows = all
    .filter((flow) => flow.type !== "ETL" && flow.liveSha)
    .sort((a, b) => +(b.type === "ASSISTANT") - +(a.type === "ASSISTANT"));
  if (!flows.length || !datasets.length)
    return notice("info", "To start a run, you need a published flow and a dataset.");
  /** @type {Values} */
  const values = {};
  /** @type {Offer[]} */
  let offers = [];
  const models = stack();

  function drawModels() {
    const offer = offers.find((it) => it.stage === values.stage);
    values.models = (values.models ?? []).filter((/** @type {string} */ model) => offer?.models.includes(model));
    if (!offer || offer.unavailable)
      return fill(models, notice("warn", offer?.unavailable ?? "This flow has no such stage."));
    /** @type {Values} */
    const other = {};
    const add = () => {
      const model = other.model?.trim() ?? "";
      if (!offer.connections.some((name) => model.startsWith(`${name}/`) && model !== `${name}/`)) {
        throw new Error(
          `Write it as connection/model. These connections can run this stage: ${offer.connections.join(", ") || "none"}.`,
        );
      }
      [offer.models, values.models] = [offer.models, values.models].map((known) => [...new Set([...known, model])]);
      drawModels();
      /** @type {HTMLElement | null} */ (models.querySelector("[name=model]"))?.focus();
    };
    const [another, adder] = [
      field(other, "model", "Another model", { placeholder: `${offer.connections[0] ?? "connection"}/model` }),
      button("Add model", add),
    ];
    another.addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      adder.click();
    });
    return fill(
      models,
      note(`This stage compares ${STAGES[values.stage][1]}.`),
      columns(
        ticks(
          values,
          "models",
          "Models",
          offer.models.map((id) => ({ id, name: id })),
          { none: "Add the models to compare." },
        ),
        h("div", {}, h("div", "row filters", another, adder)),
      ),
    );
  }

  async function loadOffers() {
    const { flowId } = values;
    try {
      const found = await get(`/flow-stages/${flowId}`);
      if (flowId !== values.flowId) return;
      offers = found;
      drawModels();
      estimate.update();
    } catch (error) {
      fill(models, notice("bad", messageOf(error)));
    }
  }

  function request() {
    const { flowId, datasetId, stage, models: chosen, selectedSimpleEvaluators } = values;
    if (!chosen?.length) return null;
    const name = `${flows.find((flow) => flow.id === flowId)?.name.slice(0, 180)}: ${STAGES[stage][0]}`;
    return { name, chatflowId: [flowId], datasetId, stage, models: chosen, selectedSimpleEvaluators };
  }

  async function start() {
    if (!request()) throw new Error("Select the models to compare.");
    await go(addressOf(await post("/evaluations", request())));
  }

  const estimate = estimateLine("/evaluations/estimate", request);
  const element = card(
    "Start a run",
    null,
    form(
      "Start run",
      start,
      columns(
        choice(values, "flowId", "Assistant", byName(flows), { changed: loadOffers }),
        choice(values, "datasetId", "Dataset", byName(datasets)),
        choice(
          values,
          "stage",
          "Stage",
          Object.entries(STAGES).map(([key, [name]]) => [key, name]),
          { changed: drawModels },
        ),
      ),
      models,
      evaluators.length > 0 &&
        disclosure("Score with evaluators too", ticks(values, "selectedSimpleEvaluators", "Evaluators", evaluators)),
      estimate.element,
    ),
  );
  estimate.follow(element);
  await loadOffers();
  return element;
}

export async function stageDatasetsPage() {
  const [values, upload] = [{}, uploadFields(true)];
  const send = async () => {
    reportUpload(await post("/datasets/set", upload.body(values)));
    await refresh();
  };
  return frame(
    can("datasets:create") &&
      card(
        "Upload a dataset",
        linkButton("Download example format", "/api/v1/datasets/example", "download"),
        note(
          "Each example has an id and inputs.question. Its reference_outputs, which are checked as literal text, measure accuracy.",
        ),
        h(
          "div",
          "narrow",
          form("Upload", send, field(values, "name", "Name", { required: true, maxlength: 200 }), upload.element),
        ),
      ),
    await datasetList(),
  );
}
