//! The gate's rules on a part of the results: the cases with one tag, or one evaluator's mean score.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use super::{Count, Gate, NoRegression, ObjectionCode, Verdict};
use crate::breakdown::{Breakdown, MOST_GROUPS, MeanEvidence};
use crate::score::Counts;
use crate::text;

/// Adding up scores of exactly 0.8 can give a mean that is a hair below it.
const ROUNDING_ERROR: f64 = 1e-12;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartRules {
    /// Each tag has the percentage of its cases that must pass.
    pub tags: BTreeMap<String, f64>,
    /// Each evaluator's name has its least mean score.
    pub means: BTreeMap<String, f64>,
}

/// A gate with all its rules. One with no rule on a part is written, and so hashed, as a `Gate` is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct FullGate {
    pub overall: Gate,
    pub parts: PartRules,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Gate)]
struct Written {
    /// The percentage that must pass. It is 100 by default.
    #[serde(default = "Gate::full_marks")]
    #[schema(minimum = 0, maximum = 100)]
    threshold: f64,
    #[serde(default)]
    count: Count,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    no_regression: Option<NoRegression>,
    /// Each tag has the percentage of its cases that must pass.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    tags: BTreeMap<String, f64>,
    /// Each evaluator's name has its least mean score.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    means: BTreeMap<String, f64>,
}

impl PartRules {
    pub fn is_empty(&self) -> bool {
        self.tags.is_empty() && self.means.is_empty()
    }

    pub fn check(&self) -> Result<(), String> {
        if self.tags.len().max(self.means.len()) > MOST_GROUPS {
            return Err(format!("a gate has at most {MOST_GROUPS} `tags`, and as many `means`"));
        }
        if self.tags.keys().chain(self.means.keys()).any(|name| text::is_blank(name)) {
            return Err("a name in the gate's `tags` or `means` is blank; fill it in".to_owned());
        }
        // 1 is far more often meant as all, and would let nearly anything through.
        let is_percentage = |threshold: f64| threshold == 0.0 || (threshold > 1.0 && threshold <= 100.0);
        if let Some((tag, _)) = self.tags.iter().find(|(_, threshold)| !is_percentage(**threshold)) {
            return Err(format!("the threshold of the tag `{tag}` is a percentage up to 100: write 90, not 0.9"));
        }
        match self.means.iter().find(|(_, least)| !least.is_finite()) {
            Some((name, _)) => Err(format!("the least mean of `{name}` must be a number")),
            None => Ok(()),
        }
    }

    /// Whether something might pass these that would not pass `earlier`.
    pub fn is_lower_than(&self, earlier: &Self) -> bool {
        let is_lower = |now: &BTreeMap<String, f64>, then: &BTreeMap<String, f64>| {
            then.iter().any(|(name, then)| now.get(name).is_none_or(|now| now < then))
        };
        is_lower(&self.tags, &earlier.tags) || is_lower(&self.means, &earlier.means)
    }

    /// `cases` is how many the run set out to ask.
    pub(crate) fn findings(&self, results: &Breakdown, cases: u64) -> Vec<(ObjectionCode, Option<(Verdict, String)>)> {
        let unfinished = cases.saturating_sub(results.whole_cases);
        let of_tags = self
            .tags
            .iter()
            .map(|(tag, threshold)| (ObjectionCode::Tag, of_tag(tag, *threshold, results.cases_tagged(tag))));
        let of_means = (self.means.iter())
            .map(|(name, least)| (ObjectionCode::Mean, of_mean(name, *least, results.mean_of(name), unfinished)));
        of_tags.chain(of_means).collect()
    }
}

fn of_tag(tag: &str, threshold: f64, cases: Counts) -> Option<(Verdict, String)> {
    if cases.total == 0 {
        return Some((
            Verdict::Undecided,
            format!("The gate has a rule for the tag `{tag}`, and no such case was asked."),
        ));
    }
    let rule = format!("The threshold of {threshold}% for the tag `{tag}`");
    Gate { threshold, ..Gate::default() }.shortfall_of(&rule, cases)
}

fn of_mean(name: &str, least: f64, evidence: MeanEvidence, unfinished: u64) -> Option<(Verdict, String)> {
    let MeanEvidence { mean, missing, is_share } = evidence;
    let needs = format!("`{name}` needs a mean score of {least}");
    let Some(mean) = mean else {
        return Some((Verdict::Undecided, format!("{needs}, and it gave no case a number.")));
    };
    let (known, unknown) = (mean.cases as f64, (missing + unfinished) as f64);
    let at_best = (mean.value * known + unknown) / (known + unknown);
    let is_bounded = unknown == 0.0 || (is_share && least <= 1.0);
    if is_bounded && at_best < least - ROUNDING_ERROR {
        let shown = (mean.value * 1000.0 + 1e-9).floor() / 1000.0;
        Some((Verdict::Failed, format!("{needs}, and has {shown} over {}.", text::count(mean.cases, "case"))))
    } else {
        (missing > 0)
            .then(|| (Verdict::Undecided, format!("{needs}, and has no score for {}.", text::count(missing, "case"))))
    }
}

impl FullGate {
    pub fn with_threshold(self, threshold: f64) -> Self {
        Self { overall: Gate { threshold, ..self.overall }, ..self }
    }

    /// Drops `noRegression` unless there is something to compare with.
    pub fn comparing(self, has_baseline: bool) -> Self {
        Self { overall: Gate { no_regression: self.no_regression.filter(|_| has_baseline), ..self.overall }, ..self }
    }
}

impl Deref for FullGate {
    type Target = Gate;

    fn deref(&self) -> &Gate {
        &self.overall
    }
}

impl From<Gate> for FullGate {
    fn from(overall: Gate) -> Self {
        Self { overall, parts: PartRules::default() }
    }
}

impl TryFrom<Written> for FullGate {
    type Error = String;

    fn try_from(Written { threshold, count, no_regression, tags, means }: Written) -> Result<Self, String> {
        let gate = Self { overall: Gate { threshold, count, no_regression }, parts: PartRules { tags, means } };
        gate.overall.check()?;
        gate.parts.check().map(|()| gate)
    }
}

impl From<FullGate> for Written {
    fn from(FullGate { overall, parts: PartRules { tags, means } }: FullGate) -> Self {
        Self { threshold: overall.threshold, count: overall.count, no_regression: overall.no_regression, tags, means }
    }
}

impl PartialSchema for FullGate {
    fn schema() -> RefOr<Schema> {
        Written::schema()
    }
}

impl ToSchema for FullGate {
    fn name() -> std::borrow::Cow<'static, str> {
        Written::name()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        Written::schemas(schemas);
    }
}
