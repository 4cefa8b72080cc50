// Each figure says what it counts, and agrees with those beside it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dialog, fillIn, link, open, press, region, see, seeCount, submit } from "./support/actions.js";
import { ASSISTANT, asking } from "./support/bakery.js";
import { inspect } from "./support/inspect.js";
import { FACTS } from "./support/model.js";
import { withTwoPeople } from "./support/team.js";

const ECHO = { steps: [{ reply: { text: "{{ input }}" } }] };

let world, a, b, page, make, facts, hasFact;
withTwoPeople(async (team) => {
  ({
    world,
    a,
    b,
    make,
    a: { page },
  } = team);
  [facts, hasFact] = [await make.dataset("Facts"), await make.evaluator()];
});

const head = (name) => page.getByRole("columnheader", { name });
const gridRows = () => page.locator(".grid tbody tr");
const replying = (text) => ({ steps: [{ reply: { text } }] });

test("the columns of a stage agree with its charts, also with a case that is not scored", async () => {
  const dataset = await a.api("POST", "/datasets/set", { name: "Partly scored" });
  for (const [index, [input, , value]] of FACTS.slice(0, 4).entries()) {
    const evaluators = index === 2 ? [] : [{ type: "contains", value }];
    await a.api("POST", "/datasets/rows", { datasetId: dataset.id, input, evaluators });
  }
  const stage = { stage: "answer", models: ["local/small", "local/large"] };
  const run = await make.evaluate("Stage", dataset, [await make.flow("Assistant", ASSISTANT, "ASSISTANT")], [], stage);
  await open(page, `/eval/${run.id}`);
  const costs = await region(page, "Cost").locator("strong").allTextContents();
  assert(Number(costs[0].slice(1)) < Number(costs[1].slice(1)), costs.join());
  for (const [index, model] of stage.models.entries()) {
    await see(head(model), `${costs[index]} a case`);
    await see(head(model), "3/3 cases passed");
    await see(head(model), "0 errors · 1 unscored");
  }
  assert.deepEqual(await region(page, "Accuracy").locator("strong").allTextContents(), ["100%", "100%"]);
  await press(page, "Errors");
  await see(page, "No case matches");
  await press(page, "Unscored");
  await seeCount(gridRows(), 1);
  a.assertQuiet();
});

test("a rate is one flow's, of what was asked, and there is none without a score", async () => {
  const [large, small] = [await make.flow("Large"), await make.flow("Small", asking("small"))];
  await make.evaluate("Two flows", facts, [large, small], [hasFact]);
  await make.evaluate("No evaluator", facts, [large], []);
  const release = world.model.holdLastQuestion();
  const cut = await make.start("Cancelled", facts, [large], [hasFact]);
  await open(page, `/evaluations/${cut.id}`);
  await see(page, "pending · 11/12");
  await press(page, "Cancel run");
  await see(page, /^cancelled$/);
  release();

  await open(b.page, "/evaluations");
  const result = (name) => b.page.getByRole("row", { name }).locator("[data-label=Result]").innerText();
  assert.equal(await result("Cancelled"), "100% of scores passed, with 1 case not asked");
  assert.equal(await result("No evaluator"), "Not scored");
  assert.equal(await result("Two flows"), "Large: 100% of scores passed\nSmall: 66.7% of scores passed");
  a.assertQuiet();
});

test("one miss in 2,000 is not 100%, comes first, and is one click from the refusal", async () => {
  const cases = Array.from({ length: 2000 }, (_, number) => [`Loaf ${number}`, "", number === 1510 ? "Cake" : "Loaf"]);
  const flow = await make.flow("Nearly", ECHO);
  await make.gate(flow, await make.dataset("Many", cases), [hasFact], { count: "cases" });
  await make.draft(flow, replying("{{ input }}."));
  await open(page, `/flows/${flow.id}`);
  await press(page, "Publish");
  await press(dialog(page), "Run the test set");
  await dialog(page)
    .getByText("The draft failed: 99.9% of cases passed, against a threshold of 100%.")
    .waitFor({ timeout: 180_000 });
  await see(region(dialog(page), "Result").locator("tbody tr").first(), "Loaf 1510");

  await open(b.page, `/flows/${flow.id}/versions`);
  await see(region(b.page, "Attempts on the gate"), "Failed");
  await seeCount(button(b.page, "See the failing cases"), 2);
  await button(b.page, "See the failing cases").first().click();
  await see(dialog(b.page).locator("tbody tr").first(), "Loaf 1510");
  a.assertQuiet();
  b.assertQuiet();
});

