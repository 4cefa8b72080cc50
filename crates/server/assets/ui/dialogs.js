import { download } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { button, iconButton, problemSlot, toast } from "./buttons.js";
import { h, newId } from "./dom.js";
import { select, labelled, submitting } from "./forms.js";
import { row, tight } from "./layout.js";

/**
 * Unless it is `interruptible`, it cannot be dismissed while a control is at work. `signal` is aborted when it closes.
 * @param {{title: string, body: Child, actions?: Child, wide?: boolean, interruptible?: boolean,
 *   wrap?: (parts: HTMLElement[]) => HTMLElement}} parts
 */
export function openDialog({ title, body, actions, wide, interruptible, wrap }) {
  const [id, closing] = [newId(), new AbortController()];
  /** @returns {boolean} */
  const isBusy = () => !interruptible && element.querySelector("[aria-disabled=true]:not([data-dismisses])") !== null;
  /** @returns {unknown} */
  const dismiss = () => isBusy() || element.close();
  const closers = [iconButton("cross", "Close dialog", dismiss), button(actions ? "Cancel" : "Close", dismiss)];
  for (const closer of closers) closer.dataset.dismisses = "";
  const content = h("div", { class: "dialog-body stack", tabindex: 0 }, body);
  const buttons = row(closers[1], actions);
  const parts = [content, h("div", "dialog-foot stack tight", problemSlot(), buttons)];
  const element = h(
    "dialog",
    { class: wide && "wide", "aria-labelledby": id },
    h("div", "dialog-head", h("h2", { id }, title), closers[0]),
    wrap ? wrap(parts) : parts,
  );
  element.addEventListener("cancel", (event) => isBusy() && event.preventDefault());
  const opener = document.activeElement;
  element.addEventListener("close", () => {
    closing.abort();
    element.remove();
    // The browser gives the focus back, unless the page was drawn anew meanwhile.
    const key = !opener?.isConnected && opener?.getAttribute("data-key");
    const heir = key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  });
  document.body.append(element);
  element.showModal();
  const first = wrap && content.querySelector(":is(input, select, textarea):enabled");
  (first instanceof HTMLElement ? first : content).focus();
  return { close: () => element.close(), signal: closing.signal, content, buttons };
}

/**
 * @typedef {{title: string, submit: string, action: () => unknown, wide?: boolean, danger?: boolean,
 *   interruptible?: boolean, extra?: Child}} FormSpec
 */

/**
 * Closes, and draws the page anew, once `action` has succeeded. An action that gives `false` keeps it open, and one
 * that gives a function has that called in place of drawing the page.
 * @param {FormSpec} spec @param {Child[]} body
 */
export function formDialog({ title, submit: label, action, wide, danger, interruptible, extra }, ...body) {
  const submit = h("button", `button ${danger ? "danger" : "primary"}`, label);
  const run = async () => {
    const outcome = await action();
    if (outcome === false) return;
    dialog.close();
    await (typeof outcome === "function" ? outcome() : refresh());
  };
  const dialog = openDialog({
    title,
    body,
    wide,
    interruptible,
    actions: [extra, submit],
    wrap: (parts) => submitting(h("form", {}, parts), submit, run),
  });
  return { ...dialog, submit };
}

/**
 * A question in the middle of another action. It gives true once it is confirmed, and leaves the page as it is.
 * @param {Omit<FormSpec, "action"> & Partial<FormSpec>} spec @param {Child[]} body @returns {Promise<boolean>}
 */
export function ask({ action, ...spec }, ...body) {
  return new Promise((resolve) => {
    const confirm = async () => {
      await action?.();
      return () => resolve(true);
    };
    formDialog({ ...spec, action: confirm }, body).signal.addEventListener("abort", () => resolve(false));
  });
}

/** For what has nothing that depends on it. @param {string} name @param {string} consequence @param {() => unknown} action @param {Child} [more] */
export function confirmDelete(name, consequence, action, more) {
  formDialog({ title: `Delete ${name}?`, submit: "Delete", danger: true, action }, h("p", {}, consequence), more);
}

/** @param {string} title @param {string} advice @param {string} secret */
export async function showSecret(title, advice, secret) {
  await refresh();
  const box = h("input", { class: "mono", readonly: true, value: secret });
  const copy = async () => {
    box.select();
    // There is no clipboard over plain HTTP. The text is selected all the same.
    if (!navigator.clipboard) throw new Error("The browser will not copy it for you. It is selected: press Ctrl+C.");
    await navigator.clipboard.writeText(secret);
    toast("Copied.");
  };
  openDialog({ title, body: tight(labelled(title, box, advice), button("Copy", copy)) });
}

/** @param {string} path @param {Record<string, string>} formats */
export function exportButton(path, formats) {
  const open = () => {
    const format = select(formats, null);
    const action = () => download(path, { format: format.value });
    formDialog({ title: "Export", submit: "Download", action }, labelled("Format", format));
  };
  return button("Export", open, { icon: "download" });
}
