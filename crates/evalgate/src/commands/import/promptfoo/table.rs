//! Reads promptfoo's CSV of tests, and the short form in which its `__expected` cells hold assertions.

use std::path::Path;

use evalgate_core::Problem;
use evalgate_core::document::Node;
use serde_json::{Map, Value, json};

use super::{filled, fixed_regex};
use crate::exit::Refusal;
use crate::suite::read_text;

/// Every type that promptfoo knows. A cell that starts with none of them is text that the answer must equal.
const TYPES: &str = "agent-rubric|answer-relevance|bleu|classifier|i?contains(?:-all|-any)?|\
    contains-(?:html|json|sql|xml)|context-(?:faithfulness|recall|relevance)|conversation-relevance|cost|equals|\
    factuality|finish-reason|g-eval|gleu|guardrails|is-(?:html|json|refusal|sql|xml)|\
    is-valid-(?:function|openai-function|openai-tools)-call|javascript|latency|levenshtein|llm-rubric|pi|meteor|\
    model-graded-(?:closedqa|factuality)|moderation|perplexity(?:-score)?|python|regex|rouge-[lns]|ruby|\
    similar:(?:cosine|dot|euclidean)|similar|starts-with|tool-call-f1|skill-used|\
    trajectory:(?:goal-success|tool-args-match|step-count|tool-sequence|tool-used)|\
    trace-(?:error-spans|span-count|span-duration)|search-rubric|webhook|word-count";

/// Each row as the test that it stands for.
pub fn read(path: &Path) -> Result<Vec<Node>, Refusal> {
    rows(&read_text(path)?).map_err(|problem| Refusal::new(path, problem))
}

fn rows(text: &str) -> Result<Vec<Node>, Problem> {
    // The CSV reader never reports a quote that is left open, and would take the rows after it for one cell.
    let well_quoted = fixed_regex!(r#"^(?:(?:"(?:[^"]|"")*"|[^",\r\n][^,\r\n]*)?(?:[,\r\n]|$))*"#);
    let end = well_quoted.find(text).map_or(0, |found| found.end());
    if end < text.len() {
        let message =
            "a cell's double quotes do not enclose it; quote the whole cell, and write each inner quote twice";
        return Err(Problem::at(line_ends(&text[..end]) + 1, message));
    }
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(text.as_bytes());
    let unreadable = |error: csv::Error| Problem::new(format!("it cannot be read: {error}"));
    let names: Vec<String> = reader.headers().map_err(unreadable)?.iter().map(|name| name.trim().to_owned()).collect();
    check_names(&names).map_err(|message| Problem::at(1, message))?;
    let mut counted = 0;
    let mut line = 1;
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(unreadable)?;
        let after = &text[record.position().map_or(counted, |position| position.byte() as usize)..];
        let start = text.len() - after.trim_start_matches(['\r', '\n']).len();
        line += line_ends(&text[std::mem::replace(&mut counted, start)..start]);
        if record.iter().any(|cell| cell.starts_with("__expected")) {
            return Err(Problem::at(line, "this row is a header; keep only one, as the first row"));
        }
        if record.len() != names.len() {
            let message =
                format!("this row has {} cells, but the header has {}; make them equal", record.len(), names.len());
            return Err(Problem::at(line, message));
        }
        Node::from_json(&test(names.iter().map(String::as_str).zip(&record)).to_string(), line)
    };
    reader.records().map(row).collect()
}

fn line_ends(text: &str) -> u64 {
    text.matches('\n').count() as u64
}

/// Read as a variable, a column that was meant to hold assertions would drop them.
fn check_names(names: &[String]) -> Result<(), String> {
    for (index, name) in names.iter().enumerate() {
        if name.contains([';', '\t', '|']) {
            return Err("the cells are not separated by commas; save the file with commas".to_owned());
        }
        if name.starts_with('_') && name.to_lowercase().contains("_expected") && !name.contains("__expected") {
            return Err(format!(
                "the column `{name}` would be a variable; name it `__expected` if it holds assertions"
            ));
        }
        if !name.is_empty() && names[..index].contains(name) {
            return Err(format!("two columns are named `{name}`; rename one"));
        }
    }
    Ok(())
}

