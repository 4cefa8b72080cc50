// The web app with what stands around it: every type of connection, a webhook's receiver, and a proxy with TLS.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { dialog, file, fillIn, labelled, link, open, press, see, submit } from "./support/actions.js";
import { asking } from "./support/bakery.js";
import { FACTS } from "./support/model.js";
import { startNginx } from "./support/nginx.js";
import { KEY, startMailServer, startReceiver, startServices } from "./support/services.js";
import { withTwoPeople } from "./support/team.js";
import { OWNER, startWorld } from "./support/world.js";

/** Where each provider's own documentation puts the call, from an address with no path. */
const CHATS = {
  "OpenAI, or compatible": "/chat/completions",
  Anthropic: "/v1/messages",
  Gemini: "/v1beta/models/m:generateContent",
  Ollama: "/v1/chat/completions",
  "Azure OpenAI": "/openai/v1/chat/completions",
  DeepSeek: "/chat/completions",
  Groq: "/openai/v1/chat/completions",
  Mistral: "/v1/chat/completions",
  OpenRouter: "/chat/completions",
  Together: "/v1/chat/completions",
  xAI: "/v1/chat/completions",
};
const RERANKERS = ["Cohere", "Jina", "Voyage"];

let a, page, make;
withTwoPeople(
  (team) =>
    ({
      a,
      make,
      a: { page },
    } = team),
);

test("every type of connection is made, and answers a real request", async (t) => {
  const [url, mail] = [await startServices(t), await startMailServer(t)];
  const sources = ["Rye bread is bread.", "Bread of spelt, and much else."].map((text, at) => ({
    name: `${at}.md`,
    text,
  }));
  await a.api("POST", "/knowledge", { name: "shop", sources });
  const reranking = (name) => ({
    knowledge: "shop",
    steps: [{ retrieve: {} }, { rerank: { model: `${name}/m` } }, { reply: { text: "First: {{ passages[0].text }}" } }],
  });
  const keyed = { Address: url, "API key": KEY };
  const uses = [
    ...Object.entries(CHATS).map(([provider, path]) => [
      provider,
      keyed,
      (name) => ({ steps: [{ generate: { model: `${name}/m` } }] }),
      `Asked at ${path}`,
    ]),
    ...RERANKERS.map((provider) => [provider, keyed, reranking, "First: Bread of spelt, and much else."]),
    [
      "HTTP service",
      keyed,
      (connection) => ({ steps: [{ http: { connection, url: "ask", answer: "$.answer" } }] }),
      "Asked at /ask",
    ],
    [
      "Mail server",
      { Address: mail.url, From: "shop@bakery.example" },
      (connection) => ({
        steps: [
          { email: { connection, to: "baker@bakery.example", subject: "An order", body: "{{ input }}" } },
          { reply: { text: "It is sent." } },
        ],
      }),
      "It is sent.",
    ],
  ];

  await open(page, "/connections");
  for (const [index, [provider, fields]] of uses.entries()) {
    await press(page, "New connection");
    const offered = await labelled(dialog(page), "Provider").locator("option").allTextContents();
    assert.deepEqual(
      offered,
      uses.map(([name]) => name),
    );
    await submit(page, "Save", { Name: `service${index}`, Provider: provider, ...fields });
  }
  for (const [index, [provider, , flowData, answer]] of uses.entries()) {
    await open(page, `/flows/${(await make.flow(provider, flowData(`service${index}`))).id}/runner?mode=live`);
    await fillIn(page, { Input: "Some bread" });
    await press(page, "Run");
    assert.equal(await page.locator(".bubble:not(.question), .problem .notice").textContent(), answer, provider);
  }
  assert.match(mail.mails.join(), /Subject: An order[^]*Some bread/);
  a.assertQuiet();
});

test("a receiver verifies an alert with the secret that the page showed", async (t) => {
  const [receiver, flow] = [await startReceiver(t), await make.flow("Watched", asking("small"))];
  await make.gate(flow, await make.dataset("Refunds", [FACTS[2]]), [await make.evaluator()], { enabled: false });
  await open(page, `/flows/${flow.id}/evals`);
  await press(page, "Add schedule");
  await submit(page, "Save", { Cron: "* * * * *", "Alert webhook": receiver.url });
  const secret = await dialog(page).getByRole("textbox").inputValue();
  const { headers, body } = await receiver.received;
  assert.equal(headers["x-evalgate-signature"], `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`);
  const { event, flowId } = JSON.parse(body);
  assert.deepEqual([event, flowId], ["run.failed", flow.id]);
  a.assertQuiet();
});

test("behind nginx with TLS, as the manual sets it up, one signs in, uploads and is streamed to", async (t) => {
  const nginx = await startNginx(t);
  const world = await startWorld({ EVALGATE_PUBLIC_URL: nginx.origin, EVALGATE_TRUST_PROXY: "true" }, nginx.behind);
  t.after(() => world.stop());
  const owner = await world.visitor({ ignoreHTTPSErrors: true });
  const { page } = owner;
  assert(world.setUpLink.startsWith(`${nginx.origin}/`));
  await open(page, world.setUpLink);
  await fillIn(page, { Email: OWNER.email, Password: OWNER.password });
  await press(page, "Create account");
  await press(page, "Sign out");
  await fillIn(page, { Email: OWNER.email, Password: OWNER.password });
  await press(page, "Sign in");
  await link(page, "Datasets").click();
  assert.deepEqual(
    (await page.context().cookies()).map(({ secure, httpOnly }) => [secure, httpOnly]),
    [[true, true]],
  );

  // Without the manual's setting, nginx refuses a body of over 1 MB.
  await press(page, "New dataset");
  await labelled(dialog(page), "File").setInputFiles(file("a.csv", `input\n${`${"rye ".repeat(5000)}\n`.repeat(60)}`));
  await submit(page, "Add", { Name: "Large" });
  await see(page, "60 rows");

  const flowData = { steps: [{ reply: { text: "Through the proxy." } }] };
  const { id } = await owner.api("POST", "/chatflows", { name: "Public", isPublic: true, flowData });
  const events = await page.evaluate(async (path) => {
    const body = JSON.stringify({ question: "Hello?", streaming: true });
    const headers = { "content-type": "application/json" };
    return (await fetch(path, { method: "POST", body, headers, credentials: "omit" })).text();
  }, `/api/v1/prediction/${id}`);
  assert.match(events, /Through the proxy[^]*"end"/);
  owner.assertQuiet();
});
