//! Tells a model's answer from its thinking. Flows, judges, routers and streams all go by this module.

use evalgate_core::connection::Thinking;
use evalgate_core::json_text;

use crate::ChatReply;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The marks between which models think, when their server does not give the thinking a field of its own.
const TAGS: &[(&str, &str)] = &[
    (OPEN, CLOSE),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

/// Why a reply's answer cannot be told from its thinking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unclear {
    #[error("its thinking was cut off before any answer; raise `maxTokens`")]
    CutOff,
    #[error(
        "it has a `</think>` that no `<think>` at its start opens. If the server leaves that tag out, give the \
        connection `thinking: unopened`. If the tags belong to the answer, give it `thinking: kept`"
    )]
    StrayTag,
}

/// How far a text has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    InThinking,
    /// What follows this offset is too short to tell: it may be the start of a tag.
    Unsure(usize),
    /// The answer starts at this offset.
    Answering(usize),
}

/// Whether a piece of a stream could end the thinking, so that the text is worth another look.
pub(crate) fn may_close(piece: &str) -> bool {
    piece.contains(['>', ']', '▷'])
}

pub(crate) fn progress(reply: &ChatReply, style: Thinking) -> Progress {
    scan(reply, style, &mut |_| {})
}

/// Calls `found` with each block of thinking that is closed.
fn scan(reply: &ChatReply, style: Thinking, found: &mut dyn FnMut(&str)) -> Progress {
    let mut rest = reply.text.as_str();
    match style {
        Thinking::Kept => return Progress::Answering(0),
        // A server that gives the thinking a field of its own has taken it out of the text.
        Thinking::Unopened if reply.thinking.is_empty() => {
            let closings = TAGS.iter().filter_map(|(open, close)| Some((rest.split_once(close)?, open)));
            let Some(((thought, after), open)) = closings.min_by_key(|((thought, _), _)| thought.len()) else {
                return Progress::InThinking;
            };
            found(thought.trim_start().trim_start_matches(open));
            rest = after.trim_start();
        }
        Thinking::Unopened | Thinking::Tagged => {}
    }
    while let Some((inside, close)) =
        TAGS.iter().find_map(|(open, close)| Some((rest.trim_start().strip_prefix(open)?, close)))
    {
        let Some((thought, after)) = inside.split_once(close) else { return Progress::InThinking };
        found(thought);
        rest = after.trim_start();
    }
    let start = reply.text.len() - rest.len();
    let may_open = TAGS.iter().any(|(open, _)| open.starts_with(rest.trim_start()));
    if may_open { Progress::Unsure(start) } else { Progress::Answering(start) }
}

/// Moves the thinking out of the reply's text.
pub(crate) fn separate(reply: &mut ChatReply, style: Thinking) {
    let mut thoughts = Vec::new();
    let start = match scan(reply, style, &mut |thought| thoughts.push(thought.trim().to_owned())) {
        Progress::Unsure(start) | Progress::Answering(start) => start,
        Progress::InThinking => {
            reply.unclear = Some(Unclear::CutOff);
            thoughts = vec![reply.text.clone()];
            reply.text.len()
        }
    };
    reply.text.drain(..start);
    thoughts.insert(0, std::mem::take(&mut reply.thinking));
    thoughts.retain(|thought| !thought.is_empty());
    reply.thinking = thoughts.join("\n\n");
    let mut tokens_end = 0;
    reply.log_probabilities.retain(|(token, _)| {
        tokens_end += token.len();
        tokens_end > start
    });
    if style != Thinking::Kept && has_stray_tag(&reply.text) {
        reply.unclear = Some(Unclear::StrayTag);
    }
}

/// An answer may speak of the tags, as in "put it between <think> and </think>". There they stand as words or as code.
fn has_stray_tag(answer: &str) -> bool {
    // This search is several times faster than the split, and most answers have no tag.
    if !answer.contains(CLOSE) {
        return false;
    }
    let Some((before, _)) = answer.split_once(CLOSE) else { return false };
    let is_mentioned = before.split_once(OPEN).is_some_and(|(lead, _)| {
        lead.ends_with([' ', '`', '"', '\'', '(']) && !lead.trim_end().ends_with(['.', '!', '?'])
            || lead.contains("```")
    });
    !is_mentioned && json_text::parse(answer).is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn separated(text: &str, style: Thinking) -> (String, String, Option<Unclear>) {
        let mut reply = ChatReply { text: text.into(), ..ChatReply::default() };
        separate(&mut reply, style);
        (reply.thinking, reply.text, reply.unclear)
    }

    #[test]
    fn thinking_is_what_stands_in_tags_before_the_answer() {
        use Thinking::{Kept, Tagged, Unopened};
        for (text, style, thinking, answer, unclear) in [
            (" Lyon\n", Tagged, "", " Lyon\n", None),
            ("\n<think>\nParis?\n</think>\n\nLyon", Tagged, "Paris?", "Lyon", None),
            ("<think>a</think> [THINK]b[/THINK]Lyon", Tagged, "a\n\nb", "Lyon", None),
            ("<think>Paris", Tagged, "<think>Paris", "", Some(Unclear::CutOff)),
            ("Paris?</think>Lyon", Tagged, "", "Paris?</think>Lyon", Some(Unclear::StrayTag)),
            ("Well. <think>Paris?</think>Lyon", Tagged, "", "Well. <think>Paris?</think>Lyon", Some(Unclear::StrayTag)),
            ("Use <think> and </think>.", Tagged, "", "Use <think> and </think>.", None),
            ("<", Tagged, "", "<", None),
            ("Paris?</think>Lyon", Unopened, "Paris?", "Lyon", None),
            ("<think>Paris?</think>Lyon", Unopened, "Paris?", "Lyon", None),
            ("Paris?", Unopened, "Paris?", "", Some(Unclear::CutOff)),
            ("<think>a</think>b", Kept, "", "<think>a</think>b", None),
        ] {
            assert_eq!(separated(text, style), (thinking.into(), answer.into(), unclear), "{text}");
        }
    }
}
