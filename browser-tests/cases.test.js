// A real answer becomes a case: whole, once, and with a way to be scored.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dialog, fillIn, labelled, link, open, press, see, seeCount, submit } from "./support/actions.js";
import { asking } from "./support/bakery.js";
import { inspect } from "./support/inspect.js";
import { FACTS } from "./support/model.js";
import { withTwoPeople } from "./support/team.js";

let a, b, page, make;
withTwoPeople(
  (team) =>
    ({
      a,
      b,
      make,
      a: { page },
    } = team),
);

const rowsOf = async ({ id }) => (await a.api("GET", `/datasets/set/${id}`)).rows;
const newDataset = (name) => a.api("POST", "/datasets/set", { name });

async function saveNewest(person, flow) {
  await open(person.page, `/flows/${flow.id}/messages`);
  await button(person.page, "Save as a case").first().click();
  await dialog(person.page).waitFor();
}

test("an answer that a colleague has saved takes the typed output only after both are shown", async () => {
  const [flow, dataset] = [await make.flow("Twice"), await newDataset("Twice")];
  await make.ask(flow, FACTS[0][0]);
  for (const person of [a, b]) await saveNewest(person, flow);
  await submit(page, "Save", { Dataset: "Twice", "Expected output": "rye" });
  await fillIn(dialog(b.page), { Dataset: "Twice", "Expected output": "every morning" });
  await press(dialog(b.page), "Save");
  await see(dialog(b.page), "This answer is a case already");
  await submit(b.page, "Replace it with mine");
  await see(b.page, "The case is updated.");
  assert.deepEqual(
    (await rowsOf(dataset)).map((row) => row.output),
    ["every morning"],
  );
  b.assertQuiet(409);
});

test("Enter in a new dataset's name creates that dataset, and leaves the gate's alone", async () => {
  const [flow, gated] = [await make.flow("Entered"), await make.dataset("Gated", FACTS.slice(0, 1))];
  await make.gate(flow, gated, [await make.evaluator()]);
  await make.ask(flow, FACTS[1][0]);
  await saveNewest(a, flow);
  await press(dialog(page), "New dataset");
  await page.keyboard.type("Elsewhere");
  await page.keyboard.press("Enter");
  await labelled(dialog(page), "Dataset name").waitFor({ state: "detached" });
  await submit(page, "Save");
  const counts = Object.fromEntries((await a.api("GET", "/datasets")).map((it) => [it.name, it.rowCount]));
  assert.deepEqual([counts.Gated, counts.Elsewhere], [1, 1]);
  a.assertQuiet();
});

test("a customer's thumbs-down stays theirs, and is saved with its history, its comment and a scorer", async () => {
  const flow = await make.flow("Rejected", asking("large", "Never discuss refunds."));
  const { apiKey } = await a.api("POST", "/apikey", { keyName: "Website" });
  const asCustomer = async (path, body) => {
    const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json" };
    const address = new URL(`/api/v1${path}`, page.url());
    return (await fetch(address, { method: "POST", headers, body: JSON.stringify(body) })).json();
  };
  const { chatId } = await asCustomer(`/prediction/${flow.id}`, { question: FACTS[0][0] });
  const { chatMessageId: messageId } = await asCustomer(`/prediction/${flow.id}`, { question: FACTS[2][0], chatId });
  await asCustomer("/feedback", { messageId, rating: "THUMBS_DOWN", content: "You do give refunds." });

  await saveNewest(a, flow);
  await seeCount(button(page.getByRole("listitem").filter({ hasText: "by the customer" }), "Thumbs up"), 0);
  assert.equal(await labelled(dialog(page), "Expected output").inputValue(), "");
  await see(dialog(page), "You do give refunds.");
  await see(dialog(page), "It is saved with 2 earlier messages");
  await press(dialog(page), "New dataset");
  await inspect(page, "save a rejected answer");
  await submit(page, "Save", { "Dataset name": "Complaints", "Expected output": "receipt" });

  await make.draft(flow, asking("large"));
  await open(b.page, `/flows/${flow.id}/evals`);
  await see(b.page, "With earlier turns");
  await see(b.page, "Feedback: You do give refunds.");
  await press(b.page, "Run");
  await see(b.page, "100% of cases passed");
  a.assertQuiet();
  b.assertQuiet();
});

test("a case can be left to a model to score", async () => {
  const [flow, dataset] = [await make.flow("Judged"), await newDataset("Judged")];
  await make.ask(flow, FACTS[0][0]);
  await saveNewest(a, flow);
  await submit(page, "Save", { Dataset: "Judged", "Scored by": "A model compares it with the expected output" });
  await open(page, `/evaluations/${(await make.evaluate("Judged", dataset, [flow], [])).id}`);
  await see(page, "1/1 cases passed");
  a.assertQuiet();
});

test("a turn that broke says why and is saved once, also as a failure", async () => {
  const [flow, dataset] = [await make.flow("Breaking", asking("small")), await newDataset("Broken")];
  const noCounter = await make.evaluator({ name: "Is sure", type: "contains", value: "counter", not: true });
  await a.api("PUT", `/flow-scoring/${flow.id}`, { percent: 100, evaluatorIds: [noCounter.id] });
  await make.ask(flow, FACTS[2][0]);
  await saveNewest(a, flow);
  await submit(page, "Save", { Dataset: "Broken", "Expected output": "receipt" });
  await assert.rejects(make.ask(flow, FACTS[4][0]));
  await saveNewest(a, flow);
  await see(page, "There was no answer. Error in");
  await submit(page, "Save", { "Expected output": "5 km" });
  await inspect(page, "a turn that broke");

  await link(page, "Live scoring").click();
  await press(page, "Save failures as cases");
  await dialog(page).waitFor();
  await submit(page, "Save them");
  await see(page, "They are all in that dataset already.");
  assert.deepEqual(
    (await rowsOf(dataset)).map((row) => row.output),
    ["receipt", "5 km"],
  );
  a.assertQuiet();
});
