//! The rules that look for plain text: `exact`, `contains` and `text`.

use super::finding::{Aim, Finding};
use super::list::{Found, Match, quoted};
use super::operand::{Operand, Values};
use super::rule::{Look, Reads};
use super::{Spec, Subject};
use crate::folding::{self, Strictness};
use crate::template::Escape;
use crate::{json_text, text};

#[derive(Debug)]
pub(super) struct ExactRule {
    value: Operand,
    strictness: Strictness,
    aim: Aim,
    /// A JSON list stands for its items too. Otherwise it is one text, as the answer may be meant to be that list.
    reads_lists: bool,
}

impl ExactRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        if spec.list_match()? == Some(Match::All) {
            return Err("an answer cannot equal several texts, so `exact` takes only `match: any`".to_owned());
        }
        let reads_lists = aim == Aim::Ban || spec.list_match()?.is_some();
        Ok(Self { value: spec.value_or_expected()?, strictness: spec.strictness(), aim, reads_lists })
    }
}

impl Look for ExactRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let mut values = self.value.render(subject.scope, Escape::None)?;
        if self.reads_lists {
            // A text that is no usable list is still banned as a whole.
            let items = self.value.render_items(subject.scope, self.aim).map(|it| it.items).unwrap_or_default();
            values.extend(items.into_iter().filter(|item| !values.contains(item)).collect::<Vec<_>>());
        }
        let answer = self.strictness.key(subject.answer);
        let found = Found::among(values, |value| self.strictness.key(value).trim() == answer.trim());
        let is_near = |value: &&String| Strictness::Loose.key(value).trim() == Strictness::Loose.key(&answer).trim();
        let near = found.missing.iter().filter(|_| found.present.is_empty()).find(is_near);
        let note = near.and_then(|value| near_miss(self.strictness, answer.trim(), value.trim()));
        Ok(explained(&found, Match::Any, ["The answer is", "The answer is not"], self.aim, note))
    }

    fn reads(&self) -> Reads {
        Reads::WholeAnswer
    }

    fn note(&self) -> Option<String> {
        self.value.constants().and_then(|values| one_text_note(&values, self.aim))
    }
}

#[derive(Debug)]
pub(super) struct ContainsRule {
    value: Operand,
    strictness: Strictness,
    aim: Aim,
    matching: Option<Match>,
}

impl ContainsRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        Ok(Self { value: spec.value_or_expected()?, strictness: spec.strictness(), aim, matching: spec.list_match()? })
    }

    fn note_on(&self, values: &[String]) -> Option<String> {
        let is_lenient = self.aim == Aim::Ban && self.matching.is_none() && values.len() > 1;
        let lenient =
            "With `not` and a list, it fails only if every item is there. To ban each item, add `match: any`.";
        is_lenient.then(|| lenient.to_owned()).or_else(|| one_text_note(values, self.aim))
    }
}

impl Look for ContainsRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let values = self.value.render_items(subject.scope, self.aim)?.items;
        let note = self.note_on(&values);
        let answer = self.strictness.key(&searched(subject.answer, self.aim));
        let found = Found::among(values, |value| contains(&answer, &self.strictness.key(value), self.aim));
        // A space at the end of a cell, or one that does not break, cannot be seen in a report.
        let spaced = |text: &str| text::one_line(text, usize::MAX);
        let is_near = |value: &String| spaced(&answer).contains(&spaced(&self.strictness.key(value)));
        let lacks = match found.missing.iter().all(is_near) {
            true => "The answer has other spacing than",
            false => "The answer does not contain",
        };
        let near = found.missing.iter().find_map(|value| near_miss(self.strictness, &answer, value));
        let wanted = self.matching.unwrap_or(Match::All);
        Ok(explained(&found, wanted, ["The answer contains", lacks], self.aim, near).noting(note))
    }

    fn reads(&self) -> Reads {
        Reads::PartOfAnswer
    }

    fn note(&self) -> Option<String> {
        self.note_on(&self.value.constants()?)
    }
}

