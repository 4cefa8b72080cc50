// A form for each kind of step. A field that has none here is kept as it is, and can be edited as YAML.

import { button, iconButton } from "../ui/buttons.js";
import { redraw } from "../ui/dom.js";
import { choice, field, select, toggle } from "../ui/forms.js";
import { card, columns, disclosure, row, stack } from "../ui/layout.js";
import { listEditor } from "../ui/lists.js";
import { modelField } from "../workspace/models.js";
import { toolList } from "./tools.js";

const model = (/** @type {Values} */ it) => modelField(it, "model", "Model", { required: true });
const top = (/** @type {Values} */ it) => field(it, "top", "Passages to keep", { kind: "number", min: 1 });
const reserves = (/** @type {Values} */ it) =>
  field(it, "reserves", "Reserve models", {
    kind: "lines",
    hint: "One on each line. Live traffic tries them in an outage.",
  });
const options = (/** @type {Values} */ it) =>
  field(it, "options", "Further request fields", { kind: "json", hint: 'JSON, such as {"reasoning_effort": "low"}.' });
const stub = (/** @type {Values} */ it) =>
  field(it, "stub", "Stub", {
    kind: "json",
    hint: 'JSON, such as "queued". A test uses it as the reply, and sends nothing.',
  });

/** @typedef {(fields: Values, changed: () => void) => Child} Fields */

/** @typedef {Exclude<keyof Api["Step"], "id" | "command" | "function">} ServerStep A server runs no code of its users. */

/** @type {Record<ServerStep, {name: string, main: Fields, more?: Fields, inPipeline?: boolean}>} */
export const STEPS = {
  generate: {
    name: "Ask a model",
    main: (it, changed) => [
      model(it),
      field(it, "system", "System prompt", { kind: "long" }),
      field(it, "prompt", "Prompt", { kind: "long", hint: "A template. Blank sends the input, with any passages." }),
      toolList(it, changed),
    ],
    more: (it) => [
      columns(
        field(it, "temperature", "Temperature", { kind: "number", min: 0, step: "any" }),
        field(it, "maxTokens", "Most tokens", { kind: "number", min: 1 }),
      ),
      field(it, "maxSteps", "Most replies in one turn", {
        kind: "number",
        min: 1,
        max: 500,
        hint: "Only for a step with tools. Blank is 20.",
      }),
      reserves(it),
      field(it, "schema", "JSON schema of the answer", { kind: "json" }),
      options(it),
    ],
  },
  reply: {
    name: "Reply",
    main: (it) =>
      field(it, "text", "Text", {
        kind: "long",
        required: true,
        hint: "A template that sees input, answer, passages and vars.",
      }),
    more: (it) => choice(it, "outcome", "Outcome", { "": "Answered", fallback: "Fallback", refused: "Refused" }),
  },
  http: {
    name: "API request",
    main: (it) => [
      field(it, "url", "URL", { required: true }),
      field(it, "body", "Body", { kind: "json" }),
      field(it, "answer", "Answer path", { placeholder: "$.answer" }),
      toggle(it, "safeInTests", "Send it in tests too"),
    ],
    more: (it) => [
      columns(
        field(it, "method", "Method", { placeholder: "POST with a body, else GET" }),
        field(it, "connection", "Connection"),
      ),
      field(it, "headers", "Headers", { kind: "json" }),
      columns(
        field(it, "toolCalls", "Tool calls path", { placeholder: "$.tools" }),
        field(it, "passages", "Passages path", { placeholder: "$.context" }),
      ),
      columns(
        field(it, "usage", "Usage path", { placeholder: "$.usage" }),
        field(it, "messages", "Messages path", { placeholder: "$.messages" }),
      ),
      toggle(it, "toolCallsOptional", "A reply with no tool calls leaves them out"),
      toggle(it, "once", "Send it only in the first turn of a test's conversation"),
      field(it, "usesMocks", "Whether it takes a case's tool mocks", {
        kind: "json",
        hint: "true, or false to run its real tools. While this is blank, a case with mocks is not sent.",
      }),
      stub(it),
    ],
  },
  retrieve: {
    name: "Search knowledge",
    main: (it) =>
      columns(top(it), modelField(it, "embeddings", "Embedding model", { hint: "Optional: makes the search hybrid." })),
  },
  rerank: { name: "Rerank", main: (it) => columns(model(it), top(it)) },
  route: {
    name: "Route",
    main: (it, changed) => [model(it), routeList(it, changed)],
    more: (it) => [reserves(it), options(it)],
  },
  decide: {
    name: "Pre-flight",
    main: (it) =>
      columns(model(it), field(it, "threshold", "Confidence needed", { kind: "number", min: 0, max: 1, step: "any" })),
    more: options,
  },
  email: {
    name: "Send email",
    main: (it) => [
      columns(field(it, "connection", "Connection", { required: true }), field(it, "to", "To", { required: true })),
      field(it, "subject", "Subject", { required: true }),
      field(it, "body", "Body", { kind: "long", required: true }),
      stub(it),
    ],
  },
  load: { name: "Load", inPipeline: true, main: (it) => field(it, "urls", "URLs", { kind: "lines", required: true }) },
  split: {
    name: "Split",
    inPipeline: true,
    main: (it) =>
      columns(
        field(it, "size", "Size", { kind: "number", min: 1 }),
        field(it, "overlap", "Overlap", { kind: "number", min: 0 }),
      ),
  },
  embed: { name: "Embed", inPipeline: true, main: model },
  index: {
    name: "Index",
    inPipeline: true,
    main: (it) => field(it, "knowledge", "Knowledge base", { required: true }),
  },
};

