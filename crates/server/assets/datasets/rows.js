import { typeName, withoutBlanks } from "../evaluators/fields.js";
import { FLOW_VIEWS, can } from "../lib/access.js";
import { get, post, remove, search } from "../lib/api.js";
import { short, show } from "../lib/format.js";
import { pageNumber, refresh, setQuery } from "../lib/router.js";
import { attempt, button, iconButton, toast } from "../ui/buttons.js";
import { confirmDelete, formDialog } from "../ui/dialogs.js";
import { fill, h, keptAs } from "../ui/dom.js";
import { field, form, toggle } from "../ui/forms.js";
import { captioned, chip, disclosure, muted, note, row, text, tight } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";
import { conversationChips, conversationFields, evaluatorList } from "./conversation.js";

export const canEditRows = () => can("datasets:create", "datasets:update");

/** @type {Record<string, string>} */
const ORIGINS = {
  chat_message: "From an answer",
  chat_rating: "From a rating",
  chat_question: "From a question",
  execution: "From a run",
};

/** @param {WholeDataset} dataset One page of it. @param {number} pageSize */
export function caseTable(dataset, pageSize) {
  const { rows } = dataset;
  const offset = (pageNumber() - 1) * pageSize;
  const numberOf = (/** @type {Row} */ it) => offset + rows.indexOf(it) + 1;

  /** @param {Row} moved @param {Row} target */
  const moveTo = (moved, target) =>
    post("/datasets/reorder", { datasetId: dataset.id, rows: [{ id: moved.id, sequenceNo: target.sequenceNo }] });

  /** @param {Row} moved @param {number} by */
  async function nudge(moved, by) {
    const number = numberOf(moved) + by;
    if (number < 1 || number > dataset.total) return toast(`It is the ${by < 0 ? "first" : "last"} row already.`);
    await moveTo(moved, (await get(`/datasets/set/${dataset.id}`, { page: number, limit: 1 })).rows[0]);
    await setQuery({ page: number > pageSize ? Math.ceil(number / pageSize) : null });
    toast(`Moved to row ${number}.`);
  }

  const element = table(
    rows,
    [
      [
        "Input",
        (it) =>
          tight(
            editable(it, "input", `Input of row ${numberOf(it)}`),
            row(
              !it.enabled && chip("Disabled"),
              it.isRedacted && chip("A secret was redacted", "warn", "lock"),
              it.history.length > 0 && chip("With earlier turns"),
              conversationChips(it),
              it.tags.map((tag) => chip(tag)),
              origin(it),
            ),
          ),
      ],
      [
        "Expected output",
        (it) =>
          tight(
            editable(it, "output", `Expected output of row ${numberOf(it)}`),
            row(it.evaluators.map((grader) => chip(grader.name ?? typeName(grader.type), "info", "evaluator"))),
            it.sourceFeedbackText && note(`Feedback: ${it.sourceFeedbackText}`),
          ),
      ],
      [
        "Actions",
        (it) => [
          canEditRows() && iconButton("edit", `Edit row ${numberOf(it)}`, () => rowDialog(dataset.id, it)),
          can("datasets:delete") &&
            iconButton("trash", `Delete row ${numberOf(it)}`, () =>
              confirmDelete(`row ${numberOf(it)}`, "This cannot be undone.", () => remove(`/datasets/rows/${it.id}`)),
            ),
          canEditRows() && handle(it, numberOf(it), dataset.total, (by) => nudge(it, by)),
        ],
        "actions",
      ],
    ],
    "cases",
  );

  element.querySelectorAll("tbody > tr").forEach((line, index) => {
    line.addEventListener("dragover", (event) => {
      event.preventDefault();
      line.classList.add("target");
    });
    line.addEventListener("dragleave", () => line.classList.remove("target"));
    line.addEventListener("drop", (event) => {
      event.preventDefault();
      line.classList.remove("target");
      const moved =
        event instanceof DragEvent && rows.find((it) => it.id === event.dataTransfer?.getData("text/plain"));
      if (moved && moved !== rows[index]) attempt(element, () => moveTo(moved, rows[index]).then(refresh));
    });
  });
  return element;
}

/** @param {Row} it @param {number} number @param {number} total @param {(by: number) => Promise<void>} nudge */
function handle(it, number, total, nudge) {
  // A touch screen can neither drag nor press an arrow key.
  const choose = () => {
    const values = { to: number };
    formDialog(
      { title: `Move row ${number}`, submit: "Move", action: () => nudge(values.to - number) },
      field(values, "to", "To row", {
        kind: "number",
        min: 1,
        max: total,
        required: true,
        hint: `From 1 to ${total}.`,
      }),
    );
  };
  const element = iconButton("grip", `Move row ${number}`, choose);
  Object.assign(element, { draggable: true, title: "Drag it, or press the up and down arrows" });
  element.classList.add("handle");
  element.dataset.key = `move ${it.id}`;
  element.addEventListener("dragstart", (event) => {
    event.dataTransfer?.setData("text/plain", it.id);
    event.dataTransfer?.setDragImage(element.closest("tr") ?? element, element.offsetLeft, 16);
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    attempt(element, () => nudge(event.key === "ArrowUp" ? -1 : 1));
  });
  return element;
}

