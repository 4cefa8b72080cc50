// Two people edit one record. Both changes are kept, or the second person sees both and loses nothing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dialog, fillIn, labelled, link, open, press, region, see, submit } from "./support/actions.js";
import { asking } from "./support/bakery.js";
import { inspect } from "./support/inspect.js";
import { withTwoPeople } from "./support/team.js";

let a, b, make;
withTwoPeople((team) => ({ a, b, make } = team));

const bothOpen = (path) => Promise.all([a, b].map(({ page }) => open(page, path)));
const live = async ({ id }) => (await a.api("GET", `/chatflows/${id}`)).flowData.steps[0].generate;
const draft = async ({ id }) => (await a.api("GET", `/flow-drafts/${id}`)).draft?.flowData.steps[0].generate;

async function saveDraft({ page }, values) {
  await fillIn(page, values);
  await press(page, "Save draft");
}

test("an old editor does not revert a colleague's release", async () => {
  const flow = await make.flow("Released");
  await bothOpen(`/flows/${flow.id}`);
  await saveDraft(a, { "System prompt": "Be kind." });
  await press(a.page, "Publish");
  await dialog(a.page).waitFor();
  await submit(a.page, "Publish");

  await saveDraft(b, { Prompt: "Asked: {{ input }}" });
  await see(dialog(b.page).locator("del"), "Be kind");
  await see(dialog(b.page).locator("ins"), "Asked");
  await inspect(b.page, "conflict of flows");
  await press(dialog(b.page), "Cancel");
  await see(b.page, "Nothing was saved. What you typed is still here.");
  assert.equal(await labelled(b.page, "Prompt").inputValue(), "Asked: {{ input }}");
  assert.deepEqual([(await live(flow)).system, await draft(flow)], ["Be kind.", undefined]);
  b.assertQuiet(412);
});

test("an old page does not discard a newer draft", async () => {
  const flow = await make.flow("Discarded");
  await make.draft(flow, asking("small"));
  await bothOpen(`/flows/${flow.id}`);
  await saveDraft(a, { "System prompt": "Newer." });
  await see(a.page, "Draft saved.");
  await press(b.page, "Discard draft");
  await press(dialog(b.page), "Discard");
  await see(dialog(b.page), "so nothing was done");
  assert.equal((await draft(flow)).system, "Newer.");
  b.assertQuiet(412);
});

test("Save draft does not go Live unasked once a colleague has turned on Publish instantly", async () => {
  const flow = await make.flow("Instant");
  await open(b.page, `/flows/${flow.id}`);
  await open(a.page, `/flows/${flow.id}/configuration`);
  await Promise.all([a.page.waitForResponse(/settings$/), fillIn(a.page, { "Publish instantly": true })]);
  await saveDraft(b, { "System prompt": "Mine." });
  await see(dialog(b.page), "a save goes straight to Live");
  assert.equal((await live(flow)).system, "You answer for a bakery.");
  await submit(b.page, "Put mine Live");
  await see(b.page, "Saved, and Live.");
  assert.equal((await live(flow)).system, "Mine.");
  b.assertQuiet(412);
});