/** @param {Step} step */
export const partsOf = (step) => /** @type {[ServerStep, Values]} */ (Object.entries(step)[0]);

/**
 * Edits `steps` in place.
 * @param {Step[]} steps @param {() => void} changed Called when a step is added, moved or removed.
 * @param {{isPipeline?: boolean, prefix?: string}} place
 */
export function stepForms(steps, changed, { isPipeline = false, prefix = "" } = {}) {
  const element = stack();
  const kinds = Object.entries(STEPS).filter(([, it]) => Boolean(it.inPipeline) === isPipeline);
  const kind = select(
    kinds.map(([key, it]) => [key, it.name]),
    null,
    { "aria-label": "Kind of step" },
  );
  const edit = (/** @type {() => unknown} */ change) => () => {
    change();
    draw();
    changed();
  };

  /** @param {Step} step @param {number} index */
  function stepCard(step, index) {
    const [[key, fields], number] = [partsOf(step), `${prefix}${index + 1}`];
    const move = (/** @type {number} */ by) => edit(() => steps.splice(index + by, 0, ...steps.splice(index, 1)));
    const actions = [
      index > 0 && iconButton("up", `Move step ${number} up`, move(-1)),
      index < steps.length - 1 && iconButton("down", `Move step ${number} down`, move(1)),
      iconButton(
        "trash",
        `Remove step ${number}`,
        edit(() => steps.splice(index, 1)),
      ),
    ];
    const id = field(fields, "id", "Step id", { hint: "Later templates read its output as steps.ID." });
    return card(
      `${number}. ${STEPS[key]?.name ?? key}`,
      actions,
      STEPS[key]?.main(fields, changed),
      disclosure("More settings", STEPS[key]?.more?.(fields, changed), id),
    );
  }

  function draw() {
    redraw(
      element,
      steps.map(stepCard),
      row(
        kind,
        button(
          "Add step",
          edit(() => steps.push({ [kind.value]: {} })),
          { icon: "plus" },
        ),
      ),
    );
  }

  draw();
  return element;
}

/** @param {Values} router @param {() => void} changed */
function routeList(router, changed) {
  return listEditor((router.routes ??= []), { noun: "Route", blank: () => ({}), changed }, (route, index) => [
    columns(field(route, "id", "Route id", { required: true }), field(route, "name", "Name")),
    field(route, "when", "When to take it"),
    toggle(route, "default", "Take it when no other fits"),
    stepForms((route.steps ??= []), changed, { prefix: `${index + 1}.` }),
  ]);
}