#[derive(Debug)]
pub(super) struct TextRule {
    value: Operand,
    operator: Operator,
    aim: Aim,
}

#[derive(Debug, Clone, Copy)]
struct Operator {
    place: Place,
    wanted: Match,
    is_negative: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Place {
    Anywhere,
    Start,
}

const OPERATORS: &[(&str, Operator)] = &[
    ("ContainsAny", Operator { place: Place::Anywhere, wanted: Match::Any, is_negative: false }),
    ("ContainsAll", Operator { place: Place::Anywhere, wanted: Match::All, is_negative: false }),
    ("DoesNotContainAny", Operator { place: Place::Anywhere, wanted: Match::Any, is_negative: true }),
    ("DoesNotContainAll", Operator { place: Place::Anywhere, wanted: Match::All, is_negative: true }),
    ("StartsWith", Operator { place: Place::Start, wanted: Match::Any, is_negative: false }),
    ("NotStartsWith", Operator { place: Place::Start, wanted: Match::Any, is_negative: true }),
];

impl TextRule {
    pub fn new(spec: &Spec) -> Result<Self, String> {
        let operator = spec.operator(OPERATORS)?;
        let aim = if spec.not == operator.is_negative { Aim::Require } else { Aim::Ban };
        let rule = Self { value: spec.value_or_expected()?, operator, aim };
        rule.value.written_values().map(|values| rule.items(&values)).transpose()?;
        Ok(rule)
    }

    /// A single value is a list whose items commas or line breaks part. The lines of an expected output stay together,
    /// or any one line of it would pass.
    fn items(&self, values: &Values) -> Result<Vec<String>, String> {
        let parts_at_commas = !values.is_list && self.operator.place == Place::Anywhere;
        let parts_at_lines = !values.is_list && (self.aim == Aim::Ban || self.value.is_constant());
        let is_separator = |c: char| (parts_at_commas && c == ',') || (parts_at_lines && matches!(c, '\n' | '\r'));
        let has_bullets = |value: &str| value.trim().contains('\n') && value.trim().lines().all(is_bullet);
        let items = values.items.iter().flat_map(|value| {
            let drops_bullets = parts_at_lines && has_bullets(value);
            let parts = value.split(is_separator).map(str::trim);
            parts.map(move |item| if drops_bullets && is_bullet(item) { item[2..].trim() } else { item })
        });
        let items: Vec<String> = items.filter(|item| !folding::is_invisible(item)).map(str::to_owned).collect();
        if items.is_empty() { Err("`value` has no text to look for; fill it in".to_owned()) } else { Ok(items) }
    }

    fn note_on(&self, values: &Values) -> Option<String> {
        let value = values.items.first().filter(|_| !values.is_list && self.operator.place == Place::Anywhere)?;
        let is_in_number = |at: usize| {
            value[..at].ends_with(|c: char| c.is_ascii_digit())
                && value[at + 1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let (cause, meant) = if value.match_indices(',').any(|(at, _)| is_in_number(at)) {
            let parts = value.char_indices().map(|(at, c)| if c == ',' && !is_in_number(at) { '\n' } else { c });
            ("A comma parts the items, also between digits", parts.collect::<String>())
        } else if self.aim == Aim::Ban && value.trim().trim_end_matches(';').contains(OTHER_SEPARATORS) {
            ("Only commas and line breaks part the items", value.replace(OTHER_SEPARATORS, "\n").replace(',', "\n"))
        } else {
            return file_note(&values.items, self.aim);
        };
        let meant: Vec<&str> = meant.lines().map(str::trim).filter(|item| !item.is_empty()).collect();
        Some(format!(
            "{cause}. If you mean {}, write that JSON list.",
            text::clip(&serde_json::json!(meant).to_string(), 200)
        ))
    }
}

const OTHER_SEPARATORS: [char; 5] = [';', '|', '，', '、', '،'];

fn is_bullet(line: &str) -> bool {
    ["- ", "* "].iter().any(|bullet| line.trim_start().starts_with(bullet))
}

impl Look for TextRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let values = match self.value.written_values() {
            Some(written) if !written.items.iter().any(|item| folding::is_invisible(item)) => written,
            _ => self.value.render_items(subject.scope, self.aim)?,
        };
        let Operator { place, wanted, .. } = self.operator;
        let answer = Strictness::Loose.key(&searched(subject.answer, self.aim));
        let is_present = |item: &str| match place {
            Place::Anywhere => answer.contains(&Strictness::Loose.key(item)),
            Place::Start => answer.trim_start().starts_with(&Strictness::Loose.key(item)),
        };
        let (has, lacks) = match place {
            Place::Anywhere => ("The answer contains", "The answer does not contain"),
            Place::Start => ("The answer starts with", "The answer does not start with"),
        };
        Ok(Found::among(self.items(&values)?, is_present).finding(wanted, has, lacks).noting(self.note_on(&values)))
    }

