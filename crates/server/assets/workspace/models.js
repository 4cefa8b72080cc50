import { visibleConnections } from "../lib/access.js";
import { fill, h, newId } from "../ui/dom.js";
import { field } from "../ui/forms.js";

/** @param {Connection} connection */
export const hasModels = ({ provider }) => provider !== "http" && provider !== "smtp";

/**
 * A field for `connection/model`, which suggests the workspace's connections and the models that have prices.
 * @param {Values} values @param {string} key @param {string} label
 * @param {import("../ui/forms.js").FieldOptions} options
 */
export function modelField(values, key, label, options = {}) {
  const element = field(values, key, label, { placeholder: "connection/model", ...options });
  const [suggestions, control] = [h("datalist", { id: newId() }), element.querySelector("input")];
  const suggest = async () => {
    // Suggestions are a convenience: the field works without them.
    const connections = (await visibleConnections().catch(() => [])).filter(hasModels);
    const models = connections.flatMap(({ name, prices }) => ["", ...Object.keys(prices)].map((it) => `${name}/${it}`));
    fill(
      suggestions,
      models.map((value) => h("option", { value })),
    );
  };
  control?.setAttribute("list", suggestions.id);
  control?.addEventListener("focus", suggest, { once: true });
  element.append(suggestions);
  return element;
}

/** @param {Values} values @param {() => unknown} [changed] */
export const simulatorField = (values, changed) =>
  modelField(values, "simulatorModel", "Model for simulated users", {
    changed,
    hint: "Only cases with a simulated user need it.",
  });
