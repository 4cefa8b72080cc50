// An application that runs elsewhere: its revisions at the gate, and how to send its traces.

import { can, canFlow, me } from "../lib/access.js";
import { get, poll, post } from "../lib/api.js";
import { count, short, when } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { runOpener } from "../publish/evidence.js";
import { button, messageOf, toast } from "../ui/buttons.js";
import { formDialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { field } from "../ui/forms.js";
import { card, chip, disclosure, link, muted, note, notice, row, section, stack, tight } from "../ui/layout.js";
import { withCode } from "../ui/results.js";
import { pager, paging, table } from "../ui/tables.js";
import { attemptResult } from "./versions.js";

const REVISIONS_SHOWN = 20;

/** A value as one word of a shell. @param {string} value */
const quoted = (value) => (/^[\w.:/-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`);

/** @param {OpenFlow} open */
export async function overviewTab(open) {
  const { flow, signal } = open;
  const readTraces = () => get("/traces", { application: flow.id, limit: 1 });
  const readRevisions = () => get(`/applications/${flow.id}/revisions`, paging(REVISIONS_SHOWN));
  /** @type {[Paged<Api["RevisionView"]>, Paged<Api["TraceView"]>]} */
  const [revisions, traces] = await Promise.all([readRevisions(), readTraces()]);
  const arrival = h("div", { role: "status" }, traceNews(flow, traces));
  const failed = (/** @type {unknown} */ error) => toast(messageOf(error), "bad");
  if (!traces.total) {
    const look = async () => {
      const now = await readTraces();
      if (now.total) fill(arrival, traceNews(flow, now));
      return !now.total;
    };
    poll(signal, look, failed);
  }
  const states = (/** @type {typeof revisions} */ { data }) => data.map((it) => it.attempt.state).join();
  if (revisions.data.some((it) => it.attempt.state === "running")) {
    const look = async () => states(await readRevisions()) === states(revisions) || (refresh(), false);
    poll(signal, look, failed);
  }
  return stack(
    revisions.total > 0
      ? section("Revisions", null, revisionTable(flow, revisions.data), pager(revisions.total, REVISIONS_SHOWN))
      : gateAdvice(flow),
    card("Traces", null, arrival, traces.total ? disclosure("How to send traces", setup(flow)) : setup(flow)),
  );
}

/** @param {Flow} flow @param {Paged<Api["TraceView"]>} traces */
function traceNews(flow, { data: [latest], total }) {
  if (!latest) return notice("info", "No trace has arrived yet. This page shows the first one when it does.");
  return notice(
    "good",
    h(
      "p",
      {},
      total === 1 ? "The first trace has arrived" : `${count(total)} traces have arrived. The latest came`,
      ` from ${short(latest.revision)}, ${when(latest.createdDate)}. `,
      link(`/flows/${flow.id}/messages`, "See the messages"),
    ),
    latest.input === null
      ? note("It does not say what was asked. Turn on the capture of messages, as the settings below do.")
      : h("p", "clamp", latest.input),
  );
}

/** @param {Flow} flow */
function setup(flow) {
  const settings = [
    `OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${location.origin}/v1/traces`,
    "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
    'OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20$EVALGATE_API_KEY"',
    `OTEL_SERVICE_NAME=${quoted(flow.name)}`,
    'OTEL_RESOURCE_ATTRIBUTES="service.version=$(git rev-parse HEAD)"',
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
  ];
  return tight(
    h(
      "p",
      {},
      "Instrument your application with OpenTelemetry, and start it with these variables. The key needs the permission ",
      h("code", {}, "traces:create"),
      ". ",
      can("apikeys:view") && link("/keys", "Make a key"),
    ),
    h("pre", {}, settings.map((line) => `export ${line}`).join("\n")),
  );
}

/** @param {Flow} flow */
function gateAdvice(flow) {
  return card(
    "Revisions",
    null,
    h(
      "p",
      {},
      "No revision has been checked yet. Add ",
      h("code", {}, `application: ${flow.name}`),
      " to the suite that tests your application, and run these commands in CI. The last one fails unless the commit has passed.",
    ),
    h(
      "pre",
      {},
      [
        `export EVALGATE_SERVER=${location.origin}`,
        "evalgate push suite.yaml",
        "evalgate check suite.yaml --revision $(git rev-parse HEAD)",
        "evalgate publish suite.yaml --revision $(git rev-parse HEAD)",
      ].join("\n"),
    ),
  );
}

/** @param {Flow} flow @param {Api["RevisionView"][]} revisions */
function revisionTable(flow, revisions) {
  const mayPublish = canFlow(flow, "update");
  return table(revisions, [
    ["Revision", (it) => row(h("code", {}, short(it.revision)), it.isLive && chip("Live", "info"))],
    [
      "Latest check",
      ({ attempt }) =>
        tight(attemptResult(attempt), runOpener(flow, { ...attempt, hasMissed: attempt.result?.hasPassed === false })),
    ],
    ["Gate", (it) => (it.block ? note(withCode(it.block)) : chip("Open", "good", "check"))],
    ["Checked", ({ attempt }) => tight(muted(when(attempt.createdDate)), note(attempt.author))],
    [
      "Actions",
      (it) =>
        mayPublish &&
        !it.isLive &&
        (!it.block || me.isOwner) &&
        button(it.block ? "Override" : "Mark as Live", () => publish(flow, it), { kind: "quiet" }),
      "actions",
    ],
  ]);
}

/** @param {Flow} flow @param {Api["RevisionView"]} revision */
function publish(flow, { revision, block }) {
  /** @type {Values} */
  const override = {};
  formDialog(
    {
      title: `Mark ${short(revision)} as Live?`,
      submit: block ? "Override" : "Mark as Live",
      danger: Boolean(block),
      action: () => post(`/applications/${flow.id}/publish`, { revision, ...(block && { override }) }),
    },
    h("p", {}, "This records which revision is Live. It deploys nothing."),
    block && [
      notice("warn", h("p", {}, withCode(block))),
      field(override, "reason", "Reason", { kind: "long", required: true, hint: "The audit log keeps it." }),
    ],
  );
}
