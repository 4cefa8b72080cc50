//! How each tag and each evaluator's mean score changed between two runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::SideCase;
use crate::breakdown::Groups;
use crate::mean::{Mean, Moments};
use crate::stats::{self, Change, Pairs};
use crate::tag;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct TagChange {
    pub tag: String,
    pub pairs: Pairs,
    pub p_value: f64,
    /// The p-value after Holm's correction for the number of tags. It decides the verdict.
    pub corrected_p_value: f64,
    pub verdict: Change,
}

/// The means are over the cases that have a score on both sides.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MeanChange {
    /// The evaluator's name.
    pub name: String,
    pub a: f64,
    pub b: f64,
    /// The mean of B's score less A's, case by case.
    pub difference: Mean,
}

#[derive(Debug, Clone, Default)]
pub(super) struct PartPairing {
    tags: Groups<Pairs>,
    /// Each evaluator has A's scores, and their differences to B's.
    means: Groups<(Moments, Moments)>,
}

impl PartPairing {
    /// A case counts under the tags that it has now.
    pub fn add_outcomes(&mut self, now: &SideCase, passed_before: bool, passes_now: bool) {
        self.tags.each_tagged(&now.tags, |pairs| pairs.record(passed_before, passes_now));
    }

    pub fn add_scores(&mut self, then: &SideCase, now: &SideCase) {
        for (name, after) in &now.means {
            if let Some((_, before)) = then.means.iter().find(|(known, _)| known == name)
                && let Some((scores, differences)) = self.means.named(name)
            {
                scores.add(*before);
                differences.add(after - before);
            }
        }
    }

    pub fn tags(&self) -> Vec<TagChange> {
        let p_values: Vec<f64> = self.tags.all.iter().map(|(_, pairs)| pairs.p_value()).collect();
        let tested = self.tags.all.iter().zip(p_values.iter().zip(stats::holm(&p_values)));
        let mut changes: Vec<TagChange> = tested
            .map(|((tag, pairs), (p_value, corrected_p_value))| TagChange {
                tag: tag.clone(),
                pairs: *pairs,
                p_value: *p_value,
                corrected_p_value,
                verdict: pairs.change_at(corrected_p_value),
            })
            .collect();
        changes.sort_by_cached_key(|change| tag::key(&change.tag));
        changes
    }

    pub fn means(&self) -> Vec<MeanChange> {
        let change = |(name, (scores, differences)): &(String, (Moments, Moments))| {
            let (a, difference) = (scores.mean()?.value, differences.mean()?);
            Some(MeanChange { name: name.clone(), a, b: a + difference.value, difference })
        };
        self.means.all.iter().filter_map(change).collect()
    }
}
