// A program that knows the server only through a client generated from its OpenAPI document. `tsc` checks every field.

import createClient from "openapi-fetch";

/** @import { components, paths } from "./generated.js" */
/** @typedef {components["schemas"]} Schemas */

/** @template Reply @param {Promise<{data?: Reply, error?: Schemas["Error"]}>} request @returns {Promise<Reply>} */
async function replyTo(request) {
  const { data, error } = await request;
  if (data === undefined) throw new Error(`${error?.code}: ${error?.message}`);
  return data;
}

/**
 * Runs two cases through a flow that repeats its input.
 * @param {string} origin @param {string} key
 */
export async function evaluate(origin, key) {
  /** @type {import("openapi-fetch").Client<paths>} */
  const client = createClient({ baseUrl: origin, headers: { Authorization: `Bearer ${key}` } });
  const flowData = { steps: [{ reply: { text: "{{ input }}" } }] };
  const flow = await replyTo(client.POST("/api/v1/chatflows", { body: { name: "Parrot", flowData } }));
  const evaluator = await replyTo(client.POST("/api/v1/evaluators", { body: { name: "Same", type: "exact" } }));
  const dataset = await replyTo(client.POST("/api/v1/datasets/set", { body: { name: "Loaves" } }));
  for (const input of ["rye", "spelt"]) {
    await replyTo(client.POST("/api/v1/datasets/rows", { body: { datasetId: dataset.id, input, output: "rye" } }));
  }

  const body = { datasetId: dataset.id, chatflowId: [flow.id], selectedSimpleEvaluators: [evaluator.id] };
  const { id } = await replyTo(client.POST("/api/v1/evaluations", { body }));
  const read = () => replyTo(client.GET("/api/v1/evaluations/{id}", { params: { path: { id } } }));
  let evaluation = await read();
  while (evaluation.status === "pending") {
    await new Promise((resolve) => setTimeout(resolve, 50));
    evaluation = await read();
  }

  const [variant] = evaluation.variants;
  /** @type {{verdict: Schemas["Verdict"], passed: number, objections?: string[], results: Schemas["Outcome"][]}} */
  const found = {
    verdict: variant.verdict,
    passed: variant.cases.passed,
    objections: variant.objections?.map((objection) => objection.code),
    results: evaluation.results.map((row) => row.scores[0].result),
  };
  return found;
}
