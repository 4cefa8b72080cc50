import { canFlow, canRun } from "../lib/access.js";
import { get, post, remove } from "../lib/api.js";
import { when } from "../lib/format.js";
import { button, iconButton } from "../ui/buttons.js";
import { confirmDelete, formDialog, showSecret } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { choice, field, toggle } from "../ui/forms.js";
import { chip, columns, muted, note, section, tight } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";

/** @type {Record<string, string>} */
const TARGETS = { live: "The test set, on Live", draft: "The test set, on the draft", start: "The flow itself" };

/** @param {OpenFlow} open */
export async function scheduleSection({ flow, status }) {
  const path = `/flow-schedules/${flow.id}`;
  /** @type {Schedule[]} */
  const schedules = await get(path);
  const mayEdit = canFlow(flow, "update") && canRun();
  const add =
    mayEdit && status.publishGate.datasetId && button("Add schedule", () => scheduleDialog(path), { icon: "plus" });
  return section(
    "Schedule",
    add,
    !schedules.length
      ? note("The test set runs only when someone starts it.")
      : table(schedules, [
          ["When", (it) => [h("code", {}, it.cron), " ", muted(it.timezone)]],
          ["Runs", (it) => TARGETS[it.target]],
          [
            "Next",
            (it) =>
              tight(
                it.nextDate ? when(it.nextDate) : chip("Paused"),
                it.lastError && note(`Last error: ${it.lastError}`),
              ),
          ],
          ["Alerts", (it) => it.webhookHost ?? muted("None")],
          [
            "Actions",
            (it) =>
              mayEdit &&
              it.target !== "start" && [
                iconButton("edit", `Edit schedule ${it.cron}`, () => scheduleDialog(path, it)),
                iconButton("trash", `Delete schedule ${it.cron}`, () =>
                  confirmDelete("this schedule", "Its past runs stay.", () => remove(`${path}/${it.id}`)),
                ),
              ],
            "actions",
          ],
        ]),
  );
}

/** @param {string} path @param {Schedule} [schedule] */
function scheduleDialog(path, schedule) {
  const {
    cron = "0 6 * * *",
    timezone = Intl.DateTimeFormat().resolvedOptions().timeZone,
    target,
    enabled = true,
  } = schedule ?? {};
  /** @type {[Values, Values]} */
  const [values, alerts] = [{ cron, timezone, target, enabled }, {}];
  const action = async () => {
    const fields = {
      ...values,
      timezone: values.timezone ?? "UTC",
      webhookUrl: alerts.webhookUrl ?? (alerts.off ? "" : undefined),
    };
    const { webhookSecret } = await (schedule
      ? saveEdit(`${path}/${schedule.id}`, schedule, fields, { secret: ["webhookUrl"] })
      : post(path, fields));
    return (
      webhookSecret &&
      (() => showSecret("Signing secret", "Alerts are signed with it. It is shown only once.", webhookSecret))
    );
  };
  formDialog(
    { title: schedule ? "Edit schedule" : "Add schedule", submit: "Save", action },
    columns(
      field(values, "cron", "Cron", { required: true, hint: "0 6 * * * is daily at 06:00." }),
      field(values, "timezone", "Time zone"),
    ),
    choice(values, "target", "Version", { live: "Live", draft: "Draft" }),
    field(alerts, "webhookUrl", "Alert webhook", {
      placeholder: schedule?.webhookHost ? "Unchanged" : undefined,
      hint: "Called when a run misses its threshold, or is worse than the last.",
    }),
    schedule?.webhookHost && toggle(alerts, "off", "Remove the webhook"),
    toggle(values, "enabled", "Enabled"),
  );
}
