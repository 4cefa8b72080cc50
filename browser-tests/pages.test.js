// Every page and dialog, empty and full: accessible, not too wide, and with a quiet console.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { dialog, file, fillIn, labelled, open, press, see } from "./support/actions.js";
import { ASSISTANT, asking, bakery } from "./support/bakery.js";
import { inspect } from "./support/inspect.js";
import { FACTS } from "./support/model.js";
import { OWNER, startWorld } from "./support/world.js";

const PAGES = {
  "/flows": "Flows",
  "/knowledge": "Knowledge",
  "/connections": "Connections",
  "/datasets": "Datasets",
  "/evaluators": "Evaluators",
  "/evaluations": "Test runs",
  "/compare": "Compare runs",
  "/eval": "Compare models",
  "/eval/datasets": "Compare models",
  "/members": "Members and roles",
  "/keys": "API keys",
  "/usage": "Usage and budget",
  "/audit": "Audit log",
};
const TABS = ["", "/runner", "/evals", "/messages", "/scoring", "/versions", "/configuration"];

let world, owner, page, make, records;

before(async () => {
  world = await startWorld();
  owner = await world.visitor();
  [page, make] = [owner.page, bakery(owner, world.model)];
});
after(() => world.stop());

async function visit(path, title, name) {
  await open(page, path);
  assert.equal(await page.locator("h1").textContent(), title);
  await inspect(page, name);
}

test("set-up, and signing out and in", async () => {
  await visit("/", "Sign in", "no owner");
  await see(page, "This server has no owner yet");
  await visit(world.setUpLink, "Set up Evalgate", "set-up");
  await fillIn(page, { Name: OWNER.name, Email: OWNER.email, Password: OWNER.password });
  await press(page, "Create account");
  await press(page, "Sign out");
  await fillIn(page, { Email: OWNER.email, Password: "not the password" });
  await press(page, "Sign in");
  await see(page, "The email or the password is wrong.");
  assert.equal(await labelled(page, "Email").inputValue(), OWNER.email);
  await inspect(page, "sign-in");
  await fillIn(page, { Password: OWNER.password });
  await press(page, "Sign in");
  await see(page, "No flows yet");
  await visit(world.setUpLink, "This link does not work", "used link");
  owner.assertQuiet(401, 401);
});

test("empty pages", async () => {
  for (const [path, title] of Object.entries(PAGES)) await visit(path, title, `empty ${path}`);
  await visit("/nowhere", "Page not found", "not found");
  const flow = await make.flow("Greeter", { steps: [{ reply: { text: "Hello." } }] });
  for (const tab of TABS) await visit(`/flows/${flow.id}${tab}`, "Greeter", `empty flow ${tab}`);
  const dataset = await owner.api("POST", "/datasets/set", { name: "Complaints" });
  await visit(`/datasets/${dataset.id}`, "Complaints", "empty dataset");
  const judge = await make.evaluator({ name: "Brief", type: "judge", rubric: "Is brief." });
  await visit(`/evaluators/${judge.id}`, "Brief", "empty calibration");
  await visit(`/evaluators/${judge.id}/review`, "Review Brief", "empty queue");
  const base = await owner.api("POST", "/knowledge", { name: "recipes" });
  await visit(`/knowledge/${base.id}`, "recipes", "empty base");
  owner.assertQuiet();
});

