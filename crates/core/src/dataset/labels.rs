//! A file of answers, each marked right or wrong. It is a dataset with two more columns.

use std::collections::HashMap;
use std::io::{Read, Seek};

use super::record::{is_input_name, normal};
use super::{Format, Options, read_and_describe};
use crate::calibration::Judged;
use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::knowledge::Passage;
use crate::{Problem, text};

/// Each one costs a call whenever its judge changes.
pub const MOST_LABELS: usize = 10_000;

/// The earliest name in each list wins.
const ANSWER_NAMES: &[&str] = &["actual", "actualoutput", "actualanswer", "response", "output", "answer"];
/// `result` is not one: in an exported run it is the judge's own verdict.
const LABEL_NAMES: &[&str] = &["label", "humanlabel", "review", "correct", "iscorrect", "right"];
const PASSAGE_NAMES: &[&str] = &["passages", "context"];
const RIGHT: &[&str] = &["right", "correct", "pass", "passed", "good", "yes", "y", "true", "1", "1.0"];
const WRONG: &[&str] = &["wrong", "incorrect", "fail", "failed", "bad", "no", "n", "false", "0", "0.0"];
const COLUMNS: &str = "a label file needs a header with `input`, `answer` and `label`, and may have `expected`";

pub struct Label {
    pub judged: Judged,
    pub is_right: bool,
}

#[derive(Default)]
pub struct LabelFile {
    pub labels: Vec<Label>,
    /// What was inferred or left out.
    pub notes: Vec<String>,
}

pub fn read(file: impl Read + Seek, format: Format, options: Options, judge: &Evaluator) -> Result<LabelFile, Problem> {
    let of_rubric = judge.templates().into_iter().flat_map(|(template, built_in)| template.variables(built_in));
    let variables = ANSWER_NAMES.iter().chain(LABEL_NAMES).map(ToString::to_string).chain(of_rubric).collect();
    let options = Options { variables, not_expected: ANSWER_NAMES, ..options };
    let mut labels = Vec::new();
    let mut seen = HashMap::new();
    let mut unlabelled = 0;
    let mut repeated = 0;
    let reading = read_and_describe(file, format, &options, &mut |case| {
        let Some(label) = label(case)? else {
            unlabelled += 1;
            return Ok(());
        };
        match seen.insert(label.judged.key(judge), label.is_right) {
            Some(earlier) if earlier == label.is_right => repeated += 1,
            Some(_) => return Err(Problem::new("an earlier row gives this same answer the other label; keep one")),
            None if labels.len() == MOST_LABELS => {
                let most = text::grouped(MOST_LABELS as u64);
                return Err(Problem::new(format!("a judge takes at most {most} labels; keep a random sample")));
            }
            None => labels.push(label),
        }
        Ok(())
    })?;
    if options.input.is_none() && !reading.input.as_deref().is_some_and(is_input_name) {
        return Err(Problem::new(format!("no column holds the input; {COLUMNS}")));
    }
    if labels.is_empty() {
        return Err(Problem::new(format!("no row has a label; {COLUMNS}")));
    }
    let left_out = [(unlabelled, "with no label"), (repeated, "repeating an earlier one")];
    let left_out = left_out.into_iter().filter(|(rows, _)| *rows > 0);
    let notes = left_out.map(|(rows, why)| format!("Left out: {} {why}.", text::count(rows, "row")));
    Ok(LabelFile { labels, notes: reading.notes.into_iter().chain(notes).collect() })
}

/// None for a row that nobody has labelled.
fn label(mut case: Case) -> Result<Option<Label>, Problem> {
    let Some(written) = take(&mut case, LABEL_NAMES).filter(|written| !text::is_blank(written)) else {
        return Ok(None);
    };
    let is_right = match written.trim().to_lowercase().as_str() {
        word if RIGHT.contains(&word) => true,
        word if WRONG.contains(&word) => false,
        _ => {
            let written = text::one_line(&written, 40);
            return Err(Problem::new(format!("`{written}` is no label; write `right` or `wrong`, or leave it blank")));
        }
    };
    let answer = take(&mut case, ANSWER_NAMES).filter(|answer| !text::is_blank(answer));
    let answer = answer.ok_or_else(|| Problem::new(format!("this row has a label and no answer; {COLUMNS}")))?;
    // Beside a column such as `response`, one named `answer` is the reference.
    let reference = take(&mut case, ANSWER_NAMES).filter(|reference| !text::is_blank(reference));
    let passage = take(&mut case, PASSAGE_NAMES).filter(|passage| !text::is_blank(passage));
    let passages = passage.map(|text| Passage { text, ..Passage::default() }).into_iter().collect();
    let case = Case { expected: case.expected.or(reference), evaluators: Vec::new(), ..case };
    Ok(Some(Label { judged: Judged { case, answer, passages }, is_right }))
}

fn take(case: &mut Case, names: &[&str]) -> Option<String> {
    let column = names.iter().find_map(|name| case.vars.keys().find(|column| normal(column) == *name))?.clone();
    case.vars.shift_remove(&column).map(|cell| if cell.is_null() { String::new() } else { text::of_json(&cell) })
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    /// Each label as `input expected answer label`, or the refusal.
    fn labels(name: &str, file: &str) -> String {
        let judge = serde_json::from_str(r#"{"type": "judge", "rubric": "Kind."}"#).unwrap();
        let shown = |Label { judged: Judged { case, answer, .. }, is_right }| {
            format!("{} {} {answer} {is_right}", case.input, case.expected.unwrap_or("-".into()))
        };
        match read(Cursor::new(file), Format::of_file(name).unwrap(), Options::default(), &judge) {
            Ok(file) => file.labels.into_iter().map(shown).collect::<Vec<_>>().join("; "),
            Err(problem) => problem.to_string(),
        }
    }

    #[test]
    fn reads_files_as_they_are_saved() {
        for (name, file, expected) in [
            ("a.csv", "input,answer,label\nq,a,right\nq,b,WRONG\nq,c,\nq,a,yes", "q - a true; q - b false"),
            ("a.csv", "Reviews\n\nQuestion;Answer;Correct?\n;;\nq;a; Yes ", "q - a true"),
            ("a.tsv", "label\toutput\treference\tinput\n0\ta\te\tq", "q e a false"),
            ("a.csv", "question,answer,response,is_correct\nq,e,a,TRUE", "q e a true"),
            ("a.csv", "input,expected,output,result,label\nq,e,a,Pass,wrong", "q e a false"),
            (
                "a.jsonl",
                "{\"input\":\"q\",\"answer\":\"a\",\"label\":true}\n{\"input\":\"r\",\"answer\":\"b\"}",
                "q - a true",
            ),
        ] {
            assert_eq!(labels(name, file), expected, "{file}");
        }
    }

    #[test]
    fn names_what_is_wrong() {
        for (file, expected) in [
            ("input,answer,label\nq,a,right\nq,b,maybe", "line 3: `maybe` is no label"),
            ("input,answer,label\nq,a,right\nq,a,wrong", "line 3: an earlier row gives this same answer the other"),
            ("input,expected,label\nq,a,right", "line 2: this row has a label and no answer"),
            ("input,output,result\nq,a,Pass", "no row has a label"),
            ("answer,label\na,right", "no column holds the input"),
            ("q,a,good\nr,b,bad", "a label file needs a header"),
        ] {
            assert!(labels("a.csv", file).contains(expected), "{file}: {}", labels("a.csv", file));
        }
    }
}
