//! Rewrites the numbers of every script, and of LaTeX, in plain characters.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_normalizer::ComposingNormalizer;
use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;
use regex::Regex;

/// Commands inside commands are rewritten from the inside, to this depth.
const DEEPEST: usize = 6;

pub(super) fn plain(text: &str) -> Cow<'_, str> {
    let mut text = if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(plain_characters(text)) };
    for _ in 0..DEEPEST {
        if !text.contains(['\\', '^', '{']) {
            break;
        }
        let rewrite = |text: String, (form, plain): &(Regex, &str)| form.replace_all(&text, *plain).into_owned();
        let rewritten = REWRITES.iter().fold(text.to_string(), rewrite);
        if rewritten == text {
            break;
        }
        text = Cow::Owned(rewritten);
    }
    text
}

static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rewrites = [
        (r"\{([,.])\}", "$1"),
        (r"([0-9])(?:\\[,:; ]|\\thinspace ?|~)([0-9]{3})\b", "$1\u{202f}$2"),
        (r"\\!|\\left\b|\\right\b|\\displaystyle\b", ""),
        (r"\\[,:; ()\[\]]|\\q?quad\b", " "),
        (r"\\([$%])", "$1"),
        (r"\\(?:boxed|fbox|mbox|num|text[a-z]*|math[a-z]+|boldsymbol|underline) ?\{([^{}]*)\}", "$1"),
        (r"\\(?:times|cdot)\b|·", "×"),
        (r" ?\\pi\b", "π"),
        (r" ?\\sqrt ?(?:\{([^{}]*)\}|([0-9]))", "√($1$2)"),
        (r"\^\{? ?\\circ\b ?\}?", "°"),
        (r"\^\{ ?([-+]?[0-9]+) ?\}", "^$1"),
        // The power of a unit, as in m^2, is no number of its own.
        (r"(\pL)\^-?[0-9]\b", "$1"),
        (r"\\(?:[cdt]|nice)?frac ?([0-9]) ?([0-9])", r"\frac{$1}{$2}"),
        (r"([0-9]) ?\\(?:[cdt]|nice)?frac ?\{([0-9]+)\} ?\{([0-9]+)\}", "$1 $2/$3"),
        (r"\\(?:[cdt]|nice)?frac ?\{ ?(-?[0-9][0-9.,]*) ?\} ?\{ ?(-?[0-9][0-9.,]*) ?\}", "$1/$2"),
        (r"\\(?:[cdt]|nice)?frac ?\{([^{}]*)\} ?\{([^{}]*)\}", "($1)/($2)"),
    ];
    rewrites.into_iter().filter_map(|(form, plain)| Some((Regex::new(form).ok()?, plain))).collect()
});

fn plain_characters(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let follows_digit = plain.ends_with(|c: char| c.is_ascii_digit());
        let precedes_digit = characters.peek().is_some_and(|next| digit(*next).is_some());
        match character {
            '¼'..='¾' | '⅐'..='⅟' | '↉' => {
                plain.extend(follows_digit.then_some(' '));
                plain.push_str(&compatible(&character.to_string()));
            }
            _ if is_superscript(character) => {
                let raised = std::iter::from_fn(|| characters.next_if(|next| is_superscript(*next)));
                let raised = compatible(&std::iter::once(character).chain(raised).collect::<String>());
                if characters.peek().is_some_and(|next| ['⁄', '/'].contains(next))
                    && !plain.ends_with(char::is_alphabetic)
                {
                    plain.extend(follows_digit.then_some(' '));
                    plain.push_str(&raised);
                } else if follows_digit || plain.ends_with(')') {
                    plain.extend(["^", &raised]);
                }
            }
            // A subscript is a denominator after a slash, and otherwise part of a name such as CO₂.
            '₀'..='₉' if follows_digit || plain.ends_with('/') => {
                plain.push_str(&compatible(&character.to_string()))
            }
            '₀'..='₉' => {}
            '−' | '–' | '－' | '\u{2010}' | '\u{2011}' => plain.push('-'),
            '⁄' | '∕' | '／' => plain.push('/'),
            '٫' | '．' if follows_digit && precedes_digit => plain.push('.'),
            '٬' | '，' if follows_digit && precedes_digit => plain.push(','),
            '：' => plain.push(':'),
            '\u{a0}' | '\u{2009}' => plain.push('\u{202f}'),
            '’' => plain.push('\''),
            _ => plain.push(digit(character).unwrap_or(character)),
        }
    }
    plain
}

fn is_superscript(character: char) -> bool {
    matches!(character, '⁰' | '¹' | '²' | '³' | '⁴'..='⁻')
}

fn compatible(text: &str) -> String {
    ComposingNormalizer::new_nfkc().normalize(text).replace('⁄', "/").replace('−', "-")
}

/// Unicode keeps each script's digits in a run from zero to nine, so a digit's value is its place in that run.
fn digit(character: char) -> Option<char> {
    let categories = CodePointMapData::<GeneralCategory>::new();
    let is_digit = |code: &u32| categories.get32(*code) == GeneralCategory::DecimalNumber;
    let place = (0..=u32::from(character)).rev().take_while(is_digit).count().checked_sub(1)?;
    char::from_digit(place as u32 % 10, 10)
}
