// The real binary on a scratch folder, a fake model, and Chromium.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { startModel } from "./model.js";
import { startServer } from "./server.js";

export const OWNER = { name: "Owner", email: "owner@bakery.example", password: "a long password" };

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

function startBrowser() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "Install chromium, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: QUIET });
}

export async function startWorld(settings, port) {
  const [server, model, browser] = await Promise.all([startServer(settings, port), startModel(), startBrowser()]);
  const { origin, setUpLink } = server;

  /** Someone with a browser of their own. `api` calls the server with their cookie. */
  async function visitor(browserOptions) {
    const context = await browser.newContext({
      baseURL: origin,
      viewport: { width: 1440, height: 900 },
      locale: "en-US",
      ...browserOptions,
    });
    context.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 30_000));
    if (process.env.ASSETS) {
      await context.route("**/assets/**", (route) =>
        route.fulfill({ path: join(process.env.ASSETS, route.request().url().split("/assets/")[1]) }),
      );
    }
    const page = await context.newPage();
    const problems = [];
    page.on(
      "console",
      (message) => message.type() === "error" && problems.push(`${message.text()} ${message.location().url}`),
    );
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on(
      "request",
      (request) =>
        new URL(request.url()).origin === (browserOptions?.baseURL ?? origin) ||
        problems.push(`It loaded ${request.url()}`),
    );
    page.on("dialog", (dialog) => dialog.accept());

    async function api(method, path, data) {
      const { me } = await (await context.request.get("/api/v1/auth/session")).json();
      const response = await context.request.fetch(`/api/v1${path}`, {
        method,
        data,
        headers: { "X-CSRF-Token": me?.csrfToken ?? "" },
      });
      assert(response.ok(), `${method} ${path}: ${await response.text()}`);
      return response.json();
    }

    /** Chromium logs each refused request, so a test names the statuses that it caused on purpose. */
    function assertQuiet(...refusals) {
      const logged = problems
        .splice(0)
        .map((problem) => Number(problem.match(/responded with a status of (\d+)/)?.[1]) || problem);
      assert.deepEqual(logged, refusals);
    }

    return { page, api, assertQuiet };
  }

  async function joinBy(link, account, browserOptions) {
    const person = await visitor(browserOptions);
    await person.api("POST", "/auth/accept", { token: new URL(link).searchParams.get("token"), ...account });
    return person;
  }

  return {
    model,
    origin,
    setUpLink,
    visitor,
    owner: () => joinBy(setUpLink, OWNER),
    async colleague(owner, roleId, name = roleId, browserOptions) {
      const { link } = await owner.api("POST", "/invitations", { email: `${name}@bakery.example`, roleId });
      return joinBy(link, { password: OWNER.password }, browserOptions);
    },
    async stop() {
      await browser.close();
      model.stop();
      await server.stop();
    },
  };
}
