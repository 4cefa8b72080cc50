//! JSON schemas for the types whose fields are not what users write. The OpenAPI document, the web app's types and the
//! suite's schema are all made from these and from the derived ones.
#![allow(dead_code, reason = "the types here only describe others")]

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use utoipa::openapi::schema::{Schema, SchemaType, Type};
use utoipa::openapi::{ObjectBuilder, RefOr};
use utoipa::{PartialSchema, ToSchema};

use crate::connection::ModelRef;
use crate::evaluator::{Evaluator, Operand, Run, Spec};
use crate::flow::{Body, Choice, CommandLine, JsonPath, Method, Origin};
use crate::options::Options;
use crate::template::Template;
use crate::transcript::{Message, SpanKind, WrittenMessage};

/// Gives the first type the schema of the second, under its own name or under the one after `as`.
#[doc(hidden)]
#[macro_export]
macro_rules! described_as {
    ($($type:ty => $form:ty $(as $name:literal)?),* $(,)?) => {$(
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::schema::Schema> {
                <$form as utoipa::PartialSchema>::schema()
            }
        }

        impl utoipa::ToSchema for $type {
            $(fn name() -> std::borrow::Cow<'static, str> {
                $name.into()
            })?

            fn schemas(schemas: &mut Vec<(String, utoipa::openapi::RefOr<utoipa::openapi::schema::Schema>)>) {
                <$form as utoipa::ToSchema>::schemas(schemas);
            }
        }
    )*};
}

described_as! {
    Body => WrittenBody as "HttpBody",
    Choice => WrittenChoice as "RouteChoice",
    CommandLine => WrittenCommandLine,
    Evaluator => Spec,
    JsonPath => WrittenPath,
    Message => WrittenMessage,
    Method => WrittenMethod as "HttpMethod",
    ModelRef => WrittenModel as "Model",
    Options => WrittenOptions as "RequestOptions",
    Run => WrittenRun as "EvaluatorRun",
    Template => WrittenTemplate,
    crate::schema::Schema => WrittenSchema as "JsonSchema",
}

/// The body of a request. Each string in it is a template.
#[derive(ToSchema)]
struct WrittenBody(Value);

/// The route that a classifier or a pre-flight chose.
#[derive(ToSchema)]
#[serde(rename_all = "camelCase")]
struct WrittenChoice {
    /// The route's id.
    route: String,
    /// Only a pre-flight's choice has a confidence.
    confidence: Option<f64>,
    confidence_from: Option<Origin>,
}

/// A program and its arguments. No shell is used.
#[derive(ToSchema)]
struct WrittenCommandLine(Vec<String>);

/// A `function` is written FILE:NAME. A `command` is a program and its arguments.
#[derive(ToSchema)]
#[serde(untagged)]
enum WrittenRun {
    Function(String),
    Command(Vec<String>),
}

/// A JSONPath, such as `$.answer`.
#[derive(ToSchema)]
struct WrittenPath(String);

/// An HTTP method. The default is POST with a body, and otherwise GET.
#[derive(ToSchema)]
struct WrittenMethod(String);

/// A model is written as `connection/model`.
#[derive(ToSchema)]
#[schema(pattern = "^[^/]+/.+")]
struct WrittenModel(String);

/// Further fields of the request to the provider. They are sent as they are written.
#[derive(ToSchema)]
struct WrittenOptions(HashMap<String, Value>);

/// A Jinja template.
#[derive(ToSchema)]
struct WrittenTemplate(String);

/// A JSON Schema.
#[derive(ToSchema)]
struct WrittenSchema(HashMap<String, Value>);

impl PartialSchema for Operand {
    fn schema() -> RefOr<Schema> {
        let types = SchemaType::from_iter([Type::String, Type::Number, Type::Boolean, Type::Array, Type::Object]);
        let description = "What the answer is compared with: a template, or a list of templates. The default is the \
            expected output.";
        ObjectBuilder::new().schema_type(types).description(Some(description)).into()
    }
}

impl ToSchema for Operand {
    fn name() -> Cow<'static, str> {
        "EvaluatorValue".into()
    }
}

impl PartialSchema for SpanKind {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(Type::String).enum_values(Some(Self::all().map(Self::name))).into()
    }
}

impl ToSchema for SpanKind {}
