import { can, canFlow } from "../lib/access.js";
import { Refusal, get, list, post, put, remove, search } from "../lib/api.js";
import { when } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { button, messageOf, problemSlot, segments, toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h, redraw } from "../ui/dom.js";
import { choice, field, submitting } from "../ui/forms.js";
import { card, columns, note, row, spread, stack } from "../ui/layout.js";
import { graph } from "./graph.js";
import { latest } from "./kinds.js";
import { stepForms } from "./steps.js";
import { yamlBox } from "./yaml.js";

/**
 * What has been typed and not saved, by flow, so that it outlasts a look at another tab.
 * `yaml` is null while the forms are in use, and `base` is the revision that the edit began from.
 * @type {Map<string, {definition: Definition, yaml: string | null, base: string}>}
 */
const unsaved = new Map();

addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

/** @param {string} flowId */
export const hasUnsavedEdits = (flowId) => unsaved.has(flowId);

/** @type {Set<string>} The flows that were last saved as YAML. */
const prefersYaml = new Set();

/** @param {unknown} flowData @returns {Promise<{flowData: Definition, yaml: string, problem: import("./yaml.js").Problem | null}>} */
const parse = (flowData) => post("/chatflows/parse", { flowData });

/** @param {OpenFlow} open */
export async function editorTab({ flow, status }) {
  const [mayEdit, isPipeline] = [canFlow(flow, "update"), flow.type === "ETL"];
  const bases = can("knowledge:view") ? await list("/knowledge") : [];
  const edit = unsaved.get(flow.id) ?? {
    definition: structuredClone(latest({ flow, status })),
    yaml: null,
    base: status.revision,
  };
  if (!unsaved.has(flow.id) && prefersYaml.has(flow.id)) edit.yaml = (await parse(edit.definition)).yaml;
  const [modes, work, picture, state] = [row(), stack(), stack(), h("div", "row edit-state")];

  function touched() {
    if (!unsaved.has(flow.id)) {
      unsaved.set(flow.id, edit);
      drawState();
    }
    drawGraph();
  }

  function drawGraph() {
    fill(picture, graph(edit.definition, isPipeline));
  }

  function drawState() {
    const { draft } = status;
    const revert = () => unsaved.delete(flow.id) && refresh();
    if (unsaved.has(flow.id)) fill(state, note("Not saved yet"), button("Undo edits", revert));
    else
      fill(
        state,
        note(draft ? `Draft saved by ${draft.updatedBy}, ${when(draft.updatedDate)}` : "The same as Live"),
        draft && mayEdit && button("Discard draft", () => discard({ flow, status })),
      );
  }

  /** @param {string} mode */
  async function switchTo(mode) {
    if ((mode === "yaml") === (edit.yaml !== null)) return;
    const isBlank = edit.yaml === null && edit.definition.steps.length === 0;
    const parsed = isBlank
      ? { flowData: edit.definition, yaml: "steps:\n", problem: null }
      : await parse(edit.yaml ?? edit.definition);
    if (parsed.problem) throw new Error(`Mend this first: ${parsed.problem.message}`);
    Object.assign(edit, { definition: parsed.flowData, yaml: mode === "yaml" ? parsed.yaml : null });
    draw();
  }

  /** @param {string} source */
  function yamlEditor(source) {
    const { element, box, mark } = yamlBox(source, !mayEdit);
    let timer = 0;
    const check = async () => {
      const asked = box.value;
      const parsed = await parse(asked).catch((error) => ({
        flowData: null,
        problem: { line: null, message: messageOf(error) },
      }));
      if (asked !== edit.yaml) return;
      mark(parsed.problem);
      if (!parsed.problem && parsed.flowData) edit.definition = parsed.flowData;
      drawGraph();
    };
    box.addEventListener("input", () => {
      edit.yaml = box.value;
      clearTimeout(timer);
      timer = setTimeout(check, 300);
    });
    if (unsaved.has(flow.id)) check();
    return element;
  }

  function draw() {
    const { definition, yaml } = edit;
    redraw(modes, segments("Editor", { form: "Form", yaml: "YAML" }, yaml === null ? "form" : "yaml", switchTo));
    fill(
      work,
      yaml !== null
        ? yamlEditor(yaml)
        : h(
            "fieldset",
            { class: "stack", disabled: !mayEdit },
            stepForms(definition.steps, touched, { isPipeline }),
            !isPipeline && flowSettings(flow, definition, bases),
          ),
    );
    if (!mayEdit)
      work.querySelectorAll("fieldset button, fieldset .row > select").forEach((control) => control.remove());
    drawGraph();
  }

  /** @param {string} revision */
  async function store(revision) {
    const typed = () => edit.yaml ?? edit.definition;
    const sent = JSON.stringify(typed());
    /** @type {FlowStatus} */
    const saved = await put(`/flow-drafts/${flow.id}`, { flowData: typed(), revision });
    edit.base = saved.revision;
    // What was typed while the request was under way is still unsaved.
    if (JSON.stringify(typed()) === sent) unsaved.delete(flow.id);
    if (edit.yaml === null) prefersYaml.delete(flow.id);
    else prefersYaml.add(flow.id);
    await refresh();
    toast(saved.mode === "instant" ? "Saved, and Live." : "Draft saved.");
  }

  async function save() {
    try {
      await store(edit.base);
    } catch (error) {
      if (!(error instanceof Refusal && error.code === "DRAFT_CHANGED")) throw error;
      /** @type {FlowStatus} */
      const now = await get(`/flow-drafts/${flow.id}`);
      const isInstant = now.mode === "instant";
      formDialog(
        {
          title: now.draft ? "The draft has changed" : "The flow has changed",
          submit: isInstant ? "Put mine Live" : "Replace it with mine",
          danger: true,
          action: () => store(now.revision),
        },
        h("p", {}, "It changed after you began to edit. Versions shows it as it is now, and your edits stay here."),
        isInstant && h("p", {}, "Publish instantly is on, so a save goes straight to Live."),
      );
    }
  }

  work.addEventListener("input", (event) => {
    // Picking the kind of the next step changes nothing yet.
    if (!(event.target instanceof HTMLSelectElement && !event.target.name)) touched();
  });
  draw();
  drawState();
  const submit = h("button", "button", status.mode === "instant" ? "Save to Live" : "Save draft");
  const content = h(
    "form",
    "stack",
    spread(modes, row(state, mayEdit && submit)),
    problemSlot(),
    h("div", "editor", work, card("Graph", null, picture)),
  );
  return submitting(content, submit, save);
}

