//! The `email` step, and what a test does with each step that has an outside effect.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Definition, Http};
use crate::template::Template;

/// This step sends plain-text mail.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = EmailStep)]
pub struct Email {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub connection: String,
    /// This is one address, so that a value cannot add recipients.
    pub to: Template,
    pub subject: Template,
    pub body: Template,
    /// A test uses this reply, and never sends mail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stub: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Effect<'a> {
    /// The step's id, or else its kind.
    pub step: &'a str,
    /// Absent for mail.
    pub method: Option<&'a str>,
    pub in_tests: InTests,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InTests {
    Sent,
    Stubbed,
    /// The execution is an Error.
    Refused,
}

impl Effect<'_> {
    /// Why a test stops here, and the ways out.
    pub fn refusal(&self) -> String {
        let (what, way_out) = match self.method {
            Some(method) => (format!("a {method}"), "`safeInTests: true` to send it, or `stub`"),
            None => ("an email".to_owned(), "`stub`"),
        };
        format!(
            "the step `{}` would send {what}, and a test has no outside effects; add {way_out} to use a reply of your own",
            self.step
        )
    }
}

impl Email {
    pub fn effect(&self) -> Effect<'_> {
        let in_tests = if self.stub.is_some() { InTests::Stubbed } else { InTests::Refused };
        Effect { step: self.id.as_deref().unwrap_or("email"), method: None, in_tests }
    }
}

impl Http {
    pub fn effect(&self) -> Effect<'_> {
        let in_tests = match &self.stub {
            Some(_) => InTests::Stubbed,
            None if self.is_unsent_in_tests() => InTests::Refused,
            None => InTests::Sent,
        };
        Effect { step: self.id.as_deref().unwrap_or("http"), method: Some(self.method()), in_tests }
    }
}

impl Definition for Email {
    fn templates(&self) -> Vec<&Template> {
        vec![&self.to, &self.subject, &self.body]
    }

    fn connection(&self) -> Option<&str> {
        Some(&self.connection)
    }

    fn outside_effect(&self) -> Option<Effect<'_>> {
        Some(self.effect())
    }

    fn has_stub(&self) -> bool {
        self.stub.is_some()
    }
}
