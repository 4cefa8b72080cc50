// An agent is built, given a conversation to hold, and read, all with forms.

import assert from "node:assert/strict";
import { test } from "node:test";
import { dialog, fillIn, labelled, open, press, see, submit } from "./support/actions.js";
import { inspect } from "./support/inspect.js";
import { withTwoPeople } from "./support/team.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

let a, page, make, flow, dataset;
withTwoPeople(
  (team) =>
    ({
      a,
      make,
      a: { page },
    } = team),
);

const group = (scope, name) => scope.getByRole("group", { name, exact: true });

test("a tool is added to a step with its form", async () => {
  flow = await make.flow("Orders");
  await open(page, `/flows/${flow.id}`);
  await press(page, "Add tool");
  await fillIn(group(page, "Tool 1"), { "What runs the tool": "Nothing: only tests give it results" });
  await fillIn(group(page, "Tool 1"), { "Tool name": "lookup_order", "What it does": "Finds an order." });
  await inspect(page, "editor-tools");
  await press(page, "Save draft");
  await see(page, "Draft saved.");
  const { draft } = await a.api("GET", `/flow-drafts/${flow.id}`);
  assert.deepEqual(draft.flowData.steps[0].generate.tools, [{ name: "lookup_order", description: "Finds an order." }]);
  a.assertQuiet();
});

test("a case gets turns, a mock and an image with its form", async () => {
  dataset = await a.api("POST", "/datasets/set", { name: "Orders" });
  await open(page, `/datasets/${dataset.id}`);
  await press(page, "New case");
  const form = dialog(page);
  for (const part of ["Conversation", "Tool mocks", "Attachments"]) await form.getByText(part, { exact: true }).click();
  for (const name of ["Add turn", "Add turn", "Add mock"]) await press(form, name);
  const [first, second] = [group(form, "Turn 1"), group(form, "Turn 2")];
  await fillIn(first, { "The user says": "Where is order 7?", "Expected in this turn": "shipped" });
  await fillIn(second, { "The user says": "And order 8?" });
  for (const turn of [first, second]) await press(turn, "Add an evaluator for this turn");
  await fillIn(second, { "Evaluator type": "Tools called" });
  await fillIn(second, { "Expected calls": '[{"name": "lookup_order", "arguments": {"id": "9"}}]' });
  await fillIn(group(form, "Mock 1"), { Tool: "lookup_order", Result: "shipped" });
  const image = { name: "loaf.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") };
  await labelled(form, "Attach an image or a PDF").setInputFiles(image);
  await form.getByRole("link", { name: "loaf.png" }).waitFor();
  await inspect(page, "case-conversation");
  await submit(page, "Add");
  for (const words of ["2 turns", "1 tool mock", "1 attachment"]) await see(page, words);
  a.assertQuiet();
});

test("a result shows the conversation with its calls, and each verdict at its turn", async () => {
  const order = { datasetId: dataset.id, chatflowId: [flow.id], versions: ["draft"], repeats: 2 };
  await open(page, `/evaluations/${(await a.api("POST", "/evaluations", order)).id}`);
  await see(page, "A case passes all 2 tries 0% of the time");
  await page.getByRole("button", { name: "Where is order 7?" }).click();
  const conversation = group(dialog(page), "Conversation").first();
  await see(conversation, '`id` is "8", not "9"');
  const inOrder = /order 7\?.*Let me look.*lookup_order\({"id":"7"}\).*It is shipped.*Pass.*order 8\?.*"id":"8".*Fail/s;
  assert.match(await conversation.innerText(), inOrder);
  await conversation.locator("img").evaluate((image) => image.decode());
  await inspect(page, "result-conversation");
  a.assertQuiet();
});
