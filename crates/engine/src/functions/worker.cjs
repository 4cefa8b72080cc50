// Serves the functions of one JavaScript file to Evalgate: a JSON request on each line in, and its reply on a line out.

const { AsyncLocalStorage } = require("node:async_hooks");
const { writeSync } = require("node:fs");
const { resolve } = require("node:path");
const { createInterface } = require("node:readline");
const { pathToFileURL } = require("node:url");

const LONGEST_LOG = 16_000;

/** @typedef {{id: number, log: string}} Call */
/** @typedef {{id: number, name: string, arguments: unknown[]}} Request */

/** @type {AsyncLocalStorage<Call>} */
const currentCall = new AsyncLocalStorage();
const [writeOut, writeError] = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));

/** A program that the function starts shares this output, so each reply has a mark. @param {object} reply */
const send = (reply) => writeOut(`\nevalgate ${JSON.stringify(reply)}\n`);

/** @param {unknown} error */
function describe(error) {
  const frames = error instanceof Error ? (error.stack ?? "").split("\n") : [];
  return {
    summary: String(error),
    trace: frames
      .filter((line) => !/\[eval\]|node:/.test(line))
      .slice(1)
      .join("\n"),
  };
}

// What is printed during a call goes to that call's log, and anything else to standard error.
process.stdout.write = process.stderr.write = (
  /** @type {string | Uint8Array} */ piece,
  /** @type {any[]} */ ...rest
) => {
  const call = currentCall.getStore();
  if (!call) return writeError(piece, ...rest);
  if (call.log.length < LONGEST_LOG) call.log += Buffer.from(piece).toString();
  rest.find((it) => typeof it === "function")?.();
  return true;
};

// An exception in a timer or a forgotten promise belongs to the call that caused it.
process.on("uncaughtException", (error) => {
  const call = currentCall.getStore();
  if (call) return send({ ...call, error: describe(error) });
  writeSync(2, `${error}\n`);
  process.exit(1);
});

/** @param {Record<string, any>} functions @param {Request} request */
function serve(functions, { id, name, arguments: given }) {
  const call = { id, log: "" };
  send({ id, started: true });
  currentCall.run(call, async () => {
    try {
      const value = await functions[name](...given);
      send({ ...call, value });
    } catch (error) {
      send({ ...call, error: describe(error) });
    }
  });
}

async function main() {
  const file = resolve(process.argv.pop() ?? "");
  // A child that the function forks would otherwise run this script again.
  process.execArgv = [];
  const loaded = await import(pathToFileURL(file).href);
  const functions = { ...loaded.default, ...loaded };
  send({ id: 0, value: Object.keys(functions).filter((name) => typeof functions[name] === "function") });
  createInterface({ input: process.stdin })
    .on("line", (line) => serve(functions, JSON.parse(line)))
    .on("close", () => process.exit(0));
}

main().catch((error) => send({ id: 0, error: describe(error) }));
