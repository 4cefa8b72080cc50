import { post } from "../lib/api.js";
import { plural } from "../lib/format.js";
import { messageOf, toast } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { field, labelled, toggle } from "../ui/forms.js";
import { columns, disclosure, muted, note, notice, stack } from "../ui/layout.js";
import { table } from "../ui/tables.js";

const PREVIEWED = 5;

/** A file picker that shows how the server reads the file before anything is stored. @param {boolean} required */
export function uploadFields(required) {
  /** @type {Values} */
  const options = {};
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.xlsx,.json,.jsonl", required });
  const preview = h("div", { class: "stack tight", role: "status" });
  let latest = 0;

  /** @param {Values} others */
  function body(others = {}) {
    const data = new FormData();
    for (const [name, value] of Object.entries({ ...options, ...others }))
      if (value != null) data.set(name, String(value));
    if (picker.files?.length) data.set("file", picker.files[0]);
    return data;
  }

  async function changed() {
    const turn = ++latest;
    fill(preview, picker.value && note("Reading the file…"));
    if (!picker.value) return;
    const shown = await post("/datasets/preview", body()).then(previewOf, (error) => notice("bad", messageOf(error)));
    if (turn === latest) fill(preview, shown);
  }

  picker.addEventListener("change", changed);
  const element = stack(
    labelled("File", picker, "CSV, TSV, Excel, JSON or JSON Lines."),
    toggle(options, "firstRowHeaders", "Treat First Row as headers in the upload file?", { changed }),
    disclosure(
      "Columns and format",
      columns(
        field(options, "inputColumn", "Input column", { changed }),
        field(options, "expectedColumn", "Expected column", { changed }),
      ),
      columns(field(options, "idColumn", "Id column", { changed }), field(options, "sheet", "Sheet", { changed })),
      columns(
        field(options, "delimiter", "Delimiter", { changed }),
        field(options, "encoding", "Encoding", { changed }),
      ),
    ),
    preview,
  );
  return { element, body };
}

/** @param {{columns: Values, rows: Values[], total: number, notes: string[]}} preview */
function previewOf({ columns: found, rows, total, notes }) {
  const from = (/** @type {string} */ heading, /** @type {string | null} */ column) =>
    column ? `${heading} (${column})` : heading;
  return [
    h("strong", {}, `${plural(total, "row")} found`),
    table(
      rows.slice(0, PREVIEWED),
      [
        [from("Input", found.input), (it) => h("span", "clamp", it.input)],
        [
          from("Expected Output", found.expected),
          (it) => (it.expected ? h("span", "clamp", it.expected) : muted("None")),
        ],
      ],
      "even",
    ),
    found.variables?.length > 0 && note(`Kept as variables: ${found.variables.join(", ")}`),
    notes.map((it) => note(it)),
  ];
}

/** @param {Dataset} dataset */
export const reportUpload = ({ name, rowCount }) => toast(`${name} has ${plural(rowCount, "row")}.`);
