//! Each provider with each prompt is a variant.

use std::rc::Rc;

use evalgate_core::connection::{Provider, Task};
use evalgate_core::run::MAX_VARIANTS;
use evalgate_core::text;
use serde_json::{Map, Value, json};

use super::code::{Role, Script};
use super::conversation::{Simulation, Style};
use super::http::Service;
use super::models::{Model, Named};
use super::prompts::{Message, Prompt};
use super::source::Item;
use super::template::{Plain, SESSION_ID, Vars, root};
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

pub struct Variants<'a> {
    pub all: Vec<Variant<'a>>,
    /// The variable that becomes each case's input.
    pub input: Option<String>,
    /// Every variable, or field of one, that a plain template prints.
    pub paths: Vec<String>,
    /// The variables that hold images.
    pub images: Vec<String>,
    pub style: Style,
}

pub struct Variant<'a> {
    name: String,
    target: Rc<Target>,
    prompt: &'a Prompt,
    /// All that it sends and is plain, the question first.
    templates: Vec<Plain>,
    /// The adapter's function that writes the prompt.
    writer: Option<String>,
    simulation: Option<Simulation>,
}

enum Target {
    Echo,
    Model(Model),
    Service(Service),
    /// It has the adapter's function.
    Code(String),
}

pub fn combine<'a>(providers: &Item, prompts: &'a [Prompt], style: Style, context: &mut Context) -> Variants<'a> {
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
            let provider = json!({"provider": {"id": named.id, "label": named.label}});
            let writer =
                prompt.script.as_ref().map(|it| context.adapters.add(it.language, Role::Prompt, it.spec(provider)));
            let variant = Variant {
                name,
                target: target.clone(),
                prompt,
                templates: Vec::new(),
                writer,
                simulation: style.simulation,
            };
            all.extend(context.findings.keep(variant.checked()));
        }
    }
    for Variant { name, .. } in all.split_off(all.len().min(MAX_VARIANTS)) {
        let message =
            format!("`{name}` was left out, as a suite has at most {MAX_VARIANTS} variants; split the config");
        context.findings.gap(providers.refuse(message));
    }
    let mut paths: Vec<String> = Vec::new();
    for path in all.iter().flat_map(|variant| &variant.templates).flat_map(Plain::paths) {
        let is_made_by_evalgate = path == SESSION_ID && style.has_sessions;
        if !is_made_by_evalgate && paths.iter().all(|known| known != path) {
            paths.push(path.to_owned());
        }
    }
    // Jinja that was not rewritten reads every variable by its own name.
    let is_all_plain =
        prompts.iter().flat_map(Prompt::messages).all(|it| it.plain().is_some()) && style.simulation.is_none();
    let is_whole = |name: &&String| *name == root(name) && paths.iter().filter(|path| root(path) == *name).count() == 1;
    let usual = |name: &&String| ["input", "question", "query", "prompt", "message"].contains(&name.as_str());
    let input = paths.iter().filter(is_whole).find(usual).or(paths.iter().find(is_whole)).filter(|_| is_all_plain);
    let first = prompts.first();
    for odd in prompts
        .iter()
        .filter(|it| first.is_some_and(|first| (&first.images, first.remembers) != (&it.images, it.remembers)))
    {
        context
            .findings
            .gap(odd.origin.refuse("all prompts get the same images and earlier turns here; split the config"));
    }
    let variants = Variants {
        input: input.cloned(),
        all,
        paths,
        images: first.map(|it| it.images.clone()).unwrap_or_default(),
        style,
    };
    if variants.all.iter().any(Variant::has_json_output) && !variants.has_json_output() {
        context
            .findings
            .note("Only some providers have a JSON Schema, so an assertion's code is given every answer as text.");
    }
    variants
}

fn target(named: &Named, context: &mut Context) -> Result<Target, Refusal> {
    if named.id == "echo" {
        named.check_settings(&[], context);
        Ok(Target::Echo)
    } else if let Some(script) = Script::named(&named.id, &named.origin) {
        let script = script?;
        let config = named.config.as_ref().map_or_else(|| json!({}), |config| config.node.to_json());
        if fixed_regex!(r#""file://|\{\{|"pythonExecutable""#).is_match(&config.to_string()) {
            let message = "this `config` is passed on as written, so a file, a template or a `pythonExecutable` in it does nothing";
            context.findings.gap(named.origin.refuse(message));
        }
        let spec = script.spec(json!({"id": named.id, "config": config}));
        Ok(Target::Code(context.adapters.add(script.language, Role::Provider, spec)))
    } else if Service::is_named(named) {
        Service::read(named, context).map(Target::Service)
    } else {
        Model::read(named, Task::Chat, context).map(Target::Model)
    }
}

impl Variants<'_> {
    pub fn has_json_output(&self) -> bool {
        self.all.iter().all(Variant::has_json_output)
    }

    pub fn is_conversation(&self) -> bool {
        self.all.iter().any(|variant| variant.prompt.remembers)
    }

    /// The suite's `flow` or `flows`.
    pub fn flows(&self) -> (String, Value) {
        let flow = |variant: &Variant<'_>| json!({"steps": variant.steps(self.input.as_deref())});
        match self.all.as_slice() {
            [only] => ("flow".to_owned(), flow(only)),
            all => ("flows".to_owned(), Map::from_iter(all.iter().map(|it| (it.name.clone(), flow(it)))).into()),
        }
    }
}

