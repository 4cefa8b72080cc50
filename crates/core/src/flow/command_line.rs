//! A program and its arguments. No shell is involved, so a value in an argument stays one argument.

use serde::{Deserialize, Serialize};

use crate::template::{Scope, Template};

/// Flags after which shells and interpreters take a script.
const SCRIPT_FLAGS: &[&str] = &["-c", "-lc", "-ec", "-euc", "-e", "--eval", "/c", "/C", "-Command"];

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
            if index > 0 && !SCRIPT_FLAGS.contains(&written[index - 1].as_str()) {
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

impl From<CommandLine> for Vec<String> {
    fn from(command: CommandLine) -> Self {
        command.written
    }
}
