// Replace the body of `answer` with a call to your own application.

const FACTS = { open: "We open at 8 AM.", refund: "Bring your receipt, and we will refund you." };

/**
 * To report more, return `{answer, toolCalls, passages, usage}`.
 * @param {string} question @param {object} context
 */
export async function answer(question, context) {
  return Object.entries(FACTS).find(([topic]) => question.toLowerCase().includes(topic))?.[1] ?? "I do not know.";
}
