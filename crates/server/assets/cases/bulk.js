// Saving many real answers as cases at once.

import { post } from "../lib/api.js";
import { count, plural } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { button, toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h, redraw } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { chip, columns, notice } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { destinationFields, personalData } from "./destination.js";

/** @param {OpenFlow} open @param {string} rating */
export async function addRatedAnswers(open, rating) {
  const values = { days: 30, limit: 500 };
  const found = h("div", { class: "stack", role: "status" });
  /** @type {Values | null} What was counted, which is exactly what gets added. */
  let counted = null;
  let changes = 0;

  function forget() {
    [counted, dialog.submit.disabled] = [null, true];
    changes++;
    fill(found);
  }

  /** @param {unknown} [cursor] */
  async function scan(cursor) {
    if (!dialog.submit.form?.reportValidity()) return;
    const request = { ...values, ...(await destination.request()), flowId: open.flow.id, rating };
    const asked = changes;
    const scanned = await post("/datasets/rows/from-ratings", { ...request, cursor, dryRun: true });
    if (asked !== changes) return;
    [counted, dialog.submit.disabled] = [{ ...request, feedbackIds: scanned.feedbackIds }, scanned.count === 0];
    redraw(
      found,
      h("strong", {}, `${plural(scanned.count, "row")} would be added. ${scanned.skipped} already in the dataset.`),
      scanned.count > 0 && previewTable(scanned.preview),
      scanned.truncated &&
        notice(
          "info",
          "The scan stopped early, and there are older ratings. Add these rows first if you want them: the next scan takes their place.",
          button("Scan older ratings", () => scan(scanned.cursor)),
        ),
    );
  }

  const destination = await destinationFields(open, forget);
  const action = async () => {
    const { count: added, skipped } = await post("/datasets/rows/from-ratings", counted);
    await destination.attach();
    return () =>
      refresh().then(() => toast(`Added ${plural(added, "row")}${skipped ? `, and skipped ${skipped}` : ""}.`));
  };
  const dialog = formDialog(
    { title: "Save rated answers as cases", submit: "Save them", action, extra: button("See how many", () => scan()) },
    h(
      "p",
      "muted",
      rating === "THUMBS_UP"
        ? "Each answer that was rated up becomes the expected output of its question."
        : "Each question is saved without the answer that was rated down. Write its expected output afterwards.",
    ),
    columns(
      field(values, "days", "Days to look back", { kind: "number", min: 1, max: 90, required: true }),
      field(values, "limit", "Limit", { kind: "number", min: 1, max: 500, required: true }),
    ),
    destination.element,
    personalData(),
    found,
  );
  dialog.content.addEventListener("input", forget);
  forget();
}

/** @param {Row[]} rows */
function previewTable(rows) {
  const expected = (/** @type {Row} */ it) =>
    it.needsExpectedAnswer ? chip("Needs an expected output", "warn", "edit") : h("span", "clamp", it.output);
  return table(
    rows,
    [
      ["Input", (it) => h("span", "clamp", it.input)],
      ["Expected output", expected],
    ],
    "even",
  );
}

/** @param {OpenFlow} open @param {number} days */
export async function addFailures(open, days) {
  const destination = await destinationFields(open);
  const action = async () => {
    const request = { ...(await destination.request()), flowId: open.flow.id, days };
    const { count: added, remaining } = await post("/datasets/rows/from-failures", request);
    await destination.attach();
    const rest = remaining ? ` Do it again for the ${count(remaining)} older ones.` : "";
    const news = added ? `Added ${plural(added, "row")}.${rest}` : "They are all in that dataset already.";
    return () => refresh().then(() => toast(news));
  };
  formDialog(
    { title: "Save failures as cases", submit: "Save them", action },
    h("p", "muted", "Each question is saved with the answer that failed beside it, and no expected output."),
    destination.element,
    personalData(),
  );
}
