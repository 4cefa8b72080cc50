// A conversation as people read one: each tool call with its result, and each verdict at its turn.

import { search, session } from "../lib/api.js";
import { show } from "../lib/format.js";
import { h } from "./dom.js";
import { captioned, chip, disclosure, note, tight } from "./layout.js";
import { scoreLine } from "./results.js";

/** @typedef {Api["CallWithResult"]} Call */
/** @typedef {NonNullable<Result["messages"]>[number]} Said */

/** @type {Partial<Record<Api["EndedBy"], string>>} */
const ENDINGS = { user: "The user ended the conversation.", toolCall: "The conversation ended at a tool call." };

/** The file is offered for download, and an image is also shown. @param {Api["CaseAttachment"]} attachment */
export function attachmentView({ file, mediaType, hash }) {
  const href = `/api/v1/attachments/${encodeURIComponent(hash ?? "")}${search({ inWorkspace: session.workspaceId })}`;
  const image = mediaType?.startsWith("image/") && h("img", { src: href, alt: "" });
  return h("a", { class: "attachment", href, download: "" }, image, file);
}

/** @param {Pick<Call, "name" | "arguments" | "result" | "isError">} call */
function callView({ name, arguments: given, result, isError }) {
  const summary = [
    h("code", {}, `${name}(${typeof given === "string" ? given : JSON.stringify(given)})`),
    isError && chip("Failed", "warn", "alert"),
  ];
  const detail = result === null ? note("This call has no result.") : captioned("Result", h("pre", {}, show(result)));
  return h("div", "call", disclosure(summary, detail));
}

/** @param {Said} message */
function bubble({ role, content }) {
  if (role === "system") return disclosure("System prompt", h("pre", {}, content));
  const speaker = h("span", "unseen", role === "user" ? "User: " : "Assistant: ");
  return content && h("div", `bubble text ${role === "user" ? "question" : "reply"}`, speaker, content);
}

/** The calls of one live turn, in which each result follows its call. @param {Said[]} messages */
export function callList(messages = []) {
  const calls = messages.flatMap((message, at) =>
    (message.toolCalls ?? []).map((call) => {
      const result = messages.slice(at).find((later) => later.toolCallId === call.id);
      return callView({ ...call, result: result?.content ?? null, isError: Boolean(result?.isError) });
    }),
  );
  return calls.length > 0 && captioned("Tool calls", tight(calls));
}

/** @param {Result} result */
export const hasConversation = ({ messages, toolCalls }) => Boolean(messages?.length || toolCalls?.length);

/** It shows every score that belongs to a turn. @param {Result} result */
export function conversationView(result) {
  const { input, output, historyLength = 0, attachments = [], scores, endedBy } = result;
  /** @type {Said[]} */
  const messages = result.messages ?? [
    { role: "user", content: input },
    { role: "assistant", content: output ?? "" },
  ];
  const calls = [...(result.toolCalls ?? [])];
  // A bare list of calls does not say where each was made, so each follows the question of its turn.
  const arePlaced = messages.flatMap((message) => message.toolCalls ?? []).length === calls.length;
  const verdicts = (/** @type {(turn: number) => boolean} */ isDue) =>
    scores.filter((it) => it.turn != null && isDue(it.turn)).map((it) => h("div", "turn-verdict", scoreLine(it)));
  let turn = -1;
  const lines = messages.map((message, at) => {
    if (message.role === "tool") return null;
    if (message.role !== "user" || at < historyLength)
      return [bubble(message), calls.splice(0, arePlaced ? (message.toolCalls?.length ?? 0) : 0).map(callView)];
    const finished = turn++;
    return [
      verdicts((it) => it === finished),
      bubble(message),
      turn === 0 && attachments.map(attachmentView),
      !arePlaced && calls.filter((call) => call.turn === turn).map(callView),
    ];
  });
  return h(
    "div",
    { class: "stack tight conversation", role: "group", "aria-label": "Conversation" },
    lines,
    verdicts((it) => it >= turn),
    endedBy && ENDINGS[endedBy] && note(ENDINGS[endedBy]),
  );
}
