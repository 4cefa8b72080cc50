import { saveAsCase } from "../cases/single.js";
import { can, canAddToTestSet, canAll } from "../lib/access.js";
import { get, post } from "../lib/api.js";
import { duration, plural } from "../lib/format.js";
import { query, refresh, setQuery } from "../lib/router.js";
import { button, segments } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { field, form } from "../ui/forms.js";
import { card, disclosure, empty, link, note, notice, row, spread, stack, text } from "../ui/layout.js";
import { callList } from "../ui/conversation.js";
import { stepList } from "../ui/results.js";
import { unsaved } from "./draft.js";
import { latest, startOf } from "./kinds.js";

/** @typedef {{input: string, vars?: Values, history: Values[], execution: Execution, executionId?: string}} Turn */
/** @typedef {{turns: Turn[], history: Values[], chatId?: string}} Conversation */

/** @type {Map<string, {values: Values, test?: Conversation, live?: Conversation}>} By flow, so that a redraw loses nothing. */
const tried = new Map();

/** @param {OpenFlow} open */
export async function runnerTab(open) {
  const { flow, status } = open;
  if (flow.type === "ETL") return pipelineRunner(flow);
  const mayGoLive = flow.liveSha !== null && ["chat", "form"].includes(startOf(flow.flowData));
  const isLive = mayGoLive && query().mode === "live";
  const isForm = startOf(isLive ? flow.flowData : latest(open)) === "form";
  const [mode, kept] = [isLive ? "live" : "test", tried.get(flow.id) ?? { values: {} }];
  tried.set(flow.id, kept);
  const { values } = kept;
  const conversation = (kept[isLive ? "live" : "test"] ??= { turns: [], history: [] });
  const { history } = conversation;
  const turns = h(
    "div",
    { class: "stack", role: "log", "aria-label": "Runs" },
    conversation.turns.map((turn) => turnCard(open, turn)),
  );

  function startOver() {
    kept[isLive ? "live" : "test"] = undefined;
    return refresh();
  }

  /** @param {Values} request @returns {Promise<Pick<Turn, "execution" | "executionId">>} */
  async function askLive(request) {
    const { chatId } = await post(`/prediction/${flow.id}`, { ...request, chatId: conversation.chatId });
    conversation.chatId = chatId;
    const [answer] = (await get(`/chatmessage/${flow.id}`, { chatId, order: "DESC", limit: 1 })).data;
    return { execution: await get(`/executions/${flow.id}/${answer.executionId}`), executionId: answer.executionId };
  }

  async function run() {
    const { question: input = "", vars } = values;
    const request = { question: input, ...(isForm ? { form: vars } : { overrideConfig: { vars } }) };
    const reply = isLive ? await askLive(request) : await post(`/flow-drafts/${flow.id}/chat`, { ...request, history });
    const turn = { ...reply, input, vars, history: [...history] };
    conversation.turns.push(turn);
    turns.append(turnCard(open, turn));
    if (reply.execution.failure) return;
    if (!isForm) history.push({ role: "user", content: input }, { role: "assistant", content: reply.execution.output });
    const box = asking.querySelector("textarea");
    if (box && values.question === input) [box.value, values.question] = ["", undefined];
    box?.focus();
  }

  const variables = field(values, "vars", isForm ? "Form fields" : "Variables", {
    kind: "json",
    required: isForm,
    placeholder: '{"city": "Oslo"}',
  });
  const asking = form(
    "Run",
    run,
    field(values, "question", "Input", { kind: "long", required: !isForm }),
    isForm ? variables : disclosure("With variables", variables),
  );
  const modes = { test: status.draft ? "Test the draft" : "Test", ...(mayGoLive && { live: "Ask Live" }) };
  const about = isLive
    ? "A real request: it is kept under Messages, and its email and API requests are sent."
    : "A test: it leaves no message, and sends no email or API request that is not marked safe.";
  return h(
    "div",
    "stack narrow",
    spread(
      segments("Mode", modes, mode, (chosen) => setQuery({ mode: chosen })),
      button("New conversation", startOver),
    ),
    note(about),
    unsaved.has(flow.id) && notice("warn", "The editor has edits that are not saved. The Runner does not use them."),
    turns,
    h("div", "card", asking),
  );
}

/** @param {OpenFlow} open @param {Turn} turn */
function turnCard(open, { input, vars, history, execution, executionId }) {
  const { output, failure, messages, steps = [], latencyMs } = execution;
  const save = () =>
    saveAsCase(open, { asked: { input, vars, history }, answer: failure ? null : output, executionId });
  return h(
    "div",
    "card stack tight",
    input && h("div", "bubble question text", input),
    callList(messages),
    failure ? notice("warn", text(`Error in ${failure.stage}: ${failure.message}`)) : h("div", "bubble text", output),
    disclosure(`${plural(steps.length, "step")} in ${duration(latencyMs)}`, stepList(steps)),
    row((executionId ? canAddToTestSet() : can("datasets:create")) && button("Save as a case", save, { icon: "plus" })),
  );
}

/** @param {Flow} flow */
function pipelineRunner(flow) {
  if (!flow.liveSha) return empty("play", "Nothing is Live", "Publish this pipeline, and then run it here.");
  const result = stack();
  const run = async () => {
    fill(result, note("Running…"));
    const { error, steps, knowledgeId } = await post(`/pipelines/${flow.id}/run`).finally(() => fill(result));
    fill(
      result,
      error
        ? notice("warn", text(error))
        : notice("good", row("The knowledge base is filled.", link(`/knowledge/${knowledgeId}`, "Open it"))),
      stepList(steps),
    );
  };
  return card(
    "Fill the knowledge base",
    canAll(["knowledge:create", "knowledge:update"]) && button("Run", run, { kind: "primary", icon: "play" }),
    note("Runs the Live version: it loads each URL, and writes a new snapshot."),
    result,
  );
}
