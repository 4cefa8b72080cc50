//! The steps of a flow. Each is written as its kind, with its fields beneath.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use strum::VariantArray;

use super::{
    Command, Decide, Effect, Email, Embed, Function, Generate, Http, Index, Load, Reply, Rerank, Retrieve, Route,
    Router, Split, Tool,
};
use crate::connection::{ModelRef, Task};
use crate::document::{Vetted, read_vetted};
use crate::template::Template;

/// What the planner, the gate and the reports need to know of a kind of step.
pub(super) trait Definition {
    /// Whether its output becomes the answer.
    fn answers(&self) -> bool {
        false
    }

    /// The model that a test calls, and what that model must be able to do.
    fn task(&self) -> Option<(&ModelRef, Task)> {
        None
    }

    /// The fallback models for live traffic.
    fn reserves(&self) -> &[ModelRef] {
        &[]
    }

    /// The connection that it uses, apart from that of its model.
    fn connection(&self) -> Option<&str> {
        None
    }

    fn templates(&self) -> Vec<&Template> {
        Vec::new()
    }

    fn outside_effect(&self) -> Option<Effect<'_>> {
        None
    }

    fn has_stub(&self) -> bool {
        false
    }

    /// Says why it cannot do what its author meant.
    fn flaw(&self) -> Option<String> {
        None
    }
}

/// Each line has the key that users write, the variant of `Step`, and the struct with the step's fields.
macro_rules! steps {
    ($($key:ident => $variant:ident($definition:ident),)*) => {
        #[derive(Debug, Clone, Serialize)]
        #[serde(rename_all = "camelCase")]
        #[allow(clippy::large_enum_variant, reason = "a flow has few steps, and a box would change a public type")]
        pub enum Step {
            $($variant($definition),)*
        }

        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, VariantArray)]
        #[serde(rename_all = "camelCase")]
        pub enum StepKind {
            $($variant,)*
        }

        impl StepKind {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($key),)*
                }
            }
        }

        impl Step {
            pub fn step_kind(&self) -> StepKind {
                match self {
                    $(Self::$variant(_) => StepKind::$variant,)*
                }
            }

            pub fn id(&self) -> Option<&str> {
                match self {
                    $(Self::$variant(step) => step.id.as_deref(),)*
                }
            }

            fn id_mut(&mut self) -> &mut Option<String> {
                match self {
                    $(Self::$variant(step) => &mut step.id,)*
                }
            }

            pub(super) fn definition(&self) -> &dyn Definition {
                match self {
                    $(Self::$variant(step) => step,)*
                }
            }
        }

        /// A step has one of these kinds as its key, with the step's fields beneath.
        #[derive(utoipa::ToSchema)]
        #[serde(deny_unknown_fields)]
        #[allow(dead_code, reason = "it only describes how a step is written")]
        struct WrittenStep {
            $($key: Option<$definition>,)*
            /// The step's id may stand beside its kind, as well as under it.
            id: Option<String>,
        }

        #[derive(Deserialize)]
        #[serde(field_identifier, rename_all = "camelCase")]
        enum Key {
            $($variant,)*
            Id,
        }

        impl Key {
            /// Reads nothing if the key is `id`.
            fn read_step<'de, A: MapAccess<'de>>(self, map: &mut A) -> Result<Option<Step>, A::Error> {
                match self {
                    $(Self::$variant => map.next_value().map(Step::$variant).map(Some),)*
                    Self::Id => Ok(None),
                }
            }
        }
    };
}

steps! {
    generate => Generate(Generate),
    reply => Reply(Reply),
    http => Http(Http),
    command => Command(Command),
    function => Function(Function),
    retrieve => Retrieve(Retrieve),
    rerank => Rerank(Rerank),
    route => Route(Router),
    decide => Decide(Decide),
    email => Email(Email),
    load => Load(Load),
    split => Split(Split),
    embed => Embed(Embed),
    index => Index(Index),
}

crate::described_as!(Step => WrittenStep);

impl StepKind {
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Http | Self::Command | Self::Function)
    }
}

impl Step {
    /// The name of its kind.
    pub fn kind(&self) -> &'static str {
        self.step_kind().name()
    }

    /// Its id, or else its kind.
    pub fn label(&self) -> &str {
        self.id().unwrap_or(self.kind())
    }

    /// Whether its output becomes the answer.
    pub fn answers(&self) -> bool {
        self.definition().answers()
    }

    /// Whether it hands the work to code that Evalgate does not see into.
    pub fn is_outside(&self) -> bool {
        self.step_kind().is_outside() && !self.has_stub()
    }

    /// The tools that it offers a model.
    pub fn tools(&self) -> &[Tool] {
        if let Self::Generate(generate) = self { &generate.tools } else { &[] }
    }

    pub fn runs_once(&self) -> bool {
        match self {
            Self::Http(Http { once, .. })
            | Self::Command(Command { once, .. })
            | Self::Function(Function { once, .. }) => *once,
            _ => false,
        }
    }

    pub fn uses_mocks(&self) -> Option<bool> {
        match self {
            Self::Http(Http { uses_mocks, .. })
            | Self::Command(Command { uses_mocks, .. })
            | Self::Function(Function { uses_mocks, .. }) => *uses_mocks,
            _ => None,
        }
    }

    /// Whether it can say what it has spent.
    pub fn reports_usage(&self) -> bool {
        match self {
            Self::Http(step) => step.paths().usage.is_some(),
            Self::Command(step) => step.paths().usage.is_some(),
            _ => matches!(self, Self::Function(_)),
        }
    }

    pub fn routes(&self) -> &[Route] {
        if let Self::Route(router) = self { &router.routes } else { &[] }
    }

    /// This step, then all those inside its routes.
    pub fn with_nested(&self) -> impl Iterator<Item = &Step> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let step = stack.pop()?;
            stack.extend(step.routes().iter().flat_map(|route| &route.steps).rev());
            Some(step)
        })
    }

    pub fn task(&self) -> Option<(&ModelRef, Task)> {
        self.definition().task()
    }

    pub fn effect(&self) -> Option<Effect<'_>> {
        self.definition().outside_effect()
    }

    pub fn has_stub(&self) -> bool {
        self.definition().has_stub()
    }

    /// Says why the step cannot do what its author meant. Only a step that an earlier release stored can have a flaw.
    pub fn flaw(&self) -> Option<String> {
        self.definition().flaw().or_else(|| self.templates().into_iter().find_map(Vetted::flaw))
    }

    /// The step's own templates, without those of the steps inside its routes.
    pub fn templates(&self) -> Vec<&Template> {
        self.definition().templates()
    }
}

impl Vetted for Step {
    /// Written by hand because `id` may stand beside the kind as well as under it.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }

    fn flaw(&self) -> Option<String> {
        Step::flaw(self)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_vetted(deserializer)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, such as `generate: {model: …}` or `retrieve: {}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let mut id = None::<String>;
        let mut step = None;
        while let Some(key) = map.next_key::<Key>()? {
            let Some(read) = key.read_step(&mut map)? else {
                id = map.next_value()?;
                continue;
            };
            if step.replace(read).is_some() {
                return Err(de::Error::custom("this step has two kinds; start each step with its own dash"));
            }
        }
        let mut step = step.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Unit, &self))?;
        if step.id().zip(id.as_deref()).is_some_and(|(under, beside)| under != beside) {
            return Err(de::Error::custom("this step has two ids; keep one"));
        }
        if id.is_some() {
            *step.id_mut() = id;
        }
        Ok(step)
    }
}
