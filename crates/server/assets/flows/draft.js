// An edit of a flow, from its first keystroke until it is stored.

import { isRefusal, post, put, remove } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { confirmReplacing, isSame, writeOver } from "../ui/saving.js";
import { latest } from "./kinds.js";

/** @typedef {{revision: string, mode: Api["SaveMode"], flowData: Definition | null, yaml?: string | null, updatedBy?: string}} Base */

/**
 * @typedef {object} Edit
 * @property {Definition} definition
 * @property {string | null} yaml It is null while the forms are in use.
 * @property {{yaml: string, definition: Definition} | null} written The last YAML, which holds the comments.
 * @property {Base} base What the edit began from.
 */

/** @type {Map<string, Edit>} What has been typed and not saved, by flow, so that it outlasts a look at another tab. */
export const unsaved = new Map();

addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());

/** @param {unknown} flowData @returns {Promise<{flowData: Definition, yaml: string, problem: import("./yaml.js").Problem | null}>} */
export const parse = (flowData) => post("/chatflows/parse", { flowData });

/** @param {Pick<OpenFlow, "flow" | "status">} open @returns {Edit} */
export function beginEdit({ flow, status }) {
  const { revision, mode, yaml = null } = status;
  const definition = latest({ flow, status });
  return {
    definition: structuredClone(definition),
    yaml,
    written: yaml === null ? null : { yaml, definition },
    base: { revision, mode, flowData: definition, yaml },
  };
}

/** The YAML that says what is being edited, if someone has written it. @param {Edit} edit */
export const writtenYaml = ({ yaml, written, definition }) =>
  yaml ?? (written && isSame(written.definition, definition) ? written.yaml : null);

/** @param {Flow} flow @param {Edit} edit @returns {Promise<FlowStatus>} */
export async function saveDraft(flow, edit) {
  const typed = () => writtenYaml(edit) ?? edit.definition;
  const flowData = structuredClone(typed());
  /** @type {FlowStatus} */
  const saved = await writeOver(
    edit.base,
    ({ revision }) => put(`/flow-drafts/${flow.id}`, { flowData }, { revision }),
    (current, base) => confirmOverwrite(current, base, flowData),
  );
  const stored = saved.draft?.flowData ?? (await parse(flowData)).flowData;
  edit.base = { revision: saved.revision, mode: saved.mode, flowData: stored, yaml: saved.yaml };
  // What was typed while the request was under way is still unsaved.
  if (isSame(typed(), flowData)) unsaved.delete(flow.id);
  return saved;
}

/** New knowledge changes the revision too, and then there is nothing to ask. @param {Base} current @param {Base} base @param {string | Definition} mine */
async function confirmOverwrite(current, base, mine) {
  if (/** @type {const} */ (["mode", "flowData", "yaml"]).every((key) => isSame(current[key], base[key]))) return;
  const asText = async (/** @type {Maybe<string | Definition>} */ it) =>
    typeof it === "string" ? it : it ? ((await parse(it)).yaml ?? JSON.stringify(it, null, 2)) : "";
  const clash = { title: "Flow", theirs: await asText(current.yaml ?? current.flowData), mine: await asText(mine) };
  const isInstant = current.mode === "instant";
  await confirmReplacing([clash], {
    title: "The flow has changed",
    submit: isInstant ? "Put mine Live" : undefined,
    about: [
      !isSame(current.flowData, base.flowData) && `${current.updatedBy} saved it after you began to edit. `,
      isInstant && "Publish instantly is on, so a save goes straight to Live. ",
      "Cancel takes you back to what you typed.",
    ],
  });
}

/** For a write that replaces the draft on show, and must not replace any other. @template T @param {Promise<T>} write */
export async function unlessChanged(write) {
  try {
    return await write;
  } catch (error) {
    if (!isRefusal(error, "CHANGED")) throw error;
    await refresh();
    throw new Error("The flow changed after this page was drawn, so nothing was done. Cancel, and look at it again.");
  }
}

/** @param {Pick<OpenFlow, "flow" | "status">} open */
export function discardDialog({ flow, status: { revision } }) {
  const action = () => unlessChanged(remove(`/flow-drafts/${flow.id}`, { revision }));
  formDialog(
    { title: "Discard the draft?", submit: "Discard", danger: true, action },
    h("p", {}, "Its changes are lost. Live stays as it is."),
  );
}
