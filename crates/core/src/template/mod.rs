//! Jinja templates. Only the author's text is a template: a case's text is always a value.

mod environment;
mod scope;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{fmt, io};

use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind};
use serde::{Deserialize, Serialize};

use self::environment::ENVIRONMENT;
pub use self::scope::Scope;
#[allow(deprecated)]
pub use crate::compat::UNDEFINED;
use crate::document::{Vetted, read_vetted};
use crate::limits;

pub(crate) const AS_TEXT: &str = "to mean such braces as text, put {% raw %} and {% endraw %} around them";
const NAME: &str = "template";

/// Thousands of cases and turns can have the same short template, and each compiled copy takes kilobytes.
static RECENT: LazyLock<Mutex<HashMap<String, Template>>> = LazyLock::new(Mutex::default);
const MOST_RECENT: usize = 64;
const LONGEST_RECENT: usize = 200;

#[derive(Clone)]
pub struct Template {
    source: String,
    /// Absent for plain text.
    compiled: Option<Arc<Environment<'static>>>,
    /// It names a filter or a test that does not exist.
    flaw: Option<Arc<str>>,
}

/// How values are written into the surrounding text. `| safe` opts out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escape {
    None,
    Url,
    Regex,
}

impl Template {
    pub fn new(source: impl Into<String>) -> Result<Self, String> {
        let source = source.into();
        if !has_markup(&source) {
            return Ok(Self { source, compiled: None, flaw: None });
        }
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent().get(&source) {
            return Ok(known.clone());
        }
        let template = Self::compile(source)?;
        if template.source.len() <= LONGEST_RECENT {
            let mut recent = recent();
            if recent.len() == MOST_RECENT {
                recent.clear();
            }
            recent.insert(template.source.clone(), template.clone());
        }
        Ok(template)
    }

    fn compile(source: String) -> Result<Self, String> {
        let mut environment = ENVIRONMENT.clone();
        environment
            .add_template_owned(NAME, source.clone())
            .map_err(|error| format!("the template is not valid: {}; {AS_TEXT}", cause(&error)))?;
        let flaw = unknown_function(&environment).map(Into::into);
        Ok(Self { source, compiled: Some(Arc::new(environment)), flaw })
    }

