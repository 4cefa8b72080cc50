// What must hold on every page and dialog.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";

const AXE = readFileSync(new URL("../node_modules/axe-core/axe.min.js", import.meta.url), "utf8");

async function violations(page, options) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  const found = await page.evaluate(
    async (given) => (await axe.run(document, { resultTypes: ["violations"], ...given })).violations,
    options,
  );
  return found
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 200)}`));
}

function overflowing(page) {
  return page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll(".dialog-body, .table:not(.grid)")]
      .filter((element) => element.scrollWidth > element.clientWidth + 1)
      .map((element) => `too wide: ${element.className || "page"}`),
  );
}

/** Runs axe in light and dark, and checks that nothing is too wide for a phone. SCREENSHOTS names a folder for pictures. */
export async function inspect(page, name) {
  const picture = async (look) =>
    process.env.SCREENSHOTS &&
    page.screenshot({
      path: join(process.env.SCREENSHOTS, `${look}-${name.replace(/\W+/g, "-")}.png`),
      fullPage: (await page.locator("dialog").count()) === 0,
    });
  const faults = [...(await violations(page, {})), ...(await overflowing(page))];
  await picture("wide");
  await page.emulateMedia({ colorScheme: "dark" });
  // The scheme changes nothing but colours.
  faults.push(
    ...(await violations(page, {
      runOnly: { type: "tag", values: ["cat.color"] },
      rules: { "color-contrast-enhanced": { enabled: false } },
    })),
  );
  await picture("dark");
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 390, height: 844 });
  faults.push(...(await overflowing(page)));
  await picture("phone");
  await page.setViewportSize({ width: 1440, height: 900 });
  assert.deepEqual(faults, [], `${name}: ${faults.join("\n")}`);
}
