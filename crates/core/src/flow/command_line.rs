//! A program and its arguments. No shell is involved, so a value in an argument stays one argument.

use serde::{Deserialize, Serialize};

use crate::template::{Scope, Template};

/// Flags after which any program is taken to run a script.
const SCRIPT_FLAGS: &[&str] = &["-c", "-lc", "-ec", "-euc", "-e", "--eval", "/c", "/C", "-Command"];
/// Interpreters, with the letters that give them a script in a cluster such as `-xc`.
const SCRIPT_LETTERS: &[(&[&str], &str)] = &[
    (&["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "python"], "c"),
    (&["node", "bun"], "ep"),
    (&["perl", "ruby"], "eE"),
    (&["php"], "r"),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct CommandLine {
    written: Vec<String>,
    /// One for each word. The program and any script have none: they are code, which takes no data.
    templates: Vec<Option<Template>>,
}

impl CommandLine {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.templates.iter().flatten()
    }

    /// Whether the program or its script has a template that reads this name. Such a template is never filled in.
    pub(super) fn has_in_code(&self, name: &str) -> bool {
        let mut code = self.written.iter().zip(&self.templates).filter(|(_, template)| template.is_none());
        code.any(|(word, _)| Template::new(word.as_str()).is_ok_and(|template| template.uses(name)))
    }

    /// The program, then its arguments.
    pub fn render(&self, scope: &Scope) -> Result<Vec<String>, String> {
        let words = self.written.iter().zip(&self.templates);
        words.map(|(word, template)| template.as_ref().map_or_else(|| Ok(word.clone()), |t| t.render(scope))).collect()
    }
}

impl TryFrom<Vec<String>> for CommandLine {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        if written.first().is_none_or(|program| program.trim().is_empty()) {
            return Err("`run` needs a program and its arguments, such as [python3, app.py]".to_owned());
        }
        let template = |(index, word): (usize, &String)| {
            if index > 0 && !leads_to_script(&written[..index]) {
                return Template::new(word.as_str()).map(Some);
            }
            let mut names = Scope::FLOW_NAMES.iter().chain(Scope::CASE_NAMES);
            if Template::new(word.as_str()).is_ok_and(|code| names.any(|name| code.uses(name))) {
                return Err("a case's text would run as code here; pass it as an argument of its own, \
                    or read it from standard input"
                    .to_owned());
            }
            Ok(None)
        };
        let templates = written.iter().enumerate().map(template).collect::<Result<_, _>>()?;
        Ok(Self { written, templates })
    }
}

/// Whether the word after these is a script.
fn leads_to_script(words: &[String]) -> bool {
    // Options after a script's file are the script's own.
    let is_option = |index: usize| {
        words[index].starts_with(['-', '+']) || (index > 0 && ["-o", "+o", "-O"].contains(&&*words[index - 1]))
    };
    let program = (0..words.len()).rfind(|index| !is_option(*index)).unwrap_or(0);
    let name = words[program].rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe");
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let letters = SCRIPT_LETTERS.iter().find(|(names, _)| names.contains(&name)).map_or("", |(_, letters)| letters);
    let mut clusters = words[program + 1..].iter().filter_map(|word| word.strip_prefix('-'));
    words.last().is_some_and(|flag| SCRIPT_FLAGS.contains(&flag.as_str()))
        || clusters.any(|it| it.chars().all(|c| c.is_ascii_alphabetic()) && it.contains(|c| letters.contains(c)))
}

impl From<CommandLine> for Vec<String> {
    fn from(command: CommandLine) -> Self {
        command.written
    }
}

#[cfg(test)]
mod tests {
    use super::CommandLine;

    #[test]
    fn a_cases_text_is_refused_only_where_it_would_be_code() {
        let is_refused = |start: &str| {
            let words = start.split(' ').chain(["{{ input }}"]).map(str::to_owned);
            CommandLine::try_from(words.collect::<Vec<_>>()).is_err()
        };
        for start in [
            "sh -c",
            "bash -cx",
            "sh -c --",
            "bash -o pipefail -xc",
            "/bin/sh -xc",
            "env bash -u -xc",
            "python3.12 -Bc",
            "node -p",
            "php -r",
            "perl -nE",
        ] {
            assert!(is_refused(start), "{start}");
        }
        for start in ["python3 app.py", "sh -c script name", "node app.js -p", "tool -src", "python3 app.py -src"] {
            assert!(!is_refused(start), "{start}");
        }
    }
}
