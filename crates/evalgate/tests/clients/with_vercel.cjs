// A tool loop, an image and structured output through Vercel's AI SDK with its defaults, whole and streamed.

const assert = require("node:assert/strict");

const load = (name) => import(require.resolve(name));

async function main() {
  const [{ Output, generateText, stepCountIs, streamText, tool }, { createOpenAI }, { z }] = await Promise.all(
    ["ai", "@ai-sdk/openai", "zod"].map(load),
  );
  const model = createOpenAI({ baseURL: process.env.OPENAI_BASE_URL })("live");
  const place = z.object({ city: z.string() });
  const tools = { weather: tool({ inputSchema: place, execute: ({ city }) => `sunny in ${city}` }) };
  for (const ask of [generateText, streamText]) {
    const looped = await ask({ model, tools, stopWhen: stepCountIs(3), prompt: "Weather?" });
    assert.equal(await looped.text, "It is sunny in Oslo.");
    const content = [{ type: "file", mediaType: "image/png", data: process.env.IMAGE }];
    assert.equal(await (await ask({ model, messages: [{ role: "user", content }] })).text, "A loaf.");
    const typed = await ask({ model, output: Output.object({ schema: place }), prompt: "Where?" });
    assert.deepEqual(await typed.output, { city: "Oslo" });
  }
  console.log("all held");
}

main();
