import { can, canFlow } from "../lib/access.js";
import { list } from "../lib/api.js";
import { when } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { button, messageOf, problemSlot, segments, toast } from "../ui/buttons.js";
import { fill, h, redraw } from "../ui/dom.js";
import { choice, field, submitting } from "../ui/forms.js";
import { card, columns, note, notice, row, spread, stack } from "../ui/layout.js";
import { beginEdit, discardDialog, parse, saveDraft, unsaved, writtenYaml } from "./draft.js";
import { graph } from "./graph.js";
import { stepForms } from "./steps.js";
import { yamlBox } from "./yaml.js";

/** @param {OpenFlow} open */
export async function editorTab({ flow, status }) {
  const [mayEdit, isPipeline] = [canFlow(flow, "update"), flow.type === "ETL"];
  const bases = can("knowledge:view") ? await list("/knowledge") : [];
  const edit = unsaved.get(flow.id) ?? beginEdit({ flow, status });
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
        draft && mayEdit && button("Discard draft", () => discardDialog({ flow, status })),
      );
  }

  /** @param {string} mode */
  async function switchTo(mode) {
    if ((mode === "yaml") === (edit.yaml !== null)) return;
    // Text that is not JSON yet has no place in the flow, and would be lost.
    if ([...work.querySelectorAll("textarea")].some((box) => box.validity.customError && !box.reportValidity())) return;
    if (edit.yaml === null) {
      const isBlank = edit.definition.steps.length === 0;
      edit.yaml = writtenYaml(edit) ?? (isBlank ? "steps:\n" : (await readable(edit.definition)).yaml);
    } else {
      const { flowData } = await readable(edit.yaml);
      const written = { yaml: edit.yaml, definition: structuredClone(flowData) };
      Object.assign(edit, { definition: flowData, yaml: null, written });
    }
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
            /(^|\s)#/.test(edit.written?.yaml ?? "") &&
              notice("info", "The YAML has comments. A change that is saved from these forms drops them."),
            stepForms(definition.steps, touched, { isPipeline }),
            !isPipeline && flowSettings(flow, definition, bases),
          ),
    );
    if (!mayEdit)
      work.querySelectorAll("fieldset button, fieldset .row > select").forEach((control) => control.remove());
    drawGraph();
  }

  async function save() {
    const { mode } = await saveDraft(flow, edit);
    await refresh();
    const news = mode === "instant" ? "Saved, and Live." : "Draft saved.";
    toast(unsaved.has(flow.id) ? `${news} What you typed since is not saved yet.` : news);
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
    status.warnings.map((warning) => notice("warn", warning)),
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

/** @param {string | Definition} flowData */
async function readable(flowData) {
  const parsed = await parse(flowData);
  if (parsed.problem) throw new Error(`Mend this first: ${parsed.problem.message}`);
  return parsed;
}
