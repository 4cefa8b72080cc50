//! Where an application's reply has its answer, and what else it reports.

use super::JsonPath;

#[derive(Debug, Clone, Copy, Default)]
pub struct Paths<'a> {
    pub answer: Option<&'a JsonPath>,
    pub tool_calls: Option<&'a JsonPath>,
    pub are_calls_optional: bool,
    pub passages: Option<&'a JsonPath>,
    pub usage: Option<&'a JsonPath>,
    pub messages: Option<&'a JsonPath>,
}

impl Paths<'_> {
    /// Whether any path but `answer` is set.
    pub fn reports(self) -> bool {
        self.tool_calls.or(self.passages).or(self.usage).or(self.messages).is_some()
    }

    pub(super) fn check(self) -> Result<(), &'static str> {
        if self.are_calls_optional && self.tool_calls.is_none() {
            return Err("`toolCallsOptional` needs `toolCalls`, the path of the calls");
        }
        if self.reports() && self.answer.or(self.messages).is_none() {
            return Err("the whole reply would be taken for the answer; set `answer` to its path, such as $.answer");
        }
        Ok(())
    }
}
