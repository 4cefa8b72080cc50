// The same questions through several models, in one stage of a flow.

import { datasetList } from "../datasets/pages.js";
import { reportUpload, uploadFields } from "../datasets/upload.js";
import { typeName } from "../evaluators/fields.js";
import { can, visibleDatasets, visibleEvaluators, hostedFlows } from "../lib/access.js";
import { download, get, post } from "../lib/api.js";
import { when } from "../lib/format.js";
import { go } from "../lib/router.js";
import { button, iconButton, messageOf } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { byName, choice, field, pageForm, ticks, withButton } from "../ui/forms.js";
import { card, columns, disclosure, empty, link, muted, note, notice, page, stack, tabs } from "../ui/layout.js";
import { pager, paging, table } from "../ui/tables.js";
import { estimateLine } from "./estimate.js";
import { STAGES, addressOf, deleteRun, runState, watchRuns } from "./parts.js";

/** @typedef {Api["StageView"]} Offer */

/** @param {Child[]} content */
function frame(...content) {
  return page(
    { title: "Compare models", about: "Run the same questions through several models, in one stage of an assistant." },
    can("datasets:view") &&
      can("evaluations:view") &&
      tabs("Compare models", [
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
  const [all, datasets, evaluators] = await Promise.all([hostedFlows(), visibleDatasets(), visibleEvaluators()]);
  const flows = all
    .filter((flow) => flow.type !== "ETL" && flow.liveSha)
    .sort((a, b) => +(b.type === "ASSISTANT") - +(a.type === "ASSISTANT"));
  if (!flows.length || !datasets.length)
    return notice("info", "To start a run, you need a published flow and a dataset.");
  /** @type {Values} */
  const values = {};
  /** @type {Offer[]} */
  let offers = [];
  const [models, scoring] = [stack(), stack()];
  /** @type {Values} */
  const other = {};

  function drawEvaluators() {
    const only = offers.find((it) => it.stage === values.stage)?.onlyEvaluatorType;
    const usable = evaluators.filter((it) => !only || it.type === only);
    values.selectedSimpleEvaluators = values.selectedSimpleEvaluators?.filter((/** @type {string} */ id) =>
      usable.some((it) => it.id === id),
    );
    fill(
      scoring,
      only &&
        note(`This stage stops before the answer, so only evaluators of the type “${typeName(only)}” can score it.`),
      usable.length > 0 && ticks(values, "selectedSimpleEvaluators", "Evaluators", usable),
    );
  }

  function addModel() {
    const [model, offer] = [other.model?.trim() ?? "", offers.find((it) => it.stage === values.stage)];
    if (!offer?.connections.some((name) => model.startsWith(`${name}/`) && model !== `${name}/`)) {
      const connections = offer?.connections.join(", ") || "none";
      throw new Error(`Write the model as connection/model. These connections can run this stage: ${connections}.`);
    }
    [offer.models, values.models] = [offer.models, values.models].map((known) => [...new Set([...known, model])]);
    other.model = undefined;
    drawModels();
    /** @type {HTMLElement | null} */ (models.querySelector("[name=model]"))?.focus();
  }

  function drawModels() {
    drawEvaluators();
    const offer = offers.find((it) => it.stage === values.stage);
    values.models = (values.models ?? []).filter((/** @type {string} */ model) => offer?.models.includes(model));
    if (!offer || offer.unavailable)
      return fill(models, notice("warn", offer?.unavailable ?? "This flow has no such stage."));
    const another = field(other, "model", "Another model", {
      placeholder: `${offer.connections[0] ?? "connection"}/model`,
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
        h("div", {}, h("div", "row filters", withButton(another, button("Add model", addModel)))),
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
    if (other.model?.trim()) addModel();
    if (!request()) throw new Error("Select the models to compare.");
    const run = await post("/evaluations", request());
    return () => go(addressOf(run));
  }

  const estimate = estimateLine("/evaluations/estimate", request);
  const element = pageForm(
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
    evaluators.length > 0 && disclosure("Score with evaluators too", scoring),
    estimate.element,
  );
  estimate.follow(element);
  await loadOffers();
  return card("Start a run", null, element);
}

export async function stageDatasetsPage() {
  const [values, upload] = [{}, uploadFields(true)];
  const send = async () => reportUpload(await post("/datasets/set", upload.body(values)));
  return frame(
    can("datasets:create") &&
      card(
        "Upload a dataset",
        button("Download example format", () => download("/datasets/example"), { icon: "download" }),
        note(
          "Each example has an id and inputs.question. Its reference_outputs, which are checked as literal text, measure accuracy.",
        ),
        h(
          "div",
          "narrow",
          pageForm("Upload", send, field(values, "name", "Name", { required: true, maxlength: 200 }), upload.element),
        ),
      ),
    await datasetList(),
  );
}
