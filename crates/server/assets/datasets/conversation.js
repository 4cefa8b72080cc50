// The parts of a case's form that test an agent: turns, a simulated user, tool mocks and attachments.

import { evaluatorFields, withoutBlanks } from "../evaluators/fields.js";
import { post } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { attempt, iconButton } from "../ui/buttons.js";
import { attachmentView } from "../ui/conversation.js";
import { h, redraw } from "../ui/dom.js";
import { field, labelled, toggle } from "../ui/forms.js";
import { chip, disclosure, note, row, tight } from "../ui/layout.js";
import { listEditor } from "../ui/lists.js";

/** @param {Values[]} evaluators @param {string} add */
export const evaluatorList = (evaluators, add) =>
  listEditor(evaluators, { noun: "Evaluator", add, blank: () => ({ type: "contains" }) }, (evaluator) =>
    evaluatorFields(evaluator, "Evaluator type"),
  );

/** @param {Row} it */
export const conversationChips = ({ turns, simulatedUser, toolMocks, attachments }) => [
  turns.length > 0 && chip(plural(turns.length, "turn")),
  simulatedUser && chip("Simulated user"),
  toolMocks.length > 0 && chip(plural(toolMocks.length, "tool mock")),
  attachments.length > 0 && chip(plural(attachments.length, "attachment")),
];

/** The forms edit copies, and `read` gives those as a row's fields. @param {Row | null} existing */
export function conversationFields(existing) {
  /** @type {{turns: Values[], toolMocks: Values[], attachments: Api["CaseAttachment"][], simulatedUser?: Maybe<Values>}} */
  const { turns, toolMocks, attachments, simulatedUser } = structuredClone(
    existing ?? { turns: [], toolMocks: [], attachments: [], simulatedUser: null },
  );
  const user = simulatedUser ?? {};
  /** @param {string} title @param {unknown} isUsed @param {Child[]} fields */
  const part = (title, isUsed, ...fields) => Object.assign(disclosure(title, fields), { open: Boolean(isUsed) });
  const elements = [
    part(
      "Conversation",
      turns.length || simulatedUser,
      note("The turns follow the input. The case's evaluators see the whole conversation, and a turn's see that turn."),
      listEditor(turns, { noun: "Turn", blank: () => ({}) }, (turn) => [
        field(turn, "input", "The user says", { kind: "long", required: true }),
        field(turn, "expected", "Expected in this turn"),
        evaluatorList((turn.evaluators ??= []), "Add an evaluator for this turn"),
      ]),
      field(user, "instructions", "Simulated user", {
        kind: "long",
        hint: "Who the user is, and what they want. A model then plays them.",
      }),
      field(user, "maxTurns", "Most turns", { kind: "number", min: 1, max: 500, placeholder: "10" }),
    ),
    part(
      "Tool mocks",
      toolMocks.length,
      note("A test gives a mock's result to the model, and does not run the tool."),
      listEditor(toolMocks, { noun: "Mock", blank: () => ({}) }, (mock) => [
        field(mock, "name", "Tool", { required: true }),
        field(mock, "arguments", "Only for these arguments", { kind: "json", placeholder: '{"id": "7"}' }),
        field(mock, "result", "Result", { kind: "code" }),
        toggle(mock, "isError", "The result is an error"),
      ]),
    ),
    part("Attachments", attachments.length, attachmentList(attachments)),
  ];
  const read = () => ({
    turns: turns.map(({ evaluators, ...turn }) =>
      withoutBlanks({ ...turn, evaluators: evaluators?.length ? evaluators.map(withoutBlanks) : null }),
    ),
    simulatedUser: user.instructions ? withoutBlanks(user) : null,
    toolMocks: toolMocks.map((mock) => withoutBlanks({ ...mock, result: mock.result ?? "" })),
    attachments,
  });
  return { elements, read };
}

/** @param {Api["CaseAttachment"][]} attachments */
function attachmentList(attachments) {
  const [shown, picker] = [
    tight(),
    h("input", { type: "file", accept: "image/png,image/jpeg,image/webp,image/gif,.pdf" }),
  ];
  const draw = () =>
    redraw(
      shown,
      attachments.map((it, index) =>
        row(
          attachmentView(it),
          iconButton("trash", `Remove ${it.file}`, () => {
            attachments.splice(index, 1);
            draw();
          }),
        ),
      ),
    );
  const upload = async () => {
    for (const file of picker.files ?? [])
      attachments.push(await post("/attachments", { file: file.name, content: await base64Of(file) }));
    picker.value = "";
    draw();
  };
  picker.addEventListener("change", () => attempt(picker, upload));
  draw();
  return [shown, labelled("Attach an image or a PDF", picker, "It goes with the first message.")];
}

/** @param {File} file @returns {Promise<string>} */
function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(String(reader.result).split(",")[1] ?? ""));
    reader.addEventListener("error", () => reject(new Error(`${file.name} cannot be read.`)));
    reader.readAsDataURL(file);
  });
}
