import { capital } from "../lib/format.js";
import { chip } from "../ui/layout.js";

/** @type {Record<Api["FlowType"], string>} */
export const KINDS = {
  CHATFLOW: "Chatflow",
  AGENTFLOW: "Agentflow",
  ASSISTANT: "Assistant",
  HARNESS: "Harness",
  ETL: "Pipeline",
  APPLICATION: "Application",
};

/** It runs elsewhere, so the server can neither edit nor ask it. @param {{type: Flow["type"]}} flow */
export const isApplication = ({ type }) => type === "APPLICATION";

/** What a page calls one state of a flow, as a heading and in a sentence. @param {{type: Flow["type"]}} flow */
export const versionTerm = (flow) =>
  isApplication(flow) ? { title: "Revision", word: "revision" } : { title: "Version", word: "version" };

/** The draft, or else Live. @param {Pick<OpenFlow, "flow" | "status">} open @returns {Definition} */
export const latest = ({ flow, status }) => status.draft?.flowData ?? flow.flowData ?? { steps: [] };

/** @param {{start?: Api["Start"]} | null} [definition] @returns {Api["Start"]} */
export const startOf = (definition) => definition?.start ?? "chat";

/** @param {string} start */
export const noDataset = (start) =>
  `A dataset check asks each row as a chat message. This flow starts with a ${start}, so it cannot use a dataset.`;

/** @param {string} version `live`, `draft` or a sha. */
export const versionName = (version) => (["live", "draft"].includes(version) ? capital(version) : version.slice(0, 7));

/** Only the server's own ruling on the current draft is ever shown as a pass. @param {FlowStatus} status */
export function gateChip({ publishGate: gate, draft }) {
  if (!gate.enabled) return chip("No gate");
  if (!draft) return chip(`Gate at ${gate.threshold}%`, "info", "lock");
  if (!gate.block) return chip("Test set passed", "good", "check");
  const result = refusingResult({ publishGate: gate, draft });
  if (!result) return chip("Needs a test run", "warn", "clock");
  return result.isUndecided ? chip("Test set undecided", "warn", "alert") : chip("Test set failed", "bad", "cross");
}

/** The result by which the gate refuses the current draft, if that is why. @param {Pick<FlowStatus, "publishGate" | "draft">} status */
export function refusingResult({ publishGate: { block, result }, draft }) {
  return block && result && !result.hasPassed && result.draftHash === draft?.hash ? result : null;
}
