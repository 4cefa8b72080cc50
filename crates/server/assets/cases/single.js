// The one dialog that saves a real answer as a case, from any page.

import { reportRedaction } from "../datasets/rows.js";
import { isRefusal, post, put } from "../lib/api.js";
import { plural, show } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { captioned, disclosure, text } from "../ui/layout.js";
import { confirmReplacing, writeOver } from "../ui/saving.js";
import { destinationFields, personalData } from "./destination.js";

/**
 * @typedef {object} Exchange
 * @property {{input?: string, vars?: Values, history?: Values[]}} asked
 * @property {Maybe<string>} answer There is none if the turn broke.
 * @property {Maybe<Message["feedback"]>} [feedback]
 * @property {Maybe<string>} [messageId]
 * @property {Maybe<string>} [executionId] A test has neither id, as the server keeps nothing of it.
 */

/** @param {OpenFlow} open @param {Exchange} exchange */
export async function saveAsCase(open, exchange) {
  const { asked, answer, feedback } = exchange;
  const { input, vars = {}, history = [] } = asked;
  const isRejected = feedback?.rating === "THUMBS_DOWN";
  const values = { output: isRejected ? undefined : answer };
  const destination = await destinationFields(open);
  const action = async () => {
    const { row, news } = await store(exchange, { ...(await destination.request()), output: values.output ?? "" });
    await destination.attach();
    return async () => {
      await refresh();
      toast(row.needsExpectedAnswer ? `${news} It needs an expected output.` : news);
      reportRedaction(row);
    };
  };
  const hint =
    isRejected || answer == null
      ? "Write what the answer should have been, or a fact that it must hold."
      : "This is the real answer. Cut it down to what matters.";
  formDialog(
    { title: "Save as a case", submit: "Save", action },
    history.length > 0 &&
      disclosure(
        `It is saved with ${plural(history.length, "earlier message")}`,
        history.map((turn) => captioned(turn.role, text(turn.content))),
      ),
    input && captioned("Question", text(input)),
    Object.keys(vars).length > 0 && captioned("Variables", h("pre", {}, show(vars))),
    isRejected && captioned("The answer that was rated down", text(answer)),
    feedback?.content && captioned("The comment on it", text(feedback.content)),
    field(values, "output", "Expected output", { kind: "long", hint }),
    destination.element,
    personalData(),
  );
}

/** @param {Exchange} exchange @param {Values} request @returns {Promise<{row: Row, news: string}>} */
async function store({ asked: { input, vars, history }, messageId, executionId }, request) {
  try {
    const row = await (messageId
      ? post("/datasets/rows/from-message", { ...request, messageId, onlyNew: true })
      : executionId
        ? post("/datasets/rows/from-execution", { ...request, executionId, onlyNew: true })
        : post("/datasets/rows", { ...request, input, vars, history }));
    return { row, news: "The case is saved." };
  } catch (error) {
    if (!isRefusal(error, "ALREADY_SAVED")) throw error;
    return updateSaved(error.current, request);
  }
}

/** @param {Row} saved @param {Values} request */
async function updateSaved(saved, { output, evaluators }) {
  const gainsEvaluators = evaluators.length > 0 && saved.evaluators.length === 0;
  if (saved.output === output && !gainsEvaluators) return { row: saved, news: "The dataset has that case already." };
  const confirm = (/** @type {Row} */ now) =>
    now.output !== output &&
    confirmReplacing([{ title: "Expected output", theirs: now.output, mine: output }], {
      title: "This answer is a case already",
      about: "The dataset has it with another expected output. Cancel takes you back to what you typed.",
    });
  await confirm(saved);
  const change = { output, ...(gainsEvaluators && { evaluators }) };
  const row = await writeOver(saved, ({ id, revision }) => put(`/datasets/rows/${id}`, change, { revision }), confirm);
  return { row, news: "The case is updated." };
}
