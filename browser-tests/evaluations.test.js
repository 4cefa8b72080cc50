import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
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
import { FACTS, MARKUP } from "./support/model.js";
import { startWorld } from "./support/world.js";

let world, owner, page, make, large, small, dataset, hasFact;

before(async () => {
  world = await startWorld();
  owner = await world.owner();
  [page, make] = [owner.page, bakery(owner, world.model)];
  await make.connection();
  [large, small] = [await make.flow("Large"), await make.flow("Small", asking("small"))];
  [dataset, hasFact] = [await make.dataset("Facts"), await make.evaluator()];
});
after(() => world.stop());

const gridRows = () => page.locator(".grid tbody tr");

test("upload a CSV, add evaluators, run and read", async () => {
  await open(page, "/datasets");
  await press(page, "New dataset");
  const csv = ["Asked,Wanted", ...FACTS.map(([input, , expected]) => `${input},${expected}`)].join("\n");
  await labelled(dialog(page), "File").setInputFiles(file("cases.csv", csv));
  await see(dialog(page), "13 rows found");
  await fillIn(dialog(page), { "The first row names the columns": true });
  await see(dialog(page), "12 rows found");
  await submit(page, "Add", { Name: "Uploaded" });
  await see(page, "12 rows");

  await link(page, "Evaluators").click();
  await press(page, "New evaluator");
  await fillIn(dialog(page), {
    Name: "Mentions it",
    Rule: "Contains any of",
    "Expected output": "rye",
    Answer: "Only wheat.",
  });
  await press(dialog(page), "Try");
  await see(dialog(page).getByRole("status"), /^Fail$/);
  await submit(page, "Add");
  await press(page, "New evaluator");
  await fillIn(dialog(page), {
    Name: "Short answer",
    "Evaluator type": "Tokens, time, length or cost",
    Measure: "Length in characters",
    Operator: "Is under",
    Value: "many",
  });
  await press(dialog(page), "Add");
  await dialog(page).getByRole("alert").locator(".notice").waitFor();
  assert.equal(await labelled(dialog(page), "Name").inputValue(), "Short answer");
  await submit(page, "Add", { Value: "400" });
  await see(page, "Length in characters is under “400”");

  const release = world.model.holdLastQuestion();
  await link(page, "Test runs").click();
  await press(page, "New run");
  await fillIn(dialog(page), { Name: "First run", Dataset: "Uploaded", Large: true, Small: true });
  await press(dialog(page), "Next");
  await fillIn(dialog(page), { "Mentions it": true, "Short answer": true });
  await press(dialog(page), "Next");
  await submit(page, "Start run");
  await see(page, "pending · 22/24");
  await see(gridRows().last(), "Waiting…");
  assert.equal(await page.getByText(/% of \w+ passed|^Passed$/).count(), 0);
  release();
  await see(page, "24/24 scores passed");
  await see(page, "12/12 cases passed (95% CI 76–100%)");
  await see(page, "8/12 cases passed");

  for (const [filter, count] of Object.entries({ Failures: 3, Errors: 1, Different: 4, Flaky: 0, All: 12 })) {
    await press(page, filter);
    await page.getByRole("button", { name: filter, pressed: true }).waitFor();
    assert.equal(await gridRows().count(), count, filter);
  }
  await press(page, "Failures");
  await labelled(page, "Search").fill("refund");
  await seeCount(gridRows(), 1);
  await page.reload();
  await seeCount(gridRows(), 1);
  assert.match(page.url(), /filter=failures&q=refund$/);
  await gridRows().getByRole("button").first().click();
  await see(dialog(page), /local\/small · \d+.* · 31 in, 7 out tokens/);
  await press(dialog(page), "Close");

  await press(page, "Export");
  const [download] = await Promise.all([page.waitForEvent("download"), submit(page, "Download")]);
  assert.match(readFileSync(await download.path(), "utf8"), /Please ask at the counter/);
  owner.assertQuiet(400);
});

