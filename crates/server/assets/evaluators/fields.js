// A form for each type of evaluator.

import { can } from "../lib/access.js";
import { list } from "../lib/api.js";
import { capital, show } from "../lib/format.js";
import { button } from "../ui/buttons.js";
import { fill, h, redraw } from "../ui/dom.js";
import { choice, field, toggle } from "../ui/forms.js";
import { columns, disclosure, note, row, stack } from "../ui/layout.js";
import { listEditor } from "../ui/lists.js";
import { modelField } from "../workspace/models.js";

const TEXT = {
  ContainsAny: "Contains any of",
  ContainsAll: "Contains all of",
  DoesNotContainAny: "Contains none of",
  DoesNotContainAll: "Lacks at least one of",
  StartsWith: "Starts with",
  NotStartsWith: "Does not start with",
};
const VALIDITY = { IsValidJSON: "Is valid JSON", IsNotValidJSON: "Is not valid JSON" };
const MEASURES = {
  totalTokens: "Total tokens",
  promptTokens: "Prompt tokens",
  completionTokens: "Completion tokens",
  apiLatency: "Total time",
  llm: "Time in models",
  chain: "Time in the flow",
  responseLength: "Length in characters",
  costUsd: "Cost in US dollars",
  firstTokenMs: "Time to the first token",
  toolCalls: "Tool calls",
  toolErrors: "Tool calls that failed",
  turns: "Turns",
};
const OPERATORS = {
  equals: "Equals",
  notEquals: "Does not equal",
  greaterThan: "Is over",
  lessThan: "Is under",
  greaterThanOrEquals: "Is at least",
  lessThanOrEquals: "Is at most",
};

const CALL_MATCHES = {
  "": "At least these, in any order",
  includesInOrder: "At least these, in this order",
  anyOrder: "Exactly these, in any order",
  exact: "Exactly these, in this order",
  within: "None but these",
};
const ARGUMENT_MATCHES = { "": "Include those given", exact: "Equal those given", ignore: "Not be compared" };
const SCOPES = { "": "The last, or every one for a ban", last: "The last", any: "Any one", every: "Every one" };
/** These read the text of an answer, of which a conversation has several. */
const TEXT_RULES = ["text", "json", "exact", "contains", "regex", "number", "jsonPath", "jsonSchema"];

/** @type {Record<string, string>} */
const WORDS = { ...TEXT, ...VALIDITY, ...MEASURES, ...OPERATORS, exists: "Exists" };

/** @param {Values} it @param {string} hint */
function value(it, hint = "") {
  const kind = Array.isArray(it.value) ? "json" : "text";
  return field(it, "value", "Value", {
    kind,
    placeholder: "{{ expected }}",
    hint: `${hint} Blank uses each case's expected output.`.trim(),
  });
}

const ignoreCase = (/** @type {Values} */ it) => toggle(it, "ignoreCase", "Ignore letter case");
const grader = (/** @type {Values} */ it) => modelField(it, "model", "Model", { hint: "Blank uses the run's judge." });

const schemaOfJson = (/** @type {Values} */ it) => field(it, "schema", "Schema that it must fit", { kind: "json" });
const allowFence = (/** @type {Values} */ it) => toggle(it, "allowFence", "Also read JSON in a Markdown fence");
const match = (/** @type {Values} */ it) =>
  choice(it, "match", "Of a list, look for", { "": "The default of this type", any: "Any one item", all: "All items" });

/** @param {Values} it */
function graderSettings(it) {
  return disclosure(
    "More settings",
    field(it, "sees", "What the model is also shown", {
      kind: "lines",
      hint: "One on each line: conversation, toolCalls, passages. Blank lets the evaluator's text decide.",
    }),
    columns(
      field(it, "temperature", "Temperature", { kind: "number", min: 0, step: "any", placeholder: "0" }),
      field(it, "maxTokens", "Most tokens", { kind: "number", min: 1, placeholder: "4096" }),
    ),
    field(it, "options", "Further request fields", { kind: "json" }),
  );
}

