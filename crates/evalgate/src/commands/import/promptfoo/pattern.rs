//! Rewrites a JavaScript regular expression, with no flags, as one of Rust's that matches the same texts.

use super::fixed_regex;

const SPACE: &str = r"[\s\x{feff}--\x85]";
const NOT_SPACE: &str = r"[\S\x85--\x{feff}]";
const ANY_BUT_LINE_END: &str = r"[^\n\r\x{2028}\x{2029}]";
const HALF_A_CHARACTER: &str = "JavaScript reads a character beyond U+FFFF as two";

pub struct Rewritten {
    pub pattern: String,
    /// It counts characters that could be emoji, each of which is two in JavaScript.
    pub counts_any_character: bool,
}

enum Atom {
    Character(char),
    /// With whether it matches characters beyond U+FFFF.
    Set(String, bool),
}

pub fn rewrite(source: &str) -> Result<Rewritten, String> {
    let mut rest = source;
    let mut pattern = String::new();
    let mut counts_any_character = false;
    while !rest.is_empty() {
        if take(&mut rest, fixed_regex!(r"^\(\?(?::|<[A-Za-z_$][\w$]*>)")).is_some() {
            pattern.push_str("(?:");
        } else if rest.starts_with("(?") {
            return Err("Evalgate's regular expressions cannot look ahead or behind, and take no flags from it".into());
        } else if let Some(mark) = take(&mut rest, fixed_regex!(r"^[(|^$]")) {
            pattern.push_str(mark);
        } else if let Some(boundary) = take(&mut rest, fixed_regex!(r"^\\[bB]")) {
            pattern.push_str(&format!("(?-u:{boundary})"));
        } else if take_quantifier(&mut rest).is_some() {
            return Err("it has a quantifier with nothing to repeat".into());
        } else {
            let atom = take_atom(&mut rest)?;
            let quantifier = take_quantifier(&mut rest).unwrap_or_default();
            match &atom {
                Atom::Character(wide) if wide.len_utf16() > 1 && !quantifier.is_empty() => Err(HALF_A_CHARACTER)?,
                Atom::Set(_, true) => counts_any_character |= !quantifier.starts_with(['*', '+']),
                _ => {}
            }
            pattern.extend([&atom.written(), quantifier]);
        }
    }
    Ok(Rewritten { pattern, counts_any_character })
}

impl Atom {
    fn written(&self) -> String {
        match self {
            Self::Character(c) if c.is_control() => format!(r"\x{{{:x}}}", u32::from(*c)),
            Self::Character(c) => regex::escape(&c.to_string()),
            Self::Set(set, _) => set.clone(),
        }
    }
}

fn take<'a>(rest: &mut &'a str, start: &regex::Regex) -> Option<&'a str> {
    let (taken, after) = rest.split_at(start.find(rest)?.end());
    *rest = after;
    Some(taken)
}

fn take_character(rest: &mut &str) -> Result<char, String> {
    let next = rest.chars().next().ok_or("it ends in the middle of a class or an escape")?;
    *rest = &rest[next.len_utf8()..];
    Ok(next)
}

fn take_quantifier<'a>(rest: &mut &'a str) -> Option<&'a str> {
    take(rest, fixed_regex!(r"^(?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\??"))
}

fn take_atom(rest: &mut &str) -> Result<Atom, String> {
    match take_character(rest)? {
        // A group is repeated just as a set is.
        ')' => Ok(Atom::Set(")".to_owned(), false)),
        '.' => Ok(Atom::Set(ANY_BUT_LINE_END.to_owned(), true)),
        '[' => take_class(rest),
        '\\' => take_escape(rest),
        other => Ok(Atom::Character(other)),
    }
}

