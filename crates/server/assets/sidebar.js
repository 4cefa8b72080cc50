import { brand } from "./account/entrance.js";
import { signOut } from "./account/session.js";
import { switchWorkspace } from "./account/settings.js";
import { me } from "./lib/access.js";
import { session } from "./lib/api.js";
import { menu } from "./routes.js";
import { button } from "./ui/buttons.js";
import { openDialog } from "./ui/dialogs.js";
import { h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { chip, spread } from "./ui/layout.js";

/** @param {Workspace[]} workspaces */
export function sidebar(workspaces) {
  const nav = h(
    "nav",
    { "aria-label": "Main" },
    menu().map(
      ({ path, menu: entry }, index, all) =>
        entry && [
          entry[0] !== all[index - 1]?.menu?.[0] && h("p", {}, entry[0]),
          h("a", { href: path }, icon(entry[2]), entry[1]),
        ],
    ),
  );
  const opener = button("Menu", () => setOpen(opener.ariaExpanded !== "true"), { icon: "menu" });
  opener.classList.add("menu-toggle");
  const element = h(
    "header",
    "sidebar",
    spread(brand(), opener),
    h(
      "div",
      "sidebar-body",
      !session.isViewer && switcher(workspaces),
      nav,
      !session.isViewer && spread(h("span", "small text", me.name), button("Sign out", signOut, { kind: "quiet" })),
    ),
  );

  /** @param {boolean} isOpen */
  function setOpen(isOpen) {
    opener.ariaExpanded = String(element.classList.toggle("open", isOpen));
  }

  function markCurrent() {
    setOpen(false);
    for (const anchor of nav.querySelectorAll("a")) {
      anchor.ariaCurrent = `${location.pathname}/`.startsWith(`${anchor.pathname}/`) ? "page" : null;
    }
  }

  return { element, markCurrent };
}

/** It is no `select`, in which a single arrow key would leave the page. @param {Workspace[]} workspaces */
function switcher(workspaces) {
  const line = (/** @type {Workspace} */ { id, name }) =>
    h(
      "li",
      {},
      id === me.workspaceId ? spread(name, chip("Current", "info")) : button(name, () => switchWorkspace(id)),
    );
  const choose = () =>
    openDialog({ title: "Switch workspace", body: h("ul", "stack tight names", workspaces.map(line)) });
  return h(
    "div",
    "workspace names",
    h("strong", {}, workspaces.find(({ id }) => id === me.workspaceId)?.name),
    workspaces.length > 1 && button("Switch workspace", choose, { kind: "quiet" }),
  );
}