impl Variant<'_> {
    /// Refuses a prompt that its target cannot be given, and finds its templates.
    fn checked(self) -> Result<Self, Refusal> {
        let prompt = self.prompt;
        let own: Vec<Plain> = prompt.messages().filter_map(Message::plain).cloned().collect();
        let is_text_only = prompt.images.is_empty() && !prompt.remembers;
        let can_be_sent = if self.sends_chat() { is_text_only && self.chat(None).is_some() } else { true };
        let templates = match (&*self.target, prompt.user.plain()) {
            _ if self.simulation.is_some() && prompt.is_chat => None,
            (Target::Model(_), _) => (self.simulation.is_none() || prompt.script.is_none()).then_some(own),
            (Target::Echo | Target::Code(_), _) => can_be_sent.then_some(own),
            (Target::Service(service), _) if self.sends_chat() => {
                service.templates_beside_chat().filter(|_| can_be_sent).map(|others| [own, others].concat())
            }
            (Target::Service(service), text) => text.map(|text| service.templates(text)),
        };
        let refusal = || {
            prompt.origin.refuse(format!("`{}` was left out, as its provider cannot be given such a prompt", self.name))
        };
        Ok(Self { templates: templates.ok_or_else(refusal)?, ..self })
    }

    fn sends_chat(&self) -> bool {
        self.prompt.is_chat || self.simulation.is_some()
    }

    fn has_json_output(&self) -> bool {
        matches!(&*self.target, Target::Model(model) if model.settings.has_json_output())
    }

    /// An expression for the list of messages that promptfoo gives a provider. With a simulated user, the prompt is
    /// the system message.
    fn chat(&self, input: Option<&str>) -> Option<String> {
        let Prompt { system, earlier, user, .. } = self.prompt;
        let said = |role: &str, content: &str| format!("{{\"role\": \"{role}\", \"content\": {content} }}");
        let written = |role: &str, message: &Message| Some(said(role, &message.plain()?.to_expression(input)));
        let turn = said("user", "input");
        Some(match self.simulation {
            Some(Simulation::Stateless) => format!("([{}] + history + [{turn}]) | list", written("system", user)?),
            Some(Simulation::Stateful) => format!("[{turn}]"),
            None => {
                let system = system.iter().map(|system| written("system", system));
                let all =
                    system.chain(earlier.iter().map(|(role, it)| written(role, it))).chain([written("user", user)]);
                format!("[{}]", all.collect::<Option<Vec<_>>>()?.join(", "))
            }
        })
    }

    fn steps(&self, input: Option<&str>) -> Vec<Value> {
        let chat = self.chat(input).filter(|_| self.sends_chat());
        let text = match (&chat, &self.writer) {
            (Some(chat), _) => format!("{{{{ ({chat}) | tojson(indent=2) }}}}"),
            (None, Some(_)) => "{{ steps.prompt.text }}".to_owned(),
            (None, None) => self.prompt.user.to_jinja(input),
        };
        let writing = self.writer.iter().map(|run| json!({"function": {"id": "prompt", "run": run, "once": true}}));
        let asking = match &*self.target {
            Target::Echo => vec![json!({"reply": {"text": text}})],
            Target::Code(run) => vec![json!({"function": {"run": run, "input": text}})],
            Target::Service(service) => service.steps(self.prompt.user.plain(), chat.as_deref(), input),
            Target::Model(model) => vec![json!({"generate": self.generate(model, input)})],
        };
        writing.chain(asking).collect()
    }

    fn generate(&self, Model { reference, settings, .. }: &Model, input: Option<&str>) -> Value {
        let Prompt { system, earlier, user, .. } = self.prompt;
        let (system, user) = if self.simulation.is_some() { (Some(user), None) } else { (system.as_ref(), Some(user)) };
        let earlier: Vec<Value> =
            earlier.iter().map(|(role, it)| json!({"role": role, "content": it.to_jinja(input)})).collect();
        let messages = if self.writer.is_some() {
            Some("{{ steps.prompt.earlier }}".into())
        } else {
            (!earlier.is_empty()).then(|| Value::from(earlier))
        };
        filled(json!({
            "model": reference,
            "system": system.map(|system| system.to_jinja(input)),
            "messages": messages,
            "prompt": user.map(|user| user.to_jinja(input)),
            "temperature": settings.temperature,
            "maxTokens": settings.max_tokens,
            "options": settings.options(),
            "tools": Some(&settings.tools).filter(|tools| !tools.is_empty()),
        }))
    }

    /// Why promptfoo would send something else for these variables: it looks for structure in the rendered text.
    pub fn difference(&self, vars: &Vars) -> Option<&'static str> {
        let texts: Vec<String> = self.templates.iter().filter_map(|template| template.render(vars).ok()).collect();
        let question = self.prompt.user.plain().and_then(|question| question.render(vars).ok())?;
        if self.sends_chat() && matches!(*self.target, Target::Service(_)) {
            return None;
        }
        let json = |text: &str| serde_json::from_str::<Value>(text).ok();
        let is_structure = |text: &String| json(text).is_some_and(|json| json.is_object() || json.is_array());
        match &*self.target {
            Target::Service(_) if texts.iter().any(is_structure) => {
                Some("promptfoo sends this test's JSON as data in the body, and Evalgate as text")
            }
            Target::Model(_) if text::is_blank(&question) => {
                Some("this test's prompt is blank, which is an Error here")
            }
            Target::Model(_) if self.sends_chat() => None,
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
