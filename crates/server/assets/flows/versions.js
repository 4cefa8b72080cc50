import { canFlow, me } from "../lib/access.js";
import { get, list, post } from "../lib/api.js";
import { capital, short, when } from "../lib/format.js";
import { go, query, setQuery } from "../lib/router.js";
import { runOpener } from "../publish/evidence.js";
import { button, toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { byName, choice, field, toggle } from "../ui/forms.js";
import { chip, empty, muted, note, row, section, stack, tight } from "../ui/layout.js";
import { againstMark, verdictChip } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
import { changeTable } from "./changes.js";
import { unlessChanged } from "./draft.js";
import { isApplication, versionTerm } from "./kinds.js";

/** @type {Record<string, string>} */
const WAYS = {
  create: "Created",
  publish: "Published",
  update: "Updated",
  restore: "Restored",
  promote: "Promoted",
  knowledge: "New knowledge",
  rollback: "Rolled back",
};

/** @param {OpenFlow} open */
export async function versionsTab(open) {
  const { flow, status } = open;
  /** @type {[{versions: Version[], total: number}, Paged<Attempt>]} */
  const [{ versions, total }, attempts] = await Promise.all([
    get(`/flow-versions/${flow.id}`, paging(20)),
    get(`/flow-drafts/${flow.id}/attempts`, { limit: 10 }),
  ]);
  const term = versionTerm(flow);
  if (!total) return empty("clock", `No ${term.word}s yet`, "Each Publish adds one, and none ever changes.");
  const [mayEdit, live] = [canFlow(flow, "update"), paging().page === 1 ? versions[0] : null];
  const isHosted = !isApplication(flow);
  const history = table(versions, [
    [term.title, (it) => row(h("code", {}, short(it.sha)), it === live && chip("Live", "info"))],
    ["How", (it) => tight(WAYS[it.kind] ?? it.kind, note(`${it.author}, ${when(it.date)}`))],
    ["Test set", (it) => evidence(flow, it)],
    [
      "Actions",
      (it) => [
        isHosted &&
          button("Changes", () => setQuery({ version: it.sha, number: it.number, against: null, page: query().page }), {
            kind: "quiet",
          }),
        mayEdit &&
          it.sha !== flow.liveSha && [
            isHosted &&
              button(status.mode === "instant" ? "Restore" : "Open as draft", () => restore(open, it), {
                kind: "quiet",
              }),
            button("Roll back", () => rollBack(flow, it), { kind: "quiet" }),
          ],
        mayEdit && isHosted && button("Promote", () => promote(flow, it), { kind: "quiet" }),
      ],
      "actions",
    ],
  ]);
  return stack(
    isHosted && (await comparison(open, versions)),
    section("History", null, history, pager(total, 20)),
    attempts.total > 0 &&
      section(
        "Attempts on the gate",
        attempts.total > 10 && muted(`The latest 10 of ${attempts.total}`),
        table(attempts.data, [
          [isHosted ? "Draft" : "Revision", (it) => h("code", {}, short(it.draftHash))],
          ["Result", attemptResult],
          ["Run", (it) => runOpener(flow, { ...it, hasMissed: it.result?.hasPassed === false })],
          ["By", (it) => it.author],
          ["When", (it) => muted(when(it.createdDate)), "nowrap"],
        ]),
      ),
  );
}

/** @param {OpenFlow} open @param {Version[]} versions */
async function comparison({ flow, status }, versions) {
  const shas = [...new Set(versions.map((it) => it.sha))];
  /** @type {[string, string][]} */
  const choices = shas.map((sha) => [sha, `${short(sha)}${sha === flow.liveSha ? " (Live)" : ""}`]);
  if (status.draft) choices.unshift(["draft", "Draft"]);
  const { version, number, against, page } = query();
  const values = { version, against, page };
  const changed = () => setQuery({ ...values, number: values.version === version ? number : null });
  const pickers = h(
    "div",
    "row filters",
    choice(values, "version", "Version", choices, { changed }),
    choice(values, "against", "Against", [["", "The one before"], ...choices], { changed }),
  );
  if (!values.version) return null;
  const { changes } = await get(`/flow-versions/${flow.id}/${encodeURIComponent(values.version)}/diff`, {
    against: values.against,
    number: values.version === version ? number : null,
  });
  return section("What changed", null, pickers, changeTable(changes));
}

/** @param {Flow} flow @param {Version} version */
function evidence(flow, { override, runId, runKind }) {
  if (override)
    return tight(
      chip("Overridden", "warn", "alert"),
      h("p", "text small", `${override.by}: ${override.reason}`),
      note(override.block),
    );
  if (!runId) return muted("Not gated");
  return row(verdictChip("passed"), runOpener(flow, { runId, runKind }));
}

/** @param {Attempt} attempt */
export function attemptResult({ state, result }) {
  if (!result) return chip(capital(state));
  return row(
    verdictChip(result.isUndecided ? "undecided" : state),
    result.stoppedEarly ? "Stopped early" : againstMark(result),
  );
}

/** @param {Flow} flow @param {Version} version */
function rollBack(flow, { sha }) {
  formDialog(
    {
      title: `Roll back to ${short(sha)}?`,
      submit: "Roll back",
      action: () => post(`/flow-drafts/${flow.id}/rollback`, { sha }),
    },
    h(
      "p",
      {},
      isApplication(flow)
        ? "This records that it is Live again. It deploys nothing."
        : "It goes Live at once, with the knowledge that it had. Any draft is kept.",
    ),
  );
}

/** @param {OpenFlow} open @param {Version} version */
function restore({ flow, status }, { sha }) {
  const action = async () => {
    await unlessChanged(post(`/flow-versions/${flow.id}/${sha}/restore`, {}, { revision: status.revision }));
    return () => go(`/flows/${flow.id}`);
  };
  const isInstant = status.mode === "instant";
  formDialog(
    {
      title: isInstant ? `Restore ${short(sha)}?` : `Open ${short(sha)} as the draft?`,
      submit: isInstant ? "Restore" : "Open as draft",
      action,
    },
    h(
      "p",
      {},
      isInstant ? "It goes Live at once." : "Live stays as it is.",
      status.draft && " The current draft is replaced.",
    ),
  );
}

/** @param {Flow} flow @param {Version} version */
async function promote(flow, { sha }) {
  const [workspaces, flows] = await Promise.all([list("/workspaces"), list("/chatflows")]);
  /** @type {Values} */
  const values = { asDraft: true };
  const target = stack();
  const drawTarget = () => {
    values.targetFlowId = undefined;
    return fill(
      target,
      values.workspaceId === me.workspaceId
        ? choice(
            values,
            "targetFlowId",
            "Flow",
            byName(
              flows.filter((it) => it.id !== flow.id && !isApplication(it) && canFlow(it, "update")),
              "A new flow",
            ),
          )
        : field(values, "targetFlowId", "Flow id", {
            hint: "From that flow's Configuration tab. Blank makes a new flow.",
          }),
    );
  };
  const action = async () =>
    toast(`Promoted to ${(await post(`/flow-versions/${flow.id}/${sha}/promote`, values)).name}.`);
  formDialog(
    { title: `Promote ${short(sha)}`, submit: "Promote", action },
    choice(values, "workspaceId", "Workspace", byName(workspaces), { changed: drawTarget }),
    drawTarget(),
    toggle(values, "asDraft", "Open it there as the draft", {
      hint: "Otherwise it goes Live, if that flow's gate allows.",
    }),
    toggle(values, "replaceDraft", "Replace a draft that is there", { hint: "That draft is lost." }),
  );
}
