// An application that runs elsewhere: its first trace, its revisions, and runs that were uploaded.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { button, dialog, fillIn, link, open, press, see, seeCount, submit } from "./support/actions.js";
import { inspect } from "./support/inspect.js";
import { withTwoPeople } from "./support/team.js";

let world, a, b, page, key, flowPath;
withTwoPeople(async (team) => {
  ({ world, a, b } = team);
  page = a.page;
  const { permissions } = await a.api("GET", "/auth/me");
  key = (await a.api("POST", "/apikey", { keyName: "ci", permissions })).apiKey;
});
const folder = mkdtempSync(join(tmpdir(), "evalgate-"));
after(() => rmSync(folder, { recursive: true }));

/** Runs the command line on an application that always gives this reply. */
function evalgate(words, reply, code) {
  const dataset = [{ input: "Where is order 7?", expected: "Order" }];
  const suite = { application: "orders", flow: { steps: [{ reply: { text: reply } }] }, dataset };
  writeFileSync(join(folder, "suite.json"), JSON.stringify({ ...suite, evaluators: [{ type: "contains" }] }));
  const env = { EVALGATE_SERVER: world.origin, EVALGATE_API_KEY: key };
  const ran = spawnSync(process.env.EVALGATE_BINARY, [...words.split(" "), "suite.json"], { cwd: folder, env });
  assert.equal(ran.status, code, `${ran.stderr}`);
}

async function sendTrace(number, question, answer) {
  const typed = (value) => (typeof value === "number" ? { intValue: value } : { stringValue: value });
  const attributes = (values) => Object.entries(values).map(([key, value]) => ({ key, value: typed(value) }));
  const began = Date.now() - 2000;
  const span = (id, name, [from, to], values) => ({
    traceId: `${number}`.padStart(32, "a"),
    spanId: `${id}`.repeat(16),
    parentSpanId: id === 1 ? "" : "1".repeat(16),
    name,
    startTimeUnixNano: `${began + from}000000`,
    endTimeUnixNano: `${began + to}000000`,
    attributes: attributes(values),
  });
  const said = (role, content) => JSON.stringify([{ role, parts: [{ type: "text", content }] }]);
  const spans = [
    span(1, "turn", [0, 1200], { "session.id": "chat-1" }),
    span(2, "find_order", [20, 300], {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": "find_order",
      "gen_ai.tool.call.result": "shipped",
    }),
    span(3, "chat", [320, 1180], {
      "gen_ai.operation.name": "chat",
      "gen_ai.request.model": "gpt-6-luna",
      "gen_ai.usage.input_tokens": 1200,
      "gen_ai.usage.output_tokens": 40,
      "gen_ai.input.messages": said("user", question),
      "gen_ai.output.messages": said("assistant", answer),
    }),
  ];
  const resource = { attributes: attributes({ "service.name": "orders", "service.version": "release-1" }) };
  const response = await fetch(`${world.origin}/v1/traces`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ spans }] }] }),
  });
  assert.equal(await response.text(), "{}");
}

test("a new application says how to send traces, and shows the first one arrive", async () => {
  await open(page, "/flows");
  await press(page, "New flow");
  await submit(page, "Create", { Name: "orders", Type: "Application" });
  await see(page, `OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=${world.origin}/v1/traces`);
  flowPath = new URL(page.url()).pathname;
  await inspect(page, "application-new");
  await sendTrace(1, "Where is order 7?", "<b>I do not know.</b>");
  await see(page, "The first trace has arrived from release-1");
  a.assertQuiet();
});

test("a trace is found, shown on a timeline, rated and saved", async () => {
  evalgate("push", "Order 7", 0);
  await sendTrace(2, "Do you sell rye?", "We do.");
  await open(page, `${flowPath}/messages`);
  await seeCount(button(page, "Steps"), 2);
  await fillIn(page, { Search: "not KNOW" });
  await page.keyboard.press("Enter");
  await seeCount(button(page, "Steps"), 1);
  await inspect(page, "application-messages");
  await press(page, "Steps");
  await seeCount(dialog(page).getByRole("list", { name: "Timeline" }).getByRole("listitem"), 3);
  await see(dialog(page), "1,200 in, 40 out tokens · $");
  await inspect(page, "application-timeline");
  await press(dialog(page), "Close");
  await press(page, "Thumbs down");
  await submit(page, "Rate down");
  await press(page, "Save as a case");
  await submit(page, "Save", { "Expected output": "shipped" });
  await open(page, `${flowPath}/evals`);
  await link(page, "From a trace of release-1").click();
  await see(page, "The case came from here");
  a.assertQuiet();
});

test("a search goes further back, returns to the newest matches, and deletes only its matches", async () => {
  for (let number = 100; number < 130; number++) await sendTrace(number, `Is loaf ${number} fresh?`, "It is.");
  await open(page, `${flowPath}/messages?search=fresh`);
  await seeCount(button(page, "Steps"), 25);
  await press(page, "Search further back");
  await seeCount(button(page, "Steps"), 5);
  await see(page, "Is loaf 100 fresh?");
  await seeCount(button(page, "Search further back"), 0);
  assert.equal(await page.evaluate(() => scrollY), 0);
  await inspect(page, "application-older-matches");
  await press(page, "Back to the newest");
  await see(page, "Is loaf 129 fresh?");
  await press(page, "Search further back");
  await see(page, "Newer matches are not shown.");
  await press(page, "Delete messages");
  await see(dialog(page), "60 messages");
  await submit(page, "Delete");
  await see(page, "No older message matches");
  await open(page, `${flowPath}/messages`);
  await seeCount(button(page, "Steps"), 2);
  a.assertQuiet();
});

test("only a revision that passed can be marked as Live, and only the owner overrides", async () => {
  const dataset = (await a.api("GET", "/datasets"))[0];
  const { rows } = await a.api("GET", `/datasets/set/${dataset.id}`);
  evalgate("check --revision bad", "Order 7 is lost.", 1);
  evalgate("check --revision good", "Order 7 has shipped.", 0);
  await open(b.page, flowPath);
  await seeCount(button(b.page, "Override"), 0);
  await press(b.page, "Mark as Live");
  await submit(b.page, "Mark as Live");
  await see(b.page, "Live good");
  await open(page, flowPath);
  await inspect(page, "application-revisions");
  await a.api("PUT", `/datasets/rows/${rows[1].id}`, { output: "on its way" });
  await press(page, "Override");
  await submit(page, "Override", { Reason: "An outage." });
  await see(page, "The test set has changed since that check.");
  for (const tab of ["evals", "scoring", "versions", "configuration"]) {
    await open(page, `${flowPath}/${tab}`);
    await seeCount(button(page, "Run").or(button(page, "Promote")), 0);
    await inspect(page, `application-${tab}`);
  }
  a.assertQuiet();
  b.assertQuiet();
});

test("uploaded runs are charted by branch", async () => {
  evalgate("run --upload --label branch=main", "Order 7", 0);
  evalgate("run --upload --label branch=main", "Order 7.", 0);
  evalgate("run --upload --label branch=shorter", "No.", 1);
  await open(page, `/evaluations/${(await a.api("GET", "/evaluations"))[0].id}`);
  await see(page, "Uploaded by API key ci");
  await page.getByText("Pass rate by branch").click();
  await seeCount(page.getByRole("region", { name: "main" }).locator("circle"), 2);
  await inspect(page, "result-branches");
  a.assertQuiet();
});
