// No choice is ignored in silence, and each refusal says what to do in the form's own words.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";
import { button, dialog, downloaded, file, fillIn, labelled } from "./support/actions.js";
import { link, open, press, see, seeCount, submit } from "./support/actions.js";
import { ASSISTANT } from "./support/bakery.js";
import { FACTS } from "./support/model.js";
import { withTwoPeople } from "./support/team.js";
import { OWNER } from "./support/world.js";

let world, a, b, page, make;
withTwoPeople(
  (team) =>
    ({
      world,
      a,
      b,
      make,
      a: { page },
    } = team),
);

test("the pages of a flow say what is Live, what the Runner uses, and how to call it", async () => {
  await open(page, "/flows");
  await press(page, "New flow");
  await see(dialog(page), "A new flow is Live at once");
  await submit(page, "Create", { Name: "Told", Model: "local/large" });
  await fillIn(page, { "System prompt": "Not saved." });
  await link(page, "Runner").click();
  await see(page, "The Runner does not use them.");
  await link(page, "Configuration").click();
  await see(page, "Base URL for an OpenAI client");
  assert.deepEqual((await page.locator("main pre").allTextContents()).slice(1), [`${world.origin}/v1`, "Told"]);
  a.assertQuiet();
});

test("a model that was only typed is compared, and a stage offers only evaluators that can score it", async () => {
  await make.flow("Assistant", ASSISTANT, "ASSISTANT");
  const dataset = await make.dataset("Facts", FACTS.slice(0, 2));
  const [hasFact] = [await make.evaluator(), await make.evaluator({ name: "Helps", type: "route", value: "help" })];
  await open(page, "/eval");
  await page.getByText("Score with evaluators too").click();
  await fillIn(page, { "Has the fact": true, Stage: "Classifier" });
  await see(page, "This stage stops before the answer");
  await seeCount(labelled(page, "Has the fact"), 0);
  await fillIn(page, { Helps: true, "local/large": true, "Another model": "local/fickle" });
  await press(page, "Start run");
  await see(page.getByRole("columnheader", { name: "local/fickle" }), "1/2 cases passed");

  const run = await make.evaluate("Orphan", dataset, [await make.flow("Plain")], [hasFact]);
  await open(page, `/evaluations/${run.id}`);
  await b.api("DELETE", `/evaluators/${hasFact.id}`);
  await press(page, "Run again");
  await press(dialog(page), "Run again");
  await see(dialog(page).getByRole("alert"), /Has the fact.*deleted|deleted.*Has the fact/);
  a.assertQuiet(404, 404);
});

test("a run's judge is named once, and an evaluator is tried with passages and variables", async () => {
  const judge = await make.evaluator({ name: "Polite", type: "judge", rubric: "Gives the fact." });
  await open(page, "/evaluations");
  await press(page, "New run");
  await fillIn(dialog(page), { Dataset: "Facts", Plain: true });
  for (const _ of ["cases", "rules"]) await press(dialog(page), "Next");
  await submit(page, "Start run", { [judge.name]: true, "Judge model": "local/small" });
  await see(page, "judged by local/small ·");

  await open(page, "/evaluators");
  await press(page, "New evaluator");
  await dialog(page).getByText("Passages and variables").click();
  await fillIn(dialog(page), {
    "Evaluator type": "Contains",
    Value: "{{ vars.city }}",
    Answer: "We are in Oslo.",
    Passages: "The shop is in Oslo.",
    Variables: '{"city": "Oslo"}',
  });
  await press(dialog(page), "Try");
  await see(dialog(page).getByRole("status"), /^Pass$/);
  a.assertQuiet();
});

test("a row is not moved past the end, shows its variables, and leaves no empty page", async () => {
  const dataset = await make.dataset(
    "Paged",
    Array.from({ length: 50 }, (_, number) => [`Loaf ${number}`, "", "x"]),
  );
  await a.api("POST", "/datasets/rows", { datasetId: dataset.id, vars: { city: "Oslo" }, output: "x" });
  await open(page, `/datasets/${dataset.id}?page=2`);
  await see(page.locator("tbody"), "Oslo");
  await button(page, "Move row 51").press("ArrowDown");
  await see(page, "It is the last row already.");
  await press(page, "Move row 51");
  await fillIn(dialog(page), { "To row": "60" });
  assert(await labelled(dialog(page), "To row").evaluate((box) => box.validity.rangeOverflow));
  await press(dialog(page), "Cancel");
  await press(page, "Delete row 51");
  await submit(page, "Delete");
  await seeCount(page.locator("tbody tr"), 50);
  a.assertQuiet();
});

