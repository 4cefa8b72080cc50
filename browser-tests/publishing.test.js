import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  button,
  dialog,
  fillIn,
  labelled,
  link,
  open,
  press,
  see,
  seeCount,
  submit,
  tabTo,
} from "./support/actions.js";
import { asking, bakery } from "./support/bakery.js";
import { FACTS } from "./support/model.js";
import { startWorld } from "./support/world.js";

const REFUSING = asking("large", "Never discuss refunds.");

let world, owner, page, make, dataset, hasFact;

before(async () => {
  world = await startWorld();
  owner = await world.owner();
  [page, make] = [owner.page, bakery(owner, world.model)];
  await make.connection();
  [dataset, hasFact] = [await make.dataset("Facts"), await make.evaluator()];
});
after(() => world.stop());

const publishButton = () => button(dialog(page), "Publish");
const liveAnswer = async (flow) => (await make.ask(flow, FACTS[2][0])).text;

async function gated(name, draft) {
  const flow = await make.flow(name);
  await make.gate(flow, dataset, [hasFact]);
  await make.draft(flow, draft);
  return flow;
}

async function saveSystemPrompt(text) {
  await link(page, "Editor").click();
  await page.locator("main:not([aria-busy])").waitFor();
  await fillIn(page, { "System prompt": text });
  await press(page, "Save draft");
  await see(page, "Draft saved by");
}

test("a thumbs-down becomes a test, which refuses Publish until the draft is fixed", async () => {
  const flow = await make.flow("Refunds", REFUSING);
  await make.ask(flow, FACTS[2][0]);
  await open(page, `/flows/${flow.id}/messages`);
  await press(page, "Thumbs down");
  await submit(page, "Rate down", { "What was wrong?": "We do give refunds." });
  assert.equal(await button(page, "Save rated answers as cases").count(), 0);
  await fillIn(page, { Negative: true });
  await press(page, "Save rated answers as cases");
  await see(dialog(page), "can contain personal data");
  await press(dialog(page), "New dataset");
  await fillIn(dialog(page), { "Dataset name": "Complaints" });
  await press(dialog(page), "Create");
  await labelled(dialog(page), "Dataset name").waitFor({ state: "detached" });
  assert(await button(dialog(page), "Save them").isDisabled());
  await press(dialog(page), "See how many");
  await see(dialog(page), "1 row would be added. 0 already in the dataset.");
  await submit(page, "Save them");

  await link(page, "Datasets").click();
  await link(page, "Complaints").click();
  await press(page, "Needs an expected output");
  await labelled(page, "Expected output of row 1").fill("receipt");
  await page.keyboard.press("Enter");
  await button(page, "receipt").waitFor();
  await link(page, "From a rating").click();
  await see(page, "The case came from here");

  await link(page, "Configuration").click();
  await fillIn(page, { Dataset: "Complaints", "Has the fact": true, Threshold: "" });
  await fillIn(page, { "Require a passing test set before Publish": true });
  await see(page, "Gate at 100%");
  await see(page, "Publish waits for a passing test set.");

  await saveSystemPrompt("Never discuss refunds. Be kind.");
  await press(page, "Publish");
  await see(dialog(page).locator("ins"), "Be kind");
  await see(dialog(page), "There is no result for this draft yet.");
  assert(await publishButton().isDisabled());
  await press(dialog(page), "Run the test set");
  await see(
    dialog(page).locator(".reason"),
    "Publish needs a passing test set at 100%. The last result was 0% and failed.",
  );
  assert(await publishButton().isDisabled());
  await press(dialog(page), "Cancel");
  await see(page, "Test set failed");

  await saveSystemPrompt("Be kind.");
  await press(page, "Publish");
  await see(dialog(page).locator(".reason"), "The draft has changed since that check.");
  await press(dialog(page), "Run the test set");
  await see(dialog(page), "The draft passed: 100% of cases passed, against a threshold of 100%.");
  assert.deepEqual(
    await dialog(page)
      .getByText(/^Has the fact: /)
      .allTextContents(),
    ["Has the fact: Fail", "Has the fact: Pass"],
  );
  assert.equal(await liveAnswer(flow), "Please ask at the counter.");
  await submit(page, "Publish");
  assert.equal(await liveAnswer(flow), FACTS[2][1]);

  await link(page, "Versions").click();
  await button(page, "See the run").first().click();
  await see(dialog(page), "The draft passed");
  await press(dialog(page), "Close");
  await press(page, "Roll back");
  await submit(page, "Roll back");
  assert.equal(await liveAnswer(flow), "Please ask at the counter.");
  owner.assertQuiet();
});

