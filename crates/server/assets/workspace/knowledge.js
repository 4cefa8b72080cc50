import { can } from "../lib/access.js";
import { get, list, post } from "../lib/api.js";
import { count, plural, short, when } from "../lib/format.js";
import { go, query, setQuery } from "../lib/router.js";
import { button, iconButton } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { confirmDelete, formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, form } from "../ui/forms.js";
import { card, chip, empty, link, muted, note, page, row, section, stack, text } from "../ui/layout.js";
import { PAGE_SIZE, pager, paging, table } from "../ui/tables.js";
import { EFFECT, changeSources, filePicker, restoreDialog, showSnapshot, showSource } from "./sources.js";
import { sourceDialog, uploadDialog } from "./sources.js";

const SNAPSHOTS_SHOWN = 10;

export async function knowledgePage() {
  const bases = await list("/knowledge");
  const actions = can("knowledge:create") && button("New knowledge base", newBase, { kind: "primary", icon: "plus" });
  return page(
    { title: "Knowledge", about: "The documents that your flows search.", actions },
    !bases.length
      ? empty("book", "No knowledge yet", "Upload Markdown, text, HTML or PDF files, and name the base in a flow.")
      : table(bases, [
          ["Name", (it) => link(`/knowledge/${it.id}`, it.name)],
          ["Sources", (it) => count(it.snapshot.sources.length), "number"],
          ["Snapshot", (it) => h("code", {}, short(it.snapshot.hash))],
          ["Updated", (it) => muted(when(it.updatedDate)), "nowrap"],
        ]),
  );
}

function newBase() {
  const [values, files] = [{}, filePicker(false)];
  const action = async () => {
    const { id } = await post("/knowledge", { ...values, sources: await files.sources() });
    return () => go(`/knowledge/${id}`);
  };
  formDialog(
    { title: "New knowledge base", submit: "Create", action },
    field(values, "name", "Name", { required: true, hint: "Flows use this name, so it cannot be changed." }),
    files.element,
  );
}

/** @param {Visit} visit */
export async function basePage({ id }) {
  const [path, filter] = [`/knowledge/${id}`, query()];
  const snapshotsPage = Number(filter.snapshots) || 1;
  /** @type {[KnowledgeBase, Paged<Snapshot>, {passages: Values[]} | undefined]} */
  const [base, snapshots, found] = await Promise.all([
    get(path),
    get(`${path}/snapshots`, { page: snapshotsPage, limit: SNAPSHOTS_SHOWN }),
    filter.q ? get(`${path}/search`, { q: filter.q, top: 5 }) : undefined,
  ]);
  const [mayEdit, { sources }, { page: at }] = [can("knowledge:update"), base.snapshot, paging()];

  const destroy = () =>
    deleteDialog(base.name, path, { stays: "Earlier versions of flows keep their snapshots.", leaveFor: "/knowledge" });
  const actions = [
    can("knowledge:delete") && iconButton("trash", "Delete knowledge base", destroy),
    mayEdit && [
      button("Write a source", () => sourceDialog(base), { icon: "edit" }),
      button("Upload files", () => uploadDialog(base), { kind: "primary", icon: "upload" }),
    ],
  ];
  return page(
    { title: base.name, back: ["/knowledge", "Knowledge"], badges: chip(plural(sources.length, "source")), actions },
    h(
      "div",
      "editor",
      stack(
        !sources.length
          ? empty("book", "No sources yet", "Upload files, write one here, or fill it with a pipeline.")
          : table(sources.slice((at - 1) * PAGE_SIZE, at * PAGE_SIZE), [
              ["Source", (name) => text(name)],
              [
                "Actions",
                (name) => [
                  iconButton(mayEdit ? "edit" : "book", `Open ${name}`, () =>
                    (mayEdit ? sourceDialog : showSource)(base, name),
                  ),
                  mayEdit &&
                    iconButton("trash", `Delete ${name}`, () =>
                      confirmDelete(name, EFFECT, () => changeSources(base, { remove: [name] }, [{ name }])),
                    ),
                ],
                "actions",
              ],
            ]),
        pager(sources.length),
        section(
          "Snapshots",
          null,
          table(snapshots.data, [
            [
              "Snapshot",
              (it) => row(h("code", {}, short(it.hash)), it.id === base.snapshot.id && chip("Current", "info")),
            ],
            ["Sources", (it) => count(it.sources.length), "number"],
            ["Made", (it) => muted(when(it.createdDate)), "nowrap"],
            [
              "Actions",
              (it) => [
                button("Open", () => showSnapshot(base, it), { kind: "quiet" }),
                mayEdit &&
                  it.hash !== base.snapshot.hash &&
                  button("Restore", () => restoreDialog(base, it), { kind: "quiet" }),
              ],
              "actions",
            ],
          ]),
          pager(snapshots.total, SNAPSHOTS_SHOWN, snapshotsPage, (to) => setQuery({ snapshots: to })),
        ),
      ),
      card(
        "Try a search",
        null,
        form("Search", () => setQuery({ q: filter.q }), field(filter, "q", "Question", { kind: "search" })),
        found?.passages.length === 0 && note("No passage shares a word with it."),
        found?.passages.map((it) => h("div", "step", h("strong", {}, it.title), note(it.source), text(it.text))),
      ),
    ),
  );
}
