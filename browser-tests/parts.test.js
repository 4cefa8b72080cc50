// Results by tag and by evaluator, the gate's rules on them, and `evalgate view`.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { button, fillIn, link, open, press, region, see, seeCount } from "./support/actions.js";
import { inspect } from "./support/inspect.js";
import { FACTS } from "./support/model.js";
import { asking } from "./support/bakery.js";
import { printedAddress } from "./support/server.js";
import { withTwoPeople } from "./support/team.js";

let world, a, page, make, flow, dataset, evaluators;
withTwoPeople((team) => {
  ({ world, a, make } = team);
  page = a.page;
});

test("a click on a tag or an evaluator narrows the grid", async () => {
  const rows = FACTS.map(([input, , expected], index) => ({ input, expected, tags: [index < 2 ? "hours" : "other"] }));
  const csvFile = `data:application/json;base64,${Buffer.from(JSON.stringify(rows)).toString("base64")},filename:a.json`;
  dataset = await a.api("POST", "/datasets/set", { name: "Tagged", csvFile });
  evaluators = [await make.evaluator(), await make.judge()];
  flow = await make.flow("Large");
  const run = await make.evaluate("Tagged", dataset, [flow, await make.flow("Small", asking("small"))], evaluators);
  await open(page, `/evaluations/${run.id}`);
  await see(region(page, "By evaluator"), "Mean score");
  await press(region(page, "By tag"), "hours");
  await seeCount(page.locator(".grid tbody tr"), 2);
  assert.match(page.url(), /tag=hours/);
  await inspect(page, "result-parts");
  await press(page, "Tag: hours");
  await seeCount(page.locator(".grid tbody tr"), FACTS.length);
  await press(region(page, "By evaluator"), "Has the fact");
  const { cases } = await a.api("GET", `/evaluations/grid/${run.id}?evaluator=Has the fact`);
  await seeCount(page.locator(".grid tbody tr"), cases.length);
  assert(cases.length > 0 && cases.length < FACTS.length);
  await open(page, `/compare?a=${run.id}&b=${run.id}`);
  await see(page, "Mean score of Helpful");
  await inspect(page, "compare-parts");
  a.assertQuiet();
});

test("a gate's settings take rules on tags, and say how a bad application would do", async () => {
  await make.gate(flow, dataset, evaluators, { count: "cases", threshold: 80 });
  await open(page, `/flows/${flow.id}/configuration`);
  await see(page, "An application that does nothing would score 0%.");
  await press(page, "Ask the judges too");
  await button(page, "Ask the judges too").waitFor({ state: "detached" });
  await page.getByText("More settings").click();
  await press(page, "Add a tag");
  await fillIn(page, { Tag: "hours", "Percent that must pass": "100" });
  await page.keyboard.press("Tab");
  await page.waitForResponse(
    async (it) => it.url().endsWith("/settings") && (await it.json()).publishGate.tags?.hours === 100,
  );
  const ban = await make.evaluator({ name: "No swearing", type: "contains", not: true, value: "darn" });
  await make.gate(flow, dataset, [ban]);
  await open(page, `/flows/${flow.id}/configuration`);
  await see(page, "An application that does nothing would score 100%, and would pass the gate.");
  for (const part of ["More settings", "What would close the gaps"]) await page.getByText(part).click();
  await inspect(page, "configuration-challenge");
  await press(page, "Remove this rule");
  await see(page, "Saved.");
  assert.equal((await a.api("GET", `/flow-drafts/${flow.id}`)).publishGate.tags, undefined);
  a.assertQuiet();
});

test("view opens local runs with no account", async (context) => {
  const cwd = mkdtempSync(join(tmpdir(), "evalgate-view-"));
  const suite = {
    flow: { steps: [{ reply: { text: "{{ input }}" } }] },
    dataset: ["rye", "oat", "bun"].map((input) => ({
      input,
      expected: "rye",
      tags: [input === "bun" ? "sweet" : "bread"],
    })),
    evaluators: [{ type: "contains" }],
  };
  writeFileSync(join(cwd, "suite.yaml"), JSON.stringify(suite));
  for (const flags of [[], ["--tag", "bread", "--label", "prompt=v2"]])
    spawnSync(process.env.EVALGATE_BINARY, ["run", ...flags], { cwd, env: {} });
  const viewer = spawn(process.env.EVALGATE_BINARY, ["view"], { cwd, env: {} });
  context.after(async () => {
    viewer.kill();
    await once(viewer, "close");
    rmSync(cwd, { recursive: true });
  });
  const address = await printedAddress(viewer, /http\S+/);
  const visitor = await world.visitor({ baseURL: new URL(address).origin });
  await open(visitor.page, address);
  await see(visitor.page, "prompt: v2");
  await inspect(visitor.page, "view-runs");
  await link(visitor.page, "suite").first().click();
  await see(visitor.page, "This is a partial run");
  await inspect(visitor.page, "view-run");
  await link(visitor.page, "Compare").click();
  await visitor.page.getByLabel("Run A").selectOption({ index: 2 });
  await see(visitor.page, "A run is partial");
  assert.equal(await visitor.page.getByRole("button", { name: /Sign out|Delete|Run again/ }).count(), 0);
  visitor.assertQuiet();
});