test("cancel, resume and re-run", async () => {
  const release = world.model.holdLastQuestion();
  const run = await make.start("Interrupted", dataset, [large], [hasFact]);
  await open(page, `/evaluations/${run.id}`);
  await see(page, "pending · 11/12");
  await press(page, "Cancel run");
  await see(page, /^cancelled$/);
  await see(page, "Undecided");
  release();
  await press(page, "Resume");
  await see(page, "100% of scores passed");
  await press(page, "Run again");
  await submit(page, "Run again");
  await page.locator("option:checked", { hasText: "Version 2" }).waitFor({ state: "attached" });
  await link(page, "Test runs").first().click();
  await seeCount(page.getByRole("row", { name: /Interrupted.*100% of scores passed/ }), 2);
  owner.assertQuiet();
});

test("a judge that disagrees with itself, and a flaky case", async () => {
  const judge = await make.evaluator({ name: "Polite", type: "judge", rubric: "It is polite." });
  const [moody, one] = [await make.flow("Moody", asking("moody")), await make.dataset("One", FACTS.slice(0, 1))];
  await open(page, `/evaluations/${(await make.evaluate("Judged", one, [large], [judge], { judgeSamples: 3 })).id}`);
  await see(page, "incl. judge noise");
  await gridRows().getByText("Judge disagreed").click();
  await dialog(page).getByText("Show verdicts").click();
  await see(dialog(page), "It is curt.");
  await seeCount(dialog(page).getByText(/^Sample \d: Pass$/), 2);

  await open(
    page,
    `/evaluations/${(await make.evaluate("Twice", one, [moody], [hasFact], { repeats: 2 })).id}?filter=flaky`,
  );
  await see(gridRows(), "Flaky");
  owner.assertQuiet();
});

test("compare", async () => {
  const [flow, cases] = [await make.flow("Changing"), await make.dataset("Changing", FACTS.slice(0, 11))];
  await make.evaluate("Changing", cases, [flow], [hasFact]);
  await make.draft(flow, asking("large", "Say as little as you can."));
  await owner.api("DELETE", `/datasets/rows/${(await owner.api("GET", `/datasets/set/${cases.id}`)).rows.at(-1).id}`);
  await owner.api("POST", "/datasets/rows", { datasetId: cases.id, input: FACTS[11][0], output: FACTS[11][2] });
  await make.evaluate("Changing", cases, [flow], [hasFact], { versions: ["draft"] });

  await open(page, "/evaluations");
  await fillIn(page, { "Compare Changing, version 2": true, "Compare Changing, version 1": true });
  await press(page, "Compare");
  await see(page, "B is worse than A: 8 cases regressed and 0 were fixed, which is more than chance explains.");
  assert.deepEqual(await page.locator("main h2").allTextContents(), [
    "Regressed (8)",
    "Added (1)",
    "Removed (1)",
    "Every case of B",
  ]);
  const flip = region(page, "Regressed (8)").getByRole("row", { name: /Saturday/ });
  assert.deepEqual(await flip.locator("del").allTextContents(), ["We open", "8 AM on Saturdays"]);
  assert.deepEqual(await flip.locator("ins").allTextContents(), ["Please ask", "the counter"]);
  await see(region(page, "Added (1)"), "Is there seating?");
  await see(region(page, "Removed (1)"), "Do you slice bread?");
  owner.assertQuiet();
});

