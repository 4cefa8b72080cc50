import { can, canAll, canFlow, me } from "../lib/access.js";
import { list } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { deleteDialog } from "../ui/deleting.js";
import { fill, h } from "../ui/dom.js";
import { byName, checkbox, choice, field, pageForm, toggle } from "../ui/forms.js";
import { withLabels } from "../ui/labels.js";
import { captioned, card, columns, disclosure, note, notice } from "../ui/layout.js";
import { isSame, saveEdit } from "../ui/saving.js";
import { challengeBox } from "./challenge.js";
import { isApplication, latest, noDataset, startOf } from "./kinds.js";
import { editableSettings, saveSuite, settingsOf, suiteFields } from "./suite.js";

/** @param {OpenFlow} open */
export async function configurationTab(open) {
  const { flow, status } = open;
  const mayBeGated = !["HARNESS", "ETL"].includes(flow.type) && startOf(latest(open)) === "chat";
  const destroy = () =>
    deleteDialog(flow.name, `/chatflows/${flow.id}`, {
      stays: "Cases that were saved from it stay.",
      leaveFor: "/flows",
    });
  return h(
    "div",
    "stack narrow",
    (mayBeGated || status.publishGate.enabled) && (await gateCard(open)),
    !isApplication(flow) && instantCard(open),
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
  const [values, start] = [editableSettings(stored), startOf(latest(open))];
  const [state, problem] = [h("div", { role: "status" }), h("div", { class: "stack", role: "alert" })];
  const drawState = (/** @type {string} */ news = "") =>
    fill(
      state,
      stored.enabled
        ? notice("info", `Publish waits for a passing test set. ${news}`)
        : note(
            `${isApplication(flow) ? "No revision can be published while this is off." : "Publish does not wait for a test set."} ${news}`,
          ),
    );

  async function save() {
    try {
      const sent = settingsOf(values);
      stored = (await saveSuite(flow, stored, sent)).publishGate;
      fill(problem);
      drawState("Saved.");
      drawChallenge();
      // The fields do not show a colleague's change yet, and the next save must not take it back.
      const theirs = Object.entries(settingsOf(stored)).filter(([key, value]) => !isSame(value, sent[key]));
      Object.assign(values, Object.fromEntries(theirs));
      if (theirs.length) await refresh();
    } catch (error) {
      // The other fields keep what was typed, but these two must never show a gate that is not in force.
      for (const key of /** @type {const} */ (["enabled", "locked"])) {
        const box = element.querySelector(`[name=${key}]`);
        if (box instanceof HTMLInputElement) box.checked = values[key] = stored[key];
      }
      drawState();
      fill(problem, notice("bad", withLabels(element, `Not saved. ${messageOf(error)}`)));
    }
  }

  const changed = () => (saving = saving.then(save));
  const [mayEdit, seesParts] = [
    canFlow(flow, "update") && (me.isOwner || !stored.locked),
    canAll(["datasets:view", "evaluators:view"]),
  ];
  const challenge = challengeBox(flow);
  const drawChallenge = () => seesParts && start === "chat" && challenge.update(stored);
  drawChallenge();
  const { main, more } = await suiteFields(values, changed, mayEdit && seesParts);
  const element = card(
    "Passing test set",
    null,
    start !== "chat" && notice("warn", `${noDataset(start)} Turn off the passing test set before you publish.`),
    start === "chat" &&
      h("fieldset", { class: "stack", disabled: !mayEdit || !seesParts }, main, disclosure("More settings", more)),
    challenge.element,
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
        const read = { revision: status.publishGate.revision, publishInstantly: status.publishInstantly };
        await saveEdit(`/flow-drafts/${flow.id}/settings`, read, { publishInstantly });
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
  let read = { ...values, revision: flow.revision };
  const save = async () => {
    const sent = { ...values };
    const { revision } = await saveEdit(`/chatflows/${flow.id}`, read, sent);
    read = { ...sent, revision };
    toast("Saved.");
  };
  const isHosted = !isApplication(flow);
  const route =
    flow.type === "ETL"
      ? `pipelines/${flow.id}/run`
      : `${startOf(flow.flowData) === "webhook" ? "webhook" : "prediction"}/${flow.id}`;
  return card(
    "Name and access",
    null,
    captioned("Flow id", h("code", {}, flow.id)),
    isHosted && captioned("Address", h("pre", {}, `POST ${location.origin}/api/v1/${route}`)),
    isHosted &&
      flow.type !== "ETL" &&
      startOf(flow.flowData) === "chat" &&
      columns(
        captioned("Base URL for an OpenAI client", h("pre", {}, `${location.origin}/v1`)),
        captioned("Model name", h("pre", {}, flow.modelName)),
      ),
    canFlow(flow, "update") &&
      pageForm(
        "Save",
        save,
        field(values, "name", "Name", { required: true, maxlength: 200 }),
        flow.type !== "ETL" && [
          choice(values, "apikeyid", "API key", byName(keys, "Any key of this workspace")),
          isHosted && toggle(values, "isPublic", "Anyone may ask it, with no key"),
        ],
      ),
  );
}
