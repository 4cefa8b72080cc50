import { can, canAll } from "../lib/access.js";
import { get, list, post, remove, search } from "../lib/api.js";
import { when } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { button, iconButton } from "../ui/buttons.js";
import { confirmDelete, formDialog, openDialog, showSecret } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { byName, choice, field, ticks } from "../ui/forms.js";
import { chip, empty, muted, note, page, row, section } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";
import { permissionFields, permissionSummary } from "./permissions.js";

export async function membersPage() {
  const [managesPeople, managesRoles] = [can("users:manage"), can("roles:manage")];
  const [roles, members, invitations] = await Promise.all([
    list("/roles"),
    managesPeople ? list("/members") : [],
    managesPeople ? list("/invitations") : [],
  ]);
  const grantable = roles.filter((role) => canAll(role.permissions));
  const roleName = (/** @type {Member | Invitation} */ { roleId }) => roles.find((role) => role.id === roleId)?.name;
  const actions = managesPeople && button("Invite", () => invite(grantable), { kind: "primary", icon: "plus" });
  return page(
    {
      title: "Members and roles",
      about: "Who is in this workspace, and what each may do. The owner may do everything.",
      actions,
    },
    managesPeople &&
      section(
        "Members",
        null,
        !members.length
          ? empty("person", "Only the owner so far", "Invite someone, and pass the link on to them.")
          : table(members, [
              ["Name", (it) => h("strong", {}, it.name)],
              ["Email", (it) => it.email],
              ["Role", roleName],
              [
                "Actions",
                (it) =>
                  grantable.some((role) => role.id === it.roleId) && [
                    iconButton("edit", `Change the role of ${it.email}`, () => changeRole(it, grantable)),
                    iconButton("trash", `Remove ${it.email}`, () => removeMember(it)),
                  ],
                "actions",
              ],
            ]),
      ),
    invitations.length > 0 &&
      section(
        "Open invitations",
        null,
        table(invitations, [
          ["Email", (it) => it.email],
          ["Role", roleName],
          ["Expires", (it) => muted(when(it.expiresDate))],
          [
            "Actions",
            (it) => button("Revoke", () => remove(`/invitations/${it.id}`).then(refresh), { kind: "quiet" }),
            "actions",
          ],
        ]),
      ),
    section(
      "Roles",
      managesRoles && button("New role", () => roleDialog(), { icon: "plus" }),
      table(roles, [
        ["Name", (it) => row(h("strong", {}, it.name), it.builtIn && chip("Built in"))],
        ["Permissions", (it) => muted(permissionSummary(it.permissions))],
        [
          "Actions",
          (it) =>
            managesRoles && !it.builtIn && grantable.includes(it)
              ? [
                  iconButton("edit", `Edit ${it.name}`, () => roleDialog(it)),
                  iconButton("trash", `Delete ${it.name}`, () =>
                    confirmDelete(it.name, "A role can be deleted only while no member or invitation has it.", () =>
                      remove(`/roles/${it.id}`),
                    ),
                  ),
                ]
              : iconButton("info", `See what ${it.name} may do`, () =>
                  openDialog({ title: it.name, body: h("fieldset", { disabled: true }, permissionFields(it)) }),
                ),
          "actions",
        ],
      ]),
    ),
  );
}

/** @param {Role[]} roles */
function invite(roles) {
  const values = {};
  const action = async () => {
    const { link, email } = await post("/invitations", values);
    return () => showSecret("Invitation link", `Pass it on to ${email}. It works once, and is shown only now.`, link);
  };
  formDialog(
    { title: "Invite someone", submit: "Invite", action },
    field(values, "email", "Email", { kind: "email", required: true }),
    choice(values, "roleId", "Role", byName(roles)),
  );
}

/** @param {Member} member @param {Role[]} roles */
function changeRole(member, roles) {
  const values = { roleId: member.roleId };
  const action = () => saveEdit(`/members/${member.id}`, member, values);
  formDialog(
    { title: `Change the role of ${member.name}`, submit: "Save", action },
    choice(values, "roleId", "Role", byName(roles)),
  );
}

/** @param {Member} member */
async function removeMember({ id, name }) {
  /** @type {Consequences} */
  const { keys } = await get(`/members/${id}/deletion`);
  const values = { revokeKeys: keys.filter((key) => canAll(key.permissions)).map((key) => key.id) };
  const action = () => remove(`/members/${id}${search({ revokeKeys: values.revokeKeys.join(",") })}`);
  const named = keys.map((key) => ({ id: key.id, name: `${key.keyName} (${key.prefix}…)` }));
  formDialog(
    { title: `Remove ${name}?`, submit: "Remove", danger: true, action },
    h("p", {}, "They lose this workspace at once. Their work stays."),
    keys.length > 0 && [
      ticks(values, "revokeKeys", "Revoke the API keys that they made", named),
      note("A program that uses a revoked key is refused. A key that stays also goes on working for them."),
    ],
  );
}

/** @param {Role} [role] */
function roleDialog(role) {
  const values = { name: role?.name, permissions: role?.permissions ?? [] };
  formDialog(
    {
      title: role ? `Edit ${role.name}` : "New role",
      submit: "Save",
      action: () => (role ? saveEdit(`/roles/${role.id}`, role, values) : post("/roles", values)),
    },
    field(values, "name", "Name", { required: true }),
    permissionFields(values),
  );
}
