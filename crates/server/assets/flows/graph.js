import { capital } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { STEPS, partsOf } from "./steps.js";
import { startOf } from "./kinds.js";

/** Nested lists, which the stylesheet draws as boxes and lines. @param {Definition} definition @param {boolean} isPipeline */
export function graph(definition, isPipeline) {
  const chain = h(
    "ol",
    "chain",
    end(isPipeline ? "Run" : `${capital(startOf(definition))} input`),
    definition.steps.map(node),
    definition.postProcess && h("li", {}, h("div", "node", h("strong", {}, "Post-processing"))),
    end(isPipeline ? "Snapshot" : "Answer"),
  );
  return h("div", { class: "graph", role: "group", "aria-label": "Graph of the steps", tabindex: 0 }, chain);
}

/** @param {string} label */
const end = (label) => h("li", {}, h("strong", "node end", label));

/** @param {Values} tool */
const toolName = (tool) => tool.name ?? tool.mcp?.connection ?? "unnamed";

/** @param {Step} step @returns {HTMLElement} */
function node(step) {
  const [kind, fields] = partsOf(step);
  const detail =
    fields.model ?? fields.url ?? fields.to ?? fields.knowledge ?? fields.text ?? (fields.top && `Top ${fields.top}`);
  const branches = fields.routes?.map((/** @type {Values} */ route) =>
    h("li", "branch", h("ol", "chain", end(route.name ?? route.id ?? "Route"), (route.steps ?? []).map(node))),
  );
  return h(
    "li",
    {},
    h(
      "div",
      "node",
      h("strong", {}, fields.id ?? STEPS[kind]?.name ?? kind),
      detail && h("div", "muted small clamp", detail),
      fields.tools?.length > 0 && h("div", "muted small clamp", `Tools: ${fields.tools.map(toolName).join(", ")}`),
    ),
    branches && h("ul", "branches", branches),
  );
}
