import { me } from "../lib/access.js";
import { get, put } from "../lib/api.js";
import { cost, count, plural } from "../lib/format.js";
import { query, setQuery } from "../lib/router.js";
import { button } from "../ui/buttons.js";
import { columnChart } from "../ui/charts.js";
import { formDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { choice, field } from "../ui/forms.js";
import { card, chip, empty, figures, note, page, progress, row } from "../ui/layout.js";
import { table } from "../ui/tables.js";

/** @type {Record<string, string>} */
const PURPOSES = { live: "Live", evaluation: "Tests", scoring: "Live scoring", judge: "Judge (outside the budget)" };

/** @type {Record<string, [heading: string, key: (row: UsageRow) => string]>} */
const GROUPINGS = {
  model: ["Model", (it) => it.model],
  flow: ["Flow", (it) => it.flowName ?? "No flow"],
  day: ["Day", (it) => it.day],
};

/** @param {UsageRow[]} rows @param {"calls" | "inputTokens" | "outputTokens" | "costUsd" | "unpricedCalls"} key */
const sum = (rows, key) => rows.reduce((total, it) => total + (it[key] ?? 0), 0);

/** A call with no price is not free, so a total that lacks some says so. @param {UsageRow[]} rows */
function spent(rows) {
  const unpriced = sum(rows, "unpricedCalls");
  if (unpriced > 0 && unpriced === sum(rows, "calls")) return "Not known";
  return `${unpriced ? "At least " : ""}${cost(sum(rows, "costUsd"))}`;
}

export async function usagePage() {
  const filter = query();
  /** @type {{rows: UsageRow[], budget: Budget}} */
  const { rows, budget } = await get("/usage", { from: filter.from, to: filter.to });
  const changed = () => setQuery(filter);
  const filters = h(
    "div",
    "row filters",
    field(filter, "from", "From", { kind: "date", changed }),
    field(filter, "to", "To", { kind: "date", changed }),
    choice(
      filter,
      "by",
      "Group by",
      Object.entries(GROUPINGS).map(([key, [heading]]) => [key, heading]),
      { changed },
    ),
  );
  const [heading, keyOf] = GROUPINGS[filter.by ?? "model"];
  /** @type {Map<string, UsageRow[]>} */
  const groups = new Map();
  for (const it of rows) {
    const key = `${keyOf(it)} ${it.purpose}`;
    groups.set(key, [...(groups.get(key) ?? []), it]);
  }
  const judged = rows.filter((it) => it.purpose === "judge");
  return page(
    {
      title: "Usage and budget",
      about: "What this workspace's model calls have used. Without dates, the last 30 days, in UTC.",
    },
    budgetCard(budget),
    filters,
    !rows.length
      ? empty("gauge", "No model calls in this period", "Live traffic, tests and judges are each counted here.")
      : [
          figures([
            ["Flows and tests", spent(rows.filter((it) => it.purpose !== "judge"))],
            ["Judges", spent(judged)],
            ["Calls", count(sum(rows, "calls"))],
            ["Tokens", count(sum(rows, "inputTokens") + sum(rows, "outputTokens"))],
          ]),
          card(
            "Tokens by day",
            null,
            columnChart("Tokens by day. Group the table by day for the figures.", daily(rows), count),
          ),
          table(
            [...groups.keys()].sort().map((key) => groups.get(key) ?? []),
            [
              [heading, ([first]) => keyOf(first)],
              ["For", ([first]) => PURPOSES[first.purpose]],
              ["Calls", (it) => count(sum(it, "calls")), "number"],
              ["Input tokens", (it) => count(sum(it, "inputTokens")), "number"],
              ["Output tokens", (it) => count(sum(it, "outputTokens")), "number"],
              ["Cost", spent, "number"],
            ],
          ),
        ],
  );
}

/** Every day up to the last that has calls, and at least a week of them. @param {UsageRow[]} rows */
function daily(rows) {
  const DAY = 86_400_000;
  const times = rows.map((it) => Date.parse(it.day));
  const last = times.reduce((a, b) => Math.max(a, b));
  const first = times.reduce((a, b) => Math.min(a, b), last - 6 * DAY);
  return Array.from({ length: (last - first) / DAY + 1 }, (_, index) => {
    const those = rows.filter((_row, at) => times[at] === first + index * DAY);
    return {
      label: new Date(first + index * DAY).toISOString().slice(5, 10),
      value: sum(those, "inputTokens") + sum(those, "outputTokens"),
    };
  });
}

/** @param {Budget} budget */
function budgetCard({ monthlyUsd, action, spentUsd, unpricedCalls, state }) {
  const edit = () => {
    const values = { monthlyUsd, action };
    formDialog(
      {
        title: "Monthly budget",
        submit: "Save",
        action: () => put("/usage/budget", { ...values, monthlyUsd: values.monthlyUsd ?? null }),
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
