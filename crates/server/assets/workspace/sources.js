// Changing a knowledge base's sources, and reading its earlier snapshots.

import { get, put } from "../lib/api.js";
import { short, when } from "../lib/format.js";
import { attempt } from "../ui/buttons.js";
import { formDialog, openDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { field, labelled } from "../ui/forms.js";
import { disclosure, note, text } from "../ui/layout.js";
import { confirmReplacing, writeOver } from "../ui/saving.js";

export const EFFECT =
  "Each change makes a new snapshot. It goes Live in flows with no gate, and to the draft of those that have one.";

/** @typedef {{name: string, text?: string, base64?: string}} SentSource */

/** Files are sent as bytes, since only the server tells whether they are text. @param {boolean} required */
export function filePicker(required) {
  const picker = h("input", { type: "file", multiple: true, accept: ".md,.txt,.html,.htm,.pdf", required });
  const source = async (/** @type {File} */ file) => ({ name: file.name, base64: await base64(file) });
  return {
    element: labelled("Files", picker, "Markdown, text, HTML or PDF."),
    sources: () => Promise.all([...(picker.files ?? [])].map(source)),
  };
}

/** @param {File} file @returns {Promise<string>} */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** @param {KnowledgeBase} base @param {string} name @param {Snapshot} snapshot @returns {Promise<string>} */
const textOf = async (base, name, snapshot = base.snapshot) =>
  (await get(`/knowledge/${base.id}/source`, { name, snapshotId: snapshot.id })).text;

/** @param {KnowledgeBase} base @param {SentSource[]} sources @param {Parameters<typeof confirmReplacing>[1]} [words] */
async function confirmReplacingSources(base, sources, words) {
  /** @param {SentSource} source */
  const clash = async ({ name, text: mine, base64: file }) => ({
    title: name,
    theirs: Object.hasOwn(base.sourceRevisions, name) ? await textOf(base, name) : "",
    mine: mine ?? (file === undefined ? "" : "The file that you chose"),
  });
  if (sources.length) await confirmReplacing(await Promise.all(sources.map(clash)), words);
}

/**
 * A colleague's change to another source stays, and one to any of `sources` is shown first.
 * @param {KnowledgeBase} base @param {Values} change @param {SentSource[]} sources
 */
export function changeSources(base, change, sources) {
  return writeOver(
    base,
    ({ revision }) => put(`/knowledge/${base.id}`, change, { revision }),
    (now, then) =>
      confirmReplacingSources(
        now,
        sources.filter(({ name }) => now.sourceRevisions[name] !== then.sourceRevisions[name]),
      ),
  );
}

/** @param {KnowledgeBase} base @param {SentSource[]} sources */
async function addSources(base, sources) {
  await confirmReplacingSources(
    base,
    sources.filter(({ name }) => Object.hasOwn(base.sourceRevisions, name)),
    { title: "That name is in use", about: "Saving replaces the source of that name. Cancel lets you choose another." },
  );
  await changeSources(base, { add: sources }, sources);
}

/** @param {KnowledgeBase} base */
export function uploadDialog(base) {
  const files = filePicker(true);
  const action = async () => addSources(base, await files.sources());
  formDialog({ title: "Upload files", submit: "Upload", action }, files.element, note(EFFECT));
}

/** @param {KnowledgeBase} base @param {string} [name] The source to edit. Without one, a new source is written. */
export async function sourceDialog(base, name) {
  const values = { name: name ?? "", text: name ? await textOf(base, name) : "" };
  const action = () =>
    name
      ? changeSources(base, { add: [values] }, [values])
      : addSources(base, [{ ...values, name: values.name.trim() }]);
  formDialog(
    { title: name ?? "Write a source", submit: "Save", wide: true, action },
    !name && field(values, "name", "Name", { required: true, placeholder: "hours.md" }),
    field(values, "text", "Text", { kind: "code", required: true }),
    note(EFFECT),
  );
}

/** @param {KnowledgeBase} base @param {string} name */
export const showSource = async (base, name) =>
  openDialog({ title: name, wide: true, body: text(await textOf(base, name)) });

/** @param {KnowledgeBase} base @param {Snapshot} snapshot */
export function showSnapshot(base, snapshot) {
  const source = (/** @type {string} */ name) => {
    const content = text();
    const element = disclosure(name, content);
    const read = async () => fill(content, await textOf(base, name, snapshot));
    element.addEventListener("toggle", () => element.open && attempt(content, read));
    return element;
  };
  openDialog({
    title: `Snapshot ${short(snapshot.hash)}`,
    wide: true,
    body: [note(`It was made ${when(snapshot.createdDate)}.`), snapshot.sources.map(source)],
  });
}

/** @param {KnowledgeBase} base @param {Snapshot} snapshot */
export function restoreDialog(base, snapshot) {
  const described = (/** @type {Snapshot} */ it) => `${short(it.hash)}, of ${when(it.createdDate)}`;
  const action = () =>
    writeOver(
      base,
      ({ revision }) => put(`/knowledge/${base.id}`, { restore: snapshot.id }, { revision }),
      (now) => confirmReplacing([{ title: "Snapshot", theirs: described(now.snapshot), mine: described(snapshot) }]),
    );
  formDialog(
    { title: `Restore ${short(snapshot.hash)}?`, submit: "Restore", action },
    h("p", {}, "Its sources take the place of the current ones, which stay in their own snapshot."),
    note(EFFECT),
  );
}