test("an edit leaves the fields that a colleague changed, and a clash shows both values", async () => {
  const key = await a.api("POST", "/apikey", { keyName: "Till", permissions: ["datasets:view"] });
  const [dataset, evaluator] = [await make.dataset("Rows", [["Rye?", "", "yes"]]), await make.evaluator()];
  const edits = [
    ["/keys", "Edit Till", { "datasets:view": false }, { Name: "Counter" }],
    [`/datasets/${dataset.id}`, "Edit row 1", { "Expected output": "daily" }, { Input: "Spelt?" }],
    ["/evaluators", "Edit Has the fact", { Value: "rye" }, { Name: "Says rye" }],
  ];
  for (const [path, opener, theirs, mine] of edits) {
    await bothOpen(path);
    for (const { page } of [a, b]) await press(page, opener);
    await submit(a.page, "Save", theirs);
    await submit(b.page, "Save", mine);
    b.assertQuiet(412);
  }
  const { keyName, permissions } = (await a.api("GET", "/apikey")).find(({ id }) => id === key.id);
  assert.deepEqual([keyName, permissions], ["Counter", []]);
  const [{ input, output }] = (await a.api("GET", `/datasets/set/${dataset.id}`)).rows;
  assert.deepEqual([input, output], ["Spelt?", "daily"]);
  const stored = () => a.api("GET", `/evaluators/${evaluator.id}`).then(({ name, value }) => [name, value]);
  assert.deepEqual(await stored(), ["Says rye", "rye"]);

  await bothOpen("/evaluators");
  for (const { page } of [a, b]) await press(page, "Edit Says rye");
  await submit(a.page, "Save", { Value: "spelt" });
  await fillIn(dialog(b.page), { Value: "wheat" });
  await press(dialog(b.page), "Save");
  await see(dialog(b.page), "Someone else has changed this");
  assert.deepEqual(await dialog(b.page).locator("td").allTextContents(), ["Value", "spelt", "wheat"]);
  await inspect(b.page, "conflict of fields");
  await submit(b.page, "Replace it with mine");
  await b.page.locator("dialog").waitFor({ state: "detached" });
  assert.deepEqual(await stored(), ["Says rye", "wheat"]);
  b.assertQuiet(412);
});

test("a knowledge source is replaced only when asked, and a snapshot is opened and restored", async () => {
  const base = await a.api("POST", "/knowledge", { name: "shop", sources: [{ name: "hours.md", text: "At eight." }] });
  const stored = async () => (await a.api("GET", `/knowledge/${base.id}/source?name=hours.md`)).text;
  await bothOpen(`/knowledge/${base.id}`);
  for (const { page } of [a, b]) await press(page, "Open hours.md");
  await submit(a.page, "Save", { Text: "At nine." });
  await fillIn(dialog(b.page), { Text: "At ten." });
  await press(dialog(b.page), "Save");
  await see(dialog(b.page).locator("del"), "nine");
  await press(dialog(b.page), "Cancel");
  assert.equal(await labelled(b.page, "Text").inputValue(), "At ten.");

  await press(a.page, "Write a source");
  await fillIn(dialog(a.page), { Name: "hours.md", Text: "Never." });
  await press(dialog(a.page), "Save");
  await see(dialog(a.page), "That name is in use");
  assert.equal(await stored(), "At nine.");

  await open(a.page, `/knowledge/${base.id}`);
  await button(region(a.page, "Snapshots"), "Open").last().click();
  await dialog(a.page).getByText("hours.md").click();
  await see(dialog(a.page), "At eight.");
  await inspect(a.page, "snapshot");
  await press(dialog(a.page), "Close");
  await press(a.page, "Restore");
  await submit(a.page, "Restore");
  assert.equal(await stored(), "At eight.");
  a.assertQuiet();
  b.assertQuiet(412);
});

test("a form stays in its workspace when another window switches", async () => {
  const [{ name: first }] = await a.api("GET", "/workspaces");
  await a.api("POST", "/workspaces", { name: "Staging" });
  await open(a.page, "/datasets");
  await press(a.page, "New dataset");
  await fillIn(dialog(a.page), { Name: "Meant for here" });

  const other = await a.page.context().newPage();
  await open(other, "/datasets");
  await press(other, "Switch workspace");
  await inspect(other, "switch workspace");
  await other.keyboard.press("ArrowDown");
  await see(other.locator(".workspace"), first);
  await press(dialog(other), "Staging");
  await see(other.locator(".workspace"), "Staging");

  await a.page.evaluate(() => dispatchEvent(new Event("focus")));
  await submit(a.page, "Add");
  await see(a.page.getByRole("heading", { level: 1 }), "Meant for here");
  assert.deepEqual(await a.api("GET", "/datasets"), []);
  await open(b.page, "/datasets");
  await link(b.page, "Meant for here").waitFor();
  a.assertQuiet();
});