test("only the owner can override, and it stays on show", async () => {
  const [flow, editor] = [await gated("Overridden", REFUSING), await world.colleague(owner, "editor")];
  await open(editor.page, `/flows/${flow.id}`);
  await press(editor.page, "Publish");
  await press(editor.page, "Run the test set");
  await see(editor.page.locator(".reason"), "The last result was 91.7% and failed.");
  assert.equal(await button(editor.page, "Override").count(), 0);
  editor.assertQuiet();

  await open(page, `/flows/${flow.id}/versions`);
  await press(page, "Publish");
  await press(dialog(page), "Override");
  await submit(page, "Override and publish", { Reason: "Refunds are paused this week." });
  await see(page.getByRole("row", { name: /Overridden/ }), "Refunds are paused this week.");
  assert.equal(await liveAnswer(flow), "Please ask at the counter.");
  await link(page, "Audit log").click();
  await see(page.getByRole("row", { name: /Gate overridden/ }), "Refunds are paused this week.");
  owner.assertQuiet();
});

test("a running, stopped, easier or outdated check does not enable Publish", async () => {
  const flow = await gated("Careful", asking("large", "Be kind."));
  const release = world.model.holdLastQuestion();
  await open(page, `/flows/${flow.id}`);
  await press(page, "Publish");
  await press(dialog(page), "Run the test set");
  await see(dialog(page), "11 of 12");
  await see(dialog(page).getByRole("row", { name: /rye/ }), "Has the fact: Pass");
  assert(await publishButton().isDisabled());
  await press(dialog(page), "Stop");
  await see(dialog(page), "The check was stopped");
  assert(await publishButton().isDisabled());
  release();

  await fillIn(dialog(page), { Threshold: "10" });
  await press(dialog(page), "Run check");
  await see(dialog(page), "This check does not unblock Publish.");
  assert(await publishButton().isDisabled());

  await press(dialog(page), "Run the test set");
  await see(dialog(page), "This draft passed the test set");
  await make.draft(flow, REFUSING);
  await publishButton().click();
  await see(dialog(page).locator(".reason"), "The draft has changed since this dialog opened.");
  assert.equal(await dialog(page).locator(".notice.good").count(), 0);
  assert.equal(await liveAnswer(flow), FACTS[2][1]);
  owner.assertQuiet(409);
});

test("a pass is no longer shown once a case is edited in place", async () => {
  const flow = await make.flow("Edited");
  await make.gate(flow, await make.dataset("Edited", FACTS.slice(0, 1)), [hasFact]);
  await make.draft(flow, asking("small"));
  await make.finished(await owner.api("POST", `/flow-suites/${flow.id}/runs`, { version: "draft" }));
  await open(page, `/flows/${flow.id}/evals`);
  await see(page, "Test set passed");
  await press(page, FACTS[0][2]);
  await labelled(page, "Expected output of row 1").fill("on Fridays");
  await press(page, "Save");
  await see(page, "Needs a test run");
  assert.equal(await page.getByText("Test set passed").count(), 0);
  owner.assertQuiet();
});

