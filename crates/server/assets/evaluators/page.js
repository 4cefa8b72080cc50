import { can } from "../lib/access.js";
import { download, get, post } from "../lib/api.js";
import { isJudge } from "../reviews/calibration.js";
import { button, iconButton } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { card, chip, disclosure, empty, link, page, row, stack } from "../ui/layout.js";
import { scoreLine } from "../ui/results.js";
import { saveEdit } from "../ui/saving.js";
import { pager, paging, table } from "../ui/tables.js";
import { evaluatorFields, summary, typeName, withoutBlanks } from "./fields.js";

export async function evaluatorsPage() {
  /** @type {Paged<Evaluator>} */
  const { data, total } = await get("/evaluators", paging());
  const actions =
    can("evaluators:create") && button("New evaluator", () => evaluatorDialog(), { kind: "primary", icon: "plus" });
  const discard = (/** @type {Evaluator} */ it) =>
    deleteDialog(it.name, `/evaluators/${it.id}`, {
      stays: "The results of past runs stay.",
      more:
        isJudge(it) &&
        can("evaluations:view") &&
        button("Export its labels", () => download(`/evaluators/${it.id}/labels/export`), { icon: "download" }),
    });
  return page(
    { title: "Evaluators", about: "Each is one check on an answer, and gives Pass, Fail or Error.", actions },
    !total
      ? empty(
          "evaluator",
          "No evaluators yet",
          "Check for words, JSON, length or time, or have a model judge the answer.",
        )
      : table(data, [
          ["Name", (it) => row(h("strong", {}, it.name), it.required && chip("Required", "info", "lock"))],
          ["Type", (it) => typeName(it.type), "nowrap"],
          ["Checks", (it) => h("span", "clamp muted", summary(it))],
          can("evaluations:view") &&
            data.some(isJudge) && [
              "Judge",
              (it) => isJudge(it) && link(`/evaluators/${it.id}`, "Calibration", h("span", "unseen", ` of ${it.name}`)),
              "nowrap",
            ],
          [
            "Actions",
            (it) => [
              can("evaluators:create", "evaluators:update") &&
                !it.programHash &&
                iconButton("edit", `Edit ${it.name}`, () => evaluatorDialog(it)),
              can("evaluators:delete") && iconButton("trash", `Delete ${it.name}`, () => discard(it)),
            ],
            "actions",
          ],
        ]),
    pager(total),
  );
}

/** @param {Evaluator} [existing] */
function evaluatorDialog(existing) {
  const { id, revision, createdDate, updatedDate, ...values } = structuredClone(/** @type {Values} */ (existing ?? {}));
  // Another type starts from no fields at all, so it needs every one of its own.
  const body = (/** @type {Values} */ changes) =>
    "type" in changes ? { ...withoutBlanks(values), ...changes } : changes;
  const action = () =>
    existing
      ? saveEdit(`/evaluators/${id}`, existing, values, { body, decisive: ["type"] })
      : post("/evaluators", withoutBlanks(values));
  const [fields, tried] = [
    stack(field(values, "name", "Name", { required: true, maxlength: 200 }), evaluatorFields(values, "Evaluator type")),
    h("div", { role: "status" }),
  ];
  /** @type {Values} */
  const example = {};
  const tryIt = async () => {
    fill(tried);
    if (dialog.content.querySelector("[name=vars]:invalid")) throw new Error("The variables are not valid JSON.");
    const { input = "", expected, answer = "", vars, passages } = example;
    fill(
      tried,
      scoreLine(
        await post("/evaluators/try", {
          evaluator: withoutBlanks({ ...values, name: values.name ?? typeName(values.type) }),
          input,
          expected,
          answer,
          vars,
          passages: passages?.split(/\n\s*\n/),
        }),
      ),
    );
  };
  const dialog = formDialog(
    { title: id ? "Edit evaluator" : "New evaluator", submit: id ? "Save" : "Add", action, wide: true },
    h(
      "div",
      "editor",
      fields,
      card(
        "Try it on an answer",
        null,
        field(example, "input", "Question", { kind: "long" }),
        field(example, "expected", "Expected output", { kind: "long" }),
        field(example, "answer", "Answer", { kind: "long" }),
        disclosure(
          "Passages and variables",
          field(example, "passages", "Passages", { kind: "long", hint: "Leave an empty line between two." }),
          field(example, "vars", "Variables", { kind: "json", placeholder: '{"city": "Oslo"}' }),
        ),
        button("Try", tryIt, { icon: "play" }),
        tried,
      ),
    ),
  );
  dialog.content.addEventListener("input", () => fill(tried));
}
