import { addRatedAnswers } from "../cases/bulk.js";
import { saveAsCase } from "../cases/single.js";
import { isApplication, startOf } from "../flows/kinds.js";
import { canAddToTestSet, canFlow } from "../lib/access.js";
import { get, post, remove, search } from "../lib/api.js";
import { capital, duration, localDays, plural, short, when } from "../lib/format.js";
import { go, query, refresh, setQuery } from "../lib/router.js";
import { button, iconButton } from "../ui/buttons.js";
import { confirmDelete, formDialog, openDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { checkbox, field } from "../ui/forms.js";
import { captioned, card, chip, empty, link, muted, note, notice, row, spread, stack, text } from "../ui/layout.js";
import { callList } from "../ui/conversation.js";
import { outcome, spending, stepList } from "../ui/results.js";
import { saveEdit } from "../ui/saving.js";
import { timeline } from "../ui/timeline.js";
import { pager, paging, table } from "../ui/tables.js";

const RATINGS = { THUMBS_UP: "Positive", THUMBS_DOWN: "Negative" };
const ENOUGH_MATCHES = 20;

/** @param {OpenFlow} open */
export async function messagesTab(open) {
  const { flow } = open;
  const { execution, message, at } = query();
  if (execution) {
    const back = link(`/flows/${flow.id}/messages`, "All messages");
    return card(
      "Where the case came from",
      back,
      executionDetail(await get(`/executions/${flow.id}/${encodeURIComponent(execution)}`)),
    );
  }
  if (["webhook", "schedule"].includes(startOf(flow.flowData))) return runList(open);
  const chatId = message && at ? await chatOf(flow, message, at) : query().chatId;
  if (chatId === null)
    return empty(
      "message",
      "That message has been deleted",
      "The case that was saved from it stays.",
      link(location.pathname, "All messages"),
    );

  const { feedbackType, startDate, endDate, search: sought } = query();
  const [dates, ratings] = [{ startDate, endDate, search: sought }, feedbackType?.split(",") ?? []];
  const [from, to] = localDays(startDate, endDate);
  const filter = { startDate: from, endDate: to, feedbackType, chatId, search: sought };
  const isSearch = Boolean(sought) && !chatId;
  const isFurtherBack = isSearch && Boolean(query().cursor);
  const list = (/** @type {Values} */ more) => get(`/chatmessage/${flow.id}`, { ...filter, ...more });
  /** @type {{data: Message[], total?: number, cursor?: string | null}} */
  const { data, total, cursor } = isSearch
    ? await findMessages(flow, filter)
    : await list({ order: chatId ? "ASC" : "DESC", ...paging() });
  const exchanges = pairUp(chatId ? data : data.toReversed());
  const changed = () => setQuery({ ...dates, cursor: "" });
  const boxes = Object.entries(RATINGS).map(([rating, label]) =>
    checkbox(
      label,
      ratings.includes(rating),
      (isOn) =>
        setQuery({
          cursor: "",
          feedbackType: [...ratings.filter((it) => it !== rating), ...(isOn ? [rating] : [])].join(","),
        }),
      { name: rating },
    ),
  );
  const erase = async () =>
    confirmDelete(
      plural(total ?? (await list({ limit: 1 })).total, "message"),
      `${isFiltered ? "The messages that match the filters go" : "All of this flow's messages go"}, with their ratings and steps. Cases saved from them stay.`,
      () => remove(`/chatmessage/${flow.id}${search(filter)}`),
    );
  const isFiltered = Object.values(filter).some(Boolean);

  return stack(
    h(
      "div",
      "row spread filters",
      h(
        "div",
        "row filters",
        h("fieldset", {}, h("legend", {}, "Feedback"), h("div", "row feedback", boxes)),
        row(
          field(dates, "startDate", "From", { kind: "date", changed }),
          field(dates, "endDate", "To", { kind: "date", changed }),
          field(dates, "search", "Search", { kind: "search", maxlength: 200, changed }),
        ),
      ),
      row(
        ratings.length === 1 &&
          canAddToTestSet() &&
          button("Save rated answers as cases", () => addRatedAnswers(open, ratings[0]), { icon: "plus" }),
        data.length > 0 && canFlow(flow, "delete") && button("Delete messages", erase, { icon: "trash" }),
      ),
    ),
    chatId && notice("info", row("One conversation, from its start.", link(location.pathname, "All messages"))),
    isFurtherBack &&
      notice(
        "info",
        row(
          "Newer matches are not shown.",
          button("Back to the newest", () => searchFrom(null)),
        ),
      ),
    data.length > 0
      ? h(
          "ol",
          "stack narrow",
          (chatId ? exchanges : exchanges.toReversed()).map((it) =>
            exchangeCard(open, it, it.answer?.id === message || it.question?.id === message),
          ),
        )
      : isFiltered
        ? empty("message", isFurtherBack ? "No older message matches" : "No message matches", "Try other filters.")
        : empty(
            "message",
            "No messages yet",
            `${isApplication(flow) ? "The traces that it sends appear" : "What Live is asked appears"} here, with the ratings. Any answer can become a test case.`,
          ),
    total === undefined ? cursor && row(button("Search further back", () => searchFrom(cursor))) : pager(total),
  );
}

/** @param {string | null} cursor */
const searchFrom = (cursor) => go(location.pathname + search({ ...query(), cursor }));

/** One request looks through only so many messages. @param {Flow} flow @param {Values} filter */
async function findMessages(flow, filter) {
  /** @type {Message[]} */
  const data = [];
  /** @type {string | null | undefined} */
  let cursor = query().cursor;
  do {
    const found = await get(`/chatmessage/${flow.id}/search`, { ...filter, cursor });
    data.push(...found.items);
    cursor = found.nextCursor;
  } while (cursor && data.length < ENOUGH_MATCHES);
  return { data, cursor };
}

/** A saved case knows its message and a time: the rating's if it has one. @param {Flow} flow @param {string} id @param {string} at */
async function chatOf(flow, id, at) {
  const around = {
    startDate: new Date(Date.parse(at) - 1).toISOString(),
    endDate: new Date(Date.parse(at) + 2).toISOString(),
  };
  /** @type {Values[][]} */
  const found = await Promise.all([get(`/chatmessage/${flow.id}`, around), get(`/feedback/${flow.id}`, around)]);
  return found.flat().find((it) => it.id === id || it.messageId === id)?.chatId ?? null;
}

/** @typedef {{question?: Message, answer?: Message}} Exchange */

/** @param {Message[]} messages The oldest first. */
function pairUp(messages) {
  /** @type {Exchange[]} */
  const exchanges = [];
  for (const message of messages) {
    if (message.role === "userMessage") {
      exchanges.push({ question: message });
      continue;
    }
    const asked = exchanges.findLast(
      (it) => !it.answer && it.question?.chatId === message.chatId && it.question.executionId === message.executionId,
    );
    if (asked) asked.answer = message;
    else exchanges.push({ answer: message });
  }
  return exchanges;
}

/** @param {OpenFlow} open @param {Exchange} exchange @param {boolean} isSought */
function exchangeCard(open, { question, answer }, isSought) {
  const { flow } = open;
  const { chatId, createdDate, executionId } = /** @type {Message} */ (answer ?? question);
  const feedback = answer?.feedback;
  const execution = () => get(`/executions/${flow.id}/${executionId}`);
  const failure = answer ? null : question?.failure;
  const isCustomers = feedback && !feedback.ratedBy;
  const save = async () => {
    const asked = executionId ? (await execution()).asked : { input: question?.content };
    await saveAsCase(open, { asked, answer: answer?.content, feedback, messageId: answer?.id, executionId });
  };
  const showSteps = async () => openDialog({ title: "Steps", wide: true, body: executionDetail(await execution()) });
  return h(
    "li",
    "card stack tight",
    spread(
      row(note(when(createdDate)), isSought && query().message && chip("The case came from here", "info")),
      !query().chatId && h("a", { class: "small", href: search({ chatId }) }, "Conversation"),
    ),
    question && h("div", "bubble question text", question.content),
    answer && h("div", "bubble text", answer.content),
    failure && notice("warn", text(`There was no answer. Error in ${failure.stage}: ${failure.message}`)),
    feedback &&
      row(
        feedback.rating === "THUMBS_UP" ? chip("Positive", "good", "thumbUp") : chip("Negative", "bad", "thumbDown"),
        note(`by ${feedback.ratedBy ?? "the customer"}`),
        feedback.content && text(feedback.content),
      ),
    spread(
      row(answer && canFlow(flow, "update") && !isCustomers && ratingButtons(answer)),
      row(
        executionId && button("Steps", showSteps, { kind: "quiet" }),
        (answer || failure) && canAddToTestSet() && button("Save as a case", save, { icon: "plus" }),
      ),
    ),
  );
}

/** @param {Message} answer */
function ratingButtons({ id: messageId, feedback }) {
  const rate = (/** @type {Values} */ change) =>
    feedback ? saveEdit(`/feedback/${feedback.id}`, feedback, change) : post("/feedback", { messageId, ...change });
  const rateDown = () => {
    const values = { content: feedback?.content };
    formDialog(
      {
        title: "Rate this answer down",
        submit: "Rate down",
        action: () => rate({ rating: "THUMBS_DOWN", content: values.content ?? "" }),
      },
      field(values, "content", "What was wrong?", { kind: "long", hint: "Optional." }),
    );
  };
  const [up, down] = [
    iconButton("thumbUp", "Thumbs up", () => rate({ rating: "THUMBS_UP" }).then(refresh)),
    iconButton("thumbDown", "Thumbs down", rateDown),
  ];
  [up.ariaPressed, down.ariaPressed] = Object.keys(RATINGS).map((rating) => String(feedback?.rating === rating));
  return [up, down];
}

/** @param {Execution} execution */
function executionDetail({ asked, output, failure, messages, steps = [], latencyMs, traceId, sha, reportGap, usage }) {
  return [
    traceId && note("Revision ", h("code", {}, short(sha)), " · trace ", h("code", {}, traceId), spending(usage)),
    captioned("Input", text(asked.input)),
    failure
      ? notice("warn", text(`Error in ${failure.stage}: ${failure.message}`))
      : captioned(`Answer, in ${duration(latencyMs)}`, text(output)),
    callList(messages),
    traceId ? captioned("Timeline", timeline(steps, latencyMs)) : stepList(steps),
    traceId && reportGap && note(`${reportGap} A check of its tool calls gives an Error.`),
  ];
}

/** For a flow that holds no conversations. @param {OpenFlow} open */
async function runList(open) {
  const { flow } = open;
  /** @type {Paged<Execution>} */
  const { data, total } = await get(`/executions/${flow.id}`, paging());
  if (!total) return empty("message", "No runs yet", "Each time that Live is started appears here.");
  return stack(
    table(data, [
      ["When", (it) => [when(it.createdDate), " ", muted(capital(it.start))], "nowrap"],
      ["Input", (it) => h("span", "clamp", it.asked.input)],
      ["Answer", (it) => (it.failure ? outcome("Error") : h("span", "clamp", it.output))],
      [
        "Actions",
        (it) => [
          button("Steps", () => openDialog({ title: "Steps", wide: true, body: executionDetail(it) }), {
            kind: "quiet",
          }),
          canAddToTestSet() &&
            button(
              "Save as a case",
              () => saveAsCase(open, { asked: it.asked, answer: it.output, executionId: it.id }),
              { kind: "quiet" },
            ),
        ],
        "actions",
      ],
    ]),
    pager(total),
  );
}
