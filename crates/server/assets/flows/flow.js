// The frame around a flow's tabs.

import { can, canFlow } from "../lib/access.js";
import { Refusal, edits, get } from "../lib/api.js";
import { short } from "../lib/format.js";
import { messagesTab } from "../messages/viewer.js";
import { publishDialog } from "../publish/dialog.js";
import { failingCases } from "../publish/evidence.js";
import { button } from "../ui/buttons.js";
import { fill } from "../ui/dom.js";
import { chip, page, row, tabs } from "../ui/layout.js";
import { overviewTab } from "./application.js";
import { configurationTab } from "./configuration.js";
import { unsaved } from "./draft.js";
import { editorTab } from "./editor.js";
import { evalsTab } from "./evals.js";
import { KINDS, gateChip, isApplication, versionTerm } from "./kinds.js";
import { runnerTab } from "./runner.js";
import { scoringTab } from "./scoring.js";
import { versionsTab } from "./versions.js";

/** @param {Visit} visit */
export async function flowPage({ id, part = "", signal }) {
  /** @type {[Flow, FlowStatus]} */
  const [flow, status] = await Promise.all([get(`/chatflows/${id}`), get(`/flow-drafts/${id}`)]);
  const [answers, mayEdit] = [flow.type !== "ETL", canFlow(flow, "update")];
  const isHosted = !isApplication(flow);
  /** @type {[part: string, label: string, draw: (open: OpenFlow) => Promise<Child>, isOffered: boolean][]} */
  const all = [
    ["", "Overview", overviewTab, !isHosted],
    ["", "Editor", editorTab, isHosted],
    ["runner", "Runner", runnerTab, mayEdit && isHosted],
    ["evals", "Test set", evalsTab, answers && can("evaluations:view")],
    ["messages", "Messages", messagesTab, answers],
    ["scoring", "Live scoring", scoringTab, answers && can("evaluations:view")],
    ["versions", `${versionTerm(flow).title}s`, versionsTab, true],
    ["configuration", "Configuration", configurationTab, true],
  ];
  const offered = all.filter(([, , , isOffered]) => isOffered);
  const current = offered.find(([name]) => name === part);
  if (!current) throw new Refusal("This flow has no such tab for your role", 404);

  const open = { flow, status, signal };
  const badges = row(chips(flow, status));
  // An edit to a case or to the gate puts a pass out of date. If the state cannot be read, none is better than the old.
  const reread = () =>
    get(`/flow-drafts/${id}`).then(
      (now) => fill(badges, chips(flow, now)),
      () => fill(badges),
    );
  edits.addEventListener("saved", reread, { signal });
  const actions =
    mayEdit &&
    status.draft &&
    button("Publish", () => publishDialog(open, unsaved.has(id)), { kind: "primary", icon: "upload" });
  return page(
    { title: flow.name, back: ["/flows", "Flows"], badges, actions },
    tabs(
      "Flow",
      offered.map(([name, label]) => [`/flows/${id}${name && `/${name}`}`, label]),
    ),
    await current[2](open),
  );
}

/** @param {Flow} flow @param {FlowStatus} status */
function chips(flow, status) {
  return [
    chip(KINDS[flow.type]),
    chip(flow.liveSha ? `Live ${short(flow.liveSha)}` : "Not published"),
    status.draft && chip("Unpublished changes", "info", "edit"),
    status.publishGate.enabled && [gateChip(status), failingCases(flow, status)],
  ];
}
