//! Reads the last number in a text, exactly. `notation` first brings other scripts and LaTeX to plain text.

mod notation;

use std::sync::LazyLock;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};
use regex::{Captures, Regex};

/// A longer number, or a larger power, is compared as it is written, so that no answer can make reading it slow.
const MOST_DIGITS: usize = 1000;

#[derive(Debug, Clone)]
pub(crate) struct Number {
    /// The number in plain characters and without spaces around it.
    pub written: String,
    /// Absent for a notation that has no one value, such as `9:30` or `√2`.
    value: Option<BigRational>,
    /// It is a date, a range or the like, which another such notation must match in full.
    is_compound: bool,
}

impl Number {
    pub fn last_in(text: &str) -> Option<Self> {
        let text = notation::plain(text);
        let found = EXPRESSION.as_ref()?.find_iter(&text).last()?;
        let mut start = found.start();
        let end = found.end();
        // In `No.5` and `...5` the point ends what came before.
        if found.as_str().starts_with('.') && text[..start].ends_with(|c: char| c.is_alphanumeric() || ".)".contains(c))
        {
            start += 1;
        }
        let before = &text[..start];
        let written = &text[start..end];
        let after = &text[end..];
        if is_part_of_more(before, after) {
            return Some(Self::compound(whole_word(&text, start, end), None));
        }
        Some(Self::of_expression(written, ends_in_minus(before)))
    }

    /// Whether the two are the same number. It is not known if one has no value, and the other is a plain number.
    pub fn equals(&self, wanted: &Self, tolerance: f64) -> Option<bool> {
        if wanted.is_compound {
            return (self.is_compound || wanted.value.is_some()).then(|| self.written == wanted.written);
        }
        let distance = (self.value.as_ref()? - wanted.value.as_ref()?).abs();
        // A float prints as its shortest decimals, which puts 1.3 within 0.3 of 1.
        Some(distance <= decimal(&tolerance.to_string()).unwrap_or_default())
    }

    fn compound(written: &str, value: Option<BigRational>) -> Self {
        let unpadded = |part: &str| match part.trim_start_matches('0') {
            rest if part.starts_with('0') && !rest.starts_with(|c: char| c.is_ascii_digit()) => format!("0{rest}"),
            rest => rest.to_owned(),
        };
        Self { written: unpadded(written), value, is_compound: true }
    }

    fn of_expression(written: &str, is_negative: bool) -> Self {
        if written.len() > MOST_DIGITS {
            return Self::compound(written, None);
        }
        let sign = if is_negative { "-" } else { "" };
        if let Some(value) = evaluate(written, is_negative) {
            return Self { written: format!("{sign}{written}"), value: Some(value), is_compound: false };
        }
        // In `1,2,3` the commas part a list.
        if let Some((_, last)) = written.rsplit_once(',').filter(|_| !written.contains(['/', '^', ':'])) {
            return Self::of_expression(last, false);
        }
        // A range ends in its upper bound, and a date in its year.
        let last = RANGE_OR_DATE.as_ref().and_then(|forms| forms.captures(written)?.iter().skip(1).flatten().next());
        Self::compound(&format!("{sign}{written}"), last.and_then(|last| decimal(last.as_str())))
    }
}

/// Digits with their separators and an exponent: `1,234.50`, `25 000`, `.5` or `1e-5`.
const DECIMAL: &str = r"\.?(?:[0-9]{1,3}(?: [0-9]{3}\b)+|[0-9]+)(?:[.,'\u{202f}][0-9]+)*(?:[eE][-+]?[0-9]{1,3}\b)?";

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(&source.replace('D', &format!("(?:{DECIMAL})"))).ok()
}

/// Decimals that operators join into one number, understood or not.
static EXPRESSION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"\b[0-9]{1,3} [0-9]{1,2}/[0-9]{1,3}\b|D(?:(?:[-:]| ?/ ?-?|\^[-+]?| ?[×x*] ?10\^[-+]?|[十百千万萬億亿兆만천억]+)D)*",
    )
});
static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:(?<plain>D)|(?:(?<whole>[0-9]+) )??(?<over>D) ?/ ?(?<sign>-)?(?<under>D)",
        r"|(?:(?<factor>D) ?[×x*] ?)?(?<base>D)\^(?<power>[-+]?[0-9]{1,4}))$"
    ))
});
static RANGE_OR_DATE: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"^(?:D-(D)|[0-9]{1,2}[./-][0-9]{1,2}[./-]([0-9]{4}))$"));

fn evaluate(written: &str, is_negative: bool) -> Option<BigRational> {
    let parts: Captures<'_> = FORMS.as_ref()?.captures(written)?;
    let part = |name: &str, absent: &str| decimal(parts.name(name).map_or(absent, |found| found.as_str()));
    let size = if let Some(power) = parts.name("power") {
        let power: i32 = power.as_str().parse().ok()?;
        let base = part("base", "")?;
        let is_small = parts["base"].len() * power.unsigned_abs() as usize <= 2 * MOST_DIGITS;
        if !is_small || base.is_zero() || parts["base"].contains(['e', 'E']) {
            return None;
        }
        part("factor", "1")? * base.pow(power)
    } else if parts.name("over").is_some() {
        let fraction = part("over", "")? / part("under", "").filter(|under| !under.is_zero())?;
        part("whole", "0")? + if parts.name("sign").is_some() { -fraction } else { fraction }
    } else {
        part("plain", "")?
    };
    Some(if is_negative { -size } else { size })
}

