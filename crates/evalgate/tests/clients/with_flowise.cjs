// Asks a flow that answers with the length of its history and then the question.
const assert = require("node:assert/strict");
const { FlowiseClient } = require("flowise-sdk");

async function main() {
  const client = new FlowiseClient({ baseUrl: process.env.EVALGATE_SERVER, apiKey: process.env.EVALGATE_API_KEY });
  const asked = { chatflowId: process.argv[2], question: "is data: żytni\nbread?" };

  const first = await client.createPrediction({ ...asked, streaming: false });
  assert.equal(first.text, `0 ${asked.question}`);

  const events = [];
  for await (const event of await client.createPrediction({ ...asked, streaming: true, chatId: first.chatId })) {
    events.push(event);
  }
  const tokens = events.filter(({ event }) => event === "token").map(({ data }) => data);
  assert.deepEqual([tokens.length > 1, tokens.join("")], [true, `2 ${asked.question}`]);
  assert.deepEqual(events.at(-1), { event: "end", data: "[DONE]" });
  console.log("all held");
}

main();