    fn reads(&self) -> Reads {
        Reads::PartOfAnswer
    }

    fn is_negative(&self) -> bool {
        self.operator.is_negative
    }

    fn note(&self) -> Option<String> {
        self.note_on(&self.value.written_values()?)
    }
}

/// JSON may spell `ö` as `\u00f6`, so a ban also searches what the escapes of a JSON answer stand for.
pub(super) fn unescaped(answer: &str, aim: Aim) -> Option<String> {
    let json = (aim == Aim::Ban && answer.contains('\\')).then(|| json_text::parse(answer).ok())??;
    Some(json_text::leaves(&json).join("\0"))
}

fn searched(answer: &str, aim: Aim) -> String {
    unescaped(answer, aim).map_or_else(|| answer.to_owned(), |unescaped| format!("{answer}\0{unescaped}"))
}

/// Both texts are keys of one `Strictness`. In a ban, a space at the edge of the value stands for the edge of a word,
/// and a line break there is dropped: cells and YAML blocks bring both along unseen.
pub(super) fn contains(text: &str, value: &str, aim: Aim) -> bool {
    if aim == Aim::Require || value.trim() == value {
        return text.contains(value);
    }
    let (value, word) = (value.trim_matches('\n'), value.trim());
    let is_start_open = value.starts_with(word);
    let is_end_open = value.ends_with(word);
    text.contains(value)
        || text.match_indices(word).any(|(start, _)| {
            (is_start_open || !text[..start].ends_with(char::is_alphanumeric))
                && (is_end_open || !text[start + word.len()..].starts_with(char::is_alphanumeric))
        })
}

pub(super) fn near_miss(strictness: Strictness, answer: &str, value: &str) -> Option<String> {
    let difference = (strictness == Strictness::Strict)
        .then(|| folding::typographic_difference(answer, &strictness.key(value)))??;
    Some(format!("{difference}, in {}. With `ignoreCase: true` they are equal.", quoted(&[value.to_owned()])))
}

/// A near miss explains why a requirement failed. A ban passes on it, so there it becomes a note.
pub(super) fn explained(
    found: &Found,
    wanted: Match,
    [has, lacks]: [&str; 2],
    aim: Aim,
    near: Option<String>,
) -> Finding {
    match (near.filter(|_| !found.holds(wanted)), aim) {
        (Some(near), Aim::Require) => Finding::new(false, format!("{lacks} {}. {near}", quoted(&found.missing))),
        (near, _) => found.finding(wanted, has, lacks).noting(near),
    }
}

fn one_text_note(values: &[String], aim: Aim) -> Option<String> {
    let has_lines = aim == Aim::Ban && values.iter().any(|value| value.trim().contains('\n'));
    let note = "The lines of the value are banned only as one text. To ban each line, write a list with `match: any`.";
    has_lines.then(|| note.to_owned()).or_else(|| file_note(values, aim))
}

fn file_note(values: &[String], aim: Aim) -> Option<String> {
    let names_a_file = aim == Aim::Ban && values.iter().any(|value| text::file_reference(value).is_some());
    names_a_file
        .then(|| "The value is banned as text, and no file is read. Write the banned words in its place.".into())
}
