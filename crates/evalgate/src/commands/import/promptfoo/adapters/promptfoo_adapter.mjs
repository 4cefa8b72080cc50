// Lets Evalgate call code that was written for promptfoo. Each line at the end is one function of the suite.

import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

/** @typedef {Record<string, any>} Fields */

// A provider prints this, so that an assertion can be given the output as the structure that it was.
const STRUCTURED = "[the output is structured]";
/** @type {Fields} */
const settings = {};

/** The code runs in the folder of promptfoo's config, from where it may open files. @param {Fields} given */
export function configure(given) {
  Object.assign(settings, given);
  process.chdir(resolve(fileURLToPath(import.meta.url), "..", given.folder));
}

/** @param {Fields} spec */
async function load({ file, name }) {
  const loaded = await import(pathToFileURL(resolve(file)).href);
  const main = loaded.default?.default ?? loaded.default;
  const found = name ? (loaded[name] ?? main?.[name]) : main;
  if (typeof found !== "function") throw new Error(`${file} exports no ${name ?? "default"} function`);
  return found;
}

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** @param {Fields} stored @returns {Fields} */
const variables = (stored) => ({ ...stored.promptfooVars });

/** @param {Fields} spec */
export async function provider(spec) {
  const instance = new (await load(spec))({ id: spec.id, config: { ...spec.config, basePath: process.cwd() } });
  return async (/** @type {string} */ text, /** @type {Fields} */ { vars, sessionId, traceparent }) => {
    const given = { ...variables(vars), ...(settings.hasSessions && { sessionId }) };
    const { output, error, tokenUsage, cost } = await instance.callApi(text, { vars: given, traceparent });
    if (error || output == null) throw new Error(error || "the provider returned no `output`");
    if (typeof output !== "string") console.log(STRUCTURED);
    const usage = { inputTokens: tokenUsage?.prompt, outputTokens: tokenUsage?.completion, costUsd: cost };
    return { answer: asText(output), ...(Object.values(usage).some((it) => it != null) && { usage }) };
  };
}

/** @param {string} text @returns {Fields[] | null} */
function chatIn(text) {
  try {
    const chat = JSON.parse(text);
    return Array.isArray(chat) && chat.at(-1)?.role ? chat : null;
  } catch {
    return null;
  }
}

/** @param {Fields} spec */
export async function prompt(spec) {
  const render = await load(spec);
  return async (/** @type {string} */ _, /** @type {Fields} */ { vars }) => {
    const result = await render({ vars: variables(vars), provider: spec.provider, config: {} });
    if (Object.keys(result?.config ?? {}).length)
      throw new Error("the prompt's function returned a `config`; put those settings in the suite");
    const text = asText(result?.prompt ?? result);
    const earlier = chatIn(text) ?? [{ role: "user", content: text }];
    const last = earlier.pop();
    if (last?.role !== "user" || typeof last.content !== "string")
      throw new Error("the prompt's function must return text, or a chat that ends with the user's text");
    return { text: chatIn(text) ? JSON.stringify(chatIn(text), null, 2) : text, earlier, last: last.content };
  };
}

/** @param {{answer: string, messages: Fields[], toolCalls: Fields[] | null, steps: Fields[]}} material */
function outputOf({ answer, messages, toolCalls, steps }) {
  if (settings.isSimulated) {
    const said = messages.filter(({ role }) => role === "user" || role === "assistant");
    return said.map((it) => `${it.role === "user" ? "User" : "Assistant"}: ${it.content ?? ""}`).join("\n---\n");
  }
  if (toolCalls?.length && !answer)
    return toolCalls.map((it) => ({ type: "function", function: { name: it.name, arguments: asText(it.arguments) } }));
  return settings.hasJsonOutput || steps.some(({ log }) => log?.includes(STRUCTURED)) ? JSON.parse(answer) : answer;
}

/** One line is an expression, which may follow declarations. @param {string} code */
function compiled(code) {
  const build = (/** @type {string} */ body) => new Function("output", "context", body);
  if (code.trimEnd().includes("\n")) return build(code);
  const line = code.trim().replace(/;+$/, "");
  const starts = /^(const|let|var)\s/.test(line) ? [...line.matchAll(/;/g)].map(({ index }) => index + 1) : [0];
  for (const start of starts.reverse()) {
    try {
      const last = line.slice(start);
      build(`return ${last}`);
      return build(`${line.slice(0, start)} return ${last}`);
    } catch {
      // That semicolon stands inside a text or a block.
    }
  }
  return build(line);
}

/**
 * An assertion that reads what Evalgate does not have must give an Error, and never a verdict.
 * @param {object} object @param {string} path @param {string[]} names
 */
function withhold(object, path, names) {
  for (const name of names) {
    const get = () => {
      throw new Error(`Evalgate does not give an assertion \`${path}.${name}\``);
    };
    Object.defineProperty(object, name, { get });
  }
}

/** @param {Fields} spec */
export async function assertion(spec) {
  const check = "code" in spec ? compiled(spec.code) : await load(spec);
  return async (/** @type {any} */ material) => {
    const vars = variables(material.vars);
    const context = { vars, test: { vars }, config: spec.config };
    withhold(context, "context", ["prompt", "provider", "providerResponse", "logProbs", "metadata", "trace"]);
    withhold(context.test, "context.test", ["metadata", "description", "options", "assert"]);
    const result = await check(outputOf(material), context);
    if (typeof result !== "number") return result;
    if (Number.isNaN(result)) throw new Error("the assertion returned NaN");
    return { pass: spec.threshold === undefined ? result > 0 : result >= spec.threshold, score: result };
  };
}
