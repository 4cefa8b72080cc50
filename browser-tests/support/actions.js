// What a person does and sees.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export const dialog = (page) => page.locator("dialog[open]").last();
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const labelled = (scope, name) => scope.getByLabel(name, { exact: true });
export const press = (scope, name) => button(scope, name).click();
export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();

export async function open(page, path) {
  await page.goto(path);
  await page.locator("main:not([aria-busy]) h1").waitFor();
}

/** A boolean ticks a box, and text is typed or chosen. */
export async function fillIn(scope, values) {
  for (const [label, value] of Object.entries(values)) {
    const control = labelled(scope, label).and(scope.locator("input, select, textarea"));
    if (typeof value === "boolean") await control.setChecked(value);
    else if (await control.evaluate((element) => element.tagName === "SELECT"))
      await control.selectOption({ label: value });
    else await control.fill(value);
  }
}

/** Fills in the dialog on top, and waits until it has closed and the page is drawn again. */
export async function submit(page, name, values = {}) {
  const id = await dialog(page).getAttribute("aria-labelledby");
  await fillIn(dialog(page), values);
  await press(dialog(page), name);
  await page.locator(`dialog[aria-labelledby=${id}]`).waitFor({ state: "detached" });
  await page.locator("main:not([aria-busy])").waitFor();
}

/** Presses Tab until the control has the focus, and then the key. */
export async function tabTo(page, control, key) {
  await control.waitFor();
  for (let presses = 0; !(await control.evaluate((element) => element === document.activeElement)); presses++) {
    assert(presses < 120, `Tab never reaches ${control}`);
    await page.keyboard.press("Tab");
  }
  if (key) await page.keyboard.press(key);
}

/** Waits until there are exactly that many. */
export async function seeCount(locator, count) {
  if (count > 0) await locator.nth(count - 1).waitFor();
  await locator.nth(count).waitFor({ state: "detached" });
}

export const file = (name, text) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(text) });

export const region = (scope, name) => scope.getByRole("region", { name, exact: true });

/** Does something that starts a download, and gives its name and its text. */
export async function downloaded(page, act) {
  const [download] = await Promise.all([page.waitForEvent("download"), act()]);
  return { name: download.suggestedFilename(), text: readFileSync(await download.path(), "utf8") };
}

/** Keeps the page's next request of that method and address waiting, until the function that this gives is called. */
export async function holdRequest(page, method, address) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(address, async (route) => {
    if (route.request().method() === method) await released;
    await route.fallback();
  });
  return release;
}
