//! What makes a config's tests more than single questions: a simulated user, sessions, and traces.

use evalgate_core::text;
use serde_json::{Value, json};

use super::models::Named;
use super::source::Item;
use super::template::{Plain, Vars};
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

const SIMULATED_USER: &str = "promptfoo:simulated-user";

/// How the tests talk to a provider. A flow is the same for all cases, so all tests must agree.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Style {
    pub simulation: Option<Simulation>,
    /// Each test gets a new `sessionId`.
    pub has_sessions: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Simulation {
    /// Each turn sends the whole chat.
    Stateless,
    /// Each turn sends only the user's last message.
    Stateful,
}

impl Style {
    /// `layers` are `defaultTest` and one test.
    pub fn of(layers: &[&Item]) -> Self {
        let is_stateful = |user: Item| {
            user.get("config").and_then(|it| it.get("stateful")).is_some_and(|it| it.node.to_json() == true)
        };
        let new_session = fixed_regex!(r"^\s*\(?\{\s*\.\.\.vars,\s*sessionId:\s*context\.uuid,?\s*\}\)?\s*$");
        let transform = layers.iter().rev().find_map(|layer| layer.get("options")?.get("transformVars"));
        Self {
            simulation: user_of(layers)
                .map(|user| if is_stateful(user) { Simulation::Stateful } else { Simulation::Stateless }),
            has_sessions: transform.is_some_and(|code| code.as_text().is_some_and(|code| new_session.is_match(code))),
        }
    }

    /// The keys of a test, and of its `options`, that this style has read.
    pub fn keys(self, test: &Item) -> (Option<&'static str>, Option<&'static str>) {
        let has_sessions = Self::of(&[test]).has_sessions && self.has_sessions;
        (self.simulation.and(user_of(&[test])).map(|_| "provider"), has_sessions.then_some("transformVars"))
    }
}

fn user_of(layers: &[&Item]) -> Option<Item> {
    let provider = layers.iter().rev().find_map(|layer| layer.get("provider"))?;
    (provider.as_text().or(provider.text("id")) == Some(SIMULATED_USER)).then_some(provider)
}

/// The case's `simulatedUser`, if the test has one.
pub fn simulated_user(layers: &[&Item], vars: &Vars, context: &mut Context) -> Result<Option<Value>, Refusal> {
    let Some(item) = user_of(layers) else { return Ok(None) };
    let user = Named::read(&item, context)?;
    user.check_settings(&["instructions", "maxTurns", "stateful"], context);
    if vars.contains_key("initialMessages") {
        context.findings.gap(item.refuse("`initialMessages` were left out; give the case a `history` and `turns`"));
    }
    let written = user.setting("instructions")?.unwrap_or_else(|| "{{instructions}}".to_owned());
    let instructions = Plain::parse(&written).and_then(|it| it.render(vars).ok()).filter(|it| !text::is_blank(it));
    let instructions = instructions.ok_or_else(|| item.refuse("this simulated user has no plain `instructions`"))?;
    context.findings.note(
        "A simulated user that has not ended the conversation at `maxTurns` fails its case. promptfoo scores it as it stands.",
    );
    Ok(Some(filled(json!({"instructions": instructions, "maxTurns": user.setting::<u32>("maxTurns")?}))))
}

/// The suite's `traces`, if the config listens for spans.
pub fn traces(config: &Item) -> Option<Value> {
    let tracing = config.get("tracing")?.node.to_json();
    (tracing["enabled"] == true).then(|| filled(json!({"port": tracing["otlp"]["http"]["port"]})))
}
