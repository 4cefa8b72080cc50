//! Finds the answer in an application's reply, whole or streamed, and what else the reply reports.

use evalgate_core::case::Case;
use evalgate_core::flow::{JsonPath, Paths};
use evalgate_core::transcript::{Call, Reported, ReportedUsage, read_calls, read_messages, read_passage};
use evalgate_core::{json_text, text};
use evalgate_models::{Event, ServiceReply, join_call_fragments};
use serde_json::{Value, json};

const DONE: &str = "[DONE]";

/// What a reply holds besides its text.
pub(super) struct Reading {
    pub answer: Value,
    pub reported: Reported,
    /// Whether a path with `toolCallsOptional` matched, if there is one.
    pub found_calls: Option<bool>,
}

/// A reply is one JSON document, or a stream of events.
enum Body {
    Whole(Value),
    Stream(Vec<Event>),
}

/// The value at `path`. In a stream it is the pieces of every event, joined.
pub(super) fn pick(reply: &ServiceReply, path: &JsonPath) -> Result<Value, String> {
    Body::of(reply, path)?.answer(path)
}

/// `paths` must have `answer` or `messages`.
pub(super) fn read(reply: &ServiceReply, paths: Paths<'_>, case: &Case) -> Result<Reading, String> {
    let body = Body::of(reply, paths.answer.or(paths.messages).ok_or("the step has no `answer` path")?)?;
    let answer = paths.answer.map(|path| body.answer(path)).transpose()?;
    let documents = if paths.reports() { body.documents() } else { Vec::new() };
    let at = |path: &JsonPath| items(&documents, path);
    let required = |path: &JsonPath, advice: &str| at(path).ok_or_else(|| format!("{}{advice}", nothing_at(path)));
    let calls = match paths.tool_calls {
        Some(path) if paths.are_calls_optional => Some(at(path)),
        Some(path) => Some(Some(required(
            path,
            "; if the application leaves that out when it calls no tool, set `toolCallsOptional: true`",
        )?)),
        None => None,
    };
    let messages = paths
        .messages
        .map(|path| read_messages(&Vec::from_iter(required(path, "")?.into_iter().cloned())))
        .transpose()?;
    let found_calls = calls.as_ref().filter(|_| paths.are_calls_optional).map(Option::is_some);
    let reported = Reported {
        replies: messages.map(|messages| Reported::replies_in(messages, case)),
        calls: calls.map(|found| calls_of(found.unwrap_or_default())).transpose()?,
        passages: paths.passages.and_then(at).map(|found| found.into_iter().map(read_passage).collect()).transpose()?,
        usage: paths.usage.map(|path| usage_of(&documents, path)).transpose()?,
    };
    let answer =
        answer.or_else(|| reported.last_answer().map(Value::from)).ok_or("the reply's messages have no answer")?;
    Ok(Reading { answer, reported, found_calls })
}

impl Body {
    fn of(reply: &ServiceReply, path: &JsonPath) -> Result<Self, String> {
        if let Ok(json) = json_text::parse(&reply.text) {
            return Ok(Self::Whole(json));
        }
        let events = reply.events();
        if !reply.is_event_stream() && events.first().is_none_or(|it| json_text::parse(&it.data).is_err()) {
            return Err(format!("the reply is not JSON, so it has no {}", path.source()));
        }
        let is_mid_line = !reply.text.ends_with(['\n', '\r'])
            && events.last().is_some_and(|it| !is_control(it) && json_text::parse(&it.data).is_err());
        // An event that states an error says more than that the stream is short.
        events.iter().try_for_each(|event| piece(event, path).map(drop))?;
        let body = Self::Stream(events);
        if is_mid_line || body.lacks_its_end() {
            Err("the stream broke off before its end".to_owned())
        } else {
            Ok(body)
        }
    }

    /// Only a stream in a provider's own format is known to have a last event.
    fn lacks_its_end(&self) -> bool {
        let Self::Stream(events) = self else { return false };
        let documents = self.documents();
        let has_type = |name: &str| documents.iter().any(|it| it["type"] == name);
        let has_choices = documents.iter().any(|it| it["choices"].is_array());
        let has_finished = documents.iter().any(|it| it["choices"][0]["finish_reason"].is_string());
        (has_choices && !has_finished && !events.iter().any(|event| event.data.trim() == DONE))
            || [("message_start", "message_stop"), ("response.created", "response.completed")]
                .iter()
                .any(|(first, last)| has_type(first) && !has_type(last))
    }

