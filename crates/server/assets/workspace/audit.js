import { get } from "../lib/api.js";
import { capital, show, when } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { chip, disclosure, empty, muted, note, page, tight } from "../ui/layout.js";
import { pager, paging, table } from "../ui/tables.js";

/** @type {Record<string, string>} */
const ACTIONS = {
  "flow.live": "Version went Live",
  "flow.access": "Flow access changed",
  "flow.publishInstantly": "Publish instantly changed",
  "gate.on": "Gate turned on",
  "gate.changed": "Test set changed",
};

/** These weaken a gate or get around it, and so stand out. @type {Record<string, string>} */
const WARNINGS = {
  "flow.overridden": "Gate overridden",
  "gate.off": "Gate turned off",
  "gate.lowered": "Gate lowered",
  "gate.connectionChanged": "Gated connection changed",
};

export async function auditPage() {
  /** @type {Paged<AuditEntry>} */
  const { data, total } = await get("/audit", paging());
  return page(
    { title: "Audit log", about: "Who changed rights, connections, gates and what is Live." },
    !total
      ? empty("list", "Nothing is recorded yet", "Each such change will be listed here.")
      : table(
          data,
          [
            [
              "What",
              ({ action }) =>
                WARNINGS[action]
                  ? chip(WARNINGS[action], "warn", "alert")
                  : h("strong", {}, ACTIONS[action] ?? capital(action.replace(".", " "))),
            ],
            [
              "On",
              ({ details }) =>
                tight(
                  disclosure(details.flow ?? details.name ?? details.email ?? "Details", h("pre", {}, show(details))),
                  details.override && note(details.override.reason),
                ),
            ],
            ["Who", (it) => it.actor],
            ["When", (it) => muted(when(it.createdDate)), "nowrap"],
          ],
          "even",
        ),
    pager(total),
  );
}