test("a gate that only Errors hold back is undecided, and its history leads to them", async () => {
  const flow = await make.flow("Outage");
  await make.gate(flow, await make.dataset("Delivery", FACTS.slice(3, 6)), [hasFact]);
  await make.draft(flow, asking("small"));
  await make.finished(await a.api("POST", `/flow-suites/${flow.id}/runs`, { version: "draft" }));
  await open(page, `/flows/${flow.id}/evals`);
  await see(page, "Test set undecided");
  await see(region(page, "Run history"), "Undecided");
  assert.doesNotMatch(await page.locator("main").innerText(), /failed|completed/i);
  await link(page, "Run 1").click();
  await seeCount(gridRows(), 1);
  await see(gridRows(), "Do you deliver?");
  a.assertQuiet();
});

test("a gate that is made here counts cases, so bans do not carry a wrong draft", async () => {
  const bans = ["idiot", "stupid", "lawsuit", "password"];
  for (const value of bans) await make.evaluator({ name: value, type: "contains", value, not: true });
  const flow = await make.flow("Banning");
  await make.draft(flow, replying("No idea."));
  await open(page, `/flows/${flow.id}/evals`);
  await press(page, "Test set settings");
  const ticked = Object.fromEntries(["Has the fact", ...bans].map((name) => [name, true]));
  await dialog(page).waitFor();
  await submit(page, "Save", { Dataset: "Facts", ...ticked, Threshold: "80" });
  await link(page, "Configuration").click();
  await fillIn(page, { "Require a passing test set before Publish": true });
  await see(page, "Publish waits for a passing test set. Saved.");
  await press(page, "Publish");
  await press(dialog(page), "Run the test set");
  await see(dialog(page), "The draft failed: 0% of cases passed, against a threshold of 80%.");
  assert(await button(dialog(page), "Publish").isDisabled());
  a.assertQuiet();
});

test("after a rollback, each row of the history has its own changes", async () => {
  const flow = await make.flow("Rolled", replying("first"));
  for (const text of ["second", "third"]) await a.api("PUT", `/chatflows/${flow.id}`, { flowData: replying(text) });
  await open(page, `/flows/${flow.id}/versions`);
  await button(page, "Roll back").first().click();
  await submit(page, "Roll back");
  for (const [row, before] of [
    [2, "first"],
    [0, "third"],
  ]) {
    await button(page, "Changes").nth(row).click();
    await see(region(page, "What changed").locator("del"), before);
    await see(region(page, "What changed").locator("ins"), "second");
  }
  a.assertQuiet();
});

test("a comparison says `no clear change`, and explains an interval that leaves out zero", async () => {
  const flow = await make.flow("Slightly", ECHO);
  const cases = Array.from({ length: 12 }, (_, number) => [`${number < 5 ? "Cake" : "Loaf"} ${number}`, "", "a"]);
  const dataset = await make.dataset("Slightly", cases);
  await make.draft(flow, replying("{{ input | replace('Cake', 'Pie') }}"));
  const run = await make.evaluate("Slightly", dataset, [flow, flow], [hasFact], { versions: ["live", "draft"] });
  await open(page, `/compare?a=${run.id}&b=${run.id}`);
  await see(page, "There is no clear change from A to B: 5 cases regressed and 0 were fixed");
  await see(page, /The interval .*(zero|0)/);
  assert.doesNotMatch(await page.locator("main").innerText(), /undecided/i);
  await inspect(page, "no clear change");
  a.assertQuiet();
});

test("a flip at retrieval shows the text that differs", async () => {
  const hours = (time) => [{ name: "hours.md", text: `On Saturday we open at ${time}.` }];
  const base = await a.api("POST", "/knowledge", { name: "hours", sources: hours("8 AM") });
  const steps = [{ retrieve: {} }, { reply: { text: "See: {{ passages[0].text }}" } }];
  const [flow, dataset] = [
    await make.flow("Hours", { knowledge: "hours", steps }),
    await make.dataset("Hours", [FACTS[1]]),
  ];
  const first = await make.evaluate("Hours", dataset, [flow], [hasFact]);
  await a.api("PUT", `/knowledge/${base.id}`, { add: hours("9 AM") });
  const second = await make.evaluate("Hours", dataset, [flow], [hasFact]);
  await open(page, `/compare?a=${first.id}&b=${second.id}`);
  assert.deepEqual(await region(page, "Regressed (1)").locator(".step :is(del, ins)").allTextContents(), ["8", "9"]);
  a.assertQuiet();
});
