//! The `number` evaluator, and reading the last number in a text.

use std::sync::LazyLock;

use regex::Regex;

use super::operand::Operand;
use super::{Spec, Subject};
use crate::score::Score;
use crate::text;

#[derive(Debug)]
pub(super) struct NumberRule {
    value: Operand,
    tolerance: f64,
}

impl NumberRule {
    pub fn new(spec: &Spec) -> Result<Self, String> {
        let tolerance = spec.tolerance.unwrap_or(0.0);
        if tolerance < 0.0 {
            return Err("`tolerance` cannot be negative".to_owned());
        }
        Ok(Self { value: spec.value_or_expected()?.single()?, tolerance })
    }

    pub fn decide(&self, subject: &Subject<'_>) -> Result<Score, String> {
        let value = self.value.render_one(subject.scope)?;
        let wanted =
            last_number(&value).ok_or_else(|| format!("There is no number in \"{}\".", text::clip(&value, 80)))?;
        let Some(found) = last_number(subject.answer) else {
            return Ok(Score::decided(false, format!("The answer has no number; expected {wanted}")));
        };
        // Digits are compared as text, so that numbers too long for a float still differ.
        let equal = found == wanted || (self.tolerance > 0.0 && self.is_near(&found, &wanted));
        let (found, wanted) = (text::clip(&found, 40), text::clip(&wanted, 40));
        Ok(Score::decided(equal, format!("The last number is {found}; expected {wanted}")))
    }

    fn is_near(&self, found: &str, wanted: &str) -> bool {
        let (Ok(found), Ok(wanted)) = (found.parse::<f64>(), wanted.parse::<f64>()) else { return false };
        // The allowance puts 1.1 within 0.1 of 1.
        (found - wanted).abs() <= self.tolerance * (1.0 + 1e-9)
    }
}

static DIGITS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\.?(?:[0-9]{1,3}(?: [0-9]{3}\b)+|[0-9]+)(?:[.,\u{a0}\u{202f}][0-9]+)*(?:[eE][-+]?[0-9]{1,3}\b)?").ok()
});

/// The last number in `text`, in its shortest plain spelling.
fn last_number(text: &str) -> Option<String> {
    let found = DIGITS.as_ref()?.find_iter(text).last()?;
    let (mut before, mut written) = (&text[..found.start()], found.as_str());
    // A fraction is one number. A date such as 1/2/2025 is not.
    if let Some(rest) = before.strip_suffix('/').filter(|rest| rest.ends_with(|c: char| c.is_ascii_digit()))
        && !rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',').ends_with('/')
    {
        let ahead = rest.trim_end_matches(|c: char| c.is_ascii_digit());
        // Three digits after a space are thousands, and fewer the start of a mixed number such as 3 1/2.
        let whole = ahead
            .strip_suffix(' ')
            .filter(|it| it.ends_with(|c: char| c.is_ascii_digit()) && rest.len() - ahead.len() < 3);
        let whole =
            whole.and_then(last_number).filter(|whole| whole.len() < 4).map(|whole| whole + " ").unwrap_or_default();
        return Some(format!("{whole}{}/{written}", last_number(rest)?));
    }
    // In `No.5` and `...5` the point ends what came before.
    if written.starts_with('.') && before.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '.' | ')')) {
        (before, written) = ("", &written[1..]);
    }
    let (digits, exponent) = written.split_once(['e', 'E']).unwrap_or((written, ""));
    let (number, is_whole_match) = match plain(digits) {
        Some(number) => (number, true),
        // A list such as 1,2,3, or a date such as 1.2.2025.
        None => {
            (digits.rsplit(',').next().and_then(plain).or_else(|| plain(digits.rsplit(is_separator).next()?))?, false)
        }
    };
    let number =
        if exponent.is_empty() { number } else { format!("{number}e{exponent}").parse::<f64>().ok()?.to_string() };
    Some(if is_whole_match && number != "0" && ends_in_minus(before) { format!("-{number}") } else { number })
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_digit()
}

/// Reads `1,234.50`, `1.234,50`, `1,23,456` and `3,50`. A single comma before three digits groups thousands.
fn plain(digits: &str) -> Option<String> {
    let ungroup = |whole: &str| {
        let groups: Vec<&str> = whole.split(is_separator).collect();
        let is_grouped = match groups.as_slice() {
            [first, middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && !first.starts_with('0')
                    && last.len() == 3
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
            }
            _ => true,
        };
        is_grouped.then(|| groups.concat())
    };
    let split_at = |mark: char| {
        let (whole, decimals) = digits.split_once(mark)?;
        (!decimals.contains(is_separator)).then_some((ungroup(whole)?, decimals))
    };
    let (whole, decimals) = split_at('.').or_else(|| Some((ungroup(digits)?, ""))).or_else(|| split_at(','))?;
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    Some(match decimals.trim_end_matches('0') {
        "" => whole.to_owned(),
        decimals => format!("{whole}.{decimals}"),
    })
}

/// A dash is a sign in `-5` and `-$5`, and not in `3-5` or `A-5`.
fn ends_in_minus(before: &str) -> bool {
    let rest = before.trim_end_matches(['$', '€', '£', '¥']).strip_suffix(['-', '−', '–']);
    rest.is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, ')' | '%' | '-')))
}

#[cfg(test)]
mod tests {
    use super::last_number;

    #[test]
    fn reads_the_last_number() {
        for (text, expected) in [
            ("9 * 2 = $<<9*2=18>>18.\nA: 18", "18"),
            ("It is 1,234,567.50.", "1234567.5"),
            ("1.234,50 EUR", "1234.5"),
            ("3,50 EUR", "3.5"),
            ("0,125", "0.125"),
            ("1\u{202f}200", "1200"),
            ("1,23,456", "123456"),
            ("1,2,3", "3"),
            ("25 000 EUR", "25000"),
            ("in 2020 100 came", "100"),
            ("-3/2", "-3/2"),
            ("in 2023 1/2", "1/2"),
            ("add 3 1/2 cups", "3 1/2"),
            ("1/2/2025", "2025"),
            ("-1.5,2.5", "2.5"),
            ("on 1.2.2025", "2025"),
            ("it is -$5", "-5"),
            ("x=−0.50", "-0.5"),
            ("pages 3-5", "5"),
            ("about .5", "0.5"),
            ("No.5", "5"),
            ("-0.0", "0"),
            ("007", "7"),
            ("1e-5", "0.00001"),
            ("9007199254740993", "9007199254740993"),
        ] {
            assert_eq!(last_number(text).as_deref(), Some(expected), "{text}");
        }
        assert_eq!(last_number("none."), None);
    }
}
