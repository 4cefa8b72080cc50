import { count } from "../lib/format.js";
import { pageNumber, setQuery } from "../lib/router.js";
import { button } from "./buttons.js";
import { h } from "./dom.js";
import { muted, row, spread } from "./layout.js";

/**
 * @template T
 * @typedef {[heading: string, cell: (record: T) => Child, kind?: "number" | "nowrap" | "actions"]} Column
 */

/** @template T @param {T[]} records @param {(Column<T> | false)[]} wanted @param {string} [look] */
export function table(records, wanted, look = "") {
  const columns = wanted.filter((column) => column !== false);
  const headings = columns.map(([heading, , kind]) =>
    h("th", { scope: "col", class: kind }, kind === "actions" ? h("span", "unseen", heading) : heading),
  );
  const rows = records.map((record) =>
    h(
      "tr",
      {},
      columns.map(([heading, cell, kind]) =>
        kind === "actions"
          ? h("td", kind, row(cell(record)))
          : h("td", { class: kind, "data-label": heading }, cell(record)),
      ),
    ),
  );
  return h("div", `table stacks ${look}`, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows)));
}

export const PAGE_SIZE = 50;

/** The query for the page that the address asks for. */
export const paging = (limit = PAGE_SIZE) => ({ page: pageNumber(), limit });

/** @param {number} total @param {number} size @param {number} at @param {(page: number) => unknown} turn */
export function pager(total, size = PAGE_SIZE, at = pageNumber(), turn = (page) => turnPage(page, size)) {
  if (total <= size && at === 1) return null;
  const [first, last] = [(at - 1) * size + 1, Math.min(at * size, total)];
  // The last page is gone once its only row has been deleted.
  if (first > total) queueMicrotask(() => turn(Math.max(1, Math.ceil(total / size))));
  return spread(
    muted(`${count(first)}–${count(last)} of ${count(total)}`),
    row(
      button("Previous", () => turn(at - 1), { disabled: at === 1 }),
      button("Next", () => turn(at + 1), { disabled: last >= total }),
    ),
  );
}

/** @param {number} page @param {number} size */
async function turnPage(page, size) {
  await setQuery({ page });
  // A shorter table is one part of a page, and is still in view.
  if (size === PAGE_SIZE) scrollTo(0, 0);
}
