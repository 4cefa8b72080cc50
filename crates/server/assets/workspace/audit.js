import { get } from "../lib/api.js";
import { show, when } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { chip, disclosure, empty, muted, note, page, tight } from "../ui/layout.js";
import { pager, paging, table } from "../ui/tables.js";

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
              ({ label, weakensAGate }) => (weakensAGate ? chip(label, "warn", "alert") : h("strong", {}, label)),
            ],
            [
              "On",
              ({ details }) =>
                tight(
                  disclosure(details.flow ?? details.name ?? details.email ?? "Details", h("pre", {}, show(details))),
                  details.override && note(details.override.reason),
                  details.role && note(`Role: ${details.role}`),
                  details.sources?.length > 0 && note(details.sources.join(", ")),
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
