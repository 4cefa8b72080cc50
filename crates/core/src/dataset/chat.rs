//! Reads an input that is a chat, or a list of content parts, as providers' APIs and their logs write them.

use std::borrow::Cow;

use super::Options;
use super::record::{is_input_name, normal};
use crate::Problem;
use crate::case::{Case, Message, Role};
use crate::conversation::{MOST_TURNS, Turn};
use crate::document::{Kind, Node};

const AS_TEXT: &str = "to send the list itself, write it as one string in a JSON or YAML file";

/// Fills the case from `cell`, if that is a chat or content parts. The last user message becomes
/// the input, those before it join the history, and an assistant's message after it is the expected output.
pub(super) fn fill(case: &mut Case, cell: &Node) -> Result<(), Problem> {
    let items = match &cell.kind {
        Kind::List(items) if !items.is_empty() => items.as_slice(),
        Kind::Map(entries) if entries.len() == 2 && is_message(cell) => std::slice::from_ref(cell),
        _ => return Ok(()),
    };
    if is_parts(items) {
        case.input = text_of_parts(items)?;
        return Ok(());
    }
    if !are_messages(items) {
        return Ok(());
    }
    let mut messages = items.iter().map(message).collect::<Result<Vec<_>, _>>()?;
    let reply = messages.pop_if(|last| last.role == Role::Assistant);
    let question = messages.pop_if(|last| last.role == Role::User).ok_or_else(|| {
        Problem::at(cell.line, format!("this chat must end with a user's message, or with one reply to it; {AS_TEXT}"))
    })?;
    case.input = question.content;
    case.history.extend(messages);
    case.expected = case.expected.take().or(reply.map(|reply| reply.content));
    Ok(())
}

/// Makes a column named `messages` the input, if it holds a chat, nothing else is the input, and no template reads it.
pub(super) fn as_input<'a>(cells: &[(&str, &Node)], options: &'a Options) -> Cow<'a, Options> {
    let is_free =
        |name: &str| name.len() >= "messages".len() && normal(name) == "messages" && !options.variables.contains(name);
    let has_input =
        || options.input.is_some() || options.turns.is_some() || cells.iter().any(|(name, _)| is_input_name(name));
    match cells.iter().find(|(name, cell)| is_free(name) && is_chat(cell) && !has_input()) {
        Some((name, _)) => Cow::Owned(Options { input: Some((*name).to_owned()), ..options.clone() }),
        None => Cow::Borrowed(options),
    }
}

fn is_chat(cell: &Node) -> bool {
    match &cell.kind {
        Kind::List(items) => are_messages(items),
        Kind::Text(json) => resembles_a_chat(json),
        _ => false,
    }
}

fn resembles_a_chat(json: &str) -> bool {
    json.trim_start().starts_with('[') && json.contains(r#""role""#) && json.contains(r#""content""#)
}

/// Reads the list that a table's cell holds as JSON. In a column of chats, a damaged one is refused, since its text
/// would give the reply away.
pub(super) fn list_in(json: &str, line: u64, options: &Options) -> Result<Option<Node>, Problem> {
    let is_of_chats = options.input.as_deref().is_some_and(|name| normal(name) == "messages");
    match json.trim_start().starts_with('[').then(|| Node::from_json(json, line)) {
        Some(Err(problem)) if is_of_chats && resembles_a_chat(json) => Err(problem),
        parsed => Ok(parsed.and_then(Result::ok)),
    }
}

/// A list whose every item has a role and content is meant as a chat, even if no role is known.
fn are_messages(items: &[Node]) -> bool {
    let all_have = |key| !items.is_empty() && items.iter().all(|item| item.get(key).is_some());
    all_have("role") && (all_have("content") || items.iter().any(is_message))
}

fn role_of(message: &Node) -> Option<Role> {
    let written = message.get("role")?;
    match written.spelling()?.trim().to_lowercase().as_str() {
        "user" | "human" => Some(Role::User),
        "assistant" | "ai" => Some(Role::Assistant),
        "system" => Some(Role::System),
        _ => written.read().ok(),
    }
}

/// Takes a list of texts as the case's turns.
pub(super) fn fill_turns(case: &mut Case, cell: &Node) -> Result<(), Problem> {
    let refusal =
        || Problem::at(cell.line, format!("the turns must be a list of up to {MOST_TURNS} texts, none of them blank"));
    let inputs: Vec<String> = cell.read::<Option<_>>().map_err(|_| refusal())?.unwrap_or_default();
    if inputs.len() > MOST_TURNS || inputs.iter().any(|input| crate::text::is_blank(input)) {
        return Err(refusal());
    }
    case.turns = inputs.into_iter().map(|input| Turn { input, expected: None, evaluators: Vec::new() }).collect();
    Ok(())
}

fn is_message(node: &Node) -> bool {
    node.get("content").is_some() && role_of(node).is_some()
}

fn is_parts(items: &[Node]) -> bool {
    items.iter().all(|item| item.get("type").is_some()) && items.iter().any(|item| text_of_part(item).is_some())
}

fn text_of_part(part: &Node) -> Option<&str> {
    let is_text = ["text", "input_text", "output_text"].contains(&part.get("type")?.spelling()?);
    part.get("text").filter(|_| is_text)?.spelling()
}

fn text_of_parts(parts: &[Node]) -> Result<String, Problem> {
    let text =
        |part| text_of_part(part).ok_or_else(|| Problem::at(part.line, format!("flows take text only; {AS_TEXT}")));
    Ok(parts.iter().map(text).collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn message(node: &Node) -> Result<Message, Problem> {
    let refusal = || {
        Problem::at(
            node.line,
            format!("a chat can hold only text from the user, the assistant and the system; {AS_TEXT}"),
        )
    };
    let role = role_of(node).ok_or_else(refusal)?;
    let calls_tools =
        node.get("tool_calls").is_some_and(|calls| matches!(&calls.kind, Kind::List(it) if !it.is_empty()));
    let content = node.get("content").filter(|_| !calls_tools).ok_or_else(refusal)?;
    let content = match &content.kind {
        Kind::List(parts) => text_of_parts(parts)?,
        _ => content.spelling().ok_or_else(refusal)?.to_owned(),
    };
    Ok(Message { role, content })
}
