//! What an application says that it did for one answer, whichever way that reaches Evalgate.

use serde::Deserialize;
use serde_json::Value;

use super::spellings::{error_in, field};
use super::{Call, EndedBy, Message, Role, read_calls, read_messages};
use crate::case::{self, Case};
use crate::knowledge::Passage;
use crate::text;
use crate::usage::Usage;

pub(super) const CALL_FIELDS: &[&str] = &["toolCalls", "tool_calls"];

/// A part that is `None` was not reported, which is not the same as being empty.
#[derive(Debug, Clone, Default)]
pub struct Reported {
    /// The messages that followed the question.
    pub replies: Option<Vec<Message>>,
    pub calls: Option<Vec<Call>>,
    pub passages: Option<Vec<Passage>>,
    pub usage: Option<Vec<ReportedUsage>>,
}

/// What one or more calls of a model took.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReportedUsage {
    /// The count includes the cached tokens.
    pub input_tokens: Option<u64>,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub model: Option<String>,
    /// Only a trace says how long a call took.
    pub ms: Option<u64>,
}

impl Reported {
    /// Reads what a function returned for this case, and returns its answer too.
    pub fn of_function(returned: &Value, case: &Case) -> Result<(String, Self), String> {
        if let Value::String(answer) = returned {
            return Ok((answer.clone(), Self::default()));
        }
        let ending = field(returned, &["endedBy", "ended_by"]).and_then(|it| EndedBy::deserialize(it).ok()?.failure());
        if let Some(error) = error_in(returned).as_deref().or(ending) {
            return Err(format!("the function reports a failure: {}", text::one_line(error, 500)));
        }
        let messages = list(returned, &["messages"])?.map(read_messages).transpose()?;
        let passages = list(returned, &["passages"])?.map(|it| it.iter().map(read_passage).collect()).transpose()?;
        let reported = Self {
            replies: messages.map(|messages| Self::replies_in(messages, case)),
            calls: list(returned, CALL_FIELDS)?.map(read_calls).transpose()?,
            usage: field(returned, &["usage"]).map(ReportedUsage::read_all).transpose()?,
            passages,
        };
        let answer = field(returned, &["answer"]).map(text::of_json).or_else(|| reported.last_answer());
        let refusal = || {
            let shown = text::one_line(&returned.to_string(), 200);
            format!("a function must return text, or an object with `answer` or `messages`, and this returned {shown}")
        };
        let replies = reported.replies.filter(|replies| !hides_calls(returned, replies));
        Ok((answer.ok_or_else(refusal)?, Self { replies, ..reported }))
    }

    pub fn last_answer(&self) -> Option<String> {
        self.replies.iter().flatten().rev().find_map(Message::answer)
    }

    /// An application's messages may begin with earlier turns, and may have words of its own in the user's name.
    pub fn replies_in(mut messages: Vec<Message>, case: &Case) -> Vec<Message> {
        let questions: Vec<(usize, String)> = messages
            .iter()
            .enumerate()
            .filter(|(_, it)| it.role == Role::User)
            .map(|(at, it)| (at, it.said()))
            .collect();
        let input = case.input.trim();
        let earlier = case.history.iter().filter(|message| message.role == case::Role::User).count();
        // An application that tries again repeats the question, and its first try counts too.
        let asked_before = case.history.iter().filter(|it| it.role == case::Role::User && it.content.trim() == input);
        let verbatim = || questions.iter().filter(|(_, said)| said.trim() == input);
        let asked = (verbatim().nth(asked_before.count()).or(verbatim().next_back()))
            .or_else(|| questions.iter().skip(earlier).chain(questions.first()).find(|(_, said)| said.contains(input)))
            .or(questions.get(earlier))
            .or(questions.first());
        messages.drain(..asked.map_or(0, |(at, _)| at + 1));
        messages.retain(|message| matches!(message.role, Role::Assistant | Role::Tool));
        messages
    }

    /// Takes from `other` what this does not report itself.
    pub fn or(self, other: Self) -> Self {
        let has_calls = self.calls.is_some() || self.replies.is_some();
        let (replies, calls) = if has_calls { (self.replies, self.calls) } else { (other.replies, other.calls) };
        Self { replies, calls, passages: self.passages.or(other.passages), usage: self.usage.or(other.usage) }
    }
}

