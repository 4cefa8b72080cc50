// Before a record is deleted, the server says what goes with it and what will break.

import { get, remove } from "../lib/api.js";
import { go } from "../lib/router.js";
import { formDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { captioned, notice } from "./layout.js";

/** @param {string} caption @param {string[]} items */
const listed = (caption, items) =>
  items.length > 0 &&
  captioned(
    caption,
    h(
      "ul",
      "bullets",
      items.map((item) => h("li", {}, item)),
    ),
  );

/**
 * @param {string} name @param {string} path
 * @param {{stays?: string, leaveFor?: string, done?: () => unknown, more?: Child}} options `stays` says what is kept.
 */
export async function deleteDialog(name, path, { stays, leaveFor, done, more } = {}) {
  /** @type {Consequences} */
  const { lost, broken, refusal } = await get(`${path}/deletion`);
  const action = () => remove(path).then(() => (leaveFor ? () => go(leaveFor) : done));
  const dialog = formDialog(
    { title: `Delete ${name}?`, submit: "Delete", danger: true, action },
    refusal && notice("warn", refusal),
    listed("This goes with it", lost),
    listed("This will break", broken),
    h("p", {}, "A deletion cannot be undone. ", stays),
    more,
  );
  dialog.submit.disabled = Boolean(refusal);
}
