import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  button,
  dialog,
  file,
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
import { ASSISTANT, bakery } from "./support/bakery.js";
import { FACTS } from "./support/model.js";
import { startWorld } from "./support/world.js";

let world, owner, page, make;

before(async () => {
  world = await startWorld();
  owner = await world.owner();
  [page, make] = [owner.page, bakery(owner, world.model)];
  await make.connection();
});
after(() => world.stop());

const draftOf = async (id) => (await owner.api("GET", `/flow-drafts/${id}`)).draft?.flowData;

test("a flow is made, edited as YAML and in forms, tried, and given a suite", async () => {
  await open(page, "/flows");
  await press(page, "New flow");
  await submit(page, "Create", { Name: "Made here", Model: "local/large" });
  await press(page, "YAML");
  const id = page.url().split("/").at(-1);
  await labelled(page, "YAML").fill("steps:\n  - generate:\n      model: local/large\n      sistem: Be kind.\n");
  await see(page, /Line 4: .*sistem/);
  assert.equal(await page.locator(".gutter .faulty").textContent(), "4");
  await labelled(page, "YAML").fill("steps:\n  - generate: {id: asker, model: local/large}\n");
  await see(labelled(page, "Graph of the steps"), "asker");
  await press(page, "Form");
  await labelled(page, "Kind of step").selectOption("Reply");
  await press(page, "Add step");
  await fillIn(page, { Text: "{{ answer }} Thank you." });
  await link(page, "Versions").click();
  await link(page, "Editor").click();
  await press(page, "Save draft");
  await see(page, "Draft saved.");
  assert.deepEqual(
    (await draftOf(id)).steps.map((step) => Object.keys(step)[0]),
    ["generate", "reply"],
  );

  await link(page, "Test set").click();
  await press(page, "Add case");
  await submit(page, "Add", { Input: FACTS[0][0], "Expected output": "Thank you", "Evaluator type": "Contains" });
  await link(page, "Runner").click();
  await button(page, "Test the draft").waitFor();
  await fillIn(page, { Input: FACTS[1][0] });
  await press(page, "Run");
  await see(page, `${FACTS[1][1]} Thank you.`);
  await press(page, "Save as a case");
  await submit(page, "Save");
  await press(page, "Ask Live");
  await see(page, "A real request");
  await fillIn(page, { Input: FACTS[2][0] });
  await press(page, "Run");
  await press(page, "Save as a case");
  await submit(page, "Save");

  await link(page, "Test set").click();
  await press(page, "Test set settings");
  await submit(page, "Save", { "Judge samples": "3", Threshold: "60" });
  const { judgeSamples, threshold } = (await owner.api("GET", `/flow-drafts/${id}`)).publishGate;
  assert.deepEqual([judgeSamples, threshold], [3, 60]);
  await press(page, "Add schedule");
  await submit(page, "Save", { Cron: "0 6 1 1 *", "Alert webhook": world.model.url });
  assert.notEqual(await dialog(page).getByRole("textbox").inputValue(), "");
  await press(dialog(page), "Close");
  await press(page, "Run");
  await see(page, /^completed$/);
  await page.goBack();
  await see(page.getByRole("row", { name: /Run 1/ }), "3/3 cases passed (95% CI 44–100%)");
  assert.equal(await page.locator(".chart circle").count(), 1);
  await link(page, "From a run").click();
  await see(page, FACTS[2][1]);
  owner.assertQuiet();
});

test("the forms keep what they do not change, and ask before they replace a colleague's draft", async () => {
  const flow = await make.flow("Routed", ASSISTANT, "ASSISTANT");
  await open(page, `/flows/${flow.id}`);
  await fillIn(page, { Text: "Ask at the counter." });
  await press(page, "Save draft");
  await see(page, "Draft saved.");
  const { changes } = await owner.api("GET", `/flow-versions/${flow.id}/draft/diff`);
  assert.deepEqual(
    changes.map(({ step, field }) => [step, field]),
    [["other / reply", "text"]],
  );

  await make.draft(flow, { steps: [{ reply: { text: "Theirs." } }] });
  await fillIn(page, { Text: "Mine." });
  await press(page, "Save draft");
  await see(dialog(page), "The flow has changed");
  assert.equal(await labelled(page, "Text").inputValue(), "Mine.");
  assert.equal((await draftOf(flow.id)).steps[0].reply.text, "Theirs.");
  await submit(page, "Replace it with mine");
  assert.equal((await draftOf(flow.id)).steps[0].route.routes[1].steps[0].reply.text, "Mine.");
  owner.assertQuiet(412);
});

