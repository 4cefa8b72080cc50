import { h, newId } from "./dom.js";
import { icon } from "./icons.js";

/** @import { IconName } from "./icons.js" */

/** @param {Child[]} children */
export const stack = (...children) => h("div", "stack", children);
/** @param {Child[]} children */
export const tight = (...children) => h("div", "stack tight", children);
/** @param {Child[]} children */
export const row = (...children) => h("div", "row", children);
/** @param {Child[]} children */
export const spread = (...children) => h("div", "row spread", children);
/** @param {Child[]} children */
export const columns = (...children) => h("div", "columns", children);
/** @param {Child[]} children */
export const muted = (...children) => h("span", "muted", children);
/** @param {Child[]} children */
export const note = (...children) => h("p", "muted small", children);
/** Keeps its line breaks. @param {Child[]} children */
export const text = (...children) => h("div", "text", children);
/** @param {string} href @param {Child[]} children */
export const link = (href, ...children) => h("a", { href }, children);
/** @param {string} caption @param {Child[]} children */
export const captioned = (caption, ...children) => h("div", {}, h("div", "caption", caption), children);
/** @param {Child} summary @param {Child[]} children */
export const disclosure = (summary, ...children) => h("details", {}, h("summary", {}, summary), stack(children));

/**
 * @param {{title: string, about?: Child, badges?: Child, actions?: Child, back?: [href: string, label: string]}} head
 * @param {Child[]} children
 */
export function page({ title, about, badges, actions, back }, ...children) {
  const heading = h(
    "div",
    {},
    back && h("a", { class: "back", href: back[0] }, `← ${back[1]}`),
    row(h("h1", {}, title), badges),
    about && h("p", "muted", about),
  );
  return stack(h("div", "page-head", heading, row(actions)), children);
}

/** @param {string} title @param {Child} actions @param {Child[]} children */
export function section(title, actions, ...children) {
  const id = newId();
  return h(
    "section",
    { class: "stack", "aria-labelledby": id },
    spread(h("h2", { id }, title), row(actions)),
    children,
  );
}

/** @param {string} title @param {Child} actions @param {Child[]} children */
export function card(title, actions, ...children) {
  const element = section(title, actions, children);
  element.classList.add("card");
  return element;
}

/** @param {IconName} picture @param {string} title @param {Child} advice @param {Child} [action] */
export function empty(picture, title, advice, action) {
  return h("div", "empty", icon(picture), h("strong", {}, title), h("p", "muted", advice), action);
}

/** @param {Child} label @param {Tone} tone @param {IconName} [picture] */
export function chip(label, tone = "plain", picture) {
  return h("span", `chip ${tone}`, picture && icon(picture), label);
}

/** @type {Record<Tone, IconName>} */
const TONE_ICONS = { good: "check", bad: "cross", warn: "alert", info: "info", plain: "info" };

/** @param {Tone} tone @param {Child[]} children */
export function notice(tone, ...children) {
  return h("div", `notice ${tone}`, icon(TONE_ICONS[tone]), tight(children));
}

/** @param {[label: string, value: Child][]} entries */
export function figures(entries) {
  return h(
    "dl",
    "columns figures",
    entries.map(([label, value]) => h("div", "card figure", h("dt", {}, label), h("dd", {}, value))),
  );
}

/** @param {string} label @param {[href: string, label: string][]} entries */
export function tabs(label, entries) {
  const links = entries.map(([href, name]) =>
    h("a", { href, "aria-current": href === location.pathname && "page" }, name),
  );
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

/** @param {number} completed @param {number} total @param {string} label */
export function progress(completed, total, label) {
  return h("progress", { value: completed, max: total || 1, "aria-label": label });
}
