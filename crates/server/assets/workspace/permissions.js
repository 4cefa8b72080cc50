import { can } from "../lib/access.js";
import { capital } from "../lib/format.js";
import { h } from "../ui/dom.js";
import { checkbox } from "../ui/forms.js";

const VERBS = ["view", "create", "update", "delete"];
const FAMILIES = {
  chatflows: "Chatflows",
  agentflows: "Agentflows",
  assistants: "Assistants",
  datasets: "Datasets",
  evaluators: "Evaluators",
  evaluations: "Test runs",
  knowledge: "Knowledge",
  credentials: "Connections",
  apikeys: "API keys",
};
const OTHERS = {
  "evaluations:run": "Run again, and run test sets",
  "traces:create": "Send traces",
  "usage:view": "View usage",
  "audit:view": "View the audit log",
  "users:manage": "Manage members",
  "roles:manage": "Manage roles",
};

/** Nobody can grant what they lack. @param {{permissions: string[]}} values */
export function permissionFields(values) {
  const box = (/** @type {string} */ key, /** @type {Child} */ label) =>
    checkbox(
      label,
      values.permissions.includes(key),
      (isOn) => {
        values.permissions = [...values.permissions.filter((other) => other !== key), ...(isOn ? [key] : [])];
      },
      { disabled: !can(/** @type {Permission} */ (key)) },
    );
  return h(
    "fieldset",
    { class: "stack tight", name: "permissions" },
    h("legend", {}, "Permissions"),
    h(
      "table",
      "permissions",
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          h("td"),
          VERBS.map((verb) => h("th", { scope: "col" }, capital(verb))),
        ),
      ),
      h(
        "tbody",
        {},
        Object.entries(FAMILIES).map(([family, name]) =>
          h(
            "tr",
            {},
            h("th", { scope: "row" }, name),
            VERBS.map((verb) => h("td", {}, box(`${family}:${verb}`, h("span", "unseen", `${family}:${verb}`)))),
          ),
        ),
      ),
    ),
    h(
      "div",
      {},
      Object.entries(OTHERS).map(([key, label]) => box(key, label)),
    ),
  );
}

/** @param {string[]} permissions */
export function permissionSummary(permissions) {
  if (permissions.length <= 3) return permissions.join(", ") || "None";
  return `${permissions.length} granted${permissions.every((key) => key.endsWith(":view")) ? ", to view only" : ""}`;
}