fn test<'a>(cells: impl Iterator<Item = (&'a str, &'a str)>) -> Value {
    let mut test = Map::new();
    let mut vars = Map::new();
    let mut metadata = Map::new();
    let mut asserts = vec![];
    let mut metric = None;
    for (name, cell) in cells {
        let Some(special) = name.strip_prefix("__") else {
            vars.extend((!name.is_empty()).then(|| (name.to_owned(), cell.into())));
            continue;
        };
        match (special, special.strip_prefix("metadata:")) {
            _ if cell.trim().is_empty() => {}
            _ if special.starts_with("expected") => asserts.push(assertion(cell.trim())),
            ("metric", _) => metric = Some(cell),
            (_, Some(key)) => metadata.extend([(key.trim_end_matches("[]").to_owned(), cell.into())]),
            ("description", _) => test.extend([(special.to_owned(), cell.into())]),
            // Any other is a key that no test has, and so is listed as a gap.
            _ => test.extend([(name.to_owned(), cell.into())]),
        }
    }
    asserts.iter_mut().for_each(|assertion| assertion["metric"] = metric.into());
    test.extend(
        [("vars", vars.into()), ("metadata", metadata.into()), ("assert", Value::from(asserts))]
            .map(|(key, value)| (key.to_owned(), value)),
    );
    test.into()
}

fn assertion(cell: &str) -> Value {
    if let Some(code) =
        fixed_regex!(r"(?s)^(?:fn|eval):(.*)$|^(file://.*\.(?:[cm]?[jt]s|(py))(?::.*)?)$").captures(cell)
    {
        let value = code.get(1).or(code.get(2)).map(|code| code.as_str().trim());
        return json!({"type": if code.get(3).is_some() { "python" } else { "javascript" }, "value": value});
    }
    if let Some(rubric) = cell.strip_prefix("grade:") {
        return json!({"type": "llm-rubric", "value": rubric});
    }
    let short = fixed_regex!(&format!(r"(?s)^((?:not-)?(?:{TYPES}))(?:\(([0-9]+(?:\.[0-9]+)?)\))?(?::(.*))?$"));
    let Some(parts) = short.captures(cell) else { return json!({"type": "equals", "value": cell}) };
    let usual = match parts[1].trim_start_matches("not-") {
        "similar" => Some(0.8),
        "cost" | "latency" => Some(0.75),
        _ => None,
    };
    let threshold = parts.get(2).and_then(|number| number.as_str().parse().ok()).or(usual);
    filled(json!({"type": &parts[1], "value": parts.get(3).map(|value| value.as_str().trim()), "threshold": threshold}))
}

/// The items of `a, "b, c"`, in which `""`, `\"` and `\\` are escapes. None if a quote is misplaced.
pub fn split_list(text: &str) -> Option<Vec<String>> {
    let item = fixed_regex!(r#"(?s)^(?:"((?:\\.|""|[^"\\])*)"\s*(?:,|$)|([^",][^,]*))"#);
    let escape = fixed_regex!(r#"\\(["\\])|"(")"#);
    let mut rest = text;
    let mut items = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if rest.is_empty() {
            return Some(items);
        }
        let found = item.captures(rest)?;
        let quoted = found.get(1).map(|quoted| escape.replace_all(quoted.as_str(), "$1$2").into_owned());
        items.push(quoted.unwrap_or_else(|| found[0].trim().to_owned()));
        rest = &rest[found[0].len()..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_lists() {
        assert_eq!(split_list(r#" a b ,, "c, ""d"" \"e\\" ,f"g"#).unwrap(), ["a b", r#"c, "d" "e\"#, "f\"g"]);
        assert_eq!(split_list(r#""open"#), None);
        assert_eq!(split_list(r#""a" b"#), None);
    }

    #[test]
    fn knows_each_rows_line() {
        let lines = |text| rows(text).map(|rows| rows.iter().map(|row| row.line).collect::<Vec<_>>());
        assert_eq!(lines("a,b\r\n\"1\r\n2\",ż\r\n\r\n4,5\r\n").unwrap(), [2, 5]);
        assert_eq!(lines("a,b\n1,2\n3,\"4\n5,6\n").unwrap_err().line, Some(3));
        assert_eq!(lines("a,b\n1,2\n3\n").unwrap_err().line, Some(3));
    }
}