/** A cell that turns into a text box. @param {Row} it @param {"input" | "output"} key @param {string} label */
function editable(it, key, label) {
  const shown = () =>
    key === "output" && it.needsExpectedAnswer
      ? chip("Needs an expected output", "warn", "edit")
      : it[key]
        ? h("span", "text long", it[key])
        : key === "input" && Object.keys(it.vars).length > 0
          ? h("span", "text long mono", show(it.vars))
          : muted((key === "input" && (it.turns[0]?.input ?? it.simulatedUser?.instructions)) || "Empty");
  if (!canEditRows()) return h("div", {}, shown());
  const name = `${key} ${it.id}`;
  const slot = keptAs(name, h("div"));

  function rest() {
    const cell = h(
      "button",
      { type: "button", class: "cell editable", title: `Edit: ${label}`, "data-key": name, onclick: edit },
      shown(),
    );
    slot.removeAttribute("data-unsaved");
    fill(slot, cell);
    return cell;
  }

  function edit() {
    const box = h("textarea", { name: key, "aria-label": label });
    box.value = it[key];
    const save = async () => {
      const sent = box.value;
      it = await saveRow(it, { [key]: sent });
      // What was typed while the request was under way is still to be saved.
      if (box.value !== sent) return;
      rest().focus();
      await refresh();
    };
    const editor = form("Save", save, box);
    editor.classList.add("tight");
    editor.lastElementChild?.append(button("Cancel", () => rest().focus()));
    box.addEventListener("keydown", (event) => {
      if (event.key === "Escape") rest().focus();
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      editor.requestSubmit();
    });
    slot.setAttribute("data-unsaved", "");
    fill(slot, editor);
    box.focus();
  }

  rest();
  return slot;
}

/** @param {Row} read @param {Values} values @returns {Promise<Row>} */
async function saveRow(read, values) {
  const saved = await saveEdit(`/datasets/rows/${read.id}`, read, values);
  if (!read.isRedacted) reportRedaction(saved);
  return saved;
}

/** @param {Row} saved */
export function reportRedaction({ isRedacted }) {
  if (isRedacted) toast("The case is saved. Something in it looked like a secret, and became [redacted].", "warn");
}

/** @param {Row} it */
function origin({
  sourceType,
  sourceFlowId,
  sourceMessageId: message,
  sourceExecutionId: execution,
  sourceDate: at,
  sourceRevision,
}) {
  if (!sourceType) return null;
  const href = `/flows/${sourceFlowId}/messages${search(message ? { message, at } : { execution })}`;
  const words = sourceRevision ? `From a trace of ${short(sourceRevision)}` : ORIGINS[sourceType];
  return can(...FLOW_VIEWS) ? h("a", { class: "small", href }, words) : note(words);
}

/**
 * @param {string | (() => Promise<string>)} dataset Its id, or what makes it.
 * @param {Row | null} existing @param {{title?: string, withGrader?: boolean}} options
 */
export function rowDialog(dataset, existing, { title = existing ? "Edit case" : "New case", withGrader = false } = {}) {
  /** @type {Values} */
  const values = structuredClone(existing ?? { enabled: true, evaluators: withGrader ? [{ type: "contains" }] : [] });
  /** @type {Values[]} */
  const graders = values.evaluators;
  const conversation = conversationFields(existing);

  const action = async () => {
    const { input = "", output = "", caseId, tags = [], vars = {}, history = [], enabled } = values;
    const talk = conversation.read();
    if (!existing && !input && !talk.turns.length && !talk.simulatedUser)
      throw new Error("Write the input, or give the case a conversation.");
    if (!existing && !output && !graders.length && !talk.turns.some((turn) => turn.evaluators))
      throw new Error("Write the expected output, or add an evaluator for this case.");
    const body = { input, output, tags, vars, history, enabled, evaluators: graders.map(withoutBlanks), ...talk };
    // Empty text takes a case's id away.
    if (existing) return saveRow(existing, { ...body, caseId: caseId ?? (existing.caseId && "") });
    if (typeof dataset === "function") dataset = await dataset();
    return reportRedaction(await post("/datasets/rows", { ...body, caseId, datasetId: dataset }));
  };
  formDialog(
    { title, submit: existing ? "Save" : "Add", action },
    field(values, "input", "Input", { kind: "long" }),
    field(values, "output", "Expected output", { kind: "long" }),
    existing?.sourceRejectedAnswer && captioned("The answer that was rated down", text(existing.sourceRejectedAnswer)),
    evaluatorList(graders, "Add an evaluator for this case"),
    toggle(values, "enabled", "Enabled"),
    conversation.elements,
    disclosure(
      "More settings",
      field(values, "caseId", "Case id"),
      field(values, "tags", "Tags", { kind: "lines", hint: "One on each line." }),
      field(values, "vars", "Variables", { kind: "json" }),
      field(values, "history", "Earlier turns", {
        kind: "json",
        placeholder: '[{"role": "user", "content": "Hello"}]',
      }),
    ),
  );
}
