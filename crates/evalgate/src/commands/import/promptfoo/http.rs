//! promptfoo's HTTP provider, as an `http` step.

use std::collections::BTreeMap;

use evalgate_core::redact::{self, is_secret_name};
use serde_json::{Value, json};

use super::models::Named;
use super::source::Item;
use super::template::{Plain, SESSION_ID, has_markup};
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

pub struct Service {
    /// The step, while its body still holds Nunjucks.
    step: Value,
    /// The step that opens a session first, and where its reply has the id.
    session: Option<(Value, String)>,
}

impl Service {
    pub fn is_named(named: &Named) -> bool {
        fixed_regex!(r"^https?(?:$|://)").is_match(&named.id)
    }

    pub fn read(named: &Named, context: &mut Context) -> Result<Self, Refusal> {
        named.check_settings(
            &["url", "method", "headers", "body", "transformResponse", "responseParser", "session"],
            context,
        );
        let left_out = |cause: &str| named.origin.refuse(format!("this provider was left out, as {cause}"));
        let url = named.setting("url")?.unwrap_or_else(|| named.id.clone());
        let origin = fixed_regex!(r"^https?://[^/?#]+").find(&url).map(|origin| origin.as_str());
        let origin = origin.filter(|_| !has_markup(&url) && redact::secrets(&url) == url);
        let origin =
            origin.ok_or_else(|| left_out("its `url` is missing, is a template or holds a key; add an `http` step"))?;
        let method = named.setting::<String>("method")?.unwrap_or_else(|| "GET".to_owned()).to_uppercase();
        let body = named.setting::<Value>("body")?.filter(|_| method != "GET");
        let is_plain = |body: &Value| texts(body).iter().all(|text| Plain::parse(text).is_some());
        if !body.as_ref().is_some_and(|body| body.is_object() && is_plain(body)) {
            return Err(left_out(
                "only a request whose `body` has keys and values, with plain `{{ name }}`s, is imported",
            ));
        }

        let mut headers = BTreeMap::new();
        let mut connection = None;
        for (name, value) in named.setting::<BTreeMap<String, String>>("headers")?.unwrap_or_default() {
            let is_session = |plain: &Plain| plain.paths().eq([SESSION_ID]);
            if let Some(plain) = Plain::parse(&value).filter(is_session) {
                headers.insert(name, plain.to_jinja(None));
            } else if !is_secret_name(&name) && !has_markup(&value) {
                headers.insert(name, value);
            } else if is_secret_name(&name) && connection.is_none() {
                let bearer = value.strip_prefix("Bearer ").filter(|_| name.eq_ignore_ascii_case("authorization"));
                let variable = named.key_variable(bearer.unwrap_or(&value), "APP_KEY", context);
                let header = bearer.is_none().then_some(&name);
                let spec =
                    json!({"provider": "http", "baseUrl": origin, "apiKeyEnv": variable, "apiKeyHeader": header});
                connection = Some(context.connections.name("app", filled(spec)));
            } else {
                context
                    .findings
                    .gap(named.origin.refuse(format!("the header `{name}` was not copied; add it to the step")));
            }
        }

        let transform = named.setting::<String>("transformResponse")?.or(named.setting("responseParser")?);
        let field = fixed_regex!(r"^json((?:\.[A-Za-z_][0-9A-Za-z_]*|\[[0-9]+\])*)$");
        let answer = match transform.as_deref().map(str::trim) {
            Some("text") => None,
            Some(code) => {
                let found = field.captures(code).filter(|_| !code.ends_with(".length"));
                Some(format!(
                    "${}",
                    &found.ok_or_else(|| left_out("its `transformResponse` is more than `json.a.b`"))?[1]
                ))
            }
            None => {
                let message = "promptfoo rewrites a JSON reply without its spaces, and Evalgate scores it as it is \
                    sent; for JSON, give the step an `answer`";
                context.findings.gap(named.origin.refuse(message));
                None
            }
        };
        let headers = Some(headers).filter(|headers| !headers.is_empty());
        let step = json!({
            "connection": connection, "url": url, "method": method, "headers": headers, "body": body, "answer": answer,
            "safeInTests": true,
        });
        let session = named.config.as_ref().and_then(|config| config.get("session"));
        Ok(Self { step: filled(step), session: session.map(|it| opening(&it, context)).transpose()? })
    }

    /// Each text in the body, with the prompt in its place.
    pub fn templates(&self, prompt: &Plain) -> Vec<Plain> {
        texts(&self.step["body"]).into_iter().filter_map(Plain::parse).map(|text| text.with("prompt", prompt)).collect()
    }

    /// The body's other texts. It is `None` if one has the prompt inside it, where a list of messages cannot stand.
    pub fn templates_beside_chat(&self) -> Option<Vec<Plain>> {
        let all = texts(&self.step["body"]).into_iter().filter_map(Plain::parse);
        let others: Vec<Plain> = all.filter(|text| text.sole_path() != Some("prompt")).collect();
        others.iter().all(|text| text.paths().all(|path| path != "prompt")).then_some(others)
    }

    /// `chat` is an expression for a list of messages, which is sent in place of the prompt.
    pub fn steps(&self, prompt: Option<&Plain>, chat: Option<&str>, input: Option<&str>) -> Vec<Value> {
        let rewrite = |text: Plain| match (chat, prompt) {
            (Some(chat), _) if text.sole_path() == Some("prompt") => format!("{{{{ {chat} }}}}"),
            (None, Some(prompt)) => text.with("prompt", prompt).to_jinja(input),
            _ => text.to_jinja(input),
        };
        let mut step = self.step.clone();
        fill(&mut step["body"], &mut texts(&self.step["body"]).into_iter().filter_map(Plain::parse).map(rewrite));
        let Some((opening, path)) = &self.session else { return vec![json!({"http": step})] };
        let with_id = |text: &str| text.replace("{{ sessionId }}", &format!("{{{{ steps.session{path} }}}}"));
        let rewritten: Vec<String> = texts(&step).into_iter().map(with_id).collect();
        fill(&mut step, &mut rewritten.into_iter());
        vec![json!({"http": opening}), json!({"http": step})]
    }
}

/// promptfoo's `session`, as a step that runs once in each conversation.
fn opening(session: &Item, context: &mut Context) -> Result<(Value, String), Refusal> {
    context.findings.other_keys(session, &["url", "method", "body", "responseParser"]);
    let fields = session.node.to_json();
    let parser =
        fixed_regex!(r"^data\.body((?:\.[A-Za-z_]\w*)+)$").captures(session.text("responseParser").unwrap_or_default());
    let path = parser.filter(|_| !has_markup(&fields.to_string())).map(|found| found[1].to_owned());
    let message =
        "this provider was left out, as its `session` has a template, or a parser that is more than `data.body.a`";
    let step = json!({
        "id": "session", "once": true, "url": fields["url"], "method": fields["method"].as_str().unwrap_or("POST"),
        "body": fields["body"], "safeInTests": true,
    });
    Ok((filled(step), path.ok_or_else(|| session.refuse(message))?))
}

fn texts(body: &Value) -> Vec<&str> {
    match body {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// Replaces the texts, in the order in which `texts` lists them.
fn fill(body: &mut Value, replacements: &mut dyn Iterator<Item = String>) {
    match body {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, replacements)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, replacements)),
        Value::String(text) => *text = replacements.next().unwrap_or_default(),
        _ => {}
    }
}
