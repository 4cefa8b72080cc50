import { post } from "../lib/api.js";
import { plural, show } from "../lib/format.js";
import { messageOf, toast } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";
import { choice, field, labelled, toggle } from "../ui/forms.js";
import { withLabels } from "../ui/labels.js";
import { columns, disclosure, muted, note, notice, stack } from "../ui/layout.js";
import { table } from "../ui/tables.js";

const PREVIEWED = 5;
const TYPING_MS = 400;

const ENCODINGS = {
  "": "UTF-8",
  "windows-1252": "Western European (Windows-1252)",
  "windows-1250": "Central European (Windows-1250)",
  "windows-1251": "Cyrillic (Windows-1251)",
  "windows-1253": "Greek (Windows-1253)",
  "windows-1254": "Turkish (Windows-1254)",
  "windows-1255": "Hebrew (Windows-1255)",
  "windows-1256": "Arabic (Windows-1256)",
  "windows-1257": "Baltic (Windows-1257)",
  "windows-1258": "Vietnamese (Windows-1258)",
  "windows-874": "Thai (Windows-874)",
  shift_jis: "Japanese (Shift JIS)",
  gbk: "Simplified Chinese (GBK)",
  big5: "Traditional Chinese (Big5)",
  "euc-kr": "Korean (EUC-KR)",
  macintosh: "Mac Roman",
  "utf-16le": "UTF-16, little-endian",
  "utf-16be": "UTF-16, big-endian",
};

/** @param {Values} options */
export const encodingField = (options) =>
  choice(options, "encoding", "Encoding", ENCODINGS, { hint: "Excel's plain CSV has the encoding of its language." });

/** A file picker that shows how the server reads the file before anything is stored. @param {boolean} required */
export function uploadFields(required) {
  /** @type {Values} */
  const options = {};
  const picker = h("input", { type: "file", accept: ".csv,.tsv,.xlsx,.json,.jsonl,.parquet,.gz", required });
  const preview = h("div", { class: "stack tight", role: "status" });
  let [latest, timer] = [0, 0];

  /** @param {Values} others */
  function body(others = {}) {
    const data = new FormData();
    for (const [name, value] of Object.entries({ ...options, ...others }))
      if (value != null) data.set(name, String(value));
    if (picker.files?.length) data.set("file", picker.files[0]);
    return data;
  }

  async function readAgain() {
    const turn = ++latest;
    if (!picker.value || !preview.hasChildNodes()) fill(preview, picker.value && note("Reading the file…"));
    if (!picker.value) return;
    const refused = (/** @type {unknown} */ error) => notice("bad", withLabels(element, messageOf(error)));
    const shown = await post("/datasets/preview", body()).then(previewOf, refused);
    if (turn === latest) fill(preview, shown);
  }

  const element = stack(
    labelled("File", picker, "CSV, TSV, Excel, JSON, JSON Lines or Parquet, or any text file of those in gzip."),
    encodingField(options),
    toggle(options, "firstRowHeaders", "The first row names the columns"),
    disclosure(
      "Columns and format",
      columns(field(options, "inputColumn", "Input column"), field(options, "expectedColumn", "Expected column")),
      columns(field(options, "idColumn", "Id column"), field(options, "sheet", "Sheet")),
      columns(field(options, "turnsColumn", "Column of the user's turns"), field(options, "delimiter", "Delimiter")),
    ),
    preview,
  );
  // A preview that changed as a field lost the focus would move the button from under the click that took it.
  element.addEventListener("input", ({ target }) => {
    clearTimeout(timer);
    timer = setTimeout(readAgain, target instanceof HTMLInputElement && target.type === "text" ? TYPING_MS : 0);
  });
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
        [from("Input", found.input), (it) => h("span", "clamp", it.input || show(it.vars))],
        [
          from("Expected output", found.expected),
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
export const reportUpload = ({ name, rowCount, notes = [] }) =>
  toast([`${name} has ${plural(rowCount, "row")}.`, ...notes].join(" "), notes.length ? "warn" : "good");
