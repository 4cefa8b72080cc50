import { can, me, signedIn } from "../lib/access.js";
import { list, post, put } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { button, iconButton, segments, toast } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field, pageForm } from "../ui/forms.js";
import { card, chip, page, row } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";
import { modelField } from "../workspace/models.js";

const theme = () => localStorage.getItem("theme") ?? "system";

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

/** @param {string} workspaceId @param {string} address */
export async function switchWorkspace(workspaceId, address = "/") {
  await put("/auth/workspace", { workspaceId });
  location.assign(address);
}

export async function accountPage() {
  const workspaces = await list("/workspaces");
  const current = workspaces.find((workspace) => workspace.id === me.workspaceId);
  const themes = segments("Theme", { system: "System", light: "Light", dark: "Dark" }, theme(), (chosen) => {
    localStorage.setItem("theme", chosen);
    applyTheme();
    return refresh();
  });
  return page(
    { title: "Settings", about: `Signed in as ${me.email}${me.isOwner ? ", the owner" : ""}.` },
    h(
      "div",
      "stack narrow",
      current && can("evaluators:update") && workspaceCard(current),
      me.isOwner && workspacesCard(workspaces),
      card("Appearance", null, themes),
      card("Password", null, button("Change password", changePassword)),
    ),
  );
}

/** @param {Workspace} workspace */
function workspaceCard(workspace) {
  const values = { name: workspace.name, defaultJudge: workspace.defaultJudge };
  let read = { ...values, revision: workspace.revision };
  const save = async () => {
    const sent = { ...values };
    const { revision } = await saveEdit(`/workspaces/${workspace.id}`, read, sent);
    read = { ...sent, revision };
    if (sent.name !== workspace.name) return () => switchWorkspace(workspace.id, location.pathname);
    return toast("Saved.");
  };
  return card(
    "This workspace",
    null,
    pageForm(
      "Save",
      save,
      me.isOwner && field(values, "name", "Name", { required: true }),
      modelField(values, "defaultJudge", "Default judge", {
        hint: "Grades for the evaluators and runs that name no model.",
      }),
    ),
  );
}

/** @param {Workspace[]} workspaces */
function workspacesCard(workspaces) {
  const create = () => {
    const values = {};
    const action = async () => switchWorkspace((await post("/workspaces", values)).id);
    formDialog({ title: "New workspace", submit: "Create", action }, field(values, "name", "Name", { required: true }));
  };
  const discard = (/** @type {Workspace} */ { id, name }) =>
    deleteDialog(name, `/workspaces/${id}`, { done: () => switchWorkspace(me.workspaceId, location.pathname) });
  return card(
    "Workspaces",
    button("New workspace", create, { icon: "plus" }),
    table(workspaces, [
      ["Name", (it) => row(it.name, it.id === me.workspaceId && chip("Current", "info"))],
      [
        "Actions",
        (it) => !it.isFirst && it.id !== me.workspaceId && iconButton("trash", `Delete ${it.name}`, () => discard(it)),
        "actions",
      ],
    ]),
  );
}

function changePassword() {
  const values = {};
  const action = async () => {
    signedIn(await put("/auth/password", values));
    toast("Your password is changed, and you are signed out everywhere else.");
  };
  formDialog(
    { title: "Change password", submit: "Change", action },
    field(values, "currentPassword", "Current password", {
      kind: "password",
      required: true,
      autocomplete: "current-password",
    }),
    field(values, "newPassword", "New password", { kind: "password", required: true, autocomplete: "new-password" }),
  );
}
