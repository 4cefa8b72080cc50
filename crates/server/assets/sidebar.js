import { brand } from "./account/entrance.js";
import { switchWorkspace } from "./account/settings.js";
import { me } from "./lib/access.js";
import { post } from "./lib/api.js";
import { menu } from "./routes.js";
import { attempt, button } from "./ui/buttons.js";
import { h } from "./ui/dom.js";
import { byName, select } from "./ui/forms.js";
import { icon } from "./ui/icons.js";
import { spread } from "./ui/layout.js";

/** @param {Workspace[]} workspaces */
export function sidebar(workspaces) {
  const switcher = select(byName(workspaces), me.workspaceId, { "aria-label": "Workspace" });
  switcher.addEventListener("change", () => attempt(switcher, () => switchWorkspace(switcher.value)));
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
  const signOut = button("Sign out", () => post("/auth/logout").then(() => location.assign("/")), { kind: "quiet" });
  const opener = button("Menu", () => setOpen(opener.ariaExpanded !== "true"), { icon: "menu" });
  opener.classList.add("menu-toggle");
  const element = h(
    "header",
    "sidebar",
    spread(brand(), opener),
    h("div", "sidebar-body", switcher, nav, spread(h("span", "small", me.name), signOut)),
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
