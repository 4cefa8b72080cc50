//! The sums that the usage page shows.

use std::collections::BTreeMap;

use evalgate_store::{DailyUsage, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Purpose;

const DAY_SECONDS: i64 = 86_400;

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Grouping {
    #[default]
    Model,
    Flow,
    Day,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageTotals {
    all: UsageSum,
    judges: UsageSum,
    /// All but the judges.
    flows_and_tests: UsageSum,
    /// There is a group for each purpose of each model, flow or day.
    groups: Vec<UsageGroup>,
    /// Every day up to the last that has calls, and at least a week of them.
    days: Vec<DayTokens>,
}

#[derive(Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsageSum {
    calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    tokens: i64,
    /// The cost covers the calls that had a price. It is null if there were calls, and none had.
    cost_usd: Option<f64>,
    unpriced_calls: i64,
}

#[derive(Serialize, ToSchema)]
pub struct UsageGroup {
    name: String,
    #[schema(value_type = Purpose)]
    purpose: String,
    #[serde(flatten)]
    sum: UsageSum,
}

#[derive(Serialize, ToSchema)]
pub struct DayTokens {
    day: String,
    tokens: i64,
}

impl UsageSum {
    fn of<'a>(rows: impl IntoIterator<Item = &'a DailyUsage>) -> Self {
        let mut sum = Self::default();
        let mut cost_usd = 0.0;
        for row in rows {
            sum.calls = sum.calls.saturating_add(row.calls);
            sum.input_tokens = sum.input_tokens.saturating_add(row.input_tokens);
            sum.output_tokens = sum.output_tokens.saturating_add(row.output_tokens);
            sum.unpriced_calls = sum.unpriced_calls.saturating_add(row.unpriced_calls);
            cost_usd += row.cost_usd;
        }
        let cost_usd = (sum.calls == 0 || sum.unpriced_calls < sum.calls).then_some(cost_usd);
        Self { tokens: sum.input_tokens.saturating_add(sum.output_tokens), cost_usd, ..sum }
    }
}

impl UsageTotals {
    pub fn of(rows: &[DailyUsage], grouping: Grouping) -> Self {
        let mut groups = BTreeMap::<(String, &str), Vec<&DailyUsage>>::new();
        let mut days = BTreeMap::<Timestamp, Vec<&DailyUsage>>::new();
        for row in rows {
            let name = match grouping {
                Grouping::Model => row.model.clone(),
                Grouping::Flow => row.flow_name.clone(),
                Grouping::Day => day_name(row.created),
            };
            groups.entry((name, &row.purpose)).or_default().push(row);
            days.entry(row.created).or_default().push(row);
        }
        let last = days.keys().next_back().copied();
        let first = last.zip(days.keys().next()).map(|(last, first)| last.plus_seconds(-6 * DAY_SECONDS).min(*first));
        let every_day =
            std::iter::successors(first, |day| Some(day.plus_seconds(DAY_SECONDS)).filter(|next| Some(*next) <= last));
        let tokens_on = |day| UsageSum::of(days.get(&day).into_iter().flatten().copied()).tokens;
        let is_judge = |row: &&DailyUsage| row.purpose == Purpose::Judge.into_str();
        let group = |((name, purpose), rows): ((String, &str), Vec<_>)| UsageGroup {
            name,
            purpose: purpose.to_owned(),
            sum: UsageSum::of(rows),
        };
        Self {
            all: UsageSum::of(rows),
            judges: UsageSum::of(rows.iter().filter(is_judge)),
            flows_and_tests: UsageSum::of(rows.iter().filter(|row| !is_judge(row))),
            groups: groups.into_iter().map(group).collect(),
            days: every_day.map(|day| DayTokens { day: day_name(day), tokens: tokens_on(day) }).collect(),
        }
    }
}

pub(super) fn day_name(moment: Timestamp) -> String {
    moment.utc().date_naive().to_string()
}
