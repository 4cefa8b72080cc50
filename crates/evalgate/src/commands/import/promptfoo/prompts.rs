//! Reads prompts: texts and chats, in the config or in files.

use std::path::Path;

use evalgate_core::document::Kind;
use evalgate_core::template::{Scope, Template};
use evalgate_core::text;
use serde_json::Value;

use super::source::{Item, extension};
use super::template::Plain;
use super::{Findings, fixed_regex};
use crate::exit::Refusal;
use crate::suite::read_text;

pub struct Prompt {
    pub label: Option<String>,
    pub system: Option<Message>,
    pub user: Message,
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
    fn new(raw: &str, label: Option<String>, origin: &Item, findings: &mut Findings) -> Result<Self, Refusal> {
        let chat = serde_json::from_str::<Value>(raw).ok();
        let (system, user) = match &chat {
            None if text::is_blank(raw) => return Err(origin.refuse("this prompt is blank, and was left out")),
            None => (None, raw),
            Some(chat) => system_and_user(chat).ok_or_else(|| {
                origin.refuse(
                    "this JSON prompt was left out: a flow takes one user message, after at most one system message, \
                    both as text. Put earlier turns in the cases' `history`",
                )
            })?,
        };
        Ok(Self {
            system: system.map(|system| Message::new(system, origin, findings)).transpose()?,
            user: Message::new(user, origin, findings)?,
            is_chat: chat.is_some(),
            origin: origin.clone(),
            label,
        })
    }
}

fn system_and_user(chat: &Value) -> Option<(Option<&str>, &str)> {
    fn content<'a>(message: &'a Value, role: &str) -> Option<&'a str> {
        let is_bare = message["role"] == role && message.as_object()?.len() == 2;
        message["content"].as_str().filter(|content| is_bare && !content.starts_with("file://"))
    }
    match chat.as_array()?.as_slice() {
        [user] => Some((None, content(user, "user")?)),
        [system, user] => Some((Some(content(system, "system")?), content(user, "user")?)),
        _ => None,
    }
}
