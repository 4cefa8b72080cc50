//! Nunjucks templates. Only text and `{{ name }}` or `{{ name.field }}` are sure to mean the same in Jinja.

use serde_json::{Map, Value};

use super::fixed_regex;

/// Nunjucks or promptfoo give these a meaning of their own.
const NOT_VARIABLES: &[&str] = &["true", "false", "none", "null", "env", "_conversation"];

pub const SESSION_ID: &str = "sessionId";

pub type Vars = Map<String, Value>;

#[derive(Clone)]
pub struct Plain(Vec<Piece>);

#[derive(Clone)]
enum Piece {
    Text(String),
    /// Its name, and any fields after dots.
    Variable(String),
}

impl Plain {
    /// None if it has a filter, a tag or any other expression.
    pub fn parse(source: &str) -> Option<Self> {
        let placeholder = fixed_regex!(r"(?-u)\{\{[ \t]*([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)[ \t]*\}\}");
        let mut paths = placeholder.captures_iter(source).map(|found| found[1].to_owned());
        let mut pieces = Vec::new();
        for text in placeholder.split(source) {
            let path = paths.next();
            let is_odd = |path: &String| text.ends_with('{') || NOT_VARIABLES.contains(&root(path));
            if has_markup(text) || path.as_ref().is_some_and(is_odd) {
                return None;
            }
            pieces.extend([Piece::Text(text.to_owned())].into_iter().chain(path.map(Piece::Variable)));
        }
        Some(Self(pieces))
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| if let Piece::Variable(path) = piece { Some(path.as_str()) } else { None })
    }

    /// With `inner` wherever the variable `name` stood.
    pub fn with(&self, name: &str, inner: &Self) -> Self {
        let replaced = |piece: &Piece| match piece {
            Piece::Variable(path) if path == name => inner.0.clone(),
            other => vec![other.clone()],
        };
        Self(self.0.iter().flat_map(replaced).collect())
    }

    /// What Nunjucks would print.
    pub fn render(&self, vars: &Vars) -> Result<String, String> {
        self.join(|path| look_up(vars, path))
    }

    /// The same template for a flow, in which the variable named `input` is the case's input.
    pub fn to_jinja(&self, input: Option<&str>) -> String {
        self.join(|path| Ok(format!("{{{{ {} }}}}", name_in_flow(path, input)))).unwrap_or_default()
    }

    /// Like `to_jinja`, as an expression that gives the text.
    pub fn to_expression(&self, input: Option<&str>) -> String {
        let term = |piece: &Piece| match piece {
            Piece::Text(text) => Value::from(text.as_str()).to_string(),
            Piece::Variable(path) => name_in_flow(path, input),
        };
        Vec::from_iter(self.0.iter().map(term)).join(" ~ ")
    }

    /// The variable, if the template is that and nothing else.
    pub fn sole_path(&self) -> Option<&str> {
        match &self.0[..] {
            [Piece::Text(before), Piece::Variable(path), Piece::Text(after)]
                if before.is_empty() && after.is_empty() =>
            {
                Some(path)
            }
            _ => None,
        }
    }

    fn join(&self, variable: impl Fn(&str) -> Result<String, String>) -> Result<String, String> {
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Variable(path) => variable(path),
        };
        self.0.iter().map(text).collect()
    }
}

/// A case's own `sessionId` wins over the one that Evalgate makes.
fn name_in_flow(path: &str, input: Option<&str>) -> String {
    match path {
        _ if Some(path) == input => "input".to_owned(),
        SESSION_ID => path.to_owned(),
        _ => format!("vars.{path}"),
    }
}

pub fn has_markup(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|marker| text.contains(marker))
}

pub fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// A variable as Nunjucks prints it: one that is undefined is empty.
pub fn look_up(vars: &Vars, path: &str) -> Result<String, String> {
    let Some(start) = vars.get(root(path)) else { return Ok(String::new()) };
    let value = path.split('.').skip(1).try_fold(start, |value, field| match value {
        Value::Object(_) | Value::Null => Some(&value[field]),
        _ => None,
    });
    value
        .and_then(printed)
        .ok_or_else(|| format!("`{path}` is not a text or a number, so JavaScript prints it otherwise"))
}

/// A scalar as JavaScript prints it, in which `3.50` is `3.5` and `2.0` is `2`.
pub fn printed(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => match number.as_f64()? {
            0.0 => "0".to_owned(),
            huge if huge.abs() >= 1e21 => format!("{huge:e}").replace('e', "e+"),
            tiny if tiny.abs() < 1e-6 => format!("{tiny:e}"),
            number => number.to_string(),
        },
        Value::Array(_) | Value::Object(_) => return None,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn renders_as_nunjucks_does() {
        let vars = json!({"a": "x", "n": 2.0, "big": 1e21, "user": {"age": 3.50}, "list": [1]});
        let render = |source| Plain::parse(source).unwrap().render(vars.as_object().unwrap());
        assert_eq!(render("{{a}}{{ n }} {{big}} {{user.age}}[{{user.no}}{{gone.too}}]").unwrap(), "x2 1e+21 3.5[]");
        assert!(render("{{list}}").is_err() && render("{{a.length}}").is_err());
        for other in ["{{ a | upper }}", "{% if a %}b{% endif %}", "{{{a}}}", "{{ env.HOME }}", "{{\na}}", "{# a"] {
            assert!(Plain::parse(other).is_none(), "{other}");
        }
    }
}
