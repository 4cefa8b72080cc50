//! Each provider with each prompt is a variant.

use std::rc::Rc;

use evalgate_core::connection::{Provider, Task};
use evalgate_core::run::MAX_VARIANTS;
use evalgate_core::text;
use serde_json::{Map, Value, json};

use super::http::Service;
use super::models::{Model, Named};
use super::prompts::{Message, Prompt};
use super::source::Item;
use super::template::{Plain, Vars, root};
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

pub struct Variants<'a> {
    pub all: Vec<Variant<'a>>,
    /// The variable that becomes each case's input.
    pub input: Option<String>,
    /// Every variable, or field of one, that a plain template prints.
    pub paths: Vec<String>,
}

pub struct Variant<'a> {
    name: String,
    target: Rc<Target>,
    prompt: &'a Prompt,
    /// All that it sends and is plain, the question first.
    templates: Vec<Plain>,
}

enum Target {
    Echo,
    Model(Model),
    Service(Service),
}

pub fn combine<'a>(providers: &Item, prompts: &'a [Prompt], context: &mut Context) -> Variants<'a> {
    let mut all: Vec<Variant<'_>> = Vec::new();
    for item in providers.each() {
        let read = Named::read(&item, context).and_then(|named| Ok((Rc::new(target(&named, context)?), named)));
        let Some((target, named)) = context.findings.keep(read) else { continue };
        for (index, prompt) in prompts.iter().enumerate() {
            let mut name = named.label.clone().unwrap_or_else(|| named.id.clone());
            if prompts.len() > 1 {
                name = format!("{name}, {}", prompt.label.clone().unwrap_or_else(|| format!("prompt {}", index + 1)));
            }
            // On the command line, a colon stands between a run and its variant.
            name = name.replace("://", " ").replace(':', " ");
            if all.iter().any(|earlier| earlier.name == name) {
                name = format!("{name} ({})", all.len() + 1);
            }
            all.extend(context.findings.keep(Variant::new(name, target.clone(), prompt)));
        }
    }
    for Variant { name, .. } in all.split_off(all.len().min(MAX_VARIANTS)) {
        let message =
            format!("`{name}` was left out, as a suite has at most {MAX_VARIANTS} variants; split the config");
        context.findings.gap(providers.refuse(message));
    }
    let mut paths: Vec<String> = Vec::new();
    for path in all.iter().flat_map(|variant| &variant.templates).flat_map(Plain::paths) {
        if !paths.iter().any(|known| known == path) {
            paths.push(path.to_owned());
        }
    }
    // Jinja that was not rewritten reads every variable by its own name.
    let is_all_plain = prompts.iter().flat_map(|it| it.system.iter().chain([&it.user])).all(|it| it.plain().is_some());
    let is_whole = |name: &&String| *name == root(name) && paths.iter().filter(|path| root(path) == *name).count() == 1;
    let usual = |name: &&String| ["input", "question", "query", "prompt", "message"].contains(&name.as_str());
    let input = paths.iter().filter(is_whole).find(usual).or(paths.iter().find(is_whole)).filter(|_| is_all_plain);
    Variants { input: input.cloned(), all, paths }
}

fn target(named: &Named, context: &mut Context) -> Result<Target, Refusal> {
    if named.id == "echo" {
        named.check_settings(&[], context);
        Ok(Target::Echo)
    } else if Service::is_named(named) {
        Service::read(named, context).map(Target::Service)
    } else {
        Model::read(named, Task::Chat, context).map(Target::Model)
    }
}

impl Variants<'_> {
    /// The suite's `flow` or `flows`.
    pub fn flows(&self) -> (String, Value) {
        let flow = |variant: &Variant<'_>| json!({"steps": [variant.step(self.input.as_deref())]});
        match self.all.as_slice() {
            [only] => ("flow".to_owned(), flow(only)),
            all => ("flows".to_owned(), Map::from_iter(all.iter().map(|it| (it.name.clone(), flow(it)))).into()),
        }
    }
}

impl<'a> Variant<'a> {
    fn new(name: String, target: Rc<Target>, prompt: &'a Prompt) -> Result<Self, Refusal> {
        let plain = || [&prompt.user].into_iter().chain(&prompt.system).filter_map(Message::plain).cloned().collect();
        let templates = match (&*target, prompt.user.plain()) {
            (Target::Model(_), _) => plain(),
            (Target::Echo, _) if !prompt.is_chat => plain(),
            (Target::Service(service), Some(text)) if !prompt.is_chat => service.templates(text),
            _ => {
                return Err(prompt
                    .origin
                    .refuse(format!("`{name}` was left out, as only a model takes such a prompt")));
            }
        };
        Ok(Self { name, target, prompt, templates })
    }

    fn step(&self, input: Option<&str>) -> Value {
        let Prompt { system, user, .. } = self.prompt;
        match &*self.target {
            Target::Echo => json!({"reply": {"text": user.to_jinja(input)}}),
            Target::Service(service) => json!({"http": user.plain().map(|prompt| service.step(prompt, input))}),
            Target::Model(model) => json!({"generate": filled(json!({
                "model": model.reference,
                "system": system.as_ref().map(|system| system.to_jinja(input)),
                "prompt": user.to_jinja(input),
                "temperature": model.temperature,
                "maxTokens": model.max_tokens,
            }))}),
        }
    }

    /// Why promptfoo would send something else for these variables: it looks for structure in the rendered text.
    pub fn difference(&self, vars: &Vars) -> Option<&'static str> {
        let texts: Vec<String> = self.templates.iter().filter_map(|template| template.render(vars).ok()).collect();
        let question = self.prompt.user.plain().and_then(|question| question.render(vars).ok())?;
        let json = |text: &str| serde_json::from_str::<Value>(text).ok();
        let is_structure = |text: &String| json(text).is_some_and(|json| json.is_object() || json.is_array());
        match &*self.target {
            Target::Service(_) if texts.iter().any(is_structure) => {
                Some("promptfoo sends this test's JSON as data in the body, and Evalgate as text")
            }
            Target::Model(_) if text::is_blank(&question) => {
                Some("this test's prompt is blank, which is an Error here")
            }
            Target::Model(_) if self.prompt.is_chat => None,
            Target::Model(_) if json(&question).is_some() || looks_like_messages(&question) => {
                Some("promptfoo reads this test's prompt as a list of messages, and Evalgate as text")
            }
            Target::Model(Model { provider: Provider::Anthropic, .. }) if is_reshaped_for_anthropic(&question) => Some(
                "for Anthropic, promptfoo trims a prompt's lines, drops the blank ones and reads `user:` as a role; \
                Evalgate sends it as written",
            ),
            _ => None,
        }
    }
}

fn looks_like_messages(prompt: &str) -> bool {
    fixed_regex!(r#"(?s)^(?:- role:.*|\{.*\}|\[\s*(?:["{\[0-9-]|true|false|null).*\])$"#).is_match(prompt.trim())
}

fn is_reshaped_for_anthropic(prompt: &str) -> bool {
    let role = fixed_regex!("^(?:system|user|assistant|thinking):");
    prompt.split('\n').any(|line| line.is_empty() || line != line.trim() || role.is_match(line))
}
