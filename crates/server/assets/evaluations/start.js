import { visibleConnections, visibleDatasets, visibleEvaluators, visibleFlows } from "../lib/access.js";
import { post } from "../lib/api.js";
import { go } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { byName, choice, field, ticks, toggle } from "../ui/forms.js";
import { chip, columns, note, stack } from "../ui/layout.js";
import { hasModels, modelField } from "../workspace/models.js";
import { estimateLine } from "./estimate.js";

const STEP_NAMES = ["Datasets", "Evaluators", "LLM Graded Metrics"];
const GROUPS = { Chatflows: ["CHATFLOW", "HARNESS"], "Agentflows (v2)": ["AGENTFLOW"], Assistants: ["ASSISTANT"] };

export async function newEvaluation() {
  const [datasets, evaluators, flows, connections] = await Promise.all([
    visibleDatasets(),
    visibleEvaluators(),
    visibleFlows(),
    visibleConnections(),
  ]);
  /** @type {[Values, {variants: string[], grading?: string}]} */
  const [values, picks] = [{ threshold: 100, repeats: 1, judgeSamples: 1 }, { variants: [] }];
  const isGraded = (/** @type {Evaluator} */ it) => it.type === "llm" || it.type === "judge";

  const flowLists = Object.entries(GROUPS).flatMap(([label, types]) => {
    const variants = flows
      .filter((flow) => types.includes(flow.type))
      .flatMap(({ id, name, liveSha, hasDraft }) => [
        ...(liveSha ? [{ id: `${id} live`, name }] : []),
        ...(hasDraft ? [{ id: `${id} draft`, name: `${name} (draft)` }] : []),
      ]);
    return variants.length ? [ticks(picks, "variants", label, variants)] : [];
  });
  const grading = stack();
  const drawGrading = () =>
    fill(
      grading,
      picks.grading && [
        picks.grading === "default"
          ? modelField(values, "model", "Model", {
              hint: "Blank uses each evaluator's own model, or else the workspace's judge.",
            })
          : field(values, "model", "Model", { required: true, hint: "The model's name at that connection." }),
        ticks(values, "selectedLLMEvaluators", "Model evaluators", evaluators.filter(isGraded)),
        field(values, "judgeSamples", "Judge samples", { kind: "number", min: 1, max: 5 }),
      ],
    );
  const graders = byName(
    [{ id: "default", name: "The default judge" }, ...connections.filter(hasModels)],
    "No Grading",
  );
  const steps = [
    [
      field(values, "name", "Name", { maxlength: 200, hint: "Runs of one name are versions of each other." }),
      choice(values, "datasetId", "Dataset", byName(datasets, "Choose one"), { required: true }),
      flowLists.length ? flowLists : note("There is no flow to evaluate yet."),
      toggle(values, "datasetAsOneConversation", "Treat all dataset rows as one conversation ?"),
    ],
    [
      ticks(
        values,
        "selectedSimpleEvaluators",
        "Evaluators",
        evaluators.filter((it) => !isGraded(it)),
      ),
      columns(
        field(values, "threshold", "Pass at", {
          kind: "number",
          min: 0,
          max: 100,
          required: true,
          hint: "The percentage of scores that must pass.",
        }),
        field(values, "repeats", "Repeats", {
          kind: "number",
          min: 1,
          max: 100,
          hint: "More than one finds flaky cases.",
        }),
      ),
    ],
    [choice(picks, "grading", "Grading credential", graders, { changed: drawGrading }), grading],
  ].map((fields) => stack(fields));

  const [trail, current] = [h("ol", "wizard"), stack()];
  let at = 0;
  const back = button("Back", () => show(at - 1));

  /** @param {number} index */
  function show(index) {
    at = index;
    fill(
      trail,
      STEP_NAMES.map((name, step) =>
        h(
          "li",
          { "aria-current": step === at && "step" },
          chip(`${step + 1}. ${name}`, step === at ? "info" : "plain"),
        ),
      ),
    );
    fill(current, steps[at]);
    [back.hidden, dialog.submit.textContent] = [at === 0, at === steps.length - 1 ? "Start New Evaluation" : "Next"];
    /** @type {HTMLElement | null} */ (current.querySelector("input, select"))?.focus();
  }

  async function action() {
    if (!picks.variants.length) throw new Error("Tick at least one flow.");
    if (at < steps.length - 1) {
      show(at + 1);
      return false;
    }
    const run = await post("/evaluations", request());
    return () => go(`/evaluations/${run.id}`);
  }

  function request() {
    const pairs = picks.variants.map((variant) => variant.split(" "));
    const judge = picks.grading
      ? { credentialId: picks.grading === "default" ? null : picks.grading }
      : { model: null, selectedLLMEvaluators: [] };
    return {
      ...values,
      ...judge,
      chatflowId: pairs.map(([id]) => id),
      versions: pairs.map(([, version]) => version),
    };
  }

  const isReady = () =>
    values.datasetId && picks.variants.length > 0 && (values.model || [undefined, "default"].includes(picks.grading));
  const estimate = estimateLine("/evaluations/estimate", () => (isReady() ? request() : null));
  const dialog = formDialog(
    { title: "Start New Evaluation", submit: "Next", action, extra: back },
    trail,
    current,
    estimate.element,
  );
  estimate.follow(dialog.content);
  show(0);
}
