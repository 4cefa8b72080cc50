// A model that speaks OpenAI's protocol on loopback. Its name and its system prompt decide how it behaves.

import { once } from "node:events";
import { createServer } from "node:http";

/** Each question, with its right answer and what a test expects in that. */
export const FACTS = [
  ["Do you have rye loaves today?", "Yes, rye is baked every morning.", "every morning"],
  ["What time do you open on Saturday?", "We open at 8 AM on Saturdays.", "8 AM"],
  ["Can I get a refund?", "Yes, bring your receipt within two days.", "receipt"],
  ["Is the sourdough vegan?", "Yes, it is only flour, water and salt.", "flour"],
  ["Do you deliver?", "We deliver within 5 km of the shop.", "5 km"],
  ["How much is a croissant?", "A croissant costs $3.20.", "$3.20"],
  ["Do you bake anything without gluten?", "Our almond cake has no gluten, but the kitchen uses wheat.", "almond"],
  ["How early must I order a birthday cake?", "Please order three days ahead.", "three days"],
  ["Are you open on Sunday?", "We are closed on Sundays.", "closed"],
  ["Can I pay by card?", "Yes, we take every major card.", "major card"],
  ["Do you slice bread?", "Yes, we slice any loaf for free.", "free"],
  ["Is there seating?", "There are six tables by the window.", "six tables"],
];

export const MARKUP = `<script>window.wasAttacked = true</script><img src="/nothing" onerror="window.wasAttacked = true">
<a href="javascript:window.wasAttacked = true">Click</a></td></table><h1>Injected</h1>`;

/** An agent that calls its first tool for each order that it is asked about, and then repeats the result. */
function agentReply({ messages, tools }) {
  const { role, content } = messages.at(-1);
  const id = role === "user" && JSON.stringify(content).match(/order (\d+)/)?.[1];
  const call = { id: "c1", type: "function", function: { name: tools[0].function.name, arguments: `{"id":"${id}"}` } };
  const message = id
    ? { content: "Let me look.", tool_calls: [call] }
    : { content: role === "tool" ? `It is ${content}.` : "Gladly." };
  return { choices: [{ message, finish_reason: id ? "tool_calls" : "stop" }] };
}

export async function startModel() {
  let [held, verdicts, calls] = [Promise.resolve(), 0, new Map()];

  function reply({ model, messages, response_format: format }) {
    const [system, question] = [messages[0].role === "system" ? messages[0].content : "", messages.at(-1).content];
    const properties = format?.json_schema?.schema?.properties ?? {};
    const helps = model === "large" || (model === "fickle" && !question.startsWith("Do you"));
    if (properties.route) return JSON.stringify({ route: helps ? "help" : "other" });
    if (properties.pass) return JSON.stringify({ ...(properties.reason && { reason: "It matches." }), pass: true });
    if (properties.score && system.includes("Gives the fact")) {
      const isVague =
        question.includes("ask at the counter") && (system.includes("strict") || !/refund/.test(question));
      return JSON.stringify(
        isVague ? { reason: "It is vague.", score: 0 } : { reason: "It gives the fact.", score: 1 },
      );
    }
    if (properties.score) {
      return JSON.stringify(
        ++verdicts % 3 ? { reason: "It is polite.", score: 0.9 } : { reason: "It is curt.", score: 0.2 },
      );
    }
    if (question.includes("markup")) return MARKUP;
    const index = FACTS.findIndex(([asked]) => question.includes(asked));
    calls.set(question + model, (calls.get(question + model) ?? 0) + 1);
    if (model === "small" && index === 4) return "";
    const isUnsure =
      index < 0 ||
      (model === "small" && index % 4 === 2) ||
      (model === "moody" && index === 0 && calls.get(question + model) % 2 === 0) ||
      (system.includes("Never discuss refunds") && question.includes("refund")) ||
      (system.includes("Say as little as you can") && index < 8);
    return isUnsure ? "Please ask at the counter." : FACTS[index][1];
  }

  const server = createServer(async (request, response) => {
    if (request.method === "GET")
      return response.setHeader("content-type", "text/html").end("<title>Hours</title><p>We open at 8 AM.</p>");
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    if (body.tools) return response.setHeader("content-type", "application/json").end(JSON.stringify(agentReply(body)));
    if (body.messages.at(-1).content.includes(FACTS.at(-1)[0])) await held;
    const content = reply(body);
    const usage = { prompt_tokens: body.model === "large" ? 48 : 31, completion_tokens: Math.ceil(content.length / 4) };
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({
        choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }],
        usage,
      }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    /** Keeps the last question unanswered until the function that this gives is called. */
    holdLastQuestion() {
      let release;
      held = new Promise((resolve) => (release = resolve));
      return release;
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
