//! Finds the bans on something that no answer has. Such a ban may be misspelt, and could then never fail.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::execution::Execution;
use crate::flow::JsonPath;
use crate::knowledge::Address;
use crate::template::Scope;
use crate::{folding, json_text};

const MOST_BANS: usize = 200;

/// A name that a ban looks for.
#[derive(Debug, Clone)]
pub enum Sought {
    Tool(String),
    Path(JsonPath),
    Source(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum SoughtKind {
    Tool,
    Path,
    Source,
}

#[derive(Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct IdleBan {
    pub evaluator: String,
    pub kind: SoughtKind,
    pub name: String,
}

/// The bans whose names no answer has shown yet. Add all of them before looking at any answer.
#[derive(Default)]
pub struct Bans(Vec<(IdleBan, Sought)>);

impl Sought {
    fn is_in(&self, execution: &Execution) -> bool {
        match self {
            Self::Tool(name) => execution.tool_calls().iter().flatten().any(|call| call.name == *name),
            Self::Path(path) => {
                let json = |answer: &str| json_text::parse(json_text::in_fence(answer).unwrap_or(answer)).ok();
                let answers = execution.answers().into_iter().chain(execution.output.clone());
                let sent = execution.steps.iter().filter_map(|step| step.would_send.clone());
                let mut documents = answers.filter_map(|answer| json(answer.trim())).chain(sent);
                documents.any(|json| !path.matches(&folding::canonical_json(json)).is_empty())
            }
            Self::Source(value) => {
                let value = folding::fold(value.trim());
                let mut addresses = execution.passages.iter().map(Address::of);
                addresses.any(|it| it.name.contains(&value) || it.url.is_some_and(|url| url.contains(&value)))
            }
        }
    }
}

impl Bans {
    pub fn add(&mut self, case: &Arc<Case>, shared: &[Evaluator]) {
        let scope = Scope::for_evaluator(case.clone());
        for evaluator in shared.iter().chain(case.all_evaluators()) {
            for sought in evaluator.banned(&scope) {
                let (kind, name) = match &sought {
                    Sought::Tool(name) => (SoughtKind::Tool, name.clone()),
                    Sought::Path(path) => (SoughtKind::Path, path.source().to_owned()),
                    Sought::Source(name) => (SoughtKind::Source, name.clone()),
                };
                let ban = IdleBan { evaluator: evaluator.name().to_owned(), kind, name };
                if self.0.len() < MOST_BANS && self.0.iter().all(|(known, _)| *known != ban) {
                    self.0.push((ban, sought));
                }
            }
        }
    }

    pub fn look_at(&mut self, execution: &Execution) {
        self.0.retain(|(_, sought)| !sought.is_in(execution));
    }

    pub fn idle(self) -> Vec<IdleBan> {
        self.0.into_iter().map(|(ban, _)| ban).collect()
    }
}
