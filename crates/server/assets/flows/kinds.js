import { capital } from "../lib/format.js";
import { chip } from "../ui/layout.js";

/** @type {Record<Api["FlowType"], string>} */
export const KINDS = {
  CHATFLOW: "Chatflow",
  AGENTFLOW: "Agentflow",
  ASSISTANT: "Assistant",
  HARNESS: "Harness",
  ETL: "Pipeline",
};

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
  const hasFailed = gate.result?.verdict === "failed" && gate.result.draftHash === draft.hash;
  return hasFailed ? chip("Test set failed", "bad", "cross") : chip("Needs a test run", "warn", "clock");
}
