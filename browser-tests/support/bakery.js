// Records for a test to start from, made through the API.

import { setTimeout as pause } from "node:timers/promises";
import { FACTS } from "./model.js";

export const asking = (model, system = "You answer for a bakery.") => ({
  steps: [{ generate: { model: `local/${model}`, system } }],
});

export const ASSISTANT = {
  steps: [
    {
      route: {
        model: "local/large",
        routes: [
          { id: "help", name: "Help", when: "A question about the bakery.", ...asking("large") },
          {
            id: "other",
            name: "Off topic",
            default: true,
            steps: [{ reply: { text: "I cannot help with that.", outcome: "fallback" } }],
          },
        ],
      },
    },
  ],
};

export function bakery({ api }, model) {
  const made = {
    connection: () =>
      api("POST", "/credentials", {
        name: "local",
        provider: "openai",
        baseUrl: model.url,
        retries: 0,
        prices: { large: { input: 2.5, output: 10 }, small: { input: 0.15, output: 0.6 } },
      }),
    flow: (name, flowData = asking("large"), type = "CHATFLOW") => api("POST", "/chatflows", { name, type, flowData }),
    draft: (flow, flowData) => api("PUT", `/flow-drafts/${flow.id}`, { flowData }),
    evaluator: (fields = { name: "Has the fact", type: "contains" }) => api("POST", "/evaluators", fields),
    /** It fails vague answers, but for the one about refunds. */
    judge: () => made.evaluator({ name: "Helpful", type: "judge", rubric: "Gives the fact.", model: "local/large" }),
    gate: (flow, dataset, evaluators, more) =>
      api("PUT", `/flow-drafts/${flow.id}/settings`, {
        publishGate: { enabled: true, datasetId: dataset.id, evaluatorIds: evaluators.map((it) => it.id), ...more },
      }),
    ask: (flow, question) => api("POST", `/prediction/${flow.id}`, { question }),

    dataset(name, facts = FACTS) {
      const rows = Buffer.from(JSON.stringify(facts.map(([input, , expected]) => ({ input, expected })))).toString(
        "base64",
      );
      return api("POST", "/datasets/set", {
        name,
        csvFile: `data:application/json;base64,${rows},filename:cases.json`,
      });
    },

    start: (name, dataset, flows, evaluators, more) =>
      api("POST", "/evaluations", {
        name,
        datasetId: dataset.id,
        chatflowId: flows.map((it) => it.id),
        selectedSimpleEvaluators: evaluators.map((it) => it.id),
        ...more,
      }),

    async finished(run) {
      while ((await api("GET", `/evaluations/${run.id}?limit=1`)).status === "pending") await pause(50);
      return run;
    },

    evaluate: async (...order) => made.finished(await made.start(...order)),
  };
  return made;
}