test("Excel's plain CSV is read once its encoding is chosen, and an edited input is exported once", async () => {
  await open(page, "/datasets");
  await press(page, "New dataset");
  const csv = Buffer.from("Ticket,Asked,expected\n7,Un café?,oui\n", "latin1");
  await labelled(dialog(page), "File").setInputFiles(file("excel.csv", csv));
  await see(dialog(page), "“Encoding”");
  await fillIn(dialog(page), { Name: "Excel", Encoding: "Western European (Windows-1252)" });
  await dialog(page).getByText("Columns and format").click();
  await fillIn(dialog(page), { "Input column": "Asked" });
  await see(dialog(page), "Input (Asked)");
  await submit(page, "Add");
  await press(page, "Un café?");
  await labelled(page, "Input of row 1").fill("Un thé?");
  await page.keyboard.press("Enter");
  await button(page, "Un thé?").waitFor();
  await press(page, "Export");
  const { text } = await downloaded(page, () => submit(page, "Download"));
  assert(text.includes("Un thé?") && !text.includes("café"), text);
  a.assertQuiet(400);
});

test("refusals use the form's labels, and a test that hangs can be cancelled", async (t) => {
  const silent = createServer(() => {});
  await once(silent.listen(0, "127.0.0.1"), "listening");
  t.after(() => silent.close().closeAllConnections());
  await open(page, "/connections");
  await press(page, "New connection");
  await fillIn(dialog(page), { Name: "silent", Address: "not an address" });
  await press(dialog(page), "Save");
  await see(dialog(page).getByRole("alert"), "“Address” must be an address");
  await submit(page, "Save", { Address: `http://127.0.0.1:${silent.address().port}` });
  await press(page.getByRole("row", { name: /silent/ }), "Test");
  await press(dialog(page), "Run test");
  await see(dialog(page), "Calling…");
  await submit(page, "Cancel");

  await open(page, "/members");
  await press(page, "Invite");
  await fillIn(dialog(page), { Email: "admin@bakery.example" });
  await press(dialog(page), "Invite");
  await see(dialog(page).getByRole("alert"), "belongs to this workspace already");
  a.assertQuiet(400, 409);
});

test("the audit log names each change in words", async () => {
  const flow = await make.flow("Audited");
  await make.draft(flow, { steps: [{ reply: { text: "Hello." } }] });
  await b.api("DELETE", `/flow-drafts/${flow.id}`);
  await b.api("PUT", "/auth/password", { currentPassword: OWNER.password, newPassword: `${OWNER.password}!` });
  const base = await b.api("POST", "/knowledge", { name: "shop" });
  await b.api("PUT", `/knowledge/${base.id}`, { add: [{ name: "hours.md", text: "At eight." }] });
  const role = await a.api("POST", "/roles", { name: "Baker" });
  await a.api("POST", "/invitations", { email: "baker@bakery.example", roleId: role.id });
  await open(page, "/audit");
  for (const words of [/Draft discarded/, /Password changed/, "hours.md", "Role: Baker"]) await see(page, words);
  assert.doesNotMatch(await page.locator("main").innerText(), /[a-z][A-Z]|[0-9a-f]{8}-/);
  a.assertQuiet();
});

test("the first workspace has no Delete, and on a phone a long name is whole and buttons fit a thumb", async () => {
  const name = "The bakery by the old harbour, with its café and its deliveries to the islands";
  const { id } = await a.api("POST", "/workspaces", { name });
  await a.api("PUT", "/auth/workspace", { workspaceId: id });
  await open(page, "/settings");
  await seeCount(page.getByRole("button", { name: /^Delete/ }), 0);

  await make.dataset(name, FACTS.slice(0, 1));
  await page.setViewportSize({ width: 390, height: 844 });
  await open(page, "/datasets");
  const { width, height } = await button(page, `Edit ${name}`).boundingBox();
  assert(width >= 44 && height >= 44, `${width} by ${height}`);
  await press(page, "Menu");
  assert(await page.locator(".workspace strong").evaluate((it) => it.scrollWidth <= it.clientWidth + 1));
  a.assertQuiet();
});
