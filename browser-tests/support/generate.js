// Writes the types of a server's OpenAPI document. With `--check` it fails if `api.d.ts` is out of date.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { startServer } from "./server.js";

const HEADER = "// `browser-tests/generate` writes this file from the server's Rust types. Do not edit it.\n\n";
const APP_TYPES = new URL("../api.d.ts", import.meta.url);
const CLIENT_TYPES = new URL("../client/generated.d.ts", import.meta.url);

/** @param {object} document @returns {Promise<string>} */
const typesOf = async (document) => HEADER + astToString(await openapiTS(document, { defaultNonNullable: false }));

const server = await startServer();
const document = await (await fetch(`${server.origin}/api/v1/openapi.json`)).json();
await server.stop();

writeFileSync(CLIENT_TYPES, await typesOf(document));
// The app names only the schemas, so the file that is committed leaves out the routes.
const appTypes = await typesOf({ ...document, paths: {} });
if (process.argv.includes("--check")) {
  assert(readFileSync(APP_TYPES, "utf8") === appTypes, "api.d.ts is out of date. Run browser-tests/generate.");
} else {
  writeFileSync(APP_TYPES, appTypes);
}
