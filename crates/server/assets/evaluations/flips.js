// Why cases flipped: the first step whose output differs.

import { count } from "../lib/format.js";

/** @type {Record<string, string>} */
export const PHASES = {
  route: "route",
  retrieval: "retrieval",
  rerank: "rerank",
  toolCall: "a tool call",
  answer: "answer",
  postProcess: "post-processing",
  judge: "the judge alone",
};

/** @param {"regressed" | "fixed"} direction @param {number} size @param {number} total @param {string} beganAt */
export function beganSentence(direction, size, total, beganAt) {
  const [one, many] = direction === "regressed" ? ["regression", "regressions"] : ["fix", "fixes"];
  return `${count(size)} of ${count(total)} ${total === 1 ? one : many} began at ${PHASES[beganAt]}`;
}
