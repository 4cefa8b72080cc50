// The frame around a flow's tabs.

import { can, canFlow } from "../lib/access.js";
import { Refusal, get } from "../lib/api.js";
import { short } from "../lib/format.js";
import { messagesTab } from "../messages/viewer.js";
import { publishDialog } from "../publish/dialog.js";
import { button } from "../ui/buttons.js";
import { chip, page, tabs } from "../ui/layout.js";
import { configurationTab } from "./configuration.js";
import { editorTab, hasUnsavedEdits } from "./editor.js";
import { evalsTab } from "./evals.js";
import { KINDS, gateChip } from "./kinds.js";
import { runnerTab } from "./runner.js";
import { versionsTab } from "./versions.js";

/** @param {Visit} visit */
export async function flowPage({ id, part = "", signal }) {
  /** @type {[Flow, FlowStatus]} */
  const [flow, status] = await Promise.all([get(`/chatflows/${id}`), get(`/flow-drafts/${id}`)]);
  const [answers, mayEdit] = [flow.type !== "ETL", canFlow(flow, "update")];
  /** @type {[part: string, label: string, draw: (open: OpenFlow) => Promise<Child>, isOffered: boolean][]} */
  const all = [
    ["", "Editor", editorTab, true],
    ["runner", "Runner", runnerTab, mayEdit],
    ["evals", "Evals", evalsTab, answers && can("evaluations:view")],
    ["messages", "Messages", messagesTab, answers],
    ["versions", "Versions", versionsTab, true],
    ["configuration", "Configuration", configurationTab, true],
  ];
  const offered = all.filter(([, , , isOffered]) => isOffered);
  const current = offered.find(([name]) => name === part);
  if (!current) throw new Refusal("This flow has no such tab for your role", 404);

  const open = { flow, status, signal };
  const badges = [
    chip(KINDS[flow.type]),
    chip(flow.liveSha ? `Live ${short(flow.liveSha)}` : "Not published"),
    status.draft && chip("Unpublished changes", "info", "edit"),
    status.publishGate.enabled && gateChip(status),
  ];
  const actions =
    mayEdit &&
    status.draft &&
    button("Publish", () => publishDialog(open, hasUnsavedEdits(id)), { kind: "primary", icon: "upload" });
  return page(
    { title: flow.name, back: ["/flows", "Flows"], badges, actions },
    tabs(
      "Flow",
      offered.map(([name, label]) => [`/flows/${id}${name && `/${name}`}`, label]),
    ),
    await current[2](open),
  );
}
