// What a person typed is stored as typed, or is still there.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, dialog, downloaded, file, fillIn, holdRequest, labelled } from "./support/actions.js";
import { link, open, press, see, seeCount, submit } from "./support/actions.js";
import { inspect } from "./support/inspect.js";
import { withTwoPeople } from "./support/team.js";
import { OWNER } from "./support/world.js";

let world, a, b, page, make;
withTwoPeople(
  (team) =>
    ({
      world,
      a,
      b,
      make,
      a: { page },
    } = team),
);

const rowsOf = async ({ id }) => (await a.api("GET", `/datasets/set/${id}`)).rows;

test("the editor keeps text typed during a save, JSON that is not valid yet, and comments", async () => {
  const flow = await make.flow("Typed");
  await open(page, `/flows/${flow.id}`);
  const release = await holdRequest(page, "PUT", `**/flow-drafts/${flow.id}`);
  await fillIn(page, { "System prompt": "First." });
  await press(page, "Save draft");
  await fillIn(page, { "System prompt": "First. Second." });
  release();
  await see(page, "What you typed since is not saved yet.");
  assert.equal(await labelled(page, "System prompt").inputValue(), "First. Second.");

  await page.getByText("More settings").click();
  await fillIn(page, { "Further request fields": '{"top_p": ' });
  await press(page, "Add step");
  assert.equal(await labelled(page, "Further request fields").first().inputValue(), '{"top_p": ');
  await press(page, "Undo edits");
  await see(page, "Draft saved by");

  const commented = "# Keep it short.\nsteps:\n  - reply: {text: Hello.}  # For now.\n";
  await press(page, "YAML");
  await labelled(page, "YAML").fill(commented);
  await press(page, "Save draft");
  await see(page, /^Draft saved\.$/);
  await open(b.page, `/flows/${flow.id}`);
  assert.equal(await labelled(b.page, "YAML").inputValue(), commented);
  a.assertQuiet();
});

test("a cell outlasts a redraw, keeps ordinary words, and shows a redaction", async () => {
  const dataset = await make.dataset("Cells", [
    ["one", "", "1"],
    ["two", "", "2"],
  ]);
  await open(page, `/datasets/${dataset.id}`);
  await press(page, "one");
  await labelled(page, "Input of row 1").fill("Do you sell bearer certificates?");
  await press(page, "two");
  await labelled(page, "Input of row 2").fill(`Is sk-proj-${"a1B2".repeat(12)} my key?`);
  await page.keyboard.press("Enter");
  await see(page, "looked like a secret");
  await see(page, "A secret was redacted");
  await labelled(page, "Input of row 1").press("Enter");
  await button(page, "Do you sell bearer certificates?").waitFor();
  assert.deepEqual(
    (await rowsOf(dataset)).map((row) => row.input),
    ["Do you sell bearer certificates?", "Is [redacted] my key?"],
  );
  a.assertQuiet();
});

test("knowledge in another encoding is refused, and an article keeps its footer", async () => {
  await open(page, "/knowledge");
  await press(page, "New knowledge base");
  await fillIn(dialog(page), { Name: "menu" });
  await labelled(dialog(page), "Files").setInputFiles(file("menu.txt", Buffer.from("Café crème", "latin1")));
  await press(dialog(page), "Create");
  await see(dialog(page), /menu\.txt.*UTF-8/);
  const article = "<article><p>Rye.</p><footer>It contains gluten.</footer></article>";
  await labelled(dialog(page), "Files").setInputFiles(file("rye.html", article));
  await submit(page, "Create");
  await press(page, "Open rye.html");
  assert.match(await labelled(dialog(page), "Text").inputValue(), /It contains gluten/);
  a.assertQuiet(400);
});

test("a connection keeps its hidden query, forgets its retries, and trims a price's model", async () => {
  const baseUrl = `${world.model.url}?api-version=preview`;
  const { id } = await a.api("POST", "/credentials", { name: "edited", provider: "openai", baseUrl, retries: 1 });
  await open(page, "/connections");
  await press(page, "Edit edited");
  for (const part of ["Prices", "More settings"]) await dialog(page).getByText(part, { exact: true }).click();
  await press(dialog(page), "Add price");
  await submit(page, "Save", { Address: `${world.model.url}/new`, Retries: "", Model: "m ", Input: "1", Output: "2" });
  const { queryNames, retries, prices } = await a.api("GET", `/credentials/${id}`);
  assert.deepEqual([queryNames, retries ?? null, Object.keys(prices)], [["api-version"], null, ["m"]]);
  a.assertQuiet();
});

