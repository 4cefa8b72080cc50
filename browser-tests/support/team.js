// Two people who are signed in to one bakery, for the tests of a file.

import { after, before } from "node:test";
import { bakery } from "./bakery.js";
import { startWorld } from "./world.js";

/** Calls `ready` before the first test. `a` is the owner, and `b` is an admin. */
export function withTwoPeople(ready) {
  let world;
  before(async () => {
    world = await startWorld();
    const a = await world.owner();
    const make = bakery(a, world.model);
    await make.connection();
    await ready({ world, a, b: await world.colleague(a, "admin"), make });
  });
  after(() => world.stop());
}
