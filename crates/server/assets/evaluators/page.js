import { can } from "../lib/access.js";
import { get, post, put, remove } from "../lib/api.js";
import { isJudge } from "../reviews/calibration.js";
import { button, iconButton } from "../ui/buttons.js";
import { confirmDelete, formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { card, chip, empty, link, page, row, stack } from "../ui/layout.js";
import { scoreLine } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
import { evaluatorFields, summary, typeName, withoutBlanks } from "./fields.js";

export async function evaluatorsPage() {
  /** @type {Paged<Evaluator>} */
  const { data, total } = await get("/evaluators", paging());
  const actions =
    can("evaluators:create") && button("New Evaluator", () => evaluatorDialog(), { kind: "primary", icon: "plus" });
  const discard = (/** @type {Evaluator} */ it) =>
    confirmDelete(it.name, "Past results stay. A gate that uses it stays shut until it is unticked there.", () =>
      remove(`/evaluators/${it.id}`),
    );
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
  const { id, createdDate, updatedDate, ...values } = structuredClone(/** @type {Values} */ (existing ?? {}));
  // A change keeps the fields that it leaves out, so those that were cleared are sent as null.
  const whole = () => Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value ?? null]));
  const action = () => (id ? put(`/evaluators/${id}`, whole()) : post("/evaluators", whole()));
  const [fields, tried] = [
    stack(field(values, "name", "Name", { required: true, maxlength: 200 }), evaluatorFields(values, "Evaluator Type")),
    h("div", { role: "status" }),
  ];
  /** @type {Values} */
  const example = {};
  const tryIt = async () => {
    fill(tried);
    const { input = "", expected, answer = "" } = example;
    fill(
      tried,
      scoreLine(
        await post("/evaluators/try", {
          evaluator: withoutBlanks({ ...values, name: values.name ?? typeName(values.type) }),
          input,
          expected,
          answer,
        }),
      ),
    );
  };
  const dialog = formDialog(
    { title: id ? "Edit Evaluator" : "New Evaluator", submit: id ? "Save" : "Add", action, wide: true },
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
        button("Try", tryIt, { icon: "play" }),
        tried,
      ),
    ),
  );
  dialog.content.addEventListener("input", () => fill(tried));
}
