// The forms for the tools of a step that asks a model.

import { redraw } from "../ui/dom.js";
import { choice, field, toggle } from "../ui/forms.js";
import { columns, disclosure, stack } from "../ui/layout.js";
import { listEditor } from "../ui/lists.js";

const KINDS = { http: "An API request", mcp: "An MCP server", none: "Nothing: only tests give it results" };
const SCHEMA = '{"type": "object", "properties": {"id": {"type": "string"}}}';

/** @param {Values} step @param {() => void} changed */
export function toolList(step, changed) {
  /** @type {Values[]} */
  const tools = step.tools ?? [];
  // A step with no tools has no such field, so that opening its form changes nothing.
  const keep = () => {
    step.tools = tools.length ? tools : undefined;
    changed();
  };
  return listEditor(tools, { noun: "Tool", blank: () => ({ http: {} }), changed: keep }, toolFields);
}

/** @param {Values} tool */
function toolFields(tool) {
  const [own, picked] = [stack(), { kind: tool.mcp ? "mcp" : tool.http ? "http" : "none" }];
  const draw = () => redraw(own, tool.mcp ? serverFields(tool) : singleFields(tool));
  const changed = () => {
    const kept = picked.kind === "mcp" || tool.mcp ? [] : ["name", "description", "parameters", "strict", "stub"];
    for (const key of Object.keys(tool)) if (!kept.includes(key)) delete tool[key];
    if (picked.kind !== "none") tool[picked.kind] = {};
    draw();
  };
  draw();
  return [choice(picked, "kind", "What runs the tool", KINDS, { changed }), own];
}

/** @param {Values} tool */
const stub = (tool) =>
  field(tool, "stub", "Result in tests", {
    kind: "json",
    hint: "JSON, whose texts can read args. A test uses it where the case has no mock, and does not run the tool.",
  });

/** @param {Values} tool */
function singleFields(tool) {
  const { http } = tool;
  return [
    columns(field(tool, "name", "Tool name", { required: true }), field(tool, "description", "What it does")),
    field(tool, "parameters", "JSON schema of its arguments", { kind: "json", placeholder: SCHEMA }),
    http && field(http, "url", "Tool URL", { required: true, hint: "A template, such as orders/{{ args.id }}." }),
    disclosure(
      "More about this tool",
      http && [
        columns(
          field(http, "method", "Method", { placeholder: "POST with a body, else GET" }),
          field(http, "connection", "Connection"),
        ),
        field(http, "body", "Body", { kind: "json", placeholder: '"{{ args }}"' }),
        field(http, "headers", "Headers", { kind: "json" }),
        field(http, "answer", "Path of the result", { placeholder: "The whole reply" }),
        toggle(tool, "safeInTests", "Run it in tests, though it is no GET"),
      ],
      stub(tool),
    ),
  ];
}

/** @param {Values} tool */
function serverFields(tool) {
  /** @param {string} key @param {string} label @param {string} hint */
  const names = (key, label, hint) =>
    typeof tool[key] === "boolean"
      ? toggle(tool, key, `${label}: all`)
      : field(tool, key, label, { kind: "lines", hint });
  return [
    field(tool.mcp, "connection", "Connection", { required: true, hint: "Its address is the server's endpoint." }),
    names("only", "Tools to offer", "One name on each line. Blank offers all."),
    names("readOnly", "Tools that have no effect", "A test runs these. The others need a mock."),
    stub(tool),
  ];
}
