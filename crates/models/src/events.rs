//! Splits an application's streamed reply into its events.

/// One server-sent event, or one line of JSON Lines.
#[derive(Debug, PartialEq, Eq)]
pub struct Event {
    /// The field `event`. It is empty if there is none.
    pub name: String,
    pub data: String,
}

/// Some applications stream under another `Content-Type`, so a body that has nothing but events counts too.
pub(crate) fn is_event_stream(media_type: Option<&str>, body: &str) -> bool {
    let is_field =
        |line: &str| line.is_empty() || ["data:", "event:", "id:", "retry:", ":"].iter().any(|it| line.starts_with(it));
    media_type.is_some_and(|it| it.to_lowercase().starts_with("text/event-stream"))
        || (body.lines().all(is_field) && body.lines().filter(|line| line.starts_with("data:")).count() > 1)
}

pub(crate) fn of_event_stream(body: &str) -> Vec<Event> {
    let body = body.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let event = |block: &str| {
        let values = |field: &'static str| {
            let values = block.lines().filter_map(move |line| line.strip_prefix(field));
            values.map(|value| value.strip_prefix(' ').unwrap_or(value)).collect::<Vec<_>>()
        };
        Event { name: values("event:").concat(), data: values("data:").join("\n") }
    };
    body.split("\n\n").map(event).filter(|event| !event.data.is_empty() || event.name == "error").collect()
}

pub(crate) fn of_lines(body: &str) -> Vec<Event> {
    let lines = body.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| Event { name: String::new(), data: line.to_owned() }).collect()
}