    /// The source of a template that renders as exactly `text`.
    pub fn quote(text: &str) -> String {
        if has_markup(text) { format!("{{{{ {} }}}}", serde_json::Value::from(text)) } else { text.to_owned() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The text, if it is the same for every case.
    pub fn constant(&self) -> Option<&str> {
        self.compiled.is_none().then_some(&self.source)
    }

    /// The expression, if the template is one `{{ … }}` and nothing else.
    pub fn sole_expression(&self) -> Option<&str> {
        let inner = self.source.trim().strip_prefix("{{")?.strip_suffix("}}")?;
        (!has_markup(inner) && !inner.contains("}}")).then(|| inner.trim_matches(['-', '+']))
    }

    /// The names that the template reads, with their attributes, such as `vars.city`.
    pub fn names(&self) -> BTreeSet<String> {
        let template = self.compiled.as_ref().and_then(|environment| environment.get_template(NAME).ok());
        let names = template.map(|template| template.undeclared_variables(true)).unwrap_or_default();
        names.into_iter().filter(|name| ENVIRONMENT.globals().all(|(global, _)| global != name)).collect()
    }

    pub fn uses(&self, name: &str) -> bool {
        self.names().iter().any(|used| used.split('.').next() == Some(name))
    }

    /// The variables that it reads: `vars.city`, or a bare `city` that is not among the `built_in` names.
    pub fn variables(&self, built_in: &[&str]) -> impl Iterator<Item = String> {
        self.names().into_iter().filter_map(|name| {
            let mut parts = name.split('.');
            let root = parts.next()?;
            // In `vars.items()`, the second name is a method.
            let is_variable = |name: &&str| !self.source.contains(&format!("vars.{name}("));
            if root == "vars" {
                parts.next().filter(is_variable)
            } else {
                Some(root).filter(|root| !built_in.contains(root))
            }
            .map(str::to_owned)
        })
    }

    /// Refuses a template that reads a variable which no case has, as it could only ever fail.
    pub fn check_names(&self, built_in: &[&str], variables: &BTreeSet<String>) -> Result<(), String> {
        let missing = self.variables(built_in).find(|name| {
            !variables.contains(name)
                && (built_in.contains(&"expected") || !Scope::YIELDING_NAMES.contains(&name.as_str()))
        });
        match missing.filter(|_| !has_guard(&self.source)) {
            None => Ok(()),
            Some(name) if name == "expected" && !built_in.contains(&"expected") => {
                Err("a flow cannot see `expected`; only evaluators can".to_owned())
            }
            Some(name) => {
                let known: Vec<&str> = built_in.iter().copied().chain(variables.iter().map(String::as_str)).collect();
                Err(format!("a template reads the {}", crate::text::unknown("name", &name, &known)))
            }
        }
    }

    /// Whether it reads the name, and no tag that does so allows for its being missing.
    pub fn needs(&self, name: &str) -> bool {
        let tags = self.source.split("}}").flat_map(|rest| rest.split("%}"));
        let mut tags = tags.filter_map(|tag| Some(tag.rsplit_once("{{").or(tag.rsplit_once("{%"))?.1));
        let names_it = |tag: &str| tag.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        self.uses(name) && !tags.any(|tag| names_it(tag) && has_guard(tag))
    }

    pub fn render(&self, scope: &Scope) -> Result<String, String> {
        self.render_escaped(scope, Escape::None)
    }

    pub fn render_escaped(&self, scope: &Scope, escape: Escape) -> Result<String, String> {
        let Some(environment) = &self.compiled else { return Ok(self.source.clone()) };
        let mut output = Capped(Vec::new());
        environment
            .get_template(NAME)
            .and_then(|template| template.render_captured_to(scope.value(escape), &mut output).map(drop))
            .map_err(|error| self.explain(&error))?;
        String::from_utf8(output.0).map_err(|error| error.to_string())
    }

    /// Like `render`, but a sole expression keeps its type, so that `"{{ history }}"` is a list in a JSON body.
    pub fn render_json(&self, scope: &Scope) -> Result<serde_json::Value, String> {
        let value = self.sole_expression().and_then(|source| {
            let value = ENVIRONMENT.compile_expression_owned(source.to_owned()).ok()?.eval(scope.value(Escape::None));
            value.ok().filter(|value| !value.is_undefined() && value.kind() != ValueKind::Iterable)
        });
        match value {
            Some(value) => serde_json::to_value(&value).map_err(|error| error.to_string()),
            None => self.render(scope).map(Into::into),
        }
    }

    /// Whether it cannot be rendered because it reads a value that the scope does not have.
    pub fn lacks_a_value(&self, scope: &Scope) -> bool {
        let Some(environment) = &self.compiled else { return false };
        let rendered = environment
            .get_template(NAME)
            .and_then(|template| template.render_captured_to(scope.value(Escape::None), Capped(Vec::new())).map(drop));
        rendered.is_err_and(|error| error.kind() == ErrorKind::UndefinedError)
    }

    fn explain(&self, error: &Error) -> String {
        let culprit = error.range().and_then(|range| self.source.get(range)).unwrap_or(&self.source);
        match error.kind() {
            ErrorKind::UndefinedError => format!("`{}` is undefined in a template", crate::text::one_line(culprit, 80)),
            ErrorKind::OutOfFuel => "a template ran for too long; look for a runaway loop".to_owned(),
            ErrorKind::WriteFailure => limits::get().answer_bytes.refusal("a template's output"),
            _ => format!("a template failed: {}", cause(error)),
        }
    }
}

/// Jinja looks a filter or a test up only when a case gets there, which may be long after `validate`.
fn unknown_function(environment: &Environment<'_>) -> Option<String> {
    let template = environment.get_template(NAME).ok()?;
    let instructions = &get_compiled_template(&template).instructions;
    let mut state = environment.empty_state();
    (0..).map_while(|index| instructions.get(index)).find_map(|instruction| {
        let (what, name, tried) = match instruction {
            Instruction::ApplyFilter(name, ..) => ("filter", name, state.apply_filter(name, &[]).map(drop)),
            Instruction::PerformTest(name, ..) => ("test", name, state.perform_test(name, &[]).map(drop)),
            _ => return None,
        };
        let is_unknown = matches!(tried.err()?.kind(), ErrorKind::UnknownFilter | ErrorKind::UnknownTest);
        is_unknown.then(|| format!("a template uses the unknown {what} `{name}`; check its spelling"))
    })
}

fn has_guard(source: &str) -> bool {
    let squeezed: String = source.split_whitespace().collect();
    ["|default", "isdefined", "isnotdefined", "isundefined"].iter().any(|guard| squeezed.contains(guard))
}

fn has_markup(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|marker| text.contains(marker))
}

fn cause(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), str::to_owned)
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        Self::new(source)
    }
}