/** @param {Values} it @param {string} hint */
const threshold = (it, hint) => field(it, "threshold", "Pass threshold", { kind: "number", min: 0, step: "any", hint });

/** @typedef {Exclude<EvaluatorType, "command" | "function">} ServerType A server runs no code of its users. */

/** @type {Record<ServerType, [name: string, fields: (values: Values, again: () => void) => Child]>} */
const TYPES = {
  text: [
    "Text rule",
    (it) => [choice(it, "operator", "Rule", TEXT), value(it, "Separate several with commas, or write a JSON list.")],
  ],
  json: ["Valid JSON", (it) => [choice(it, "operator", "Rule", VALIDITY), schemaOfJson(it), allowFence(it)]],
  numeric: [
    "Tokens, time, length or cost",
    (it) => [
      choice(it, "measure", "Measure", MEASURES),
      columns(
        choice(it, "operator", "Operator", OPERATORS),
        field(it, "value", "Value", { required: true, hint: "A number. Times are in milliseconds." }),
      ),
    ],
  ],
  llm: ["LLM grader with its own prompt", gradingFields],
  exact: ["Exact match", (it) => [value(it), ignoreCase(it)]],
  contains: ["Contains", (it) => [value(it), match(it), ignoreCase(it)]],
  regex: ["Regular expression", (it) => [value(it), match(it), ignoreCase(it)]],
  number: [
    "Number",
    (it) =>
      columns(
        value(it, "The last number of each is compared."),
        field(it, "tolerance", "Tolerance", { kind: "number", min: 0, step: "any" }),
      ),
  ],
  jsonPath: [
    "JSON path",
    (it, changed) => [
      columns(
        field(it, "path", "Path", { required: true, placeholder: "$.loaf" }),
        choice(it, "operator", "Operator", { equals: "Equals", exists: "Exists" }, { changed }),
      ),
      it.operator === "exists"
        ? void Object.assign(it, { value: undefined, all: undefined })
        : [value(it), toggle(it, "all", "Always compare the matches as a list")],
      allowFence(it),
    ],
  ],
  jsonSchema: [
    "JSON schema",
    (it) => [field(it, "schema", "Schema", { kind: "json", required: true }), allowFence(it)],
  ],
  judge: [
    "LLM judge",
    (it) => [
      field(it, "rubric", "Rubric", {
        kind: "long",
        required: true,
        hint: "List what a good answer does, and say what should fail.",
      }),
      columns(
        threshold(it, "From 0 to 1. Blank is 0.5."),
        field(it, "samples", "Judge samples", { kind: "number", min: 1, max: 5 }),
      ),
      grader(it),
      graderSettings(it),
    ],
  ],
  similar: [
    "Similar meaning",
    (it) => [
      value(it),
      columns(modelField(it, "model", "Embedding model", { required: true }), threshold(it, "A cosine. Blank is 0.8.")),
    ],
  ],
  toolCalls: [
    "Tools called",
    (it) => [
      field(it, "value", "Expected calls", {
        kind: "json",
        placeholder: '["lookup_order", {"name": "refund", "arguments": {"id": "7"}}]',
        hint: "A JSON list. Blank uses each case's expected output.",
      }),
      columns(
        choice(it, "match", "The calls must be", CALL_MATCHES),
        choice(it, "arguments", "Their arguments must", ARGUMENT_MATCHES),
      ),
      field(it, "tools", "Look only at these tools", {
        kind: "lines",
        hint: "One name on each line. Blank looks at all.",
      }),
      toggle(it, "skipFailed", "Leave out calls that failed"),
    ],
  ],
  toolOrder: [
    "Order of tools",
    (it) => [
      columns(
        field(it, "first", "This tool must succeed", { required: true }),
        field(it, "then", "Before this one is called", { required: true }),
      ),
      field(it, "sameArguments", "With the same value for", {
        kind: "lines",
        hint: "One argument's name on each line.",
      }),
    ],
  ],
  route: ["Route taken", (it) => value(it, "A route's id or name.")],
  source: ["Source cited", (it) => [value(it, "Part of a source's URL, or its name."), match(it)]],
  effect: [
    "Effect that would be sent",
    (it) => [
      value(it),
      match(it),
      columns(field(it, "step", "Step id"), field(it, "path", "Path", { placeholder: "$.subject" })),
    ],
  ],
};

