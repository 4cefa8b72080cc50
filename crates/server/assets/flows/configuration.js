import { can, canAll, canFlow, me } from "../lib/access.js";
import { edited, list, put, remove } from "../lib/api.js";
import { go, refresh } from "../lib/router.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { confirmDelete } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { byName, checkbox, choice, field, form, toggle } from "../ui/forms.js";
import { captioned, card, disclosure, note, notice } from "../ui/layout.js";
import { latest, noDataset, startOf } from "./kinds.js";
import { saveSuite, suiteFields } from "./suite.js";

/** @param {OpenFlow} open */
export async function configurationTab(open) {
  const { flow, status } = open;
  const mayBeGated = !["HARNESS", "ETL"].includes(flow.type) && startOf(latest(open)) === "chat";
  const destroy = () =>
    confirmDelete(flow.name, "It stops answering, and its versions and messages are lost.", async () => {
      await remove(`/chatflows/${flow.id}`);
      return () => go("/flows");
    });
  return h(
    "div",
    "stack narrow",
    (mayBeGated || status.publishGate.enabled) && (await gateCard(open)),
    instantCard(open),
    await accessCard(flow),
    canFlow(flow, "delete") &&
      (me.isOwner || !status.publishGate.locked) &&
      button("Delete flow", destroy, { kind: "danger", icon: "trash" }),
  );
}

/** Each change is saved as it is made. @param {OpenFlow} open */
async function gateCard(open) {
  const { flow } = open;
  let [stored, saving] = [open.status.publishGate, Promise.resolve()];
  const [values, start] = [structuredClone(stored), startOf(latest(open))];
  const [state, problem] = [h("div", { role: "status" }), h("div", { class: "stack", role: "alert" })];
  const drawState = (/** @type {string} */ news = "") =>
    fill(
      state,
      stored.enabled
        ? notice("info", `Publish waits for a passing test set. ${news}`)
        : note(`Publish does not wait for a test set. ${news}`),
    );

  async function save() {
    try {
      stored = (await saveSuite(flow, stored, values)).publishGate;
      fill(problem);
      drawState("Saved.");
    } catch (error) {
      // The other fields keep what was typed, but these two must never show a gate that is not in force.
      for (const key of /** @type {const} */ (["enabled", "locked"])) {
        const box = element.querySelector(`[name=${key}]`);
        if (box instanceof HTMLInputElement) box.checked = values[key] = stored[key];
      }
      drawState();
      fill(problem, notice("bad", `Not saved. ${messageOf(error)}`));
    }
  }

  const changed = () => (saving = saving.then(save));
  const [mayEdit, seesParts] = [
    canFlow(flow, "update") && (me.isOwner || !stored.locked),
    canAll(["datasets:view", "evaluators:view"]),
  ];
  const { main, more } = await suiteFields(values, changed);
  const element = card(
    "Passing test set",
    null,
    start !== "chat" && notice("warn", `${noDataset(start)} Turn off the passing test set before you publish.`),
    start === "chat" &&
      h("fieldset", { class: "stack", disabled: !mayEdit || !seesParts }, main, disclosure("More settings", more)),
    toggle(values, "enabled", "Require a passing test set before Publish", {
      changed,
      disabled: !mayEdit || (!seesParts && !stored.enabled),
    }),
    me.isOwner
      ? toggle(values, "locked", "Only the owner may change this", { changed })
      : stored.locked && note("The owner has locked these settings."),
    problem,
    drawState(),
  );
  return element;
}

/** @param {OpenFlow} open */
function instantCard({ flow, status }) {
  const problem = h("div", { class: "stack", role: "alert" });
  const box = checkbox(
    "Publish instantly",
    status.mode === "instant",
    async (publishInstantly) => {
      try {
        await put(`/flow-drafts/${flow.id}/settings`, { publishInstantly });
        await refresh();
      } catch (error) {
        box.querySelectorAll("input").forEach((control) => (control.checked = !publishInstantly));
        fill(problem, notice("bad", messageOf(error)));
      }
    },
    { name: "publishInstantly", disabled: !canFlow(flow, "update") || !status.enabled },
  );
  return card(
    "Drafts",
    null,
    h(
      "div",
      {},
      box,
      note(status.enabled ? "Each save goes straight to Live, with no draft." : "Drafts are off on this server."),
    ),
    problem,
  );
}

/** @param {Flow} flow */
async function accessCard(flow) {
  const keys = (can("apikeys:view") ? await list("/apikey") : []).map(({ id, keyName }) => ({ id, name: keyName }));
  if (flow.apikeyid && !keys.some((key) => key.id === flow.apikeyid))
    keys.push({ id: flow.apikeyid, name: "The key that is set" });
  const values = { name: flow.name, isPublic: flow.isPublic, apikeyid: flow.apikeyid };
  const save = async () => {
    await put(`/chatflows/${flow.id}`, edited(flow, values));
    await refresh();
    toast("Saved.");
  };
  const route =
    flow.type === "ETL"
      ? `pipelines/${flow.id}/run`
      : `${startOf(flow.flowData) === "webhook" ? "webhook" : "prediction"}/${flow.id}`;
  return card(
    "Name and access",
    null,
    captioned("Flow id", h("code", {}, flow.id)),
    captioned("Address", h("pre", {}, `POST ${location.origin}/api/v1/${route}`)),
    canFlow(flow, "update") &&
      form(
        "Save",
        save,
        field(values, "name", "Name", { required: true, maxlength: 200 }),
        flow.type !== "ETL" && [
          choice(values, "apikeyid", "API key", byName(keys, "Any key of this workspace")),
          toggle(values, "isPublic", "Anyone may ask it, with no key"),
        ],
      ),
  );
}