/// Reads `1,234.50`, `1.234,50`, `1,23,456`, `3,50` and `1e-5`. A single comma before three digits groups thousands.
fn decimal(written: &str) -> Option<BigRational> {
    let (digits, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let split_at = |mark: char| {
        let (whole, decimals) = digits.split_once(mark)?;
        (!decimals.contains(is_separator)).then_some((ungroup(whole)?, decimals))
    };
    let (whole, decimals) = split_at('.').or_else(|| Some((ungroup(digits)?, ""))).or_else(|| split_at(','))?;
    let digits: BigInt = format!("{whole}{decimals}").parse().ok()?;
    let power = exponent.parse::<i32>().ok()? - decimals.len() as i32;
    Some(BigRational::from(digits) * BigRational::from(BigInt::from(10)).pow(power))
}

fn ungroup(whole: &str) -> Option<String> {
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
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_digit()
}

/// A dash is a sign in `-5` and `-$5`, and not in `A-5`.
fn ends_in_minus(before: &str) -> bool {
    let rest = before.trim_end_matches(['$', '€', '£', '¥', '₹']).strip_suffix('-');
    rest.is_some_and(|rest| !rest.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, ')' | '%' | '-')))
}

/// Whether the digits are only one part of a number, as in `√2`, `2π`, `x/2` or an unknown LaTeX command.
fn is_part_of_more(before: &str, after: &str) -> bool {
    let opened = before.trim_end_matches(['(', '-']);
    let is_operand = opened.ends_with(['/', '^', '√', '∛', '∜', '{']) || opened.ends_with("sqrt");
    let is_numeral = |c: char| c.is_numeric() || "十百千万萬億亿兆π√^".contains(c);
    is_operand || after.starts_with(is_numeral) || after.starts_with(")/(") || after.starts_with("/√")
}

/// The characters from space to space around `start..end`, without the punctuation of the sentence.
fn whole_word(text: &str, start: usize, end: usize) -> &str {
    let is_edge = |c: char| c.is_whitespace() || "=$*".contains(c);
    let first = text[..start].trim_end_matches(|c| !is_edge(c)).len();
    let last = text[end..].find(is_edge).map_or(text.len(), |length| end + length);
    text[first..last].trim_end_matches(['.', ',', ';', '!', '?', '。'])
}

#[cfg(test)]
mod tests {
    use super::Number;

    #[test]
    fn reads_the_last_number() {
        for (text, value) in [
            ("9 * 2 = $<<9*2=18>>18.\nA: 18", "18"),
            ("It is 1,234,567.50.", "2469135/2"),
            ("1.234,50 EUR", "2469/2"),
            ("3,50 EUR", "7/2"),
            ("0,125", "1/8"),
            ("1\u{202f}200", "1200"),
            ("1’200 CHF", "1200"),
            ("1,23,456", "123456"),
            ("1,2,3", "3"),
            ("25 000 EUR", "25000"),
            ("in 2020 100 came", "100"),
            ("-3/2", "-3/2"),
            ("in 2023 1/2", "1/2"),
            ("add 3 1/2 cups", "7/2"),
            ("-3 1/2", "-7/2"),
            ("18 / 4", "9/2"),
            ("1/2/2025", "2025"),
            ("-1.5,2.5", "5/2"),
            ("on 1.2.2025", "2025"),
            ("it is -$5", "-5"),
            ("x=−0.50", "-1/2"),
            ("pages 3-5", "5"),
            ("about .5", "1/2"),
            ("No.5", "5"),
            ("-0.0", "0"),
            ("007", "7"),
            ("1e-5", "1/100000"),
            ("9007199254740993", "9007199254740993"),
            ("答えは４２です", "42"),
            ("٣٫٥", "7/2"),
            ("१,२००", "1200"),
            ("－１．５", "-3/2"),
            ("2½", "5/2"),
            ("2 ¾ cups", "11/4"),
            ("³⁄₄", "3/4"),
            ("12 m²", "12"),
            ("12 m^2", "12"),
            ("3 g of CO₂", "3"),
            ("2¹⁰", "1024"),
            ("1.5 × 10⁻³", "3/2000"),
            (r"$\boxed{-\dfrac{3}{4}}$", "-3/4"),
            (r"\frac{-3}{4}", "-3/4"),
            (r"\frac12", "1/2"),
            (r"3\frac{1}{2}", "7/2"),
            (r"\$1{,}200", "1200"),
            (r"1,\!200", "1200"),
            (r"1\,200\,\text{km}", "1200"),
            (r"3{,}5", "7/2"),
            (r"2^{10}", "1024"),
            (r"6 \times 10^{3}", "6000"),
            (r"90^\circ", "90"),
            (r"\boxed{\textbf{12}\ \mathrm{cm}^{2}}", "12"),
            (r#"{"total": 5}"#, "5"),
        ] {
            let read = Number::last_in(text).unwrap();
            assert_eq!(read.value.map(|value| value.to_string()).as_deref(), Some(value), "{text}");
        }
        assert!(Number::last_in("none.").is_none());
    }

    #[test]
    fn another_notation_is_never_read_as_its_last_digits() {
        for (text, written) in [
            ("at 09:30.", "9:30"),
            ("2025-03-01", "2025-03-01"),
            ("version 1.2.3", "1.2.3"),
            (r"x = \sqrt{2}.", "√(2)"),
            (r"\frac{\sqrt{3}}{2}", "(√(3))/(2)"),
            (r"\frac{1}{x}", "(1)/(x)"),
            (r"2\pi", "2π"),
            (r"\binom{5}{2}", r"\binom{5}{2}"),
            (r"0.\overline{3}", r"0.\overline{3}"),
            ("1万2000", "1万2000"),
            ("1/0", "1/0"),
            ("9^9999", "9^9999"),
        ] {
            let read = Number::last_in(text).unwrap();
            assert_eq!((read.written.as_str(), read.value), (written, None), "{text}");
        }
    }
}
