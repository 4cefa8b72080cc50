//! Keeps a connection's secrets out of what a service sends back.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError, RwLock};

use evalgate_core::redact::{MARK, is_secret_name};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// Anything shorter is a placeholder such as `none`, and replacing it would damage ordinary text.
const SHORTEST_SECRET: usize = 8;

/// The keys and tokens that were sent, and that a reply may repeat.
#[derive(Clone, Default)]
pub struct Secrets {
    certain: Vec<SecretString>,
    /// Values of headers with innocent names. Taking them out of an answer could change its score.
    possible: Vec<SecretString>,
    /// The tokens that a connection has fetched so far. Every copy of its secrets shares them.
    issued: Option<Arc<RwLock<Vec<SecretString>>>>,
}

/// By whole words, as `x-portkey-provider` holds no key, and does decide who answers.
pub(crate) fn is_secret_header(name: &str) -> bool {
    const WORDS: &[&str] =
        &["auth", "authentication", "authorization", "key", "token", "secret", "cookie", "password", "signature"];
    let name = name.to_lowercase();
    name.contains("apikey")
        || WORDS.iter().any(|word| name.ends_with(word) || name.split(['-', '_', '.']).any(|part| part == *word))
}

impl Secrets {
    /// Takes the credential in a header or a query parameter of a step, if its name says that it holds one.
    pub fn learn(&mut self, name: &str, value: &str) {
        let name = name.to_lowercase();
        if is_secret_name(&name) || name.ends_with("-auth") {
            self.add_header("key", value);
            // A cookie, and a scheme such as `Token`, put a name before the credential.
            let credentials = value.split(';').filter_map(|part| Some(part.trim().split_once(['=', ' '])?.1));
            credentials.filter(|it| it.len() >= 2 * SHORTEST_SECRET).for_each(|it| self.add_header("key", it));
        }
    }

    /// Takes in the secrets of another request.
    pub fn extend(&mut self, other: &Secrets) {
        other.certain().iter().for_each(|secret| add_new(&mut self.certain, secret.expose_secret()));
    }

    pub(crate) fn expect_tokens(&mut self) {
        self.issued = Some(Arc::default());
    }

    pub(crate) fn add_token(&self, token: &str) {
        if let Some(issued) = self.issued.as_ref().filter(|_| token.len() >= SHORTEST_SECRET) {
            add_new(&mut issued.write().unwrap_or_else(PoisonError::into_inner), token);
        }
    }

    fn certain(&self) -> Cow<'_, [SecretString]> {
        let with_tokens = |issued: &Arc<RwLock<Vec<_>>>| {
            [&self.certain[..], &issued.read().unwrap_or_else(PoisonError::into_inner)].concat().into()
        };
        self.issued.as_ref().map_or(Cow::Borrowed(&self.certain), with_tokens)
    }

    pub fn is_empty(&self) -> bool {
        self.certain().is_empty()
    }

    /// Replaces each secret in the text, and says whether there was one.
    pub fn scrub(&self, text: &mut String) -> bool {
        if self.is_empty() {
            return false;
        }
        let scrubbed = self.scrub_answer(text.clone());
        std::mem::replace(text, scrubbed) != *text
    }

    pub fn scrub_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => drop(self.scrub(text)),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_json(field)),
            _ => {}
        }
    }

    pub(crate) fn add_header(&mut self, name: &str, value: &str) {
        let list = if is_secret_header(name) { &mut self.certain } else { &mut self.possible };
        let credential = ["Bearer ", "Basic "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
        let escaped = Value::from(credential).to_string();
        let escaped = escaped.trim_matches('"');
        let forms = [credential, escaped, &escaped.replace('/', "\\/")];
        forms.into_iter().filter(|form| form.len() >= SHORTEST_SECRET).for_each(|form| add_new(list, form));
    }

    pub(crate) fn scrub_answer(&self, text: String) -> String {
        // JSON has several spellings for one text, such as PHP's `\/`.
        let certain = self.certain();
        let may_hide_one = !certain.is_empty() && text.contains('\\');
        let plain =
            may_hide_one.then(|| serde_json::from_str::<Value>(&text).ok()).flatten().map(|json| json.to_string());
        let plain = plain.filter(|plain| certain.iter().any(|secret| plain.contains(secret.expose_secret())));
        certain.iter().fold(plain.unwrap_or(text), redact)
    }

    /// The length of the longest end of `text` that could be the start of a secret, which a stream must hold back.
    pub(crate) fn unfinished(&self, text: &str) -> usize {
        let certain = self.certain();
        let secrets = certain.iter().map(ExposeSecret::expose_secret);
        let starts = secrets.flat_map(|secret| secret.char_indices().map(move |(end, _)| &secret[..end]));
        starts.filter(|start| text.ends_with(start)).map(str::len).max().unwrap_or(0)
    }

    pub(crate) fn scrub_error(&self, text: String) -> String {
        self.possible.iter().fold(self.scrub_answer(text), redact)
    }
}

fn add_new(list: &mut Vec<SecretString>, secret: &str) {
    if list.iter().all(|known| known.expose_secret() != secret) {
        list.push(secret.into());
    }
}

fn redact(text: String, secret: &SecretString) -> String {
    if text.contains(secret.expose_secret()) { text.replace(secret.expose_secret(), MARK) } else { text }
}

#[cfg(test)]
mod tests {
    use super::is_secret_header;

    #[test]
    fn a_header_is_a_secret_by_whole_words() {
        for name in ["Authorization", "x-portkey-api-key", "Helicone-Auth", "X-Auth-Id", "accessToken", "apiKeyValue"] {
            assert!(is_secret_header(name), "{name}");
        }
        for name in ["x-portkey-provider", "x-max-tokens", "x-author", "x-keywords"] {
            assert!(!is_secret_header(name), "{name}");
        }
    }
}