test("an old page undoes neither a colleague's release nor their change of access", async () => {
  const colleague = await world.colleague(owner, "editor", "second");
  const flow = await make.flow("Shared", ASSISTANT, "ASSISTANT");
  await open(page, `/flows/${flow.id}`);
  await colleague.api("PUT", `/flow-drafts/${flow.id}`, { flowData: { steps: [{ reply: { text: "Theirs." } }] } });
  await colleague.api("POST", `/flow-drafts/${flow.id}/publish`);
  await fillIn(page, { Text: "Mine." });
  await press(page, "Save draft");
  await see(dialog(page), "The flow has changed");
  assert.equal((await owner.api("GET", `/flow-drafts/${flow.id}`)).draft, null);
  await submit(page, "Replace it with mine");

  await colleague.api("PUT", `/chatflows/${flow.id}`, { isPublic: true });
  await open(page, `/flows/${flow.id}/configuration`);
  await colleague.api("PUT", `/chatflows/${flow.id}`, { isPublic: false });
  await fillIn(page, { Name: "Renamed" });
  await labelled(page, "Name").press("Enter");
  await see(page.getByRole("heading", { level: 1 }), "Renamed");
  assert.equal((await owner.api("GET", `/chatflows/${flow.id}`)).isPublic, false);
  owner.assertQuiet(412, 412);
});

test("rows are reordered by keyboard and by drag, added from a file, and deleted", async () => {
  const dataset = await make.dataset(
    "Ordered",
    ["a", "b", "c"].map((input) => [input, "", "x"]),
  );
  const order = async () =>
    (await owner.api("GET", `/datasets/set/${dataset.id}`)).rows.map((row) => row.input).join("");
  await open(page, `/datasets/${dataset.id}`);
  await tabTo(page, button(page, "Move row 1"), "ArrowDown");
  await see(page, "Moved to row 2.");
  await page.keyboard.press("ArrowDown");
  await see(page, "Moved to row 3.");
  assert.equal(await order(), "bca");
  await button(page, "Move row 2").dragTo(page.locator("tbody tr").first());
  await button(page.locator("tbody tr").first(), "c").waitFor();
  assert.equal(await order(), "cba");
  await press(page, "Upload a file");
  await labelled(dialog(page), "File").setInputFiles(file("more.csv", "d,x\n"));
  await submit(page, "Upload");
  await press(page, "Delete row 1");
  await submit(page, "Delete");
  assert.equal(await order(), "bad");
  owner.assertQuiet();
});

test("every type of evaluator can be added, and saved again unchanged", async () => {
  const needs = {
    "Tokens, time, length or cost": { Value: "5" },
    "JSON path": { Path: "$.loaf", Operator: "Exists" },
    "JSON schema": { Schema: '{"type": "object"}' },
    "LLM judge": { Rubric: "It is polite." },
    "Similar meaning": { "Embedding model": "local/embedder" },
    "Order of tools": { "This tool must succeed": "lookup", "Before this one is called": "refund" },
  };
  await open(page, "/evaluators");
  await press(page, "New evaluator");
  const types = await labelled(dialog(page), "Evaluator type").locator("option").allTextContents();
  assert.equal(types.length, 17);
  for (const [index, type] of types.entries()) {
    if (index > 0) await press(page, "New evaluator");
    await fillIn(dialog(page), { Name: type, "Evaluator type": type, ...needs[type] });
    if (type === "LLM grader with its own prompt") {
      await press(dialog(page), "Start from a sample");
      await press(dialog(page), "Correctness");
      await press(dialog(page), "Add property");
      await labelled(dialog(page), "Property").last().fill("tone");
    }
    await submit(page, "Add");
  }
  const stored = async () => (await owner.api("GET", "/evaluators")).map(({ updatedDate, ...fields }) => fields);
  const added = await stored();
  assert.equal(new Set(added.map((it) => it.type)).size, 17);
  assert.equal(added.find((it) => it.type === "llm").outputSchema.at(-1).property, "tone");
  for (const type of types) {
    await press(page, `Edit ${type}`);
    await submit(page, "Save");
  }
  assert.deepEqual(await stored(), added);
  owner.assertQuiet();
});

test("knowledge is uploaded, searched, and filled by a pipeline", async () => {
  await open(page, "/knowledge");
  await press(page, "New knowledge base");
  await labelled(dialog(page), "Files").setInputFiles([
    file("menu.md", "# Menu\nRye and spelt."),
    file("cakes.html", "<p>Almond cake.</p>"),
  ]);
  await submit(page, "Create", { Name: "shop" });
  await fillIn(page, { Question: "almond" });
  await press(page, "Search");
  await see(page, "Almond cake.");
  await press(page, "Delete menu.md");
  await submit(page, "Delete");
  await seeCount(page.getByText("menu.md"), 0);

  await link(page, "Flows").click();
  await press(page, "New flow");
  await submit(page, "Create", {
    Name: "Loader",
    Type: "Pipeline",
    URLs: `${world.model.url}/hours`,
    "Knowledge base": "site",
  });
  await link(page, "Runner").click();
  await press(page, "Run");
  await link(page, "Open it").click();
  await see(page, "1 source");
  owner.assertQuiet();
});