    fn answer(&self, path: &JsonPath) -> Result<Value, String> {
        let answer = match self {
            Self::Whole(json) => path.pick(json).filter(|answer| !answer.is_null()),
            Self::Stream(events) => {
                let pieces =
                    events.iter().filter_map(|event| piece(event, path).transpose()).collect::<Result<Vec<_>, _>>()?;
                (!pieces.is_empty()).then(|| pieces.concat().into())
            }
        };
        answer.ok_or_else(|| nothing_at(path))
    }

    fn documents(&self) -> Vec<Value> {
        match self {
            Self::Whole(json) => vec![json.clone()],
            Self::Stream(events) => events.iter().filter_map(|event| json_text::parse(&event.data).ok()).collect(),
        }
    }
}

fn nothing_at(path: &JsonPath) -> String {
    format!("{} matches nothing in the reply", path.source())
}

/// What the path matches, with each list opened. It is `None` if nothing matches.
fn items<'a>(documents: &'a [Value], path: &JsonPath) -> Option<Vec<&'a Value>> {
    let found: Vec<&Value> = documents.iter().flat_map(|it| path.matches(it)).filter(|it| !it.is_null()).collect();
    let opened = found.iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(*it), Vec::as_slice));
    (!found.is_empty()).then(|| opened.collect())
}

fn calls_of(found: Vec<&Value>) -> Result<Vec<Call>, String> {
    let is_fragment = |item: &&Value| item["index"].is_u64() && item["function"].is_object();
    if !found.is_empty() && found.iter().all(is_fragment) {
        let whole =
            join_call_fragments(&found).into_iter().map(|call| json!({"name": call.name, "arguments": call.arguments}));
        return read_calls(&Vec::from_iter(whole));
    }
    // A stream may announce a call, and send it again with its result.
    let has_result = |item: &Value| !item["result"].is_null() || !item["output"].is_null();
    let mut whole: Vec<Value> = Vec::new();
    for item in found {
        let is_announced =
            |it: &&mut Value| !item["id"].is_null() && it["id"] == item["id"] && has_result(item) && !has_result(it);
        match (whole.iter_mut().rfind(is_announced), item.as_object()) {
            (Some(Value::Object(announced)), Some(fields)) => announced.extend(fields.clone()),
            _ => whole.push(item.clone()),
        }
    }
    read_calls(&whole)
}

/// The last usage counts. A reply that has none took an amount that is not known, which is not the same as nothing.
fn usage_of(documents: &[Value], path: &JsonPath) -> Result<Vec<ReportedUsage>, String> {
    let last = documents.iter().rev().find_map(|it| Some((it, path.pick(it).filter(|usage| !usage.is_null())?)));
    let Some((document, written)) = last else { return Ok(vec![ReportedUsage::default()]) };
    // Providers name the model beside the usage.
    let model = document["model"].as_str().map(str::to_owned);
    Ok(ReportedUsage::read_all(&written)?
        .into_iter()
        .map(|it| ReportedUsage { model: it.model.clone().or(model.clone()), ..it })
        .collect())
}

fn is_control(event: &Event) -> bool {
    event.data.trim() == DONE || ["ping", "done", "end"].contains(&event.name.as_str())
}

/// An event that cannot be read might hold a part of the answer, so it is never passed over.
pub(super) fn piece(event: &Event, path: &JsonPath) -> Result<Option<String>, String> {
    let json = json_text::parse(&event.data);
    let states_error = |json: &Value| {
        json["type"] == "error"
            || json["event"] == "error"
            || !(text::is_blank_json(&json["error"]) || json["error"] == false)
    };
    if event.name == "error" || json.as_ref().is_ok_and(states_error) {
        return Err(format!("the stream ends in an error ({})", text::one_line(&event.data, 200)));
    }
    let is_control = is_control(event);
    match json {
        // The path `$` stands for the data itself, which may then be plain text.
        Ok(Value::String(piece)) if path.source() == "$" => Ok(Some(piece)),
        _ if path.source() == "$" => Ok((!is_control).then(|| event.data.clone())),
        Ok(json) => Ok(path.pick(&json).filter(|piece| !piece.is_null()).map(|piece| text::of_json(&piece))),
        Err(_) if is_control => Ok(None),
        Err(_) => Err(format!("an event of the stream is not JSON, so it has no {}", path.source())),
    }
}
