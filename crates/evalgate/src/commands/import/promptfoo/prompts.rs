//! Reads prompts: texts, chats and functions, in the config or in files.

use std::path::Path;

use evalgate_core::document::Kind;
use evalgate_core::template::{Scope, Template};
use evalgate_core::text;
use serde_json::Value;

use super::code::Script;
use super::source::{Item, extension};
use super::template::Plain;
use super::{Findings, fixed_regex};
use crate::exit::Refusal;
use crate::suite::read_text;

pub struct Prompt {
    pub label: Option<String>,
    pub system: Option<Message>,
    /// The roles and texts of the messages between those two.
    pub earlier: Vec<(String, Message)>,
    pub user: Message,
    /// The variables that hold the images of the user's message.
    pub images: Vec<String>,
    /// It repeats the earlier tests and their answers, which makes the tests one conversation.
    pub remembers: bool,
    /// A function writes it, in a step whose id is `prompt`.
    pub script: Option<Script>,
    /// Whether it is a list of messages, which only a model takes.
    pub is_chat: bool,
    pub origin: Item,
}

#[derive(Clone)]
pub enum Message {
    Plain(Plain),
    /// Nunjucks that Jinja accepts too, and may read otherwise.
    Jinja(String),
}

impl Message {
    fn new(source: &str, origin: &Item, findings: &mut Findings) -> Result<Self, Refusal> {
        if let Some(plain) = Plain::parse(source) {
            return Ok(Self::Plain(plain));
        }
        let template =
            Template::new(source).map_err(|cause| origin.refuse(format!("this prompt was left out: {cause}")))?;
        findings.gap(origin.refuse(
            "this prompt has Nunjucks filters, tags or expressions, now read as Jinja; check that it renders the same",
        ));
        // A flow has names of its own, which would hide variables that are called the same.
        let hidden = Scope::FLOW_NAMES.iter().filter(|name| **name != "vars" && template.uses(name));
        Ok(Self::Jinja(hidden.map(|name| format!("{{% set {name} = vars.{name} %}}")).collect::<String>() + source))
    }

    pub fn plain(&self) -> Option<&Plain> {
        if let Self::Plain(plain) = self { Some(plain) } else { None }
    }

    pub fn to_jinja(&self, input: Option<&str>) -> String {
        match self {
            Self::Plain(plain) => plain.to_jinja(input),
            Self::Jinja(source) => source.clone(),
        }
    }
}

pub fn read(written: &Item, findings: &mut Findings) -> Vec<Prompt> {
    let mut entries = Vec::new();
    if let Kind::Map(labels) = &written.node.kind {
        let entry = |it: &evalgate_core::document::Entry| {
            (it.key.clone(), it.value.spelling().map(Into::into), written.with(&it.value))
        };
        entries.extend(labels.iter().map(entry));
    } else {
        for item in written.each() {
            if item.as_text().is_none() {
                findings.other_keys(&item, &["id", "raw", "label"]);
            }
            match item.as_text().or(item.text("raw")).or(item.text("id")) {
                Some(raw) => entries.push((raw.to_owned(), item.text("label").map(str::to_owned), item.clone())),
                None => findings.gap(item.refuse("this prompt has no text, and was left out")),
            }
        }
    }
    let mut prompts = Vec::new();
    for (raw, label, origin) in entries {
        if let Some(script) = Script::named(&raw, &origin).filter(|_| !raw.contains(['*', ' '])) {
            let prompt = script.and_then(|script| Prompt::of_script(script, label.or(Some(raw.clone())), &origin));
            prompts.extend(findings.keep(prompt));
            continue;
        }
        let texts = texts(&raw, &origin, findings);
        for (text, file_name) in findings.keep(texts).into_iter().flatten() {
            let prompt = Prompt::new(&text, label.clone().or(file_name), &origin, findings);
            prompts.extend(findings.keep(prompt));
        }
    }
    prompts
}

/// Each with the name of its file.
fn texts(raw: &str, origin: &Item, findings: &mut Findings) -> Result<Vec<(String, Option<String>)>, Refusal> {
    if fixed_regex!(r"^(?:exec:|(?:portkey|langfuse|helicone)://)").is_match(raw) {
        return Err(origin.refuse("a prompt from a program or a service was left out; write its text in a file"));
    }
    let names_a_file = fixed_regex!(
        r"^file://|^[^\s{]*[/*][^\s{]*$|^[^\n{]*\.(?:[cm]?[jt]s|j2|jsonl?|md|py|txt|ya?ml|csv|sh|rb)(?::\w+)?$"
    );
    if !names_a_file.is_match(raw) {
        return Ok(vec![(raw.to_owned(), None)]);
    }
    let mut texts = Vec::new();
    for path in origin.paths_of(raw)? {
        let found = of_file(&path, origin, findings);
        let found = findings.keep(found).unwrap_or_default();
        if found.is_empty() {
            findings.gap(origin.refuse(format!("no prompt was read from {}", path.display())));
        }
        let file = path.file_name().unwrap_or_default().display();
        let is_alone = found.len() == 1;
        let name = |number: usize| if is_alone { file.to_string() } else { format!("{file} {number}") };
        texts.extend(found.into_iter().zip(1..).map(|(text, number)| (text, Some(name(number)))));
    }
    Ok(texts)
}