test("a stage run has six charts, and is never shown as passed", async () => {
  await make.flow("Assistant", ASSISTANT, "ASSISTANT");
  await open(page, "/eval/datasets");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download example format").click(),
  ]);
  assert.match(readFileSync(await download.path(), "utf8"), /reference_outputs/);
  const examples = FACTS.map(([question, , fact], id) => ({
    id: `q${id}`,
    inputs: { question },
    reference_outputs: { answer_contains: fact },
  }));
  await labelled(page, "File").setInputFiles(file("examples.json", JSON.stringify(examples)));
  await fillIn(page, { Name: "Examples" });
  await press(page, "Upload");
  await link(page, "Examples").waitFor();

  await link(page, "Runs").click();
  await fillIn(page, { Assistant: "Assistant", Dataset: "Examples", Stage: "Reranker" });
  await see(page.locator("form .notice"), /rerank/);
  await fillIn(page, { Stage: "Answer", "local/large": true, "local/small": true });
  await press(page, "Start run");
  await page.getByRole("heading", { name: "Results by question" }).waitFor();
  await see(page, /^completed$/);
  const figures = (chart) => region(page, chart).locator("strong").allTextContents();
  assert.deepEqual(await figures("Accuracy"), ["100%", "67%"]);
  assert.deepEqual(await figures("Autonomy"), ["100%", "92%"]);
  assert.deepEqual(await figures("Error rate"), ["0%", "8%"]);
  for (const [chart, shape] of [
    ["Cost", /^\$0\.0\d+$/],
    ["Tokens", /^\d+$/],
    ["Latency", / m?s$/],
  ]) {
    assert.equal((await figures(chart)).filter((figure) => shape.test(figure)).length, 2, chart);
  }
  assert.equal(await page.getByText(/% of \w+ passed|^Passed$/).count(), 0);
  await gridRows().nth(4).getByRole("button").first().click();
  await see(dialog(page).getByRole("region", { name: "local/large" }), "We deliver within 5 km");
  await see(dialog(page).getByRole("region", { name: "local/small" }), "Error in");
  owner.assertQuiet();
});

test("an answer full of HTML and script stays text", async () => {
  const [name, question] = ["<b>Bold</b>", "Show me <u>markup</u>"];
  const [flow, cases] = [await make.flow(name), await make.dataset(name, [[question, "", MARKUP]])];
  const run = await make.evaluate(name, cases, [flow], [hasFact]);
  await make.ask(flow, question);
  await make.draft(flow, asking("small", MARKUP));
  const visits = [
    [`/evaluations/${run.id}`],
    [`/evaluations/${run.id}`, () => gridRows().getByRole("button").first().click()],
    [`/compare?a=${run.id}&b=${run.id}`],
    [`/datasets/${cases.id}`],
    [`/flows/${flow.id}/messages`],
    [`/flows/${flow.id}/versions`],
    [`/flows/${flow.id}/runner`, () => fillIn(page, { Input: question }).then(() => press(page, "Run"))],
    [
      `/flows/${flow.id}`,
      () =>
        press(page, "Publish")
          .then(() => press(page, "Run check"))
          .then(() => see(dialog(page), "1 same")),
    ],
  ];
  for (const [path, act] of visits) {
    await open(page, path);
    await act?.();
    await see((await dialog(page).count()) ? dialog(page) : page, "<script>window.wasAttacked = true</script>");
    const injected = page.locator("body :is(script, b, u, [onerror], [href^=javascript], h1:text('Injected'))");
    assert.equal(await injected.count(), 0, path);
    assert.equal(await page.evaluate(() => window.wasAttacked), undefined, path);
  }
  const policy = (await page.reload()).headers()["content-security-policy"];
  assert.match(policy, /default-src 'none'; script-src 'self'; style-src 'self';/);
  owner.assertQuiet();
});

test("a long run is read a page at a time", async () => {
  const many = await make.dataset(
    "Many",
    Array.from({ length: 70 }, (_, number) => [`Question ${number}`, "", "Question"]),
  );
  const echo = await make.flow("Echo", { steps: [{ reply: { text: "{{ input }}" } }] });
  await open(page, `/evaluations/${(await make.evaluate("Many", many, [echo], [])).id}`);
  await seeCount(gridRows().getByText("Unscored"), 50);
  assert.equal(await page.getByText(/% of \w+ passed|^Passed$/).count(), 0);
  await press(page, "Next");
  await seeCount(gridRows(), 20);
  assert(await button(page, "Next").isDisabled());
  await press(page, "Previous");
  await seeCount(gridRows(), 50);
  owner.assertQuiet();
});
