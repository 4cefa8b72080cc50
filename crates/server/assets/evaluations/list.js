import { can } from "../lib/access.js";
import { get, session } from "../lib/api.js";
import { when } from "../lib/format.js";
import { button, iconButton } from "../ui/buttons.js";
import { h } from "../ui/dom.js";
import { empty, link, muted, page, row, tight } from "../ui/layout.js";
import { pager, paging, table } from "../ui/tables.js";
import { addressOf, compareAction, deleteRun, labelChips, rateChips, runState, watchRuns } from "./parts.js";
import { newEvaluation } from "./start.js";

/** @param {Visit} visit */
export async function evaluationsPage({ signal }) {
  /** @type {Paged<Evaluation>} */
  const { data, total } = await get("/evaluations", { stage: false, ...paging() });
  watchRuns(data, signal);
  const compare = compareAction();
  const hasFlows = !session.isViewer || data.some((it) => it.author);
  const actions = [
    total > 1 && compare.button,
    can("evaluations:create") && button("New run", newEvaluation, { kind: "primary", icon: "plus" }),
  ];
  return page(
    { title: "Test runs", about: "A dataset against one or more flows, with every answer kept.", actions },
    !total
      ? empty("evaluation", "No runs yet", "Run a dataset against a flow, or against Live and its draft side by side.")
      : table(data, [
          [
            "Name",
            (it) =>
              h(
                "div",
                "run-name",
                total > 1 && compare.box(it),
                h("span", {}, link(addressOf(it), it.name), " ", it.author && muted(`v${it.version}`)),
              ),
          ],
          ["Status", runState],
          ["Result", (it) => tight(rateChips(it))],
          data.some((it) => it.partial || Object.keys(it.labels).length > 0) && ["Labels", (it) => row(labelChips(it))],
          hasFlows && [
            "Flows",
            (it) => [...new Set(it.chatflowName)].join(", ") || muted(it.uploadedBy ? "Uploaded" : "Command line"),
          ],
          hasFlows && ["Dataset", (it) => it.datasetName],
          ["When", (it) => muted(when(it.runDate)), "nowrap"],
          [
            "Actions",
            (it) =>
              can("evaluations:delete") &&
              iconButton("trash", `Delete ${it.name}, version ${it.version}`, () => deleteRun(it)),
            "actions",
          ],
        ]),
    pager(total),
  );
}
