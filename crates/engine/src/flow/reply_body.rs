//! Finds the answer in an application's reply, whole or streamed.

use evalgate_core::flow::JsonPath;
use evalgate_core::{json_text, text};
use evalgate_models::{Event, ServiceReply};
use serde_json::Value;

/// The value at `path`. In a stream it is the pieces of every event, joined.
pub(super) fn pick(reply: &ServiceReply, path: &JsonPath) -> Result<Value, String> {
    let nothing = || format!("{} matches nothing in the reply", path.source());
    if let Ok(json) = json_text::parse(&reply.text) {
        return path.pick(&json).filter(|answer| !answer.is_null()).ok_or_else(nothing);
    }
    let events = reply.events();
    let is_stream = reply.is_event_stream() || events.first().is_some_and(|it| json_text::parse(&it.data).is_ok());
    if !is_stream {
        return Err(format!("the reply is not JSON, so it has no {}", path.source()));
    }
    let pieces = events.iter().filter_map(|event| piece(event, path).transpose()).collect::<Result<Vec<_>, _>>()?;
    if pieces.is_empty() { Err(nothing()) } else { Ok(pieces.concat().into()) }
}

/// An event that cannot be read might hold a part of the answer, so it is never passed over.
fn piece(event: &Event, path: &JsonPath) -> Result<Option<String>, String> {
    let json = json_text::parse(&event.data);
    let states_error = |json: &Value| {
        json["type"] == "error"
            || json["event"] == "error"
            || !(text::is_blank_json(&json["error"]) || json["error"] == false)
    };
    if event.name == "error" || json.as_ref().is_ok_and(states_error) {
        return Err(format!("the stream ends in an error ({})", text::one_line(&event.data, 200)));
    }
    let is_control = event.data.trim() == "[DONE]" || ["ping", "done", "end"].contains(&event.name.as_str());
    match json {
        // The path `$` stands for the data itself, which may then be plain text.
        Ok(Value::String(piece)) if path.source() == "$" => Ok(Some(piece)),
        _ if path.source() == "$" => Ok((!is_control).then(|| event.data.clone())),
        Ok(json) => Ok(path.pick(&json).filter(|piece| !piece.is_null()).map(|piece| text::of_json(&piece))),
        Err(_) if is_control => Ok(None),
        Err(_) => Err(format!("an event of the stream is not JSON, so it has no {}", path.source())),
    }
}
