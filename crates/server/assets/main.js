import { entrancePage, welcomePage } from "./account/entrance.js";
import { keepSignedIn } from "./account/session.js";
import { applyTheme } from "./account/settings.js";
import { can, signedIn } from "./lib/access.js";
import { Refusal, get, list, session } from "./lib/api.js";
import { refresh, startRouter } from "./lib/router.js";
import { findRoute, home } from "./routes.js";
import { sidebar } from "./sidebar.js";
import { button, linkButton, messageOf, toasts } from "./ui/buttons.js";
import { fill, h, redraw } from "./ui/dom.js";
import { empty, page } from "./ui/layout.js";

const main = h("main", { tabindex: -1 });
let leaving = new AbortController();

/** @param {boolean} isNewPage @param {{markCurrent: () => void}} side */
async function drawPage(isNewPage, side) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (location.pathname === "/") history.replaceState(null, "", home());
  if (isNewPage) document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  main.ariaBusy = "true";
  const content = await load(signal);
  if (signal.aborted) return;
  if (isNewPage) fill(main, content);
  else redraw(main, content);
  main.ariaBusy = null;
  side.markCurrent();
  nameWindow();
  if (!isNewPage) return;
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const route = findRoute(location.pathname);
  const away = linkButton("Go to the start", "/");
  if (!route)
    return page({ title: "Page not found" }, empty("info", "There is no such page", "Check the address.", away));
  if (route.needs && !can(...route.needs)) {
    const advice = `It needs the permission ${route.needs.join(" or ")}. Ask an admin of this workspace.`;
    return page({ title: "Not allowed" }, empty("lock", "Your role cannot open this page", advice, away));
  }
  try {
    return await route.draw({ id: route.parts[0], part: route.parts[1], signal });
  } catch (error) {
    const status = error instanceof Refusal ? error.status : 0;
    return status === 404
      ? page(
          { title: "Not found" },
          empty("info", messageOf(error), "It was deleted, or is in another workspace.", away),
        )
      : page(
          { title: "This page did not load" },
          empty("alert", "Something went wrong", messageOf(error), button("Try again", refresh)),
        );
  }
}

function nameWindow() {
  document.title = `${document.querySelector("h1")?.textContent} · Evalgate`;
}

async function start() {
  if (location.pathname === "/welcome") return fill(document.body, await welcomePage());
  /** @type {{me: Me | null, needsOwner: boolean, isViewer?: boolean}} */
  const { me: who, needsOwner, isViewer = false } = await get("/auth/session");
  if (!who) return fill(document.body, entrancePage(needsOwner));
  signedIn(who);
  session.isViewer = isViewer;
  if (!isViewer) keepSignedIn();
  const side = sidebar(isViewer ? [] : await list("/workspaces"));
  const skip = h("a", { class: "skip", href: "#main" }, "Skip to the page");
  skip.addEventListener("click", (event) => {
    event.preventDefault();
    main.focus();
  });
  fill(document.body, skip, h("div", "shell", side.element, main), toasts);
  await startRouter((isNewPage) => drawPage(isNewPage, side));
}

applyTheme();
await start().catch((error) => {
  const again = button("Try again", () => location.reload());
  fill(
    document.body,
    h(
      "main",
      {},
      page({ title: "Evalgate did not load" }, empty("alert", "Something went wrong", messageOf(error), again)),
    ),
  );
});
nameWindow();
addEventListener("beforeunload", (event) => main.querySelector("[data-unsaved]") && event.preventDefault());
