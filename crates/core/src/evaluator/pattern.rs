//! The `regex` rule.

use std::convert::Infallible;
use std::ops::Range;

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, ClassSetItem};

use super::finding::{Aim, Finding};
use super::list::{Found, Match};
use super::operand::Operand;
use super::rule::{Look, Reads};
use super::{Spec, Subject, words};
use crate::folding::{self, Strictness};
use crate::{redact, text};

#[derive(Debug)]
pub(super) struct PatternRule {
    value: Operand,
    strictness: Strictness,
    aim: Aim,
    wanted: Match,
    /// The patterns, if they are the same for every case.
    compiled: Option<Vec<Pattern>>,
}

/// One pattern, in every reading that its rule tries.
#[derive(Debug)]
struct Pattern {
    written: String,
    /// These are matched against the answer in normal form C.
    canonical: Vec<Regex>,
    /// These are matched against the folded answer.
    folded: Vec<Regex>,
}

impl PatternRule {
    pub fn new(spec: &Spec, aim: Aim) -> Result<Self, String> {
        let wanted = spec.list_match()?.unwrap_or(Match::usual_for(aim));
        let rule =
            Self { value: spec.value_or_expected()?, strictness: spec.strictness(), aim, wanted, compiled: None };
        let compiled = rule.value.constants().map(|patterns| rule.compile_all(&patterns)).transpose()?;
        Ok(Self { compiled, ..rule })
    }

    fn compile_all(&self, patterns: &[String]) -> Result<Vec<Pattern>, String> {
        patterns.iter().map(|written| self.compile(written)).collect()
    }

    fn compile(&self, written: &str) -> Result<Pattern, String> {
        let build =
            |source: &str| RegexBuilder::new(source).case_insensitive(self.strictness == Strictness::Loose).build();
        let whole = build(&folding::canonical(written)).or_else(|_| build(written)).map_err(|error| {
            let rendered = error.to_string();
            let cause = rendered.rsplit("error: ").next().unwrap_or_default();
            format!("`{}` is not a usable regular expression: {cause}", text::one_line(written, 80))
        })?;
        let further = if self.aim == Aim::Ban { further_readings(whole.as_str()) } else { Vec::new() };
        let mut canonical: Vec<Regex> = further.iter().filter_map(|source| build(source).ok()).chain([whole]).collect();
        let mut folded = Vec::new();
        // A part that turns `ignoreCase` off again needs the answer's own letters.
        if self.strictness == Strictness::Loose && !written.contains("(?-i") {
            folded.extend(canonical.iter().filter_map(|regex| build(&fold(regex.as_str())?).ok()));
        }
        // A ban keeps both forms, as it may be after the very characters that folding replaces.
        if self.aim == Aim::Require && !folded.is_empty() {
            canonical.clear();
        }
        Ok(Pattern { written: written.to_owned(), canonical, folded })
    }

    fn flaw_in(&self, pattern: &str) -> Option<String> {
        let shown = text::one_line(pattern, 80);
        if self.aim == Aim::Require {
            None
        } else if pattern.contains('\u{8}') {
            Some(format!("in double quotes `\\b` is a backspace, so `{shown}` bans nothing; write it in single quotes"))
        } else {
            let (inner, flags) = between_slashes(pattern).filter(|(_, flags)| !flags.is_empty())?;
            Some(format!("`{shown}` would ban only text with those slashes; write `{}`", without_slashes(inner, flags)))
        }
    }
}

impl Look for PatternRule {
    fn look(&self, subject: &Subject<'_>) -> Result<Finding, String> {
        let sources = self.value.render_patterns(subject.scope, self.aim)?;
        if let Some(flaw) = sources.iter().find_map(|pattern| self.flaw_in(pattern)) {
            return Err(flaw);
        }
        let note = sources.iter().find_map(|pattern| slashes_note(pattern));
        let own;
        let patterns = match &self.compiled {
            Some(compiled) if compiled.iter().map(|pattern| &pattern.written).eq(&sources) => compiled,
            _ => {
                own = self.compile_all(&sources)?;
                &own
            }
        };
        let unescaped = words::unescaped(subject.answer, self.aim).unwrap_or_default();
        let texts = [subject.answer].into_iter().chain(unescaped.split('\0').filter(|leaf| !leaf.is_empty()));
        let canonical: Vec<_> = texts.map(folding::canonical).collect();
        let is_folded = self.strictness == Strictness::Loose;
        let folded: Vec<_> = canonical.iter().filter(|_| is_folded).map(|text| folding::fold(text)).collect();
        let mut matches = patterns.iter().map(|pattern| {
            canonical.iter().any(|text| matches_any(&pattern.canonical, text))
                || folded.iter().any(|text| matches_any(&pattern.folded, text))
        });
        let found = Found::among(sources, |_| matches.next().unwrap_or(false));
        let near = found.missing.iter().find_map(|pattern| words::near_miss(self.strictness, &canonical[0], pattern));
        let words = ["The answer matches", "The answer does not match"];
        Ok(words::explained(&found, self.wanted, words, self.aim, near).noting(note))
    }

