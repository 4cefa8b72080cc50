import { me } from "../lib/access.js";
import { get } from "../lib/api.js";
import { cost, count, plural } from "../lib/format.js";
import { query, setQuery } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { columnChart } from "../ui/charts.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { choice, field } from "../ui/forms.js";
import { card, chip, empty, figures, note, page, progress, row } from "../ui/layout.js";
import { saveEdit } from "../ui/saving.js";
import { table } from "../ui/tables.js";

/** @type {Record<string, string>} */
const PURPOSES = { live: "Live", evaluation: "Tests", scoring: "Live scoring", judge: "Judge (outside the budget)" };

/** @type {Record<string, string>} */
const GROUPINGS = { model: "Model", flow: "Flow", day: "Day" };

/** A call with no price is not free, so a total that lacks some says so. @param {UsageSum} sum */
function spent({ costUsd, unpricedCalls }) {
  return costUsd == null ? "Not known" : `${unpricedCalls ? "At least " : ""}${cost(costUsd)}`;
}

export async function usagePage() {
  const filter = query();
  /** @type {Api["UsageView"]} */
  const { totals, budget } = await get("/usage", { from: filter.from, to: filter.to, by: filter.by });
  const changed = () => setQuery(filter);
  const filters = h(
    "div",
    "row filters",
    field(filter, "from", "From", { kind: "date", changed }),
    field(filter, "to", "To", { kind: "date", changed }),
    choice(filter, "by", "Group by", GROUPINGS, { changed }),
  );
  const days = totals.days.map(({ day, tokens }) => ({ label: day.slice("2026-".length), value: tokens }));
  return page(
    {
      title: "Usage and budget",
      about: "What this workspace's model calls have used. Without dates, the last 30 days, in UTC.",
    },
    budgetCard(budget),
    filters,
    !totals.groups.length
      ? empty("gauge", "No model calls in this period", "Live traffic, tests and judges are each counted here.")
      : [
          figures([
            ["Cost of flows and tests", spent(totals.flowsAndTests)],
            ["Cost of judges", spent(totals.judges)],
            ["Calls", count(totals.all.calls)],
            ["Tokens", count(totals.all.tokens)],
          ]),
          card(
            "Tokens by day",
            null,
            columnChart("Tokens by day. Group the table by day for the figures.", days, count),
          ),
          table(totals.groups, [
            [GROUPINGS[filter.by ?? "model"], (it) => it.name || "No flow"],
            ["For", (it) => PURPOSES[it.purpose]],
            ["Calls", (it) => count(it.calls), "number"],
            ["Input tokens", (it) => count(it.inputTokens), "number"],
            ["Output tokens", (it) => count(it.outputTokens), "number"],
            ["Cost", spent, "number"],
          ]),
        ],
  );
}

/** @param {Budget} budget */
function budgetCard(budget) {
  const { monthlyUsd, action, spentUsd, unpricedCalls, state } = budget;
  const edit = () => {
    const values = { monthlyUsd, action };
    formDialog(
      {
        title: "Monthly budget",
        submit: "Save",
        action: () =>
          saveEdit("/usage/budget", budget, values, {
            body: (changes, base) => ({ monthlyUsd: base.monthlyUsd, ...changes }),
          }),
      },
      field(values, "monthlyUsd", "US dollars a month", {
        kind: "number",
        min: 0,
        step: "any",
        hint: "Blank for no budget.",
      }),
      choice(values, "action", "When it is spent", { warn: "Warn", block: "Block model calls" }),
    );
  };
  return card(
    "This month",
    me.isOwner && button("Set budget", edit),
    row(
      h(
        "strong",
        "verdict",
        monthlyUsd == null ? `${cost(spentUsd)} spent, with no budget` : `${cost(spentUsd)} of ${cost(monthlyUsd)}`,
      ),
      state === "near" && chip("Nearly spent", "warn", "alert"),
      state === "over" && chip(action === "block" ? "Spent: calls are blocked" : "Over budget", "bad", "cross"),
    ),
    monthlyUsd != null && progress(spentUsd, monthlyUsd, "Budget spent"),
    unpricedCalls > 0 &&
      note(`This leaves out ${plural(unpricedCalls, "call")} to models with no price. Give prices under Connections.`),
  );
}
