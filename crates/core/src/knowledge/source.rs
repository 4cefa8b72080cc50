//! A document of a knowledge base. Whatever its format was, it is kept as Markdown, with its title and URL in front
//! matter, so that its text is all there is to store and to hash.

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{html, pdf};
use crate::document::Node;
use crate::{Problem, limits, text};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceFormat {
    Text,
    Html,
    Pdf,
}

/// A source taken apart.
#[derive(Debug, Default)]
pub struct Content {
    pub title: Option<String>,
    /// A web address or an absolute path, and so never a script.
    pub url: Option<String>,
    pub body: String,
}

impl SourceFormat {
    pub fn of_name(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1.to_lowercase().as_str() {
            "md" | "markdown" | "mdx" | "txt" => Some(Self::Text),
            "html" | "htm" => Some(Self::Html),
            "pdf" => Some(Self::Pdf),
            _ => None,
        }
    }

    pub fn of_media_type(media_type: &str) -> Option<Self> {
        match media_type.split(';').next()?.trim().to_lowercase().as_str() {
            "text/plain" | "text/markdown" => Some(Self::Text),
            "text/html" | "application/xhtml+xml" => Some(Self::Html),
            "application/pdf" => Some(Self::Pdf),
            _ => None,
        }
    }
}

impl Source {
    /// Reads a file whose name tells its format. A large PDF takes seconds.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Problem> {
        let format = SourceFormat::of_name(name);
        let format = format.ok_or_else(|| Problem::new("a source's name must end in .md, .txt, .html or .pdf"))?;
        Self::parse_as(name, format, None, bytes)
    }

    /// `media_type` is a `Content-Type`, which may name the encoding.
    pub fn parse_as(name: &str, format: SourceFormat, media_type: Option<&str>, bytes: &[u8]) -> Result<Self, Problem> {
        limits::get().upload_bytes.admit("the file", bytes.len())?;
        let declared = media_type.and_then(html::charset);
        let text = |encoding| decode(bytes, encoding).map_err(Problem::new);
        let content = match format {
            SourceFormat::Text => return Ok(Self { name: name.to_owned(), text: text(declared)? }),
            SourceFormat::Html => html::read(&text(declared.or_else(|| html::own_encoding(bytes)))?),
            SourceFormat::Pdf => pdf::read(bytes)?,
        };
        if text::is_blank(&content.body) {
            return Err(Problem::new("it has no text; for a scan, or a page that scripts draw, save the text itself"));
        }
        Ok(Self::of(name, &content))
    }

    pub fn of(name: &str, Content { title, url, body }: &Content) -> Self {
        let fields = [("title", title), ("url", url)].into_iter();
        let fields = fields.filter_map(|(key, value)| Some(format!("{key}: {}\n", Value::from(value.as_deref()?))));
        let front: String = fields.collect();
        let text = if front.is_empty() { body.clone() } else { format!("---\n{front}---\n{body}") };
        Self { name: name.to_owned(), text }
    }

    pub fn content(&self) -> Content {
        let Some((front, body)) = self.front_matter() else {
            return Content { body: self.text.clone(), ..Content::default() };
        };
        let field = |key| Some(text::one_line(front.get(key)?.spelling()?, 2000)).filter(|value| !value.is_empty());
        let is_address = |url: &String| ["http://", "https://", "/"].iter().any(|start| url.starts_with(start));
        Content { title: field("title"), url: field("url").filter(is_address), body: body.to_owned() }
    }

    fn front_matter(&self) -> Option<(Node, &str)> {
        let (_, rest) = self.text.split_once('\n').filter(|(first, _)| first.trim_end() == "---")?;
        let (front, body) = rest.split_once("\n---")?;
        // Without keys, the dashes are only two rules around a paragraph.
        Node::from_yaml(front).ok().filter(|front| !front.entries().is_empty()).map(|front| (front, body.trim_start()))
    }
}

fn decode(bytes: &[u8], declared: Option<&'static Encoding>) -> Result<String, String> {
    match declared.unwrap_or(UTF_8).decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "")),
        (_, encoding, true) => Err(format!("this is not {} text; save it as UTF-8", encoding.name())),
    }
}

/// A line of plain text, indented if Markdown would take it for a heading or the start of code.
pub(super) fn plain_line(line: &str) -> String {
    let indent = if line.trim_start().starts_with(['#', '`', '~']) { " " } else { "" };
    format!("{indent}{}\n", text::one_line(line, usize::MAX))
}
