import { post } from "../lib/api.js";
import { cost, plural } from "../lib/format.js";
import { messageOf } from "../ui/buttons.js";
import { fill, h } from "../ui/dom.js";

/**
 * A line that says what a run would take. `request` gives null while too little is chosen to tell.
 * @param {string} path @param {() => Values | null} request
 */
export function estimateLine(path, request) {
  const element = h("p", { class: "muted small", role: "status" });
  /** @type {string | undefined} */
  let asked;

  async function update() {
    const body = request();
    const key = JSON.stringify(body);
    if (key === asked) return;
    asked = key;
    fill(element, body && "Estimating…");
    if (!body) return;
    const words = await post(path, body).then(sentences, (error) => `There is no estimate. ${messageOf(error)}`);
    if (key === asked) fill(element, words);
  }

  update();
  /** Follows the fields and buttons inside `scope`. @param {HTMLElement} scope */
  function follow(scope) {
    for (const type of ["change", "click"]) scope.addEventListener(type, () => setTimeout(update));
  }
  return { element, update, follow };
}

/** @param {Estimate} estimate */
function sentences({ executions, calls, inputTokens, outputTokens, costUsd, models, hasOutsideSteps }) {
  const unpriced = [...new Set(models.filter((it) => it.costUsd === null).map((it) => it.model))];
  const guesses = models.filter((it) => it.isGuess).length;
  const basis = guesses === 0 ? "from earlier runs" : guesses < models.length ? "partly a guess" : "a rough guess";
  const figures = [
    plural(calls, "call"),
    plural(inputTokens + outputTokens, "token"),
    costUsd !== null && cost(costUsd),
  ];
  return [
    `Estimate for ${plural(executions, "execution")}: `,
    calls ? [h("strong", {}, `about ${figures.filter(Boolean).join(", ")}`), ` (${basis}).`] : "no call to a model.",
    unpriced.length > 0 && ` The cost is not known: there is no price for ${unpriced.join(", ")}.`,
    hasOutsideSteps && " What the services that it calls spend is not counted.",
  ];
}
