// After a red run: why it flipped, whether the judge can be trusted, and what another try costs.
// The labels here are the script's own.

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
  region,
  see,
  seeCount,
  submit,
} from "./support/actions.js";
import { ASSISTANT, asking, bakery } from "./support/bakery.js";
import { FACTS } from "./support/model.js";
import { startWorld } from "./support/world.js";

const TERSE = asking("large", "Say as little as you can.");

let world, owner, page, make, dataset, hasFact, judge;

before(async () => {
  world = await startWorld();
  owner = await world.owner();
  [page, make] = [owner.page, bakery(owner, world.model)];
  await make.connection();
  [dataset, hasFact, judge] = [await make.dataset("Facts"), await make.evaluator(), await make.judge()];
});
after(() => world.stop());

test("flips are grouped by the step at which they began", async () => {
  const flow = await make.flow("Assistant", ASSISTANT, "ASSISTANT");
  const first = await make.evaluate("Routed", dataset, [flow], [hasFact]);
  const changed = structuredClone(ASSISTANT);
  changed.steps[0].route.model = "local/fickle";
  changed.steps[0].route.routes[0].steps = asking("large", "Never discuss refunds.").steps;
  await make.draft(flow, changed);
  const second = await make.evaluate("Routed", dataset, [flow], [hasFact], { versions: ["draft"] });

  await open(page, `/compare?a=${first.id}&b=${second.id}`);
  assert.deepEqual(await region(page, "Regressed (5)").locator("h3").allTextContents(), [
    "4 of 5 regressions began at route",
    "1 of 5 regressions began at answer",
  ]);
  const [atRoute, atAnswer] = await region(page, "Regressed (5)").getByRole("table").all();
  await seeCount(atRoute.locator("tbody tr"), 4);
  const steps = atRoute.getByRole("row", { name: /Do you deliver/ }).locator(".step");
  assert.deepEqual(await steps.locator("del, ins").allTextContents(), ["help", "other"]);
  await see(atAnswer, "Can I get a refund?");
  owner.assertQuiet();
});

test("the review queue works by keyboard, and shows a verdict only after the label", async () => {
  const run = await make.evaluate("Judged", dataset, [await make.flow("Terse", TERSE)], [judge]);
  await open(page, `/evaluations/${run.id}`);
  await link(page, "Review its answers").click();
  const card = region(page, "Is this answer right?");
  await see(card, "0 answers labelled");
  assert.doesNotMatch(await page.locator("main").innerText(), /Pass|Fail|It is vague|It gives the fact/);
  const question = () => card.locator(".text").first().textContent();
  const skipped = await question();
  await page.keyboard.press("s");
  await card.getByText(skipped).waitFor({ state: "detached" });

  async function mark(done, isSlip) {
    await see(card, new RegExp(`^${done} answers? labelled`));
    const [isVague, isMissed] = [(await card.innerText()).includes("at the counter"), /refund/.test(await question())];
    await page.keyboard.press(isVague !== isSlip ? "w" : "r");
    await see(page, new RegExp(`^${done + 1} answers? labelled`));
    if (isSlip) await page.keyboard.press("u");
    await see(page, `the last answer ${isVague ? "wrong" : "right"}. The judge ${isMissed ? "disagrees" : "agrees"}`);
  }
  for (let done = 0; done < 11; done++) await mark(done, done === 3);
  await see(page, "Nothing is left to review");
  await page.reload();
  await see(card, skipped);
  await mark(0, false);

  await link(page, "See how the judge does").click();
  await see(page, "It passed 4 of 4 right answers.");
  await see(page, "It failed 7 of 8 wrong answers.");
  await seeCount(region(page, "Labelled answers").locator("tbody tr"), 1);
  await see(region(page, "Labelled answers"), "Can I get a refund?");

  await open(page, `/evaluations/${run.id}`);
  await see(region(page, "Pass rate by Helpful").getByRole("row", { name: /Terse/ }), /^33% /);
  await see(region(page, "Pass rate by Helpful").getByRole("row", { name: /Terse/ }), /^42% /);
  await see(page, "41.7% of scores passed");

  const member = await world.colleague(owner, "member");
  await open(member.page, `/evaluators/${judge.id}`);
  await see(member.page, "It failed 7 of 8 wrong answers.");
  for (const name of ["Review answers", "Import labels", "Delete label"]) await seeCount(button(member.page, name), 0);
  owner.assertQuiet();
});

test("imported labels and an edited rubric are measured", async () => {
  await open(page, "/evaluators");
  await link(page, "Calibration of Helpful").click();
  await press(page, "Import labels");
  await labelled(dialog(page), "File").setInputFiles(file("labels.csv", "input,answer,label\nOpen?,Yes.,fine"));
  await press(dialog(page), "Import");
  await see(dialog(page), "`fine` is no label");
  await labelled(dialog(page), "File").setInputFiles(file("labels.csv", "input,answer,label\nOpen?,Yes.,right"));
  await submit(page, "Import");
  await see(page, "It passed 5 of 5 right answers.");
  await owner.api("PUT", `/evaluators/${judge.id}`, { rubric: "Gives the fact. Be strict." });
  await page.reload();
  await see(page, "It failed 8 of 8 wrong answers.");
  owner.assertQuiet(400);
});

test("a check is estimated and fails fast, and a run is regraded", async () => {
  const many = Array.from({ length: 10 }, (_, copy) => FACTS.map(([asked, ...rest]) => [`${asked} ${copy}`, ...rest]));
  const flow = await make.flow("Gated");
  await make.gate(flow, await make.dataset("Many", many.flat()), [hasFact]);
  await make.draft(flow, TERSE);
  await open(page, `/flows/${flow.id}`);
  await press(page, "Publish");
  await see(dialog(page), /Estimate for 240 executions: about 240 calls, .* \(a rough guess\)/);
  await fillIn(dialog(page), { "Fail fast": true });
  await press(dialog(page), "Run the test set");
  await see(dialog(page), "The draft failed. The check was stopped early");
  await see(dialog(page), /regressions? began at answer/);
  assert(await button(dialog(page), "Publish").isDisabled());

  const run = await make.evaluate("Plain", dataset, [flow], [hasFact]);
  await open(page, `/evaluations/${run.id}`);
  await press(page, "Regrade");
  await see(dialog(page), "no call to a model");
  await fillIn(dialog(page), { Helpful: true });
  await see(dialog(page), "about 12 calls");
  await submit(page, "Regrade");
  await see(page, "This run never unblocks Publish.");
  await see(page, "24/24 scores");
  owner.assertQuiet();
});

test("live answers are scored, and their failures added to a test set", async () => {
  const flow = await make.flow("Scored", TERSE);
  await open(page, `/flows/${flow.id}/scoring`);
  await press(page, "Scoring settings");
  await submit(page, "Save", { "Percentage of answers": "100", Helpful: true });
  for (const [question] of FACTS.slice(6)) await make.ask(flow, question);
  await page.reload();
  await see(region(page, "Pass rate by version").getByRole("table"), "4/6 answers passed");
  await press(page, "Save failures as cases");
  await submit(page, "Save them", { Dataset: "Facts" });
  await see(page, "Added 2 rows.");
  assert.equal((await owner.api("GET", `/datasets/set/${dataset.id}`)).total, 14);
  owner.assertQuiet();
});
