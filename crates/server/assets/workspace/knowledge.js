import { can } from "../lib/access.js";
import { get, list, post, put, remove } from "../lib/api.js";
import { count, plural, short, when } from "../lib/format.js";
import { go, query, setQuery } from "../lib/router.js";
import { button, iconButton } from "../ui/buttons.js";
import { confirmDelete, formDialog, openDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, form, labelled } from "../ui/forms.js";
import { card, chip, empty, link, muted, note, page, row, section, stack, text } from "../ui/layout.js";
import { PAGE_SIZE, pager, paging, table } from "../ui/tables.js";

const EFFECT =
  "Each change makes a new snapshot. It goes Live in flows with no gate, and to the draft of those that have one.";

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

/** @param {boolean} required */
function filePicker(required) {
  const picker = h("input", { type: "file", multiple: true, accept: ".md,.txt,.html,.htm,.pdf", required });
  /** @param {File} file */
  const source = async (file) => ({
    name: file.name,
    ...(/\.(md|txt)$/i.test(file.name) ? { text: await file.text() } : { base64: await base64(file) }),
  });
  return {
    element: labelled("Files", picker, "Markdown, text, HTML or PDF. A file replaces the source of its name."),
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
  /** @type {[KnowledgeBase, Paged<Snapshot>, {passages: Values[]} | undefined]} */
  const [base, snapshots, found] = await Promise.all([
    get(path),
    get(`${path}/snapshots`, { limit: 10 }),
    filter.q ? get(`${path}/search`, { q: filter.q, top: 5 }) : undefined,
  ]);
  const [mayEdit, { sources }, { page: at }] = [can("knowledge:update"), base.snapshot, paging()];

  function upload() {
    const files = filePicker(true);
    formDialog(
      { title: "Upload files", submit: "Upload", action: async () => put(path, { add: await files.sources() }) },
      files.element,
      note(EFFECT),
    );
  }

  /** @param {string} [name] */
  async function open(name) {
    const values = name ? { name, text: (await get(`${path}/source`, { name })).text } : {};
    if (!mayEdit) return openDialog({ title: name ?? "", wide: true, body: text(values.text) });
    formDialog(
      { title: name ?? "Write a source", submit: "Save", wide: true, action: () => put(path, { add: [values] }) },
      !name && field(values, "name", "Name", { required: true, placeholder: "hours.md" }),
      field(values, "text", "Text", { kind: "code", required: true }),
      note(EFFECT),
    );
  }

  const destroy = () =>
    confirmDelete(base.name, "Earlier versions of flows keep their snapshots.", () =>
      remove(path).then(() => () => go("/knowledge")),
    );
  const actions = [
    can("knowledge:delete") && iconButton("trash", "Delete knowledge base", destroy),
    mayEdit && [
      button("Write a source", () => open(), { icon: "edit" }),
      button("Upload files", upload, { kind: "primary", icon: "upload" }),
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
                  iconButton(mayEdit ? "edit" : "book", `Open ${name}`, () => open(name)),
                  mayEdit &&
                    iconButton("trash", `Delete ${name}`, () =>
                      confirmDelete(name, EFFECT, () => put(path, { remove: [name] })),
                    ),
                ],
                "actions",
              ],
            ]),
        pager(sources.length),
        section(
          "Latest snapshots",
          null,
          table(snapshots.data, [
            [
              "Snapshot",
              (it) => row(h("code", {}, short(it.hash)), it.id === base.snapshot.id && chip("Current", "info")),
            ],
            ["Sources", (it) => count(it.sources.length), "number"],
            ["Made", (it) => muted(when(it.createdDate)), "nowrap"],
          ]),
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
