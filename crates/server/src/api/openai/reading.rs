//! Reads messages, tools and formats. The two protocols spell them alike, but for a level of nesting.

use base64::prelude::*;
use evalgate_core::attachment::Attachment;
use evalgate_core::flow::Offer;
use evalgate_core::schema::Schema;
use evalgate_core::text;
use evalgate_core::transcript::{Part, Role, read_messages};
use serde_json::{Value, json};

use crate::services::traffic::completion::Conversation;
use crate::{Error, Result};

const MOST_TOOLS: usize = 128;

/// Chat completions put the fields of a thing under the name of its type.
fn fields_of<'a>(thing: &'a Value, kind: &str) -> &'a Value {
    thing.get(kind).filter(|inner| inner.is_object()).unwrap_or(thing)
}

impl Conversation {
    pub(super) fn add_item(&mut self, mut item: Value) -> Result<()> {
        let mut files = Vec::new();
        if let Some(content) = item.get_mut("content").filter(|it| !it.is_string() && !it.is_null()) {
            let parts =
                content.as_array().ok_or_else(|| Error::invalid("`content` must be text, or a list of parts."))?;
            let mut texts = Vec::new();
            for part in parts {
                match part["text"].as_str().or(part["refusal"].as_str()) {
                    Some(text) => texts.push(text),
                    None => files.push(file(part)?),
                }
            }
            *content = texts.join("\n").into();
        }
        if item["output"].as_array().is_some_and(|parts| parts.iter().any(|part| !part["text"].is_string())) {
            return Err(Error::invalid("A tool's result must be text."));
        }
        let number = self.messages.len() + 1;
        let unread = |cause: String| {
            Error::invalid(format!("{}.", cause.replacen("message 1", &format!("Message {number}"), 1)))
        };
        for mut message in read_messages(&[item]).map_err(unread)? {
            if message.role != Role::User && !files.is_empty() {
                return Err(Error::invalid("Only the user's messages can have images and files."));
            }
            message.parts.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
            message.parts.extend(files.iter().map(|file| Part::File(file.reference())));
            // The Responses API writes the text and the calls of one reply as items of their own.
            match self.messages.last_mut().filter(|last| last.role == Role::Assistant) {
                Some(last) if message.has_calls() => last.parts.extend(message.parts),
                _ => self.messages.push(message),
            }
        }
        files.retain(|file| self.files.iter().all(|known| known.hash != file.hash));
        self.files.extend(files);
        Ok(())
    }

    pub(super) fn offer(&mut self, tools: &[Value], choice: Option<&Value>) -> Result<()> {
        if tools.len() > MOST_TOOLS {
            return Err(Error::invalid(format!("A request can have at most {MOST_TOOLS} `tools`.")));
        }
        self.tools = tools.iter().map(tool).collect::<Result<_>>()?;
        let Some(choice) = choice else { return Ok(()) };
        match (choice.as_str(), fields_of(choice, "function")["name"].as_str()) {
            (Some("auto"), _) => return Ok(()),
            (Some("none"), _) => {
                self.tools.clear();
                return Ok(());
            }
            (Some("required"), _) => {}
            (None, Some(name)) => self.tools.retain(|tool| tool.name == name),
            _ => return Err(Error::invalid("`tool_choice` must be `auto`, `none`, `required` or one function.")),
        }
        self.must_call = true;
        if self.tools.is_empty() {
            Err(Error::invalid("`tool_choice` asks for a tool that `tools` does not have."))
        } else {
            Ok(())
        }
    }

    pub(super) fn hold_to(&mut self, format: Option<&Value>) -> Result<()> {
        let Some(format) = format else { return Ok(()) };
        let source = match format["type"].as_str() {
            Some("text") => return Ok(()),
            Some("json_object") => json!({"type": "object"}),
            Some("json_schema") => fields_of(format, "json_schema")["schema"].clone(),
            _ => return Err(Error::invalid("The format's `type` must be `text`, `json_object` or `json_schema`.")),
        };
        self.schema = Some(schema(source, "The format's `schema`")?);
        Ok(())
    }
}

fn schema(source: Value, what: &str) -> Result<Schema> {
    if !source.is_object() {
        return Err(Error::invalid(format!("{what} must be a JSON Schema.")));
    }
    Schema::try_from(source).map_err(|cause| Error::invalid(format!("{what} cannot be used: {cause}.")))
}

fn tool(written: &Value) -> Result<Offer> {
    let fields = fields_of(written, "function");
    let name = fields["name"].as_str().filter(|_| written["type"] == "function");
    let name = name.ok_or_else(|| Error::invalid("Each of `tools` must have the type `function`, and a `name`."))?;
    let parameters = fields.get("parameters").filter(|it| !it.is_null()).cloned();
    let parameters = parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}}));
    Ok(Offer {
        parameters: schema(parameters, &format!("The `parameters` of `{}`", text::one_line(name, 64)))?,
        name: name.to_owned(),
        description: fields["description"].as_str().map(str::to_owned),
        strict: fields["strict"].as_bool(),
    })
}

/// The server fetches no address for a caller, so a file must come in the request.
fn file(part: &Value) -> Result<Attachment> {
    let address = part["image_url"].as_str().or(part["image_url"]["url"].as_str());
    let address = address.or(fields_of(part, "file")["file_data"].as_str());
    let encoded = address.and_then(|it| it.strip_prefix("data:")?.split_once(";base64,")).map(|(_, encoded)| encoded);
    let content = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()).ok_or_else(|| {
        Error::invalid("A part of `content` must be text, or an image or a PDF as a `data:` URL in Base64.")
    })?;
    let name = fields_of(part, "file")["filename"].as_str().unwrap_or("image");
    Attachment::new(name, content).map_err(|cause| Error::invalid(format!("The request cannot be taken: {cause}.")))
}
