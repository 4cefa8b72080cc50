//! The `route` step, and the `decide` step that may spare it its classifier.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Definition, Step};
use crate::connection::{ModelRef, Task};
use crate::folding;
use crate::options::Options;
use crate::text::{self, is_false};

/// A classifier picks one route, whose steps then run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = RouteStep)]
pub struct Router {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    /// Live traffic tries these models in order when the first is down. A test never does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserves: Vec<ModelRef>,
    pub routes: Vec<Route>,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
}

crate::checked_when_read!(Router);

impl Router {
    fn check(&self) -> Result<(), &'static str> {
        match (self.routes.len(), self.routes.iter().filter(|route| route.default).count()) {
            (0, _) => Err("`routes` is empty; add some, each as {id, when, steps}"),
            (_, 2..) => Err("two routes are the `default`; keep one"),
            _ => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Route {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// This tells the classifier which messages belong here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
    /// The classifier picks this route when no other fits. It is never taken for want of an answer.
    #[serde(default, skip_serializing_if = "is_false")]
    pub default: bool,
    #[serde(default)]
    #[schema(no_recursion)]
    pub steps: Vec<Step>,
}

crate::checked_when_read!(Route);

impl Route {
    /// Its id and its name, either of which stands for it in any letter case.
    pub fn labels(&self) -> impl Iterator<Item = String> {
        let name = self.name.as_deref().map(label).filter(|name| *name != label(&self.id));
        [label(&self.id)].into_iter().chain(name)
    }

    fn check(&self) -> Result<(), String> {
        if self.id.is_empty() || !self.id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err("a route's `id` takes letters, digits, `-`, `_` and `.`; put other words in `name`".to_owned());
        }
        if !self.default && self.when.iter().chain(&self.name).all(|words| text::is_blank(words)) {
            return Err(format!("the route `{}` needs `when`, which tells the classifier what belongs there", self.id));
        }
        Ok(())
    }
}

pub(crate) fn label(written: &str) -> String {
    folding::fold(written.trim())
}

/// This step makes a cheap guess at the next route.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schema(as = DecideStep)]
pub struct Decide {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    /// The classifier is skipped from this confidence on.
    #[serde(default = "Decide::default_threshold")]
    #[schema(minimum = 0, maximum = 1)]
    pub threshold: f64,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
}

crate::checked_when_read!(Decide);

impl Decide {
    fn default_threshold() -> f64 {
        0.9
    }

    fn check(&self) -> Result<(), &'static str> {
        if (0.0..=1.0).contains(&self.threshold) { Ok(()) } else { Err("`threshold` must be from 0 to 1") }
    }
}

impl Definition for Router {
    fn task(&self) -> Option<(&ModelRef, Task)> {
        Some((&self.model, Task::Chat))
    }

    fn reserves(&self) -> &[ModelRef] {
        &self.reserves
    }
}

impl Definition for Decide {
    fn task(&self) -> Option<(&ModelRef, Task)> {
        Some((&self.model, Task::Chat))
    }
}
