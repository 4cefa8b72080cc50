import { canFlow } from "../lib/access.js";
import { get, list, post } from "../lib/api.js";
import { short, when } from "../lib/format.js";
import { go, query, setQuery } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { choice, field } from "../ui/forms.js";
import { chip, empty, link, muted, notice, page, stack } from "../ui/layout.js";
import { table } from "../ui/tables.js";
import { modelField } from "../workspace/models.js";
import { KINDS, gateChip } from "./kinds.js";

export async function flowsPage() {
  const [all, filter] = [await list("/chatflows"), query()];
  const sought = (filter.q ?? "").toLowerCase();
  const flows = all.filter((it) => it.name.toLowerCase().includes(sought) && (!filter.type || it.type === filter.type));
  const gates = new Map(
    await Promise.all(
      flows.map(
        async (flow) =>
          /** @type {const} */ ([
            flow,
            flow.isGated ? gateChip(await get(`/flow-drafts/${flow.id}`)) : chip("No gate"),
          ]),
      ),
    ),
  );
  const allKinds = /** @type {[Flow["type"], string][]} */ (Object.entries(KINDS));
  const kinds = allKinds.filter(([type]) => canFlow({ type }, "create"));
  const add = kinds.length > 0 && button("New flow", () => newFlow(kinds), { kind: "primary", icon: "plus" });
  const head = {
    title: "Flows",
    about: "What your application runs. Each has one Live version, and at most one draft.",
    actions: add,
  };
  if (!all.length) {
    return page(
      head,
      empty(
        "flow",
        "No flows yet",
        "A flow asks a model, searches your documents, or calls the application that you already have.",
      ),
    );
  }
  const changed = () => setQuery(filter);
  return page(
    head,
    h(
      "div",
      "row filters",
      field(filter, "q", "Search", { kind: "search", changed }),
      choice(filter, "type", "Type", { "": "All", ...KINDS }, { changed }),
    ),
    flows.length === 0
      ? empty("flow", "No flow matches", "Try another name or type.")
      : table(flows, [
          ["Name", (it) => link(`/flows/${it.id}`, it.name)],
          ["Type", (it) => KINDS[it.type]],
          ["Live", (it) => (it.liveSha ? h("code", {}, short(it.liveSha)) : muted("Not published"))],
          ["Draft", (it) => (it.hasDraft ? chip("Unpublished changes", "info", "edit") : muted("None"))],
          ["Gate", (it) => gates.get(it)],
          ["Updated", (it) => muted(when(it.updatedDate)), "nowrap"],
        ]),
  );
}

/** @type {Record<string, (values: Values) => Values[]>} */
const STARTERS = {
  generate: ({ model, system }) => [{ generate: { model, system } }],
  http: ({ url, answer, safeInTests }) => [
    { http: { url, body: { question: "{{ input }}" }, answer, safeInTests: safeInTests === "send" } },
  ],
  reply: ({ text }) => [{ reply: { text } }],
  pipeline: ({ urls, knowledge }) => [{ load: { urls } }, { index: { knowledge } }],
};

const LIVE_AT_ONCE =
  "A new flow is Live at once, for callers with a key. Later changes are drafts until you publish them.";
const RUNS_ELSEWHERE = "An application runs in your own code. The server takes its traces, and gates its commits.";

/** @param {[string, string][]} kinds */
function newFlow(kinds) {
  /** @type {Values} */
  const values = { text: "You asked: {{ input }}" };
  const [details, first, ending] = [stack(), stack(), stack()];
  const drawFirst = () =>
    fill(
      first,
      values.starter === "generate" && [
        modelField(values, "model", "Model", {
          required: true,
          hint: "A connection's name, a slash, and the model's name.",
        }),
        field(values, "system", "System prompt", { kind: "long" }),
      ],
      values.starter === "http" && [
        field(values, "url", "URL", {
          required: true,
          hint: 'It is sent {"question": …} by POST. You can change that later.',
        }),
        field(values, "answer", "Answer path", {
          placeholder: "$.answer",
          hint: "A JSONPath. Blank takes the whole body.",
        }),
        choice(values, "safeInTests", "In tests", {
          hold: "Do not send the request",
          send: "Send it: it has no side effects",
        }),
      ],
      values.starter === "reply" && field(values, "text", "Text", { kind: "long", required: true }),
    );
  const drawDetails = () => {
    fill(ending, notice("info", values.type === "APPLICATION" ? RUNS_ELSEWHERE : LIVE_AT_ONCE));
    if (values.type === "APPLICATION") return fill(details);
    if (values.type === "ETL") {
      return fill(
        details,
        field(values, "urls", "URLs", { kind: "lines", required: true, hint: "One on each line." }),
        field(values, "knowledge", "Knowledge base", { required: true, hint: "The name of the one that it fills." }),
      );
    }
    const starters = { generate: "Ask a model", http: "Call my application", reply: "Give a fixed reply" };
    return fill(details, choice(values, "starter", "First step", starters, { changed: drawFirst }), drawFirst());
  };
  const action = async () => {
    const starter = STARTERS[values.type === "ETL" ? "pipeline" : values.starter];
    const flowData = values.type === "APPLICATION" ? undefined : { steps: starter(values) };
    const flow = await post("/chatflows", { name: values.name, type: values.type, flowData });
    return () => go(`/flows/${flow.id}`);
  };
  formDialog(
    { title: "New flow", submit: "Create", action },
    field(values, "name", "Name", { required: true, maxlength: 200 }),
    choice(values, "type", "Type", kinds, { changed: drawDetails, hint: "It cannot be changed later." }),
    drawDetails(),
    ending,
  );
}
