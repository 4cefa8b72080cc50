// The address is the state: a page is drawn from it, and drawn again after every change.

import { search } from "./api.js";

/** @type {(isNewPage: boolean) => Promise<void>} */
let draw = async () => {};

/** @param {typeof draw} drawPage */
export function startRouter(drawPage) {
  draw = drawPage;
  addEventListener("popstate", () => draw(true));
  document.addEventListener("click", (event) => {
    const anchor = event.target instanceof Element ? event.target.closest("a") : null;
    if (!anchor || event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    if (anchor.origin !== location.origin || anchor.hasAttribute("download") || anchor.hash) return;
    event.preventDefault();
    go(anchor.href);
  });
  return draw(true);
}

/** @param {string} address */
export function go(address) {
  history.pushState(null, "", address);
  return draw(true);
}

export const refresh = () => draw(false);

/** @returns {Record<string, string | undefined>} */
export const query = () => Object.fromEntries(new URLSearchParams(location.search));

export const pageNumber = () => Math.max(1, Math.floor(Number(query().page)) || 1);

/** Changes the address alone. Another filter starts from the first page again. @param {Values} changes */
export function noteQuery(changes) {
  history.replaceState(null, "", location.pathname + search({ ...query(), page: null, ...changes }));
}

/** @param {Values} changes */
export function setQuery(changes) {
  noteQuery(changes);
  return refresh();
}
