// The real binary, serving a scratch folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

// It fails with all that the command said, if that stops before it prints such an address.
export function printedAddress(command, pattern) {
  const said = [];
  return new Promise((resolve, reject) => {
    for (const input of [command.stdout, command.stderr]) {
      createInterface({ input }).on("line", (line) =>
        pattern.test(line) ? resolve(line.match(pattern)[0]) : said.push(line),
      );
    }
    command.on("error", reject).on("close", () => reject(new Error(`The command stopped: ${said.join("\n")}`)));
  });
}

export async function startServer(settings = {}, port = 0) {
  assert(process.env.EVALGATE_BINARY, "Set EVALGATE_BINARY, or use browser-tests/run.");
  const folder = mkdtempSync(join(tmpdir(), "evalgate-browser-"));
  const server = spawn(process.env.EVALGATE_BINARY, ["serve", "--data-dir", folder, "--port", String(port)], {
    env: { EVALGATE_ALLOW_HOSTS: "127.0.0.1", ...settings },
  });
  process.on("exit", () => server.kill());
  const setUpLink = await printedAddress(server, /^http.*\/welcome\?.*/);
  return {
    setUpLink,
    origin: new URL(setUpLink).origin,
    async stop() {
      server.kill("SIGKILL");
      await once(server, "close");
      rmSync(folder, { recursive: true });
    },
  };
}
