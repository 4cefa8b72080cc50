import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { evaluate } from "./client/evaluate.js";
import { startWorld } from "./support/world.js";

let world;
before(async () => (world = await startWorld()));
after(() => world.stop());

test("a generated client starts an evaluation and reads its typed results", async () => {
  const owner = await world.owner();
  const { permissions } = await owner.api("GET", "/auth/me");
  const { apiKey } = await owner.api("POST", "/apikey", { keyName: "client", permissions });
  assert.deepEqual(await evaluate(new URL(world.setUpLink).origin, apiKey), {
    verdict: "failed",
    passed: 1,
    objections: ["threshold"],
    results: ["Pass", "Fail"],
  });
});
