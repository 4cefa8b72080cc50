import { changeTable } from "../flows/changes.js";
import { latest, startOf } from "../flows/kinds.js";
import { canAll, me } from "../lib/access.js";
import { get, poll, post, remove } from "../lib/api.js";
import { refresh } from "../lib/router.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { formDialog, openDialog } from "../ui/dialogs.js";
import { fill, h, newId, redraw } from "../ui/dom.js";
import { checkbox, field } from "../ui/forms.js";
import { card, note, notice, row, section, spread, stack } from "../ui/layout.js";
import { againstMark } from "../ui/results.js";
import { failingCases } from "./evidence.js";
import { questionFields } from "./questions.js";
import { casePager, checkResult, readCheck } from "./result.js";

/** @type {Record<string, string>} */
const IN_TESTS = {
  sent: "is really sent by a check",
  stubbed: "is not sent: its stub answers",
  error: "is not sent, and so gives an Error",
};

/** @param {Pick<OpenFlow, "flow">} open @param {boolean} hasUnsavedEdits */
export async function publishDialog({ flow }, hasUnsavedEdits) {
  const path = `/flow-drafts/${flow.id}`;
  /** @type {[FlowStatus, {sha: string, changes: Difference[]}, CheckOverview]} */
  let [status, diff, overview] = await Promise.all([
    get(path),
    get(`/flow-versions/${flow.id}/draft/diff`),
    get(`${path}/check`),
  ]);
  let [page, overwriteLiveChanges] = [1, false];
  let check = overview.check && (await readCheck(flow, overview.check.id, page));
  const start = startOf(latest({ flow, status }));
  const questions = overview.unavailable ? null : await questionFields(flow, start, overview, status.publishGate);
  const [controls, results, ruling, actions] = [row(), stack(), h("div", { class: "stack", role: "status" }), row()];
  const reason = h("p", { class: "reason muted small", id: newId() });
  const isRunning = () => check?.status === "running";

  function block() {
    if (status.draft?.hash !== diff.sha)
      return "The draft has changed since this dialog opened. Close it, and open it again.";
    if (status.publishGate.block) return status.publishGate.block;
    return status.draft.stale && !overwriteLiveChanges
      ? "Live changed after this draft began. Confirm that you mean to replace it."
      : null;
  }

  /** @param {{reason: string}} [override] */
  async function publish(override) {
    try {
      // The hash is that of the changes on show, so nothing goes Live unseen.
      await post(`${path}/publish`, { expectedDraftHash: diff.sha, overwriteLiveChanges, override });
    } catch (refusal) {
      await reread();
      throw refusal;
    }
    dialog.close();
    toast(override ? "Published, with your override on record." : "Published. The draft is Live.");
  }

  function overrideDialog() {
    const values = { reason: "" };
    formDialog(
      { title: "Override the test set", submit: "Override and publish", danger: true, action: () => publish(values) },
      notice("warn", block()),
      field(values, "reason", "Reason", {
        kind: "long",
        required: true,
        hint: "It is recorded in the audit log, and shown on this version for good.",
      }),
    );
  }

  /** @param {Values} request */
  async function begin(request) {
    [check, page] = [await post(`${path}/check`, request), 1];
    await reread();
    follow();
    results.scrollIntoView({ block: "nearest" });
  }

  /** The gate is read after the check, as it has its result by the time that the check is done. */
  async function reread() {
    const read = check && (await readCheck(flow, check.id, page));
    const now = await get(path);
    if (read?.id !== check?.id || (read?.status === "running" && !isRunning())) return;
    [check, status] = [read, now];
    draw();
  }

  function follow() {
    if (isRunning())
      poll(
        dialog.signal,
        () => reread().then(isRunning),
        (error) => fill(results, notice("bad", messageOf(error))),
      );
  }

  function gateNotice() {
    const { enabled, block: refusal, result } = status.publishGate;
    if (!enabled) return null;
    if (!refusal)
      return !block() && notice("good", `This draft passed the test set${result ? `: ${againstMark(result)}` : ""}.`);
    const mayRun = start === "chat" && canAll(["datasets:view", "evaluators:view"]);
    return notice(
      "warn",
      spread(
        isRunning() && check?.matchesPublishGate ? "The test set is running." : refusal,
        mayRun &&
          !isRunning() &&
          button("Run the test set", () => begin(questions?.suiteRequest() ?? { suite: true }), {
            kind: "primary",
            icon: "play",
          }),
      ),
      result?.checkId !== check?.id && row(failingCases(flow, status)),
    );
  }

  function draw() {
    const stop = () => remove(`${path}/check/${check?.id}`).then(reread);
    redraw(
      controls,
      isRunning()
        ? button("Stop", stop)
        : questions && button("Run check", () => begin(questions.request()), { icon: "play" }),
    );
    redraw(ruling, gateNotice());
    redraw(
      results,
      check && [
        checkResult(check, { gate: status.publishGate }),
        casePager(check, page, (to) => ((page = to), reread())),
      ],
    );
    reason.textContent = block();
    const main = button("Publish", () => publish(), { kind: "primary", disabled: block() !== null });
    main.setAttribute("aria-describedby", reason.id);
    const mayOverride = me.isOwner && block() !== null && block() === status.publishGate.block;
    redraw(actions, mayOverride && button("Override", overrideDialog, { kind: "danger" }), main);
  }

  const confirmOverwrite = checkbox("Replace those changes with this draft", false, (isOn) => {
    overwriteLiveChanges = isOn;
    draw();
  });
  const dialog = openDialog({
    title: `Publish ${flow.name}`,
    wide: true,
    actions,
    body: [
      hasUnsavedEdits && notice("warn", "The editor has edits that are not saved. They are not part of this draft."),
      status.draft?.stale && notice("warn", "Live changed after this draft began.", confirmOverwrite),
      section("What changed", null, changeTable(diff.changes, ["Live", "Draft"])),
      questions &&
        card(
          start === "chat" ? "Check recent questions" : "Check recent runs",
          controls,
          questions.element,
          overview.liveEmpty && note("Nothing is Live yet, so only the draft is asked."),
          overview.riskySteps.map((it) =>
            notice("warn", `The step ${it.step} has an outside effect. It ${IN_TESTS[it.inTests]}.`),
          ),
        ),
      ruling,
      results,
    ],
  });
  dialog.buttons.prepend(reason);
  dialog.signal.addEventListener("abort", refresh);
  draw();
  follow();
}