impl Vetted for Template {
    fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }

    fn flaw(&self) -> Option<String> {
        self.flaw.as_deref().map(str::to_owned)
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_vetted(deserializer)
    }
}

impl Serialize for Template {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.source)
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

struct Capped(Vec<u8>);

impl io::Write for Capped {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::get().answer_bytes.max {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scope() -> Scope {
        let case = json!({"input": "a&b {{ x }}", "expected": "secret", "vars": {"on": true, "list": [1, "b"]}});
        Scope::for_flow(Arc::new(serde_json::from_value(case).unwrap()))
    }

    fn render(source: &str, escape: Escape) -> Result<String, String> {
        Template::new(source)?.render_escaped(&scope(), escape)
    }

    #[test]
    fn values_stay_text() {
        assert_eq!(render("{{ input }}\n", Escape::None).unwrap(), "a&b {{ x }}\n");
        assert_eq!(render("{{ on }} {{ vars.list }}", Escape::None).unwrap(), r#"true [1,"b"]"#);
        assert_eq!(render("?q={{ input }}", Escape::Url).unwrap(), "?q=a%26b%20%7B%7B%20x%20%7D%7D");
        assert_eq!(render("{{ 'a&b' | urlencode }}{{ '/' | safe }}", Escape::Url).unwrap(), "a%26b/");
        assert_eq!(render("^{{ '3.5' }}", Escape::Regex).unwrap(), r"^3\.5");
        let tricky = "{# \"}}\\ {{ x }}\n";
        assert_eq!(render(&Template::quote(tricky), Escape::None).unwrap(), tricky);
    }

    #[test]
    fn a_flow_cannot_see_the_expected_output() {
        assert_eq!(render("{{ expected }}", Escape::None).unwrap_err(), "`expected` is undefined in a template");
    }

    #[test]
    fn a_sole_expression_keeps_its_type() {
        let render = |source| Template::new(source).unwrap().render_json(&scope());
        assert_eq!(render("{{ vars.list }}").unwrap(), json!([1, "b"]));
        assert_eq!(render("{{ on }}{{ on }}").unwrap(), json!("truetrue"));
        assert!(render("{{ missing }}").is_err());
    }

    #[test]
    fn it_has_fromjson_and_the_methods_of_python() {
        for (source, rendered) in [
            ("{{ ('{\"a\": [1, 2]}' | fromjson).a[1] }}", "2"),
            ("{{ ' A,b '.strip().lower().split(',') }}", r#"["a","b"]"#),
            ("{{ input.startswith('a&') }} {{ input.replace('a&b', 'c').upper() }}", "true C {{ X }}"),
            ("{{ vars.get('gone', 7) }}", "7"),
        ] {
            assert_eq!(render(source, Escape::None).unwrap(), rendered);
        }
        assert!(render("{{ input | fromjson }}", Escape::None).unwrap_err().contains("not JSON: a&b"));
        assert_eq!(
            Template::new("{{ vars.items() }}{{ vars.on }}").unwrap().variables(&[]).collect::<Vec<_>>(),
            ["on"]
        );
    }

    #[test]
    fn runaway_templates_end() {
        let spin = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
        assert!(render(spin, Escape::None).unwrap_err().contains("too long"));
        let flood = "{% for a in range(999) %}{{ 'x' * 9999 }}{% endfor %}";
        assert!(render(flood, Escape::None).unwrap_err().contains("EVALGATE_MAX_ANSWER_BYTES"));
    }
}