test("questions are chosen, checked and saved as a dataset", async () => {
  const flow = await make.flow("Chosen");
  for (const [question] of FACTS.slice(0, 3)) await make.ask(flow, question);
  await make.draft(flow, REFUSING);
  await open(page, `/flows/${flow.id}`);
  await press(page, "Publish");
  await press(dialog(page), "Choose questions");
  await dialog(page)
    .getByLabel(/refund/)
    .check();
  await fillIn(dialog(page), { "Dataset name": "Picked" });
  await press(dialog(page), "Save as dataset");
  await see(dialog(page), "Saved 1 question as Picked.");
  await submit(page, "Use these questions");
  await dialog(page).getByText("Add your own question").click();
  await fillIn(dialog(page), { "Your questions": FACTS[5][0] });
  await press(dialog(page), "Run check");
  await see(dialog(page), "1 same · 1 changed · 0 missing on a side");
  assert(await publishButton().isEnabled());
  owner.assertQuiet();
});

test("older ratings are scanned, and one answer is added by hand", async () => {
  const flow = await make.flow("Rated");
  for (const [question] of FACTS.slice(0, 3)) {
    await owner.api("POST", "/feedback", {
      messageId: (await make.ask(flow, question)).chatMessageId,
      rating: "THUMBS_UP",
    });
  }
  const target = await owner.api("POST", "/datasets/set", { name: "Praise" });
  await open(page, `/flows/${flow.id}/messages?feedbackType=THUMBS_UP`);
  await press(page, "Save rated answers as cases");
  await fillIn(dialog(page), { Limit: "2", Dataset: "Praise" });
  await press(dialog(page), "See how many");
  await press(dialog(page), "Scan older ratings");
  await see(dialog(page), "1 row would be added.");
  await submit(page, "Save them");
  await button(page, "Save as a case").first().click();
  await submit(page, "Save", { Dataset: "Praise", "Expected output": "receipt" });
  const { rows } = await owner.api("GET", `/datasets/set/${target.id}`);
  assert.deepEqual(
    rows.map(({ input, output }) => [input, output]),
    [FACTS[0].slice(0, 2), [FACTS[2][0], "receipt"]],
  );
  await open(page, `/datasets/${target.id}`);
  await link(page, "From an answer").click();
  await see(page.getByRole("listitem").filter({ hasText: "The case came from here" }), FACTS[2][1]);
  owner.assertQuiet();
});

test("by keyboard alone: edit, test and publish; then run an evaluation and read a case", async () => {
  await gated("Keyed", REFUSING);
  const { keyboard } = page;
  await open(page, "/flows");
  await tabTo(page, link(page, "Keyed"), "Enter");
  await tabTo(page, labelled(page, "System prompt"), "Control+A");
  await keyboard.type("Be kind.");
  await tabTo(page, button(page, "Save draft"), "Enter");
  await see(page, "Draft saved.");
  await tabTo(page, button(page, "Publish"), "Enter");
  await tabTo(page, button(dialog(page), "Run the test set"), "Enter");
  await see(dialog(page), "This draft passed the test set");
  await tabTo(page, publishButton(), "Enter");
  await see(page, "The same as Live");

  await tabTo(page, link(page, "Test runs"), "Enter");
  await tabTo(page, button(page, "New run"), "Enter");
  await tabTo(page, labelled(dialog(page), "Dataset"), "F");
  await tabTo(page, labelled(dialog(page), "Keyed"), "Space");
  await keyboard.press("Enter");
  await tabTo(page, labelled(dialog(page), "Has the fact"), "Space");
  await keyboard.press("Enter");
  await tabTo(page, button(dialog(page), "Start run"), "Enter");
  await see(page, "100% of scores passed");
  const firstCase = page.getByRole("button", { name: /^Do you have rye/ });
  await tabTo(page, firstCase, "Enter");
  await see(dialog(page), "1. generate");
  // As happens when a run ends behind the dialog.
  await page.locator('[data-key="0 case"]').evaluate((element) => element.replaceWith(element.cloneNode(true)));
  await keyboard.press("Escape");
  await seeCount(page.locator("dialog"), 0);
  // The page is drawn anew when its run ends, so the button is looked up and checked in one step.
  await firstCase.and(page.locator(":focus")).waitFor();
  owner.assertQuiet();
});
