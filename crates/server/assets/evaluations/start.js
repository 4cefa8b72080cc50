import { visibleDatasets, visibleEvaluators, hostedFlows } from "../lib/access.js";
import { post } from "../lib/api.js";
import { go } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { byName, choice, field, ticks, toggle } from "../ui/forms.js";
import { chip, columns, note, stack } from "../ui/layout.js";
import { modelField, simulatorField } from "../workspace/models.js";
import { estimateLine } from "./estimate.js";

const STEP_NAMES = ["Cases and flows", "Rules", "Judges"];
const GROUPS = { Chatflows: ["CHATFLOW", "HARNESS"], Agentflows: ["AGENTFLOW"], Assistants: ["ASSISTANT"] };

export async function newEvaluation() {
  const [datasets, evaluators, flows] = await Promise.all([visibleDatasets(), visibleEvaluators(), hostedFlows()]);
  /** @type {[Values, {variants: string[]}]} */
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
  const steps = [
    [
      field(values, "name", "Name", { maxlength: 200, hint: "Runs of one name are versions of each other." }),
      choice(values, "datasetId", "Dataset", byName(datasets, "Choose one"), { required: true }),
      flowLists.length ? flowLists : note("There is no flow to evaluate yet."),
      toggle(values, "datasetAsOneConversation", "Ask the rows as one conversation"),
    ],
    [
      ticks(
        values,
        "selectedSimpleEvaluators",
        "Evaluators",
        evaluators.filter((it) => !isGraded(it)),
      ),
      columns(
        field(values, "threshold", "Threshold", {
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
    [
      ticks(values, "selectedLLMEvaluators", "Evaluators that ask a model", evaluators.filter(isGraded)),
      columns(
        modelField(values, "model", "Judge model", {
          hint: "Blank uses each evaluator's own model, or else the workspace's judge.",
        }),
        field(values, "judgeSamples", "Judge samples", { kind: "number", min: 1, max: 5 }),
      ),
      simulatorField(values),
    ],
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
    [back.hidden, dialog.submit.textContent] = [at === 0, at === steps.length - 1 ? "Start run" : "Next"];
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
    return {
      ...values,
      chatflowId: pairs.map(([id]) => id),
      versions: pairs.map(([, version]) => version),
    };
  }

  const isReady = () => values.datasetId && picks.variants.length > 0;
  const estimate = estimateLine("/evaluations/estimate", () => (isReady() ? request() : null));
  const dialog = formDialog(
    { title: "New run", submit: "Next", action, extra: back },
    trail,
    current,
    estimate.element,
  );
  estimate.follow(dialog.content);
  show(0);
}