/** @param {Flow} flow @param {Definition} definition @param {KnowledgeBase[]} bases */
function flowSettings(flow, definition, bases) {
  const names = new Set([...bases.map((base) => base.name), ...(definition.knowledge ? [definition.knowledge] : [])]);
  const schedule = stack();
  const drawSchedule = () => {
    const values = (definition.schedule = definition.start === "schedule" ? (definition.schedule ?? {}) : undefined);
    return fill(
      schedule,
      values &&
        columns(
          field(values, "cron", "Cron", { required: true, placeholder: "0 6 * * *" }),
          field(values, "timezone", "Time zone", { placeholder: "UTC" }),
          field(values, "input", "Input"),
        ),
    );
  };
  const starts = { "": "Chat Input", form: "Form Input", webhook: "Webhook Trigger", schedule: "Schedule Input" };
  return card(
    "Whole flow",
    null,
    flow.type === "AGENTFLOW" && [
      choice(definition, "start", "Start", starts, { changed: drawSchedule }),
      drawSchedule(),
    ],
    choice(definition, "knowledge", "Knowledge", [["", "None"], ...[...names].map((name) => [name, name])]),
    field(definition, "postProcess", "Answer post-processing", { kind: "code", placeholder: "{{ answer | trim }}" }),
  );
}

/** @param {Pick<OpenFlow, "flow" | "status">} open */
function discard({ flow, status: { revision } }) {
  const action = () => remove(`/flow-drafts/${flow.id}${search({ revision })}`);
  formDialog(
    { title: "Discard the draft?", submit: "Discard", danger: true, action },
    h("p", {}, "Its changes are lost. Live stays as it is."),
  );
}
