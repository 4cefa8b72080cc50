//! The definition of a flow: a start, ordered steps, and optional post-processing.

mod blueprint;
mod classifier;
mod command;
mod command_line;
pub mod diff;
mod effect;
mod examples;
mod function;
mod generate;
mod http;
mod order;
mod paths;
mod pipeline;
mod reply;
mod route;
mod search;
mod step;
mod tool;

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::blueprint::Blueprint;
pub use self::classifier::{Choice, Classifier, Confidence, Origin};
pub use self::command::Command;
pub use self::command_line::CommandLine;
pub use self::effect::{Effect, Email, InTests};
pub use self::examples::Examples;
pub use self::function::{Function, FunctionRef, Language};
pub use self::generate::Generate;
pub(crate) use self::generate::file_flaw;
pub use self::http::{Body, Http, JsonPath, Method};
pub use self::paths::Paths;
pub use self::pipeline::{Embed, Index, Load, Split};
pub use self::reply::{AnswerKind, Reply};
pub(crate) use self::route::label;
pub use self::route::{Decide, Route, Router};
pub use self::search::{Rerank, Retrieve};
use self::step::Definition;
pub use self::step::{Step, StepKind};
pub use self::tool::{Listing, McpServer, Offer, Stub, Tool};
use crate::connection::{ModelRef, Task};
use crate::limits;
use crate::template::{Scope, Template};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Flow {
    #[serde(default)]
    pub start: Start,
    /// When a flow with a `schedule` start runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// The steps run in order, and the last answer is the flow's.
    pub steps: Vec<Step>,
    /// This template rewrites the final answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_process: Option<Template>,
    /// A folder, or on a server the name of a knowledge base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub knowledge: Option<String>,
    /// A test runs these steps before each execution, to reset an application. Live traffic does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<Step>,
    /// A test runs these after each execution, even after an Error.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teardown: Vec<Step>,
}

crate::checked_when_read!(Flow);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    #[default]
    Chat,
    Form,
    Webhook,
    Schedule,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = FlowSchedule)]
pub struct Schedule {
    pub cron: String,
    pub timezone: Option<String>,
    #[serde(default)]
    pub input: String,
}

/// Looks at each way through these steps on which no model has tools. It is `None` if there is no such way.
fn goes_outside_without_tools(steps: &[Step]) -> Option<bool> {
    steps.iter().try_fold(false, |earlier, step| match step {
        _ if !step.tools().is_empty() => None,
        Step::Route(router) => router
            .routes
            .iter()
            .filter_map(|route| goes_outside_without_tools(&route.steps))
            .max()
            .map(|it| it || earlier),
        _ => Some(earlier || step.is_outside()),
    })
}

impl Flow {
    /// Stands for an application that runs elsewhere.
    pub fn without_steps() -> Self {
        Self {
            start: Start::Chat,
            schedule: None,
            steps: Vec::new(),
            post_process: None,
            knowledge: None,
            setup: Vec::new(),
            teardown: Vec::new(),
        }
    }