fn of_file(path: &Path, origin: &Item, findings: &mut Findings) -> Result<Vec<String>, Refusal> {
    match extension(path).as_str() {
        "md" | "j2" => Ok(vec![read_text(path)?]),
        "json" if read_text(path)?.contains("_conversation") => Ok(vec![read_text(path)?]),
        "json" | "yaml" | "yml" => Ok(vec![origin.load(path, findings)?.node.to_json().to_string()]),
        "txt" => {
            let source = read_text(path)?;
            let lines: Vec<&str> = source.lines().collect();
            let parts = lines.split(|line| line.trim() == "---").map(|part| part.join("\n").trim().to_owned());
            Ok(parts.filter(|part| !part.is_empty()).collect())
        }
        _ => Err(origin.refuse(format!("{} was left out; write its prompts in a .txt file", path.display()))),
    }
}

impl Prompt {
    fn of_text(user: Message, label: Option<String>, origin: &Item) -> Self {
        let (earlier, images, origin) = (Vec::new(), Vec::new(), origin.clone());
        Self { label, system: None, earlier, user, images, remembers: false, script: None, is_chat: false, origin }
    }

    fn of_script(script: Script, label: Option<String>, origin: &Item) -> Result<Self, Refusal> {
        if script.is_a_program() {
            return Err(origin
                .refuse("this prompt is a whole program, and was left out; name a function, as in prompt.py:create"));
        }
        let label = label.map(|label| label.trim_start_matches("file://").to_owned());
        Ok(Self {
            script: Some(script),
            ..Self::of_text(Message::Jinja("{{ steps.prompt.last }}".to_owned()), label, origin)
        })
    }

    fn new(raw: &str, label: Option<String>, origin: &Item, findings: &mut Findings) -> Result<Self, Refusal> {
        if text::is_blank(raw) {
            return Err(origin.refuse("this prompt is blank, and was left out"));
        }
        let without_memory = conversation_loop().replace(raw, "");
        let Ok(chat) = serde_json::from_str::<Value>(&without_memory) else {
            return Ok(Self::of_text(Message::new(raw, origin, findings)?, label, origin));
        };
        let refusal = || {
            origin.refuse(
                "this JSON prompt was left out: a flow takes messages of text, of which the last is one user message \
                and may have images from variables",
            )
        };
        let (last, before) = chat.as_array().and_then(|chat| chat.split_last()).ok_or_else(refusal)?;
        let (question, images) = question_and_images(last).ok_or_else(refusal)?;
        let mut earlier = Vec::new();
        for message in before {
            let (role, content) = role_and_text(message).ok_or_else(refusal)?;
            earlier.push((role.to_owned(), Message::new(content, origin, findings)?));
        }
        let system = earlier.first().is_some_and(|(role, _)| role == "system").then(|| earlier.remove(0).1);
        let user = Message::new(&question, origin, findings)?;
        let remembers = without_memory != raw;
        if remembers && user.plain().and_then(Plain::sole_path).is_none() {
            findings
                .gap(origin.refuse("promptfoo remembers this whole user message, and Evalgate only the case's input"));
        }
        Ok(Self { system, earlier, images, remembers, is_chat: true, ..Self::of_text(user, label, origin) })
    }

    /// The question comes first.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        [&self.user].into_iter().chain(&self.system).chain(self.earlier.iter().map(|(_, message)| message))
    }
}

/// The loop that promptfoo's documentation gives for a chat of several turns.
fn conversation_loop() -> &'static regex::Regex {
    fixed_regex!(
        r#"(?x) \{%\s*for\s+\w+\s+in\s+_conversation\s*%\} \s*
        \{\s*"role":\s*"user",\s*"content":\s*"?\{\{\s*\w+\.input\s*(?:\|\s*dump\s*)?\}\}"?\s*\},\s*
        \{\s*"role":\s*"assistant",\s*"content":\s*"?\{\{\s*\w+\.output\s*(?:\|\s*dump\s*)?\}\}"?\s*\},\s*
        \{%\s*endfor\s*%\}"#
    )
}

fn role_and_text(message: &Value) -> Option<(&str, &str)> {
    let role = message["role"].as_str().filter(|role| ["system", "user", "assistant"].contains(role))?;
    let content = message["content"].as_str().filter(|content| !content.starts_with("file://"))?;
    (message.as_object()?.len() == 2).then_some((role, content))
}

fn question_and_images(message: &Value) -> Option<(String, Vec<String>)> {
    let Some(parts) = message["content"].as_array().filter(|_| message["role"] == "user") else {
        return role_and_text(message)
            .filter(|(role, _)| *role == "user")
            .map(|(_, text)| (text.to_owned(), Vec::new()));
    };
    let (texts, images): (Vec<&Value>, Vec<&Value>) = parts.iter().partition(|part| part["type"] == "text");
    let variable = |part: &Value| Some(Plain::parse(part["image_url"]["url"].as_str()?)?.sole_path()?.to_owned());
    let [text] = texts[..] else { return None };
    Some((text["text"].as_str()?.to_owned(), images.into_iter().map(variable).collect::<Option<_>>()?))
}