/** @param {EvaluatorType} type */
export const typeName = (type) => TYPES[/** @type {ServerType} */ (type)]?.[0] ?? type;

/** What an evaluator checks, in a few words. @param {Values} it */
export function summary(it) {
  if (it.programHash) return `The command line runs ${[it.run].flat().join(" ")}`;
  const takesValue = !["json", "jsonSchema", "llm", "judge", "toolOrder"].includes(it.type) && it.operator !== "exists";
  const parts = [
    it.not && "Not:",
    WORDS[it.measure],
    it.path,
    it.measure || it.path ? WORDS[it.operator]?.toLowerCase() : WORDS[it.operator],
    it.first && `calls ${it.first} before ${it.then}`,
    it.rubric ?? it.prompt ?? it.sample,
    takesValue && (it.value == null || it.value === "{{ expected }}" ? "the expected output" : `“${show(it.value)}”`),
  ];
  return capital(parts.filter(Boolean).join(" "));
}

/** @param {Values} values */
export const withoutBlanks = (values) => Object.fromEntries(Object.entries(values).filter(([, it]) => it != null));

/** @param {Values} values @param {string} label Of the choice of type. */
export function evaluatorFields(values, label) {
  const own = stack();
  const draw = () =>
    redraw(
      own,
      TYPES[/** @type {ServerType} */ (values.type)]?.[1](values, draw),
      TEXT_RULES.includes(values.type) && choice(values, "scope", "Answers of a conversation to check", SCOPES),
    );
  const changed = () => {
    for (const key of Object.keys(values))
      if (!["name", "type", "required", "not"].includes(key)) values[key] = undefined;
    draw();
  };
  const type = choice(
    values,
    "type",
    label,
    Object.entries(TYPES).map(([key, [name]]) => [key, name]),
    { changed },
  );
  draw();
  return [
    type,
    own,
    h(
      "div",
      {},
      toggle(values, "not", "Swap Pass and Fail"),
      toggle(values, "required", "A gate needs every one of its scores to pass"),
    ),
  ];
}

/** @param {Values} it @param {() => void} again */
function gradingFields(it, again) {
  const samples = row();
  const offer = async () => {
    const buttons = (await list("/evaluators/samples")).map(({ name, prompt, outputSchema }) =>
      button(capital(name), () => {
        Object.assign(it, { prompt, outputSchema, sample: undefined });
        again();
      }),
    );
    fill(samples, buttons);
    buttons[0].focus();
  };
  if (can("evaluators:view")) fill(samples, button("Start from a sample", offer));
  const hint = "It can use {question}, {actualOutput}, {expectedOutput} and {passages}.";
  return [
    samples,
    it.sample
      ? note(`It uses the built-in prompt for ${it.sample}.`)
      : [field(it, "prompt", "Prompt", { kind: "long", required: true, hint }), schemaBuilder(it)],
    columns(grader(it), threshold(it, "The grade's number must reach it.")),
    graderSettings(it),
  ];
}

/** @param {Values} evaluator */
function schemaBuilder(evaluator) {
  /** @type {Values[]} */
  const properties = (evaluator.outputSchema ??= [{ property: "pass", type: "boolean", required: true }]);
  const list = listEditor(properties, { noun: "Property", blank: () => ({ required: true }) }, (it) => [
    h(
      "div",
      "property",
      field(it, "property", "Property", { required: true }),
      choice(it, "type", "Type", { string: "string", number: "number", boolean: "boolean" }),
      field(it, "description", "Description"),
    ),
    toggle(it, "required", "Required"),
  ]);
  const rule =
    "One boolean decides: true is Pass. A grade that is only a number is an Error, unless it has a threshold.";
  return h("fieldset", "stack tight", h("legend", {}, "Output schema"), list, note(rule));
}