    /// Every step, those inside routes included, in the order in which they are written.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(Step::with_nested)
    }

    /// Like `all_steps`, with those of `setup` and `teardown`.
    pub fn steps_and_hooks(&self) -> impl Iterator<Item = &Step> {
        self.setup.iter().chain(self.all_steps()).chain(&self.teardown)
    }

    pub fn functions(&self) -> impl Iterator<Item = &FunctionRef> {
        self.steps_and_hooks().filter_map(|step| if let Step::Function(step) = step { Some(&step.run) } else { None })
    }

    /// Adds a suite's own steps around those that the flow has.
    pub fn with_hooks(mut self, setup: &[Step], teardown: &[Step]) -> Result<Self, String> {
        self.setup.splice(0..0, setup.iter().cloned());
        self.teardown.extend_from_slice(teardown);
        self.check().map(|()| self)
    }

    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        self.all_steps().flat_map(Step::routes)
    }

    /// The models that a test calls, those that answer first. Reserves are not among them.
    pub fn models(&self) -> impl Iterator<Item = &ModelRef> {
        self.tasks().map(|(model, _)| model)
    }

    /// Each of `models`, with what it is asked to do.
    pub fn tasks(&self) -> impl Iterator<Item = (&ModelRef, Task)> {
        let (answering, others): (Vec<_>, Vec<_>) = self.all_steps().partition(|step| step.answers());
        answering.into_iter().chain(others).filter_map(Step::task)
    }

    /// The first model that could serve as a judge.
    pub fn chat_model(&self) -> Option<&ModelRef> {
        self.tasks().find(|(_, task)| *task == Task::Chat).map(|(model, _)| model)
    }

    pub fn reserves(&self) -> impl Iterator<Item = &ModelRef> {
        self.all_steps().flat_map(|step| step.definition().reserves())
    }

    /// Its `http` steps, and then the requests of its tools.
    pub fn http_steps(&self) -> impl Iterator<Item = &Http> {
        let steps =
            self.steps_and_hooks().filter_map(|step| if let Step::Http(step) = step { Some(step) } else { None });
        steps.chain(self.tools().filter_map(|tool| tool.http.as_ref()))
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.all_steps().flat_map(Step::tools)
    }

    /// Whether a turn can hand the question to an application that runs its own tools, if it has any.
    pub fn calls_an_application(&self) -> bool {
        goes_outside_without_tools(&self.steps) == Some(true)
    }

    /// Says why a case with `toolMocks` must not be sent to the flow's application.
    pub fn mocks_refusal(&self) -> Option<&'static str> {
        (self.calls_an_application() && !self.all_steps().any(|step| step.uses_mocks().is_some())).then_some(
            "this case has `toolMocks`, which the application may ignore, so it was not sent. Give the step \
            `usesMocks: true` if the application takes them, or `usesMocks: false` to run its real tools",
        )
    }

    /// The names of all its tools, if those are known. `listings` has what its MCP servers offer.
    pub fn tool_names(&self, listings: &BTreeMap<String, Listing>) -> Option<Vec<String>> {
        let names: Option<Vec<&[String]>> = self.tools().map(|tool| tool.names(listings)).collect();
        names.filter(|_| !self.calls_an_application()).map(|names| names.concat())
    }

    /// A name that two tools of one step have.
    pub fn doubled_tool<'a>(&'a self, listings: &'a BTreeMap<String, Listing>) -> Option<&'a String> {
        self.all_steps()
            .find_map(|step| if let Step::Generate(step) = step { step.doubled_tool(listings) } else { None })
    }

    /// Every template with the names that it can see, those of its tools included.
    pub fn scoped_templates(&self) -> impl Iterator<Item = (&Template, &'static [&'static str])> {
        let of_tools = self.tools().flat_map(Tool::templates).map(|template| (template, Scope::TOOL_NAMES));
        self.templates().map(|template| (template, Scope::FLOW_NAMES)).chain(of_tools)
    }

    pub fn email_steps(&self) -> impl Iterator<Item = &Email> {
        self.all_steps().filter_map(|step| if let Step::Email(step) = step { Some(step) } else { None })
    }

    pub fn effects(&self) -> impl Iterator<Item = Effect<'_>> {
        self.all_steps().filter_map(Step::effect)
    }

    pub fn retrieves(&self) -> bool {
        self.all_steps().any(|step| matches!(step, Step::Retrieve(_)))
    }

    pub fn runs_a_command(&self) -> bool {
        self.steps_and_hooks().any(|step| matches!(step, Step::Command(_) | Step::Function(_)))
            || self.tools().any(|tool| tool.program().is_some())
    }

    /// The names of the connections that its steps name, but for those of reserves.
    pub fn connections(&self) -> impl Iterator<Item = &str> {
        let others = self.steps_and_hooks().filter_map(|step| step.definition().connection());
        self.models()
            .map(|model| model.connection.as_str())
            .chain(others)
            .chain(self.tools().filter_map(Tool::connection))
    }

    /// The names of the connections that live traffic can reach, those of reserves included.
    pub fn live_connections(&self) -> impl Iterator<Item = &str> {
        self.connections().chain(self.reserves().map(|model| model.connection.as_str()))
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.steps_and_hooks().flat_map(Step::templates).chain(&self.post_process)
    }

    fn check(&self) -> Result<(), String> {
        limits::get().steps.check("the flow", self.steps_and_hooks().count())?;
        if self.setup.iter().chain(&self.teardown).any(|step| !step.step_kind().is_outside() || step.runs_once()) {
            return Err(
                "`setup` and `teardown` take only `http`, `command` and `function` steps, without `once`".to_owned()
            );
        }
        if self.all_steps().filter(|step| step.answers()).last().is_some_and(Step::runs_once) {
            return Err(
                "the last step that answers has `once`, so later turns would get no answer; put a step after it"
                    .to_owned(),
            );
        }
        if (self.start == Start::Schedule) != self.schedule.is_some() {
            return Err(
                "`start: schedule` and `schedule: {cron, timezone}` go together; give both or neither".to_owned()
            );
        }
        if self.is_pipeline() {
            self.check_pipeline()?;
        } else {
            order::check(self)?;
        }
        let mut seen = HashSet::new();
        match self.steps_and_hooks().filter_map(Step::id).find(|id| !seen.insert(*id)) {
            Some(id) => Err(format!("two steps have the id `{id}`; give each its own")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Node;

    fn read(yaml: &str) -> Result<Flow, String> {
        Node::from_yaml(yaml).and_then(|node| node.read()).map_err(|problem| problem.to_string())
    }

    #[track_caller]
    fn check_refused(yaml: &str, expected: &str) {
        let refusal = read(yaml).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }

    #[test]
    fn survives_a_trip_through_json() {
        let yaml = "knowledge: docs\nsteps:\n- retrieve:\n- id: first\n  reply: {text: 3.50}\n\
            - http: {url: 'http://127.0.0.1/', body: {n: 1, q: ['{{ input }}']}, answer: $.a, stub: {a: b}}\n\
            - command: {run: [sh, -c, 'echo ${#1}', '{{ input }}']}\n- generate: {id: g, model: a/b/c}";
        let json = serde_json::to_value(read(yaml).unwrap()).unwrap();
        assert_eq!(
            json["steps"][1]["reply"],
            serde_json::json!({"id": "first", "text": "3.50", "outcome": "answered"})
        );
        assert_eq!(serde_json::to_value(serde_json::from_value::<Flow>(json.clone()).unwrap()).unwrap(), json);
    }

    #[test]
    fn refuses_what_cannot_run() {
        check_refused("steps: []", "no step that answers");
        check_refused("steps:\n- genrate: {}", "line 2: unknown key `genrate`; did you mean `generate`?");
        check_refused("steps:\n- generate: {model: gpt}", "connection/model");
        check_refused("steps:\n- reply:\n    text: '{{ a'", "line 3: the template is not valid");
        check_refused("steps:\n- reply: {text: a}\n  command: {run: [a]}", "its own dash");
        check_refused("steps: [{retrieve: {}}, {reply: {text: a}}]", "add `knowledge`");
        check_refused("steps: [{reply: {id: a, text: a}}, {reply: {id: a, text: a}}]", "two steps have the id");
        check_refused("steps: [{command: {run: [sh, -c, 'echo {{ input }}']}}]", "would run as code");
        check_refused("steps: [{http: {url: 'http://a/', body: '{\"q\": \"{{ input }}\"}'}}]", "keys and values");
        check_refused("steps: [{http: {url: 'a/b'}}]", "http://");
        check_refused("steps: [{rerank: {model: a/b}}, {reply: {text: a}}]", "put a `retrieve` before it");
        check_refused("steps: [{decide: {model: a/b}}, {reply: {text: a}}]", "guesses the next `route`");
        check_refused("steps: [{load: {urls: ['http://a/']}}, {reply: {text: a}}]", "a pipeline's steps are");
        check_refused("steps: [{split: {}}, {index: {knowledge: a}}]", "a pipeline's steps are");
    }

    fn routed(steps: &str) -> String {
        let routes = format!(
            "[{{id: a, when: a, steps: [{{reply: {{id: r, text: a}}}}]}}, {{id: b, when: b, steps: [{steps}]}}]"
        );
        format!("knowledge: docs\nsteps: [{{route: {{model: router/m, routes: {routes}}}}}]")
    }

    #[test]
    fn refuses_routes_that_cannot_run() {
        check_refused(&routed("{retrieve: {}}"), "the route `b` has no step that answers");
        check_refused(&routed("{reply: {id: r, text: b}}"), "two steps have the id `r`");
        check_refused(&routed("{reply: {text: b}}").replace("when: b", "name: A"), "two routes are called `a`");
        check_refused(&routed("{reply: {text: b}}").replace("when: b, ", ""), "needs `when`");
        check_refused(&routed(&"{reply: {text: b}},".repeat(199)), "EVALGATE_MAX_STEPS");
        check_refused(&routed("{index: {knowledge: a}}"), "a pipeline's steps are");
    }

    #[test]
    fn sees_the_steps_inside_routes() {
        let flow = read(&routed(
            "{retrieve: {embeddings: embedder/m}}, {generate: {model: writer/m, reserves: [spare/m]}}, \
            {http: {connection: app, url: a, method: put}}, {command: {run: [a]}}, \
            {email: {connection: mail, to: '{{ address }}', subject: a, body: b, stub: ok}}",
        ))
        .unwrap();
        assert_eq!(flow.connections().collect::<Vec<_>>(), ["writer", "router", "embedder", "app", "mail"]);
        assert_eq!(flow.reserves().map(ToString::to_string).collect::<Vec<_>>(), ["spare/m"]);
        let effects: Vec<_> = flow.effects().map(|effect| (effect.step, effect.in_tests)).collect();
        assert_eq!(effects, [("http", InTests::Refused), ("email", InTests::Stubbed)]);
        assert!(flow.runs_a_command() && flow.templates().any(|template| template.uses("address")));
    }
}
