// The one way in which an edit is stored. It never overwrites a colleague's change unseen, and loses nothing typed.

import { isRefusal, put } from "../lib/api.js";
import { ask } from "./dialogs.js";
import { wordDiff } from "./diff.js";
import { h } from "./dom.js";
import { activeScope, titleOf, wordsFor } from "./labels.js";
import { muted } from "./layout.js";
import { table } from "./tables.js";

/** @typedef {Values & {revision: string}} Stored */
/** @typedef {{title: string, theirs: string, mine: string}} Clash */

/** @param {unknown} one @param {unknown} other */
export const isSame = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

/** The fields that differ, with null for one that was cleared. @param {Values} read @param {Values} values @returns {Values} */
export function edited(read, values) {
  const changed = Object.entries(values).filter(([key, value]) => !isSame(value, read[key]));
  return structuredClone(Object.fromEntries(changed.map(([key, value]) => [key, value ?? null])));
}

/**
 * Writes on top of `read`. Whenever the record has changed meanwhile, `settle` either throws or lets it write again.
 * @template {{revision: string}} T
 * @param {T} read @param {(base: T) => Promise<any>} write @param {(current: T, base: T) => unknown} settle
 */
export async function writeOver(read, write, settle) {
  for (let base = read; ;) {
    try {
      return await write(base);
    } catch (error) {
      if (!isRefusal(error, "CHANGED")) throw error;
      await settle(error.current, base);
      base = error.current;
    }
  }
}

/**
 * Shows both versions, and throws unless the person chooses their own.
 * @param {Clash[]} clashes @param {{title?: string, about?: Child, submit?: string}} words
 */
export async function confirmReplacing(clashes, words = {}) {
  const {
    title = "Someone else has changed this",
    about = "It was changed after you began to edit. Cancel takes you back to what you typed.",
    submit = "Replace it with mine",
  } = words;
  const rows = clashes.map((it) => ({ ...it, sides: wordDiff(it.theirs, it.mine) }));
  const side = (/** @type {HTMLElement} */ marked) => (marked.textContent ? marked : muted("Nothing"));
  const versions = table(
    rows,
    [
      ["What", (it) => h("strong", {}, it.title)],
      ["Stored now", (it) => side(it.sides[0])],
      ["Yours", (it) => side(it.sides[1])],
    ],
    "even answers clashes",
  );
  if (!(await ask({ title, submit, danger: true, wide: true }, h("p", {}, about), versions)))
    throw new Error("Nothing was saved. What you typed is still here.");
}

/**
 * @typedef {object} Saving
 * @property {(changes: Values, base: Values) => Values} [body] The request, where it is not just the changes.
 * @property {string[]} [decisive] The other fields mean something else once one of these has changed.
 * @property {string[]} [secret] The server never shows these, so any change to the record may have been to them.
 */

/**
 * Sends the fields of `values` that differ from `read`. A colleague's change to other fields stays, and one to the same
 * field is shown first.
 * @param {string} path @param {Stored} read @param {Values} values @param {Saving} saving
 */
export function saveEdit(path, read, values, { body = (changes) => changes, decisive = [], secret = [] } = {}) {
  const changes = edited(read, values);
  const scope = activeScope();
  const write = (/** @type {Stored} */ base) => put(path, body(changes, base), { revision: base.revision });
  return writeOver(read, write, async (current, base) => {
    const mine = { ...base, ...changes };
    const clashes = [...new Set([...Object.keys(changes), ...decisive])].flatMap((key) => {
      const title = titleOf(scope, key);
      if (secret.includes(key)) return [{ key, title, theirs: "Hidden", mine: "What you typed" }];
      if (isSame(current[key], base[key]) || isSame(current[key], mine[key])) return [];
      return [{ key, title, theirs: wordsFor(scope, key, current[key]), mine: wordsFor(scope, key, mine[key]) }];
    });
    if (!clashes.length) return;
    await confirmReplacing(clashes);
    for (const { key } of clashes) changes[key] = mine[key] ?? null;
  });
}
