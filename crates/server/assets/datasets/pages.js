import { can, canAll } from "../lib/access.js";
import { get, post, put } from "../lib/api.js";
import { count, plural, when } from "../lib/format.js";
import { go } from "../lib/router.js";
import { button, iconButton } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { exportButton, formDialog } from "../ui/dialogs.js";
import { field, toggle } from "../ui/forms.js";
import { chip, empty, link, muted, note, page, tight } from "../ui/layout.js";
import { confirmReplacing, saveEdit, writeOver } from "../ui/saving.js";
import { PAGE_SIZE, pager, paging, table } from "../ui/tables.js";
import { canEditRows, caseTable, rowDialog } from "./rows.js";
import { reportUpload, uploadFields } from "./upload.js";

export async function datasetsPage() {
  const actions = can("datasets:create") && button("New dataset", addDataset, { kind: "primary", icon: "plus" });
  return page(
    { title: "Datasets", about: "Questions, each with the answer that you expect.", actions },
    await datasetList(),
  );
}

export async function datasetList() {
  /** @type {Paged<Dataset>} */
  const { data, total } = await get("/datasets", paging());
  if (!total)
    return empty(
      "dataset",
      "No datasets yet",
      "Write cases by hand, upload a spreadsheet, or save real answers from a flow's messages.",
    );
  return [
    table(data, [
      ["Name", (it) => tight(link(`/datasets/${it.id}`, it.name), it.description && note(it.description))],
      ["Rows", (it) => count(it.rowCount), "number"],
      ["Updated", (it) => muted(when(it.updatedDate)), "nowrap"],
      [
        "Actions",
        (it) => [
          canEditRows() && iconButton("edit", `Edit ${it.name}`, () => editDataset(it)),
          can("datasets:delete") && iconButton("trash", `Delete ${it.name}`, () => deleteDataset(it)),
        ],
        "actions",
      ],
    ]),
    pager(total),
  ];
}

/** @param {Visit} visit */
export async function datasetPage({ id }) {
  /** @type {WholeDataset} */
  const dataset = await get(`/datasets/set/${id}`, paging());
  const actions = [
    canEditRows() && iconButton("edit", "Edit dataset", () => editDataset(dataset)),
    can("datasets:delete") && iconButton("trash", "Delete dataset", () => deleteDataset(dataset)),
    dataset.total > 0 &&
      exportButton(`/datasets/set/${id}/export`, { csv: "CSV", tsv: "TSV", json: "JSON", jsonl: "JSON Lines" }),
    can("datasets:create") && [
      button("Upload a file", () => uploadRows(dataset), { icon: "upload" }),
      button("New case", () => rowDialog(id, null), { kind: "primary", icon: "plus" }),
    ],
  ];
  return page(
    {
      title: dataset.name,
      about: dataset.description,
      back: ["/datasets", "Datasets"],
      badges: chip(plural(dataset.total, "row")),
      actions,
    },
    dataset.total
      ? caseTable(dataset, PAGE_SIZE)
      : empty("dataset", "No rows yet", "Each row is an input and the output that you expect."),
    pager(dataset.total),
  );
}

/** @param {Values} values */
const naming = (values) => [
  field(values, "name", "Name", { required: true, maxlength: 200 }),
  field(values, "description", "Description"),
];

function addDataset() {
  const [values, upload] = [{}, uploadFields(false)];
  const action = async () => {
    const dataset = await post("/datasets/set", upload.body(values));
    if (dataset.notes?.length) reportUpload(dataset);
    return () => go(`/datasets/${dataset.id}`);
  };
  formDialog({ title: "New dataset", submit: "Add", action }, naming(values), upload.element);
}

/** @param {Dataset} dataset */
function editDataset(dataset) {
  const values = { name: dataset.name, description: dataset.description };
  const action = () =>
    saveEdit(`/datasets/set/${dataset.id}`, dataset, { ...values, description: values.description ?? "" });
  formDialog({ title: "Edit dataset", submit: "Save", action }, naming(values));
}

/** @param {Dataset} dataset */
function deleteDataset({ id, name }) {
  const leaveFor = location.pathname.endsWith(id) ? "/datasets" : undefined;
  return deleteDialog(name, `/datasets/set/${id}`, { stays: "The results of past runs stay.", leaveFor });
}

/** @param {Dataset} dataset */
function uploadRows(dataset) {
  const { id, rowCount } = dataset;
  const [values, upload] = [{ replaces: false }, uploadFields(true)];
  const replace = () =>
    writeOver(
      dataset,
      ({ revision }) => put(`/datasets/set/${id}/rows`, upload.body(), { revision }),
      (now) =>
        confirmReplacing([
          {
            title: "Rows",
            theirs: `${plural(now.rowCount, "row")}, changed ${when(now.updatedDate)}`,
            mine: "The file",
          },
        ]),
    );
  const action = async () =>
    reportUpload(await (values.replaces ? replace() : post("/datasets/rows", upload.body({ datasetId: id }))));
  formDialog(
    { title: "Upload a file", submit: "Upload", action },
    upload.element,
    rowCount > 0 &&
      canAll(["datasets:create", "datasets:delete"]) &&
      toggle(values, "replaces", `Replace the ${plural(rowCount, "row")} that it has`),
  );
}