fn take_escape(rest: &mut &str) -> Result<Atom, String> {
    if let Some(code) = take(rest, fixed_regex!(r"^(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4})")) {
        let character = u32::from_str_radix(&code[1..], 16).ok().and_then(char::from_u32);
        return character.map(Atom::Character).ok_or_else(|| HALF_A_CHARACTER.to_owned());
    }
    let set = |set: &str, is_wide: bool| Atom::Set(set.to_owned(), is_wide);
    Ok(match take_character(rest)? {
        'd' => set("[0-9]", false),
        'D' => set("[^0-9]", true),
        'w' => set("[0-9A-Za-z_]", false),
        'W' => set("[^0-9A-Za-z_]", true),
        's' => set(SPACE, false),
        'S' => set(NOT_SPACE, true),
        'n' => Atom::Character('\n'),
        'r' => Atom::Character('\r'),
        't' => Atom::Character('\t'),
        'f' => Atom::Character('\x0c'),
        'v' => Atom::Character('\x0b'),
        '1'..='9' | 'k' => return Err("Evalgate's regular expressions cannot refer back to a group".into()),
        other if other.is_ascii_alphanumeric() => {
            return Err(format!("`\\{other}` means something else in JavaScript"));
        }
        other => Atom::Character(other),
    })
}

fn take_class(rest: &mut &str) -> Result<Atom, String> {
    let is_negated = take(rest, fixed_regex!(r"^\^")).is_some();
    let member = |rest: &mut &str| match take_character(rest)? {
        '\\' => take_escape(rest),
        wide if wide.len_utf16() > 1 => Err(HALF_A_CHARACTER.to_owned()),
        other => Ok(Atom::Character(other)),
    };
    let mut members = String::new();
    let mut is_wide = is_negated;
    while take(rest, fixed_regex!(r"^\]")).is_none() {
        let mut atoms = vec![member(rest)?];
        if !rest.starts_with("-]") && take(rest, fixed_regex!("^-")).is_some() {
            atoms.push(member(rest)?);
        }
        let joint = match atoms.as_slice() {
            [Atom::Character(..='\u{d7ff}'), Atom::Character('\u{e000}'..)] => Err(HALF_A_CHARACTER)?,
            [Atom::Character(_), Atom::Character(_)] => "-",
            // Beside a set such as `\w`, a dash is only a dash.
            _ => r"\-",
        };
        is_wide |= atoms.iter().any(|atom| matches!(atom, Atom::Set(_, true)));
        members.push_str(&atoms.iter().map(Atom::written).collect::<Vec<_>>().join(joint));
    }
    match (is_negated, members.is_empty()) {
        (true, true) => Ok(Atom::Set("(?s:.)".to_owned(), true)),
        (false, true) => Err("`[]` matches nothing".into()),
        _ => Ok(Atom::Set(format!("[{}{members}]", if is_negated { "^" } else { "" }), is_wide)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_what_javascript_matches() {
        for (source, text, expected) in [
            (r"^\d+$", "٤٢", false),
            (r"^\d{2}$", "42", true),
            (r"^\w+$", "żółw", false),
            (r"\bcaf\b", "café", true),
            (r"a\Bb", "ab", true),
            (r"^a.+b$", "a\rb", false),
            (r"a\sb", "a\u{feff}b", true),
            (r"a\sb", "a\u{85}b", false),
            (r"^[\s\S]+$", "\u{85}\u{feff}😀\n", true),
            (r"^[^]*$", "a\nb", true),
            (r"^[[a&&b]+]$", "[&]", true),
            (r"^[\w-.]+$", "a-b.c", true),
            (r"^[a-c-]+$", "b-", true),
            (r"^{a}x{,2}$", "{a}x{,2}", true),
            (r"^(?<n>a|b)+?\/\u00e9\<$", "ab/é<", true),
        ] {
            let rewritten = rewrite(source).unwrap();
            assert!(!rewritten.counts_any_character, "{source}");
            assert_eq!(regex::Regex::new(&rewritten.pattern).unwrap().is_match(text), expected, "{source}");
        }
    }

    #[test]
    fn says_what_it_cannot_match_alike() {
        for source in ["a(?=b)", "(?i)a", r"(a)\1", r"\p{L}", "a++", "^*", "[😀]", "😀+", r"[\x80-\uffff]", "[a", "[]"]
        {
            assert!(rewrite(source).is_err(), "{source}");
        }
        assert!(rewrite("^.{1,5}$").unwrap().counts_any_character);
    }
}