test("messages are filtered and deleted by the day that the page shows", async () => {
  const flow = await make.flow("Dated");
  await make.ask(flow, "Is it today?");
  // One of these two zones always has another date than UTC.
  const timezoneId = new Date().getUTCHours() < 10 ? "Pacific/Pago_Pago" : "Pacific/Kiritimati";
  const far = await world.colleague(a, "admin", "far", { timezoneId });
  const [{ createdDate }] = await a.api("GET", `/chatmessage/${flow.id}`);
  const [there, inUtc] = [timezoneId, "UTC"].map((timeZone) =>
    new Date(createdDate).toLocaleDateString("en-CA", { timeZone }),
  );
  await open(far.page, `/flows/${flow.id}/messages?startDate=${inUtc}&endDate=${inUtc}`);
  await see(far.page, "No message matches");
  await open(far.page, `/flows/${flow.id}/messages?startDate=${there}&endDate=${there}`);
  await press(far.page, "Delete messages");
  await submit(far.page, "Delete");
  assert.deepEqual(await a.api("GET", `/chatmessage/${flow.id}`), []);
  far.assertQuiet();
});

test("a deletion says what goes with it and what will break", async () => {
  const [judge, flow] = [await make.judge(), await make.flow("Dependent")];
  const run = await make.evaluate("Judged", await make.dataset("Judged"), [flow], [judge]);
  const { items } = await a.api("GET", `/evaluators/${judge.id}/queue?evaluationId=${run.id}`);
  await a.api("POST", `/evaluators/${judge.id}/labels`, { item: items[0].item, label: "right" });
  const key = await b.api("POST", "/apikey", { keyName: "Website" });
  await a.api("PUT", `/chatflows/${flow.id}`, { apikeyid: key.id });
  await a.api("POST", "/workspaces", { name: "Spare" });

  await open(page, "/evaluators");
  await press(page, "Delete Helpful");
  await see(dialog(page), /1 label/);
  assert.match((await downloaded(page, () => press(dialog(page), "Export its labels"))).text, /"label":"right"/);
  for (const [path, opener, words] of [
    ["/connections", "Delete local", /Dependent/],
    ["/keys", "Delete Website", /Dependent/],
    ["/settings", "Delete Spare", /This goes with it/],
    ["/members", "Remove admin@bakery.example", /Website/],
  ]) {
    await open(page, path);
    await press(page, opener);
    await see(dialog(page), words);
    await inspect(page, `dialog ${opener}`);
  }
  assert(await dialog(page).getByRole("checkbox").isChecked());
  a.assertQuiet();
});

test("after a sign-in has ended, a save and an export ask for the password, and Sign out works", async () => {
  const dataset = await make.dataset("Café 日本", [["Rye?", "", "yes"]]);
  const endSignIn = () => b.api("POST", "/auth/logout", {});
  const signIn = async () => {
    await see(dialog(b.page), "Your sign-in has ended");
    await submit(b.page, "Sign in", { Password: OWNER.password });
  };
  await open(b.page, `/datasets/${dataset.id}`);
  await press(b.page, "New case");
  await fillIn(dialog(b.page), { Input: "Spelt?", "Expected output": "no" });
  await endSignIn();
  await press(dialog(b.page), "Add");
  await see(dialog(b.page), "Your sign-in has ended");
  await inspect(b.page, "ended sign-in");
  await signIn();
  await button(b.page, "Spelt?").waitFor();
  assert.equal((await rowsOf(dataset)).length, 2);

  await press(b.page, "Export");
  await endSignIn();
  const { name } = await downloaded(b.page, () => press(dialog(b.page), "Download").then(signIn));
  assert.equal(name, "Café 日本.csv");
  await seeCount(b.page.locator("dialog"), 0);
  await endSignIn();
  await press(b.page, "Sign out");
  await button(b.page, "Sign in").waitFor();
  await seeCount(link(b.page, "Datasets"), 0);
  b.assertQuiet(401, 401);
});
