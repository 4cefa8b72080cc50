// Marks judged answers right or wrong, one key for each. The judge's verdict comes only with the reply to a label.

import { summary } from "../evaluators/fields.js";
import { get, post } from "../lib/api.js";
import { plural, show } from "../lib/format.js";
import { query } from "../lib/router.js";
import { button, linkButton } from "../ui/buttons.js";
import { h, redraw } from "../ui/dom.js";
import { captioned, card, columns, disclosure, empty, muted, notice, page, row } from "../ui/layout.js";
import { spread, stack, text, tight } from "../ui/layout.js";
import { outcome } from "../ui/results.js";

const [BATCH, MOST] = [10, 100];

/** @param {Visit} visit */
export async function reviewPage({ id, signal }) {
  const path = `/evaluators/${id}`;
  const [current, previous] = [stack(), h("div", { class: "stack", role: "status" })];
  /** @type {Set<string>} By their text, as several runs may hold the same answer. */
  const skipped = new Set();
  const textOf = (/** @type {QueueItem} */ it) => JSON.stringify([it.input, it.vars, it.answer]);
  let [labelled, isBusy] = [0, false];

  /** @returns {Promise<QueueItem[]>} */
  async function drawItems() {
    const limit = Math.min(MOST, BATCH + skipped.size);
    const { items } = await get(`${path}/queue`, { evaluationId: query().evaluation, limit });
    return items.filter((/** @type {QueueItem} */ it) => !skipped.has(textOf(it)));
  }

  /** @type {[Evaluator, QueueItem[]]} */
  let [evaluator, items] = await Promise.all([get(path), drawItems()]);

  /** A second key must not label an answer that is not on show yet. @param {string} key @param {string} name @param {() => Promise<unknown>} action */
  function keyed(key, name, action) {
    const element = button(name, async () => {
      if (isBusy) return;
      isBusy = true;
      await action().finally(() => (isBusy = false));
    });
    element.append(h("kbd", { "aria-hidden": "true" }, key));
    return Object.assign(element, { ariaKeyShortcuts: key });
  }

  /** @param {QueueItem} it @param {string} label */
  async function send(it, label) {
    /** @type {{verdict: Score}} */
    const { verdict } = await post(`${path}/labels`, { item: it.item, label });
    const [agrees, other] = [
      (verdict.result === "Pass") === (label === "right"),
      label === "right" ? "wrong" : "right",
    ];
    redraw(
      previous,
      notice(
        agrees ? "plain" : "warn",
        spread(
          row(
            `You marked the last answer ${label}. The judge ${agrees ? "agrees" : "disagrees"}:`,
            outcome(verdict.result),
          ),
          keyed("U", `I meant ${other}`, () => send(it, other)),
        ),
        verdict.message && h("p", "text small", verdict.message),
      ),
    );
  }

  /** @param {string | null} label */
  async function answer(label) {
    if (label) await send(items[0], label).then(() => labelled++);
    else skipped.add(textOf(items[0]));
    items = items.length > 1 ? items.slice(1) : await drawItems();
    draw();
  }

  function draw() {
    const tally = `${plural(labelled, "answer")} labelled`;
    const advice = labelled
      ? `${tally}.`
      : "Answers come from recent evaluations that used this judge. Run one, or import labels.";
    redraw(
      current,
      items.length
        ? card(
            "Is this answer right?",
            muted(tally),
            shown(items[0]),
            row(
              keyed("R", "Right", () => answer("right")),
              keyed("W", "Wrong", () => answer("wrong")),
              keyed("S", "Skip", () => answer(null)),
            ),
          )
        : empty("check", "Nothing is left to review", advice, linkButton("See how the judge does", path)),
    );
  }

  const element = stack(current, previous);
  /** @param {KeyboardEvent} event */
  function press({ key, repeat, ctrlKey, metaKey, altKey, target }) {
    const isTyping = target instanceof Element && target.closest("input, select, textarea, dialog");
    if (repeat || ctrlKey || metaKey || altKey || isTyping) return;
    [...element.querySelectorAll("button")].find((it) => it.ariaKeyShortcuts === key.toUpperCase())?.click();
  }
  document.addEventListener("keydown", press, { signal });
  draw();
  return page(
    {
      title: `Review ${evaluator.name}`,
      about: "Answers are drawn at random. Your labels measure the judge, and change no result or gate.",
      back: [path, evaluator.name],
    },
    captioned("A right answer meets this", text(summary(evaluator))),
    element,
  );
}

/** @param {QueueItem} item */
function shown({ input, history, vars, expected, answer, passages }) {
  return [
    history.length > 0 &&
      disclosure(
        "Earlier turns",
        history.map((turn) => captioned(turn.role, text(turn.content))),
      ),
    columns(
      tight(
        input && captioned("Question", text(input)),
        Object.keys(vars).length > 0 && captioned("Variables", h("pre", {}, show(vars))),
        expected && captioned("Expected", text(expected)),
      ),
      h("div", "step", captioned("Answer", text(answer))),
    ),
    passages.length > 0 &&
      disclosure(
        "Passages",
        passages.map((passage) => h("div", "step", text(passage))),
      ),
  ];
}
