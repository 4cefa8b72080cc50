import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { withLabels } from "./labels.js";
import { notice, spread } from "./layout.js";

/** @import { IconName } from "./icons.js" */
/** @typedef {{kind?: "primary" | "danger" | "quiet", icon?: IconName, disabled?: boolean}} Look */

/** @param {string} label @param {() => unknown} action @param {Look} look */
export function button(label, action, { kind, icon: picture, disabled } = {}) {
  const element = h(
    "button",
    { type: "button", class: `button ${kind ?? ""}`, disabled },
    picture && icon(picture),
    label,
  );
  element.addEventListener("click", () => attempt(element, action));
  return element;
}

/** @param {IconName} picture @param {string} label @param {() => unknown} action */
export function iconButton(picture, label, action) {
  const element = button("", action, { kind: "quiet", icon: picture });
  element.classList.add("icon-only");
  return Object.assign(element, { ariaLabel: label, title: label });
}

/** @param {string} label @param {string} href @param {IconName} [picture] */
export function linkButton(label, href, picture) {
  return h("a", { class: "button", href }, picture && icon(picture), label);
}

/**
 * @param {string} label @param {Record<string, string>} choices @param {string} chosen
 * @param {(value: string) => unknown} choose
 */
export function segments(label, choices, chosen, choose) {
  const buttons = Object.entries(choices).map(([value, name]) => {
    const element = h("button", { type: "button", "aria-pressed": String(value === chosen) }, name);
    element.addEventListener("click", () => attempt(element, () => choose(value)));
    return element;
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

/**
 * Runs what a control does, once at a time, and shows a failure in the nearest form or dialog.
 * The control is not `disabled` meanwhile, as that would take the focus from it.
 * @param {HTMLElement} control @param {() => unknown} action
 */
export async function attempt(control, action) {
  if (control.ariaDisabled === "true") return;
  const scope = control.closest("form, dialog");
  const slot = scope?.querySelector(":scope > .problem, .dialog-foot > .problem");
  slot?.replaceChildren();
  control.ariaDisabled = "true";
  try {
    await action();
  } catch (error) {
    if (slot?.isConnected) fill(slot, notice("bad", withLabels(scope, messageOf(error))));
    else toast(messageOf(error), "bad");
  } finally {
    control.ariaDisabled = null;
  }
}

export const problemSlot = () => h("div", { class: "problem stack", role: "alert" });

/** @param {unknown} error */
export function messageOf(error) {
  // These are faults of the app, not refusals, and so belong in the console too.
  if (error instanceof TypeError || error instanceof ReferenceError) console.error(error);
  return error instanceof Error ? error.message : String(error);
}

export const toasts = h("div", { class: "toasts", role: "status" });

/** A failure or a warning stays until it is dismissed. @param {string} message @param {Tone} tone */
export function toast(message, tone = "good") {
  const stays = tone !== "good";
  const element = notice(tone, spread(message, stays && iconButton("cross", "Dismiss", () => element.remove())));
  fill(toasts, element);
  if (!stays) setTimeout(() => element.remove(), 4000);
}
