import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { dialog, fillIn, labelled, link, open, press, see, submit } from "./support/actions.js";
import { asking, bakery } from "./support/bakery.js";
import { inspect } from "./support/inspect.js";
import { FACTS } from "./support/model.js";
import { OWNER, startWorld } from "./support/world.js";

let world, owner, page, flow, dataset, run;

before(async () => {
  world = await startWorld();
  owner = await world.owner();
  page = owner.page;
  const make = bakery(owner, world.model);
  await make.connection();
  const evaluator = await make.evaluator();
  [flow, dataset] = [await make.flow("Bakery bot"), await make.dataset("Facts", FACTS.slice(0, 1))];
  await make.gate(flow, dataset, [evaluator]);
  await make.draft(flow, asking("small"));
  await make.ask(flow, FACTS[0][0]);
  run = await make.evaluate("Run", dataset, [flow], [evaluator]);
});
after(() => world.stop());

async function takeSecret() {
  const secret = await dialog(page).getByRole("textbox").inputValue();
  await press(dialog(page), "Close");
  return secret;
}

test("a read-only role is invited, reads everything, and is offered no change", async () => {
  await open(page, "/members");
  await press(page, "Invite");
  await submit(page, "Invite", { Email: "reader@bakery.example", Role: "Member" });
  const reader = await world.visitor();
  await open(reader.page, await takeSecret());
  await inspect(reader.page, "invitation");
  await fillIn(reader.page, { Password: OWNER.password });
  await press(reader.page, "Join");
  await link(reader.page, "Bakery bot").waitFor();
  assert.deepEqual(await labelled(reader.page, "Main").getByRole("link").allTextContents(), [
    "Flows",
    "Knowledge",
    "Datasets",
    "Evaluators",
    "Test runs",
    "Compare runs",
    "Compare models",
    "Usage and budget",
    "Settings",
  ]);

  const offers = {
    "/flows": [],
    "/datasets": [],
    "/evaluators": [],
    "/evaluations": [],
    "/eval": [],
    "/eval/datasets": [],
    "/knowledge": [],
    "/usage": [],
    [`/flows/${flow.id}`]: ["Form", "YAML"],
    [`/flows/${flow.id}/evals`]: [],
    [`/flows/${flow.id}/messages`]: ["Steps"],
    [`/flows/${flow.id}/versions`]: ["Changes"],
    [`/flows/${flow.id}/configuration`]: [],
    [`/datasets/${dataset.id}`]: ["Export"],
    [`/evaluations/${run.id}`]: ["Export", "All", "Not passed", "Failures", "Errors", "Unscored", "Different", "Flaky"],
  };
  for (const [path, buttons] of Object.entries(offers)) {
    await open(reader.page, path);
    assert.doesNotMatch(await reader.page.locator("h1").textContent(), /Not |did not load/, path);
    assert.deepEqual(await reader.page.locator("main button:not(.grid *)").allTextContents(), buttons, path);
  }
  for (const tab of ["", "/configuration"]) {
    await open(reader.page, `/flows/${flow.id}${tab}`);
    assert.equal(await reader.page.locator("main :is(input, select, textarea):enabled").count(), 0);
  }
  await open(reader.page, "/keys");
  await see(reader.page, "Your role cannot open this page");
  reader.assertQuiet();
});

test("a role that cannot view datasets or evaluators gets a Publish dialog without them", async () => {
  await open(page, "/members");
  await press(page, "New role");
  await submit(page, "Save", { Name: "Prompter", "chatflows:view": true, "chatflows:update": true });
  const role = (await owner.api("GET", "/roles")).find(({ name }) => name === "Prompter");
  const prompter = await world.colleague(owner, role.id, "prompter");
  await open(prompter.page, `/flows/${flow.id}`);
  await press(prompter.page, "Publish");
  await press(prompter.page, "Run check");
  await see(prompter.page, "1 same");
  assert.equal(
    await dialog(prompter.page)
      .getByText(/Questions from|Evaluators|Run the test set|Override/)
      .count(),
    0,
  );
  prompter.assertQuiet();
});

test("a connection is added and tested, a key is shown once, and a budget is set", async () => {
  await open(page, "/connections");
  await press(page, "New connection");
  await submit(page, "Save", { Name: "spare", Address: world.model.url, "API key": "a-secret-key" });
  await press(page, "Edit spare");
  assert.equal(await labelled(dialog(page), "API key").inputValue(), "");
  await submit(page, "Save");
  const spare = page.getByRole("row", { name: /spare/ });
  await see(spare, "Stored");
  await press(spare, "Test");
  await fillIn(dialog(page), { Model: "large" });
  await press(dialog(page), "Run test");
  await dialog(page).locator(".notice.good").waitFor();

  await open(page, "/keys");
  await press(page, "New API key");
  await submit(page, "Create", { Name: "Website", "datasets:view": true });
  const secret = await takeSecret();
  const response = await fetch(new URL("/api/v1/datasets", page.url()), {
    headers: { authorization: `Bearer ${secret}` },
  });
  assert.equal(response.status, 200);
  await see(page, "Website");
  assert(!(await page.locator("main").textContent()).includes(secret));

  await link(page, "Usage and budget").click();
  await press(page, "Set budget");
  await submit(page, "Save", { "US dollars a month": "0.0001", "When it is spent": "Warn" });
  await see(page, "Over budget");
  owner.assertQuiet();
});

test("a version is promoted, and workspaces are switched", async () => {
  await open(page, `/flows/${flow.id}/versions`);
  await press(page, "Promote");
  await submit(page, "Promote");
  await see(page, "Promoted to Bakery bot.");
  await link(page, "Settings").click();
  const [{ name: first }] = await owner.api("GET", "/workspaces");
  await press(page, "New workspace");
  await fillIn(dialog(page), { Name: "Staging" });
  await press(dialog(page), "Create");
  await see(page, "No flows yet");
  await press(page, "Switch workspace");
  await press(dialog(page), first);
  await see(page, "Not published");
  assert.equal(await link(page, "Bakery bot").count(), 2);
  owner.assertQuiet();
});
