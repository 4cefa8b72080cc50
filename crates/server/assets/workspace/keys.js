import { can, canAll } from "../lib/access.js";
import { list, post } from "../lib/api.js";
import { when } from "../lib/format.js";
import { button, iconButton } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { formDialog, showSecret } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { empty, muted, page } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";
import { permissionFields, permissionSummary } from "./permissions.js";

export async function keysPage() {
  const keys = await list("/apikey");
  const actions = can("apikeys:create") && button("New API key", () => keyDialog(), { kind: "primary", icon: "plus" });
  const discard = (/** @type {ApiKey} */ it) => deleteDialog(it.keyName, `/apikey/${it.id}`);
  return page(
    { title: "API keys", about: "For your application and for CI.", actions },
    !keys.length
      ? empty("key", "No API keys yet", "Your application needs one to ask a flow that is not public.")
      : table(keys, [
          ["Name", (it) => h("strong", {}, it.keyName)],
          ["Key", (it) => h("code", {}, `${it.prefix}…`)],
          [
            "Permissions",
            (it) =>
              muted(it.permissions.length ? permissionSummary(it.permissions) : "Only ask flows, and rate answers"),
          ],
          ["Made by", (it) => it.madeBy ?? muted("Not recorded")],
          ["Created", (it) => muted(when(it.createdDate)), "nowrap"],
          [
            "Actions",
            (it) =>
              canAll(it.permissions) && [
                can("apikeys:update") && iconButton("edit", `Edit ${it.keyName}`, () => keyDialog(it)),
                can("apikeys:delete") && iconButton("trash", `Delete ${it.keyName}`, () => discard(it)),
              ],
            "actions",
          ],
        ]),
  );
}

/** @param {ApiKey} [key] */
function keyDialog(key) {
  const values = { keyName: key?.keyName, permissions: key?.permissions ?? [] };
  const action = async () => {
    const { apiKey } = await (key ? saveEdit(`/apikey/${key.id}`, key, values) : post("/apikey", values));
    return apiKey && (() => showSecret("Your API key", "Store it now. It is shown only once.", apiKey));
  };
  formDialog(
    { title: key ? `Edit ${key.keyName}` : "New API key", submit: key ? "Save" : "Create", action },
    field(values, "keyName", "Name", {
      required: true,
      hint: "With no permission ticked, it can still ask flows and rate their answers.",
    }),
    permissionFields(values),
  );
}
