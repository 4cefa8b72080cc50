//! Sources as they are sent: text, or a file of any format that a knowledge base reads.

use base64::prelude::*;
use evalgate_core::Problem;
use evalgate_core::knowledge::{Content, Source, SourceFormat};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, input};

/// A new document has either `text` or `base64`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSource {
    pub name: String,
    /// The text is Markdown or plain.
    pub text: Option<String>,
    /// A file whose `name` ends in .md, .txt, .html or .pdf.
    pub base64: Option<String>,
    /// `title` and `url` take the place of the document's own.
    pub title: Option<String>,
    pub url: Option<String>,
}

impl NewSource {
    fn read(self) -> Result<Source> {
        let name = input::name(Some(&self.name), "Source")?;
        let source = match (self.text, self.base64) {
            (Some(text), None) => Source::parse_as(&name, SourceFormat::Text, None, text.as_bytes()),
            (None, Some(data)) => BASE64_STANDARD
                .decode(data)
                .map_err(|_| Problem::new("this is not base64"))
                .and_then(|file| Source::parse(&name, &file)),
            _ => Err(Problem::new("send either `text` or `base64`")),
        };
        let source = source.map_err(|problem| Error::from(problem).within(&name))?;
        let title = input::filled(self.title);
        let url = input::filled(self.url);
        if title.is_none() && url.is_none() {
            return Ok(source);
        }
        let own = source.content();
        let has_url = url.is_some();
        let source = Source::of(&name, &Content { title: title.or(own.title), url: url.or(own.url), body: own.body });
        if has_url && source.content().url.is_none() {
            return Err(Error::invalid("`url` must start with http://, https:// or a slash.").within(&name));
        }
        Ok(source)
    }
}

/// A PDF takes seconds, so this is done apart from other requests, and before any transaction.
pub(super) async fn read_all(sent: Vec<NewSource>) -> Result<Vec<Source>> {
    tokio::task::spawn_blocking(|| sent.into_iter().map(NewSource::read).collect()).await?
}