async function fillWorkspace() {
  await make.connection();
  const [flow, assistant] = [await make.flow("Bakery bot"), await make.flow("Shop assistant", ASSISTANT, "ASSISTANT")];
  const [dataset, evaluator] = [await make.dataset("Customer questions"), await make.evaluator()];
  await make.evaluator({
    name: "Short answer",
    type: "numeric",
    measure: "responseLength",
    operator: "lessThan",
    value: 400,
  });
  await make.evaluator({ name: "Polite", type: "judge", rubric: "Answers the question politely, in under 50 words." });
  await make.gate(flow, dataset, [evaluator], { threshold: 90 });
  const runs = [];
  for (const draft of [
    asking("small"),
    asking("large", "Never discuss refunds."),
    asking("large", "You answer for a bakery. Say as little as you can."),
  ]) {
    await make.draft(flow, draft);
    runs.push(await make.finished(await owner.api("POST", `/flow-suites/${flow.id}/runs`, { version: "draft" })));
  }
  const cheap = await make.flow("Cheaper bot", asking("small"));
  const three = await make.evaluate("Shorter prompt", dataset, [flow, flow, cheap], [evaluator], {
    versions: ["live", "draft", "live"],
    threshold: 90,
  });
  const stage = await make.evaluate("Which model", dataset, [assistant], [evaluator], {
    stage: "answer",
    models: ["local/large", "local/small", "local/moody"],
  });
  const judge = await make.judge();
  const judged = await make.evaluate("Judged", dataset, [flow, flow], [judge], { versions: ["live", "draft"] });
  const { items } = await owner.api("GET", `/evaluators/${judge.id}/queue?limit=100`);
  const [vague, sound] = [true, false].map((is) => items.filter((it) => it.answer.includes("counter") === is));
  for (const it of [...vague, ...sound.slice(3)]) {
    const label = vague.includes(it) ? "wrong" : "right";
    await owner.api("POST", `/evaluators/${judge.id}/labels`, { item: it.item, label });
  }
  await owner.api("PUT", `/flow-scoring/${cheap.id}`, { percent: 100, evaluatorIds: [judge.id] });
  for (const flowData of [asking("large"), asking("small")]) {
    await owner.api("PUT", `/chatflows/${cheap.id}`, { flowData });
    for (const [question] of FACTS.slice(5)) await make.ask(cheap, question);
  }
  const routed = structuredClone(ASSISTANT);
  routed.steps[0].route.model = "local/fickle";
  await make.draft(assistant, routed);
  const flipped = await make.evaluate("Routes", dataset, [assistant, assistant], [evaluator], {
    versions: ["live", "draft"],
  });
  for (const [index, [question]] of FACTS.slice(0, 3).entries()) {
    const { chatMessageId: messageId } = await make.ask(flow, question);
    if (index > 0)
      await owner.api("POST", "/feedback", {
        messageId,
        rating: index > 1 ? "THUMBS_DOWN" : "THUMBS_UP",
        content: index > 1 ? "It is three days now." : null,
      });
  }
  await owner.api("POST", `/flow-schedules/${flow.id}`, { cron: "0 6 1 1 *" });
  await owner.api("POST", "/apikey", { keyName: "Website" });
  await owner.api("PUT", "/usage/budget", { monthlyUsd: 0.05, action: "warn" });
  await owner.api("POST", "/invitations", { email: "admin@bakery.example", roleId: "admin" });
  await world.colleague(owner, "editor");
  const base = await owner.api("POST", "/knowledge", {
    name: "shop",
    sources: [{ name: "hours.md", text: "# Hours\nWe open at 8 AM on Saturdays." }],
  });
  return { flow, assistant, dataset, runs, three, stage, base, cheap, judge, judged, flipped };
}

test("full pages", async () => {
  records = await fillWorkspace();
  const { flow, assistant, dataset, runs, three, stage, base } = records;
  for (const [path, title] of Object.entries({ ...PAGES, "/settings": "Settings" }))
    await visit(path, title, `full ${path}`);
  for (const tab of TABS) await visit(`/flows/${flow.id}${tab}`, flow.name, `full flow ${tab}`);
  await visit(`/flows/${assistant.id}`, assistant.name, "full assistant");
  await press(page, "YAML");
  await labelled(page, "YAML").waitFor();
  await inspect(page, "full yaml");
  await visit(`/datasets/${dataset.id}`, dataset.name, "full dataset");
  await visit(`/knowledge/${base.id}?q=open`, base.name, "full base");
  await visit(`/evaluations/${three.id}`, three.name, "full result");
  await visit(`/eval/${stage.id}`, stage.name, "full stage");
  await visit(`/compare?a=${runs[1].id}&b=${runs[2].id}`, "Compare runs", "full comparison");
  owner.assertQuiet();
});

