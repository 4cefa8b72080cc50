//! Small helpers for the words in messages and reports.

use std::borrow::Cow;

use serde_json::Value;

/// At most `max` characters, with an ellipsis where the rest was cut.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    // No text has more characters than bytes, and counting characters is slow.
    if text.len() <= max {
        return Cow::Borrowed(text);
    }
    let is_plain = text.as_bytes()[..=max].is_ascii();
    let end = if is_plain { Some(max) } else { text.char_indices().nth(max).map(|(end, _)| end) };
    end.map_or(Cow::Borrowed(text), |end| Cow::Owned(format!("{}…", &text[..end])))
}

/// The start of `text` on one line, free of the control characters that a terminal would obey.
pub fn one_line(text: &str, max: usize) -> String {
    let start = clip(text.trim(), max);
    if is_one_plain_line(&start) {
        return start.into_owned();
    }
    let words = start.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Most texts need no change, and this finds that out many times faster than splitting them would.
fn is_one_plain_line(text: &str) -> bool {
    let is_printable = text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~'));
    is_printable && !text.contains("  ") && !text.ends_with(' ')
}

/// The start of a hash, or the whole of any other name.
pub fn short_hash(name: &str) -> &str {
    let is_hash = name.len() >= 12 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    if is_hash { &name[..8] } else { name }
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Null, or blank text.
pub fn is_blank_json(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(is_blank)
}

/// The path in a text that is nothing but `file://PATH`, as other tools write a file whose content they load.
pub(crate) fn file_reference(text: &str) -> Option<&str> {
    text.trim().strip_prefix("file://").filter(|path| !path.is_empty() && !path.contains(['\n', '{']))
}

/// A string as itself, and any other value as JSON.
pub fn of_json(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// `1 case`, `1,319 cases`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub fn quoted_list(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", one_line(name.as_ref(), 60))).collect::<Vec<_>>().join(", ")
}

/// Says that `name` is not among `valid`, and which of them is nearest.
pub fn unknown(what: &str, name: &str, valid: &[impl AsRef<str>]) -> String {
    let lowered = name.to_lowercase();
    let likeness = |candidate: &str| strsim::jaro_winkler(&lowered, &candidate.to_lowercase());
    let nearest = valid.iter().map(AsRef::as_ref).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let name = one_line(name, 60);
    match nearest {
        None => format!("unknown {what} `{name}`; there are none"),
        Some(nearest) if likeness(nearest) >= 0.8 => {
            format!("unknown {what} `{name}`; did you mean `{nearest}`? The choices are {}", quoted_list(valid))
        }
        Some(_) => format!("unknown {what} `{name}`; the choices are {}", quoted_list(valid)),
    }
}

/// A name without its letter case and word breaks, so that `order_id` and `orderId` are the same.
pub(crate) fn squeezed(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// How many letters must be added, dropped, changed or swapped to make one squeezed name of the other.
pub(crate) fn typos_between(a: &str, b: &str) -> usize {
    strsim::osa_distance(&squeezed(a), &squeezed(b))
}

/// Whether a spreadsheet would run this cell as a formula.
pub fn is_formula(cell: &str) -> bool {
    cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// The cell, behind an apostrophe if a spreadsheet would otherwise run it.
pub fn spreadsheet_safe(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) { Cow::Owned(format!("'{cell}")) } else { Cow::Borrowed(cell) }
}

/// One line of CSV. Every cell is quoted, so that a spreadsheet set to another separator cannot split off a formula.
pub fn table_row(cells: &[impl AsRef<str>], separator: u8) -> String {
    let mut builder = csv::WriterBuilder::new();
    let mut writer = builder.delimiter(separator).quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = writer.write_record(cells.iter().map(AsRef::as_ref));
    String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default()
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}

pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shapes_words() {
        assert_eq!(clip("żółw", 2), "żó…");
        assert_eq!([clip("abc", 2), clip("abż", 2), clip("abż", 3)], ["ab…", "ab…", "abż"]);
        assert_eq!([one_line("a b", 9), one_line("a  b", 9), one_line("a b c", 2)], ["a b", "a b", "a …"]);
        assert_eq!(one_line(" a\n\n b\u{1b}[2J ", 20), "a b [2J");
        assert_eq!(count(1_002_003, "case"), "1,002,003 cases");
        assert!(unknown("key", "evalutors", &["name", "evaluators"]).contains("did you mean `evaluators`?"));
        assert_eq!(spreadsheet_safe(" =1+1"), "' =1+1");
    }
}