impl ReportedUsage {
    /// Reads one object, or a list with one for each call, in the names of Evalgate, OpenAI or Anthropic.
    pub fn read_all(written: &Value) -> Result<Vec<Self>, String> {
        written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice).iter().map(Self::read).collect()
    }

    fn read(written: &Value) -> Result<Self, String> {
        if !written.is_object() {
            return Err(r#"`usage` must be an object, such as {"inputTokens": 12, "outputTokens": 3}"#.to_owned());
        }
        let count = |places: &[&str]| places.iter().find_map(|place| written.pointer(place)?.as_u64());
        // Anthropic counts cached tokens apart from the rest of the input, and OpenAI among it.
        let [read, write] =
            ["/cache_read_input_tokens", "/cache_creation_input_tokens"].map(|it| count(&[it]).unwrap_or(0));
        let fresh = count(&["/input_tokens"]).map(|fresh| fresh.saturating_add(read).saturating_add(write));
        Ok(Self {
            input_tokens: count(&["/inputTokens", "/prompt_tokens", "/promptTokens"]).or(fresh),
            cache_read_tokens: count(&["/prompt_tokens_details/cached_tokens", "/input_tokens_details/cached_tokens"])
                .unwrap_or(read),
            cache_write_tokens: write,
            output_tokens: count(&["/outputTokens", "/completion_tokens", "/completionTokens", "/output_tokens"]),
            cost_usd: written["costUsd"].as_f64().filter(|cost| *cost >= 0.0),
            model: written["model"].as_str().map(|model| text::one_line(model, 200)),
            ms: None,
        })
    }

    /// Its cost is the one that was reported, if any was.
    pub fn as_stated(&self) -> Usage {
        let Self { input_tokens, output_tokens, cost_usd, .. } = *self;
        Usage { input_tokens, output_tokens, cost_usd, calls: 1, cached_calls: 0 }
    }
}

pub fn read_passage(written: &Value) -> Result<Passage, String> {
    let own = |name: &str| written[name].as_str().map(str::to_owned);
    let text =
        written.as_str().map(str::to_owned).or(own("text")).ok_or("a passage is a text, or has a field `text`")?;
    let source = own("source").or(own("url")).or(own("title")).unwrap_or_default();
    let title = own("title").unwrap_or_else(|| source.clone());
    Ok(Passage { source, title, url: own("url"), text, ..Passage::default() })
}

/// With `toolCalls: null`, an application says that its messages leave the calls out.
pub(super) fn hides_calls(object: &Value, messages: &[Message]) -> bool {
    let is_null = field(object, CALL_FIELDS).is_none() && CALL_FIELDS.iter().any(|name| object.get(name).is_some());
    is_null && !messages.iter().any(Message::has_calls)
}

pub(super) fn list<'a>(object: &'a Value, names: &[&str]) -> Result<Option<&'a [Value]>, String> {
    let as_list =
        |value: &'a Value| value.as_array().map(Vec::as_slice).ok_or_else(|| format!("`{}` must be a list", names[0]));
    field(object, names).map(as_list).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_replies_begin_after_this_turns_question() {
        let history = vec![case::Message::user("Hello"), case::Message::assistant("Hi")];
        let case = Case { input: "Refund".into(), history, ..Case::default() };
        for (written, expected) in [
            ("u:Hello a:Hi u:Refund a:1 a:2", "1 2"),
            ("u:Refund a:1 u:Reflect a:2", "1 2"),
            ("u:Hello a:Hi u:Q=Refund a:1 u:Refund? a:2", "1 2"),
            ("u:Hello a:Hi u:Reworded a:1 u:Again a:2", "1 2"),
            ("u:Hello a:Hi u:Refund a:1 u:Refund a:2", "1 2"),
            ("a:1 a:2", "1 2"),
        ] {
            let message = |word: &str| {
                Message::text(if word.starts_with('u') { Role::User } else { Role::Assistant }, &word[2..])
            };
            let replies = Reported::replies_in(written.split(' ').map(message).collect(), &case);
            assert_eq!(Vec::from_iter(replies.iter().map(Message::said)).join(" "), expected, "{written}");
        }
    }
}