test("flips, reviews and live scores", async () => {
  const { cheap, judge, judged, flipped } = records;
  await visit(`/compare?a=${flipped.id}&b=${flipped.id}`, "Compare runs", "grouped flips");
  await visit(`/evaluators/${judge.id}`, judge.name, "full calibration");
  await open(page, `/evaluators/${judge.id}/review`);
  await page.keyboard.press("r");
  await see(page, "1 answer labelled");
  await inspect(page, "full queue");
  await open(page, `/evaluations/${judged.id}`);
  await see(page, "Pass rate by Helpful");
  await inspect(page, "corrected rate");
  await open(page, `/flows/${cheap.id}/scoring`);
  await see(page.getByRole("table").first(), "5/7 answers passed");
  await inspect(page, "full scoring");
  owner.assertQuiet();
});

test("at 1440 by 900 the grid shows three variants and ten cases", async () => {
  await open(page, `/evaluations/${records.three.id}`);
  const inView = await page.locator(".grid tbody tr").evaluateAll(
    (rows) =>
      rows.filter((row) => {
        const { bottom, right } = row.lastElementChild.getBoundingClientRect();
        return row.querySelectorAll("td").length === 3 && bottom <= innerHeight && right <= innerWidth;
      }).length,
  );
  assert(inView >= 10, `${inView} cases are in view`);
});

test("dialogs", async () => {
  const { flow, dataset, three, cheap, judge } = records;
  const choose = (values) => () => fillIn(dialog(page), values);
  const pressing = (name, text) => async () => {
    await press(dialog(page), name);
    await see(dialog(page), text);
  };
  const upload = async () => {
    await labelled(dialog(page), "File").setInputFiles(
      file("cases.csv", "Question,Answer,City\nAre you open?,Yes,Oslo\n"),
    );
    await see(dialog(page), "1 row found");
  };
  const dialogs = [
    ["/flows", "New flow"],
    [`/flows/${flow.id}`, "Publish", pressing("Run the test set", "The draft failed")],
    [
      `/flows/${flow.id}`,
      "Publish",
      () => choose({ "Questions from": "Recent questions" })().then(pressing("Choose questions", "Save as dataset")),
      "questions",
    ],
    [`/flows/${flow.id}/evals`, "Test set settings"],
    [`/flows/${flow.id}/evals`, "Add schedule"],
    [`/flows/${flow.id}/versions`, "Promote"],
    [`/flows/${flow.id}/messages?feedbackType=THUMBS_DOWN`, "Save as a case"],
    [
      `/flows/${flow.id}/messages?feedbackType=THUMBS_DOWN`,
      "Save rated answers as cases",
      pressing("See how many", "would be added"),
    ],
    ["/datasets", "New dataset", upload],
    [`/datasets/${dataset.id}`, "New case", pressing("Add an evaluator for this case", "Evaluator 1")],
    ["/evaluators", "New evaluator", choose({ "Evaluator type": "LLM grader with its own prompt" })],
    ["/evaluations", "New run"],
    [`/evaluations/${three.id}`, /^Do you deliver/, () => dialog(page).locator("summary").first().click(), "case"],
    [`/evaluations/${three.id}`, "Regrade", () => see(dialog(page), "Estimate for")],
    [`/evaluations/${three.id}`, "Run again", () => see(dialog(page), "Estimate for")],
    [`/evaluators/${judge.id}`, "Import labels"],
    [`/flows/${cheap.id}/scoring`, "Scoring settings"],
    [`/flows/${cheap.id}/scoring`, "Save failures as cases"],
    ["/connections", "Edit local", () => dialog(page).getByText("Prices", { exact: true }).click()],
    ["/members", "New role"],
  ];
  for (const [path, opener, prepare, name = opener] of dialogs) {
    await open(page, path);
    await press(page, opener);
    await dialog(page).waitFor();
    await prepare?.();
    await inspect(page, `dialog ${name}`);
  }
  owner.assertQuiet();
});