    fn reads(&self) -> Reads {
        Reads::PartOfAnswer
    }

    fn flaw(&self) -> Option<String> {
        self.value.constants()?.iter().find_map(|pattern| self.flaw_in(pattern))
    }

    fn note(&self) -> Option<String> {
        self.value.constants()?.iter().find_map(|pattern| slashes_note(pattern))
    }
}

/// A match that runs over a redacted part might not hold for what stood there.
fn matches_any(regexes: &[Regex], text: &str) -> bool {
    regexes.iter().any(|regex| regex.find_iter(text).any(|found| !found.as_str().contains(redact::GAP)))
}

/// A banned pattern that comes from a YAML block or a cell has line breaks and spaces that its author does not see.
/// Each line is then a pattern too, and a space at its edge stands for the edge of a word.
fn further_readings(pattern: &str) -> Vec<String> {
    let first_line = pattern.lines().next().unwrap_or_default().trim_end();
    let is_anchored_whole = pattern.starts_with('^') && pattern.trim_end().ends_with('$') && !first_line.ends_with('$');
    let is_verbose = pattern.starts_with("(?") && pattern.split([')', ':']).next().is_some_and(|it| it.contains('x'));
    let lines: Vec<&str> = match is_anchored_whole || is_verbose {
        true => vec![pattern.trim_end_matches(['\r', '\n'])],
        false => pattern.lines().filter(|line| !text::is_blank(line)).collect(),
    };
    let reading = |line: &str| {
        let start = if line.starts_with(char::is_whitespace) { r"(?:^|\W)" } else { "" };
        let end = if line.ends_with(char::is_whitespace) { r"(?:\W|$)" } else { "" };
        format!("{start}(?:{}){end}", line.trim())
    };
    lines.into_iter().filter(|line| line.trim() != pattern && !text::is_blank(line)).map(reading).collect()
}

/// The pattern and the flags of JavaScript's `/pattern/flags`. A path such as `/app/ui` is not one.
fn between_slashes(pattern: &str) -> Option<(&str, &str)> {
    let (inner, flags) = pattern.trim().strip_prefix('/')?.rsplit_once('/')?;
    let are_flags =
        flags.trim_end_matches('u').chars().all(|flag| "gims".contains(flag) && flags.matches(flag).count() == 1);
    let has_bare_slash = inner.replace("\\/", "").contains('/');
    (are_flags && !inner.is_empty() && !has_bare_slash).then_some((inner, flags))
}

fn without_slashes(inner: &str, flags: &str) -> String {
    let flags = flags.replace(['g', 'u'], "");
    let flags = if flags.is_empty() { flags } else { format!("(?{flags})") };
    format!("{flags}{}", text::one_line(inner, 80))
}

fn slashes_note(pattern: &str) -> Option<String> {
    let (inner, flags) = between_slashes(pattern)?;
    let meant = without_slashes(inner, flags);
    Some(format!("The slashes are part of the pattern. If they only enclose it, write `{meant}`."))
}

/// Rewrites a pattern so that it matches folded text: `Straße` becomes `Stra(?:ss)e`, and `[ß]` becomes `(?:[ß]|ss)`.
fn fold(pattern: &str) -> Option<String> {
    let parsed = ast::parse::Parser::new().parse(pattern).ok()?;
    let edits = ast::visit(&parsed, Folder { pattern, edits: Vec::new(), in_class: Vec::new() }).ok()?;
    let mut folded = pattern.to_owned();
    for (place, replacement) in edits.into_iter().rev() {
        folded.replace_range(place, &replacement);
    }
    Some(folded)
}

struct Folder<'a> {
    pattern: &'a str,
    edits: Vec<(Range<usize>, String)>,
    /// What the literals of the current class fold to.
    in_class: Vec<String>,
}

/// What a character folds to, where matching without regard to case would not find that by itself.
fn folded_literal(character: char) -> Option<String> {
    let folded = folding::fold(&character.to_string());
    (!character.is_ascii() && folded != character.to_string()).then(|| regex::escape(&folded))
}

impl ast::Visitor for Folder<'_> {
    type Output = Vec<(Range<usize>, String)>;
    type Err = Infallible;

    fn finish(self) -> Result<Self::Output, Infallible> {
        Ok(self.edits)
    }

    fn visit_post(&mut self, ast: &Ast) -> Result<(), Infallible> {
        let place = ast.span().start.offset..ast.span().end.offset;
        let in_class = std::mem::take(&mut self.in_class);
        let replacement = match ast {
            Ast::Literal(literal) => folded_literal(literal.c).map(|folded| format!("(?:{folded})")),
            Ast::ClassBracketed(class) if !class.negated && !in_class.is_empty() => {
                Some(format!("(?:{}|{})", &self.pattern[place.clone()], in_class.join("|")))
            }
            _ => None,
        };
        self.edits.extend(replacement.map(|replacement| (place, replacement)));
        Ok(())
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Literal(literal) = item {
            self.in_class.extend(folded_literal(literal.c).filter(|folded| !folded.is_empty()));
        }
        Ok(())
    }
}
