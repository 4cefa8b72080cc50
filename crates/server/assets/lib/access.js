// Who is signed in, and what they may do. The server decides; this only keeps a page from offering what it would refuse.

import { list, session } from "./api.js";

/** @type {Me} */
export let me = { name: "", email: null, isOwner: false, workspaceId: "", permissions: [], csrfToken: "" };

/** @param {Me} who */
export function signedIn(who) {
  me = who;
  Object.assign(session, { csrfToken: who.csrfToken ?? "", workspaceId: who.workspaceId });
}

/** Whether they have any of these permissions. @param {Permission[]} keys */
export const can = (...keys) => keys.some((key) => me.permissions.includes(key));

/** @param {Permission[]} keys */
export const canAll = (keys) => keys.every((key) => can(key));

/** @type {Permission[]} */
export const FLOW_VIEWS = ["chatflows:view", "agentflows:view", "assistants:view"];

/** @param {{type: Flow["type"]}} flow @param {"view" | "create" | "update" | "delete"} verb */
export function canFlow({ type }, verb) {
  return can(`${type === "AGENTFLOW" ? "agentflows" : type === "ASSISTANT" ? "assistants" : "chatflows"}:${verb}`);
}

export const canRun = () => can("evaluations:run", "evaluations:create");

export const canAddToTestSet = () => can("datasets:create") || canAll(["datasets:update", "datasets:view"]);

// Each of these is empty for a role that may not see it.
export const hostedFlows = async () =>
  (can(...FLOW_VIEWS) ? await list("/chatflows") : []).filter((it) => it.type !== "APPLICATION");
export const visibleDatasets = async () => (can("datasets:view") ? list("/datasets") : []);
export const visibleEvaluators = async () => (can("evaluators:view") ? list("/evaluators") : []);
export const visibleConnections = async () => (can("credentials:view") ? list("/credentials") : []);
