// The spans of a trace as bars on one axis of time, each under its parent.

import { duration } from "../lib/format.js";
import { h } from "./dom.js";
import { disclosure } from "./layout.js";
import { outcome, spending, stepDetail } from "./results.js";

const DEEPEST_INDENT = 6;

/** @param {StepRecord[]} spans Each comes after its parent. @param {number} totalMs */
export function timeline(spans, totalMs) {
  const share = (/** @type {number} */ ms) => `${Math.min(100, (100 * ms) / (totalMs || 1))}%`;
  /** @type {number[]} */
  const depths = [];
  const lines = spans.map((span) => {
    const depth = span.parent == null ? 0 : depths[span.parent] + 1;
    depths.push(depth);
    const [name, bar] = [h("strong", {}, span.id ?? span.kind), h("span", `span-bar ${span.kind}`)];
    const about = h(
      "span",
      "muted small",
      span.model && ` ${span.model} ·`,
      ` ${duration(span.ms)}`,
      spending(span.usage),
    );
    const label = h("span", "span-label", name, " ", span.error && outcome("Error"), about);
    label.style.paddingLeft = `${Math.min(depth, DEEPEST_INDENT)}em`;
    Object.assign(bar.style, { marginLeft: share(span.startedMs ?? 0), width: share(span.ms) });
    return h("li", {}, disclosure([label, h("span", "span-track", bar)], stepDetail(span)));
  });
  return h("ol", { class: "timeline", "aria-label": "Timeline" }, lines);
}
