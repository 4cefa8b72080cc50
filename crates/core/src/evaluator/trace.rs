//! The rules that look at what a flow did on its way to the answer: `route` and `source`.

use super::finding::{Aim, Finding};
use super::list::{Found, Match, quoted};
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject};
use crate::challenge::Sought;
use crate::execution::KnownRoute;
use crate::knowledge::Address;
use crate::stage::Basis;
use crate::template::Scope;
use crate::{folding, text};

#[derive(Debug)]
pub(super) struct RouteRule {
    value: Operand,
    aim: Aim,
    wanted: Match,
}

impl RouteRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        Ok(Self { value: spec.value_or_expected()?, aim, wanted: spec.list_match()?.unwrap_or(Match::Any) })
    }

    /// A misspelt route is never taken, which under `not` would pass.
    fn expected<'a>(&self, subject: &Subject<'a>) -> Result<Vec<&'a KnownRoute>, String> {
        let values = self.value.render_items(subject.scope, self.aim)?.items;
        let routes = &subject.execution.routes;
        if routes.is_empty() {
            return Err(format!("The route {} is expected, but the flow has no routes.", quoted(&values)));
        }
        let ids: Vec<&str> = routes.iter().map(|route| route.id.as_str()).collect();
        let find = |value: &String| {
            let route = routes.iter().find(|route| route.is_called(value));
            route.ok_or_else(|| format!("The case expects the {}.", text::unknown("route", value, &ids)))
        };
        values.iter().map(find).collect()
    }
}

impl Look for RouteRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let expected = self.expected(subject)?.into_iter().map(|route| route.id.clone());
        let taken = subject.execution.routes.iter().filter(|route| route.taken);
        let taken: Vec<String> = taken.map(|route| route.id.clone()).collect();
        let found = Found::among(expected.collect(), |id| taken.iter().any(|taken| taken == id));
        Ok(match found.holds(self.wanted) {
            true => Finding::new(true, format!("The route taken is {}", quoted(&taken))),
            false => {
                Finding::new(false, format!("The route taken is {}, not {}", quoted(&taken), quoted(&found.missing)))
            }
        })
    }

    fn reads(&self) -> Reads {
        Reads::Execution
    }

    fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        let expected = self.expected(subject).ok()?;
        let met = expected.iter().copied().find(|route| route.taken);
        let taken = met.or_else(|| subject.execution.route());
        let expected = met.or(expected.first().copied())?.id.clone();
        Some(Basis::Route { expected, taken: taken.map(|route| route.id.clone()) })
    }
}

#[derive(Debug)]
pub(super) struct SourceRule {
    value: Operand,
    aim: Aim,
    wanted: Match,
}

impl SourceRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        Ok(Self { value: spec.value_or_expected()?, aim, wanted: spec.list_match()?.unwrap_or(Match::usual_for(aim)) })
    }

    /// A document with a URL is required by a part of that URL or by its whole name, and banned by a part of either.
    fn names(&self, value: &str, Address { name, url }: &Address) -> bool {
        let value = folding::fold(value.trim());
        let is_named = match (url, self.aim) {
            (Some(_), Aim::Require) => *name == value || name.ends_with(&format!("/{value}")),
            _ => name.contains(&value),
        };
        is_named || url.as_ref().is_some_and(|url| url.contains(&value))
    }

    fn rank(&self, subject: &Subject<'_>, value: &str) -> Option<u32> {
        let mut places = (1..).zip(subject.execution.cited_passages());
        places.find(|(_, passage)| self.names(value, &Address::of(passage))).map(|(place, _)| place)
    }

    /// Says why a value could not have been cited, whatever the question.
    fn obstacle(&self, subject: &Subject<'_>, values: &[String]) -> Option<String> {
        let execution = subject.execution;
        // Another route may retrieve, which only the blueprint can tell.
        let may_retrieve =
            execution.blueprint.as_ref().is_some_and(|it| !it.documents.is_empty() && !execution.routes.is_empty());
        if !execution.has_retrieved() && !may_retrieve {
            return Some("The flow retrieves no documents".to_owned());
        }
        if execution.passages.iter().any(|passage| passage.source.is_empty()) {
            return Some("The application does not name the source of every passage".to_owned());
        }
        // An application's documents are not known.
        let blueprint = execution.blueprint.as_ref().filter(|it| !it.documents.is_empty())?;
        let unknown = values.iter().find(|value| !blueprint.documents.iter().any(|it| self.names(value, it)))?;
        Some(format!("No document of the knowledge has {} in its name or URL", quoted(std::slice::from_ref(unknown))))
    }
}

impl Look for SourceRule {
    fn banned(&self, scope: &Scope) -> Vec<Sought> {
        let values = self.value.render_items(scope, self.aim).ok().filter(|_| self.aim == Aim::Ban);
        values.into_iter().flat_map(|values| values.items).map(Sought::Source).collect()
    }

    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let values = self.value.render_items(subject.scope, self.aim)?.items;
        let found = Found::among(values, |value| self.rank(subject, value).is_some());
        let obstacle = (!found.holds(self.wanted)).then(|| self.obstacle(subject, &found.missing)).flatten();
        Ok(match obstacle {
            Some(obstacle) => {
                Finding::unreadable(self.aim, format!("No source has {}. {obstacle}", quoted(&found.missing)))
            }
            None => found.finding(self.wanted, "A source has", "No source has"),
        })
    }

    fn reads(&self) -> Reads {
        Reads::Execution
    }

    fn basis(&self, subject: &Subject<'_>) -> Option<Basis> {
        let values = self.value.render_items(subject.scope, self.aim).ok()?.items;
        Some(Basis::Source { rank: values.iter().filter_map(|value| self.rank(subject, value)).min() })
    }
}
