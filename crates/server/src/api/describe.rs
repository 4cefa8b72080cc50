//! Adds a route to the router and to the OpenAPI document at once, describing it from its handler's types.

use std::sync::{Arc, OnceLock};

use axum::handler::Handler;
use axum::http::StatusCode;
use axum::middleware::map_request_with_state;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Json, Router};
use utoipa::openapi::path::{HttpMethod, Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBodyBuilder;
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Components, Content, Info, OpenApi, Paths, Ref, RefOr, Required, ResponseBuilder, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use super::deleting::refuse_ignored_filters;
use super::extract::{Body, COOKIE, Id, Params, Part, Unread};
use super::reply::ErrorBody;
use crate::access::{Actor, Caller};
use crate::app::App;

const PREFIX: &str = "/api/v1";

pub type Schemas = Vec<(String, RefOr<Schema>)>;

/// What a handler takes or returns.
pub trait Describe {
    fn describe(_: &mut Operation, _: &mut Schemas) {}
}

pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas);
}

macro_rules! signatures {
    ($(($($argument:ident)*))*) => {$(
        impl<H, F, $($argument: Describe),*> Signature<($($argument,)*)> for H
        where
            H: Fn($($argument),*) -> F,
            F: Future<Output: Describe>,
        {
            fn describe(operation: &mut Operation, schemas: &mut Schemas) {
                $($argument::describe(operation, schemas);)*
                F::Output::describe(operation, schemas);
            }
        }
    )*};
}

signatures!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E G));

#[derive(Default)]
pub struct Api {
    router: Router<App>,
    routes: Vec<Route>,
    pub tag: &'static str,
}

/// The OpenAPI document. It is written when it is first asked for, as most servers never are.
pub struct Document {
    routes: Vec<Route>,
    written: OnceLock<serde_json::Value>,
}

struct Route {
    method: HttpMethod,
    path: String,
    id: &'static str,
    summary: &'static str,
    tag: &'static str,
    describe: fn(&mut Operation, &mut Schemas),
}

impl Api {
    /// `path` is under `/api/v1`, unless it starts with `/v1`. Generated clients name a method by `id`, so it
    /// never changes.
    pub fn add<H, T: 'static, A>(
        &mut self,
        method: HttpMethod,
        path: &str,
        id: &'static str,
        summary: &'static str,
        handler: H,
    ) where
        H: Handler<T, App> + Signature<A>,
    {
        let path = if path.starts_with("/v1/") { path.to_owned() } else { format!("{PREFIX}{path}") };
        let route = Route { method, path, id, summary, tag: self.tag, describe: H::describe };
        let serving = on(route.filter(), handler);
        self.mount(route, serving);
    }

    fn mount(&mut self, route: Route, mut serving: MethodRouter<App>) {
        // This API uses PATCH only to delete several records at once.
        if matches!(route.method, HttpMethod::Delete | HttpMethod::Patch) {
            let filters = query_names(&route.operation(&mut Schemas::new()));
            serving = serving.route_layer(map_request_with_state(filters, refuse_ignored_filters));
        }
        self.router = std::mem::take(&mut self.router).route(&route.path, serving);
        self.routes.push(route);
    }

    pub fn finish(self) -> (Router<App>, Document) {
        (self.router, Document { routes: self.routes, written: OnceLock::new() })
    }
}

impl Route {
    fn filter(&self) -> MethodFilter {
        match self.method {
            HttpMethod::Post => MethodFilter::POST,
            HttpMethod::Put => MethodFilter::PUT,
            HttpMethod::Patch => MethodFilter::PATCH,
            HttpMethod::Delete => MethodFilter::DELETE,
            _ => MethodFilter::GET,
        }
    }

    fn operation(&self, schemas: &mut Schemas) -> Operation {
        let mut operation = Operation::new();
        operation.operation_id = Some(self.id.to_owned());
        operation.summary = Some(self.summary.to_owned());
        operation.tags = Some(vec![self.tag.to_owned()]);
        for name in self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')) {
            let parameter = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path).required(Required::True);
            operation.parameters.get_or_insert_default().push(parameter.schema(Some(String::schema())).build().into());
        }
        if matches!(self.method, HttpMethod::Put) && !self.path.contains("/auth/") {
            let parameter = ParameterBuilder::new().name("If-Match").parameter_in(ParameterIn::Header);
            let parameter = parameter
                .description(Some("The write is refused with 412 unless the record still has this `revision`."));
            operation
                .parameters
                .get_or_insert_default()
                .push(parameter.required(Required::False).schema(Some(String::schema())).build().into());
        }
        (self.describe)(&mut operation, schemas);
        respond(&mut operation, "default", "application/json", schema_of::<ErrorBody>(schemas));
        operation
    }
}

impl Document {
    pub fn json(&self) -> &serde_json::Value {
        self.written.get_or_init(|| self.write())
    }

    fn write(&self) -> serde_json::Value {
        let (mut paths, mut components) = (Paths::new(), Components::new());
        for route in &self.routes {
            // Each route lists every type that it reaches, so the lists of all routes together take tens of megabytes.
            let mut schemas = Schemas::new();
            paths.add_path_operation(&route.path, vec![route.method.clone()], route.operation(&mut schemas));
            for (name, schema) in schemas {
                let other = components.schemas.get(&name);
                debug_assert!(other.is_none_or(|other| *other == schema), "two types have the schema name {name}");
                components.schemas.insert(name, schema);
            }
        }
        components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
        components.add_security_scheme("cookie", SecurityScheme::ApiKey(ApiKey::Cookie(ApiKeyValue::new(COOKIE))));
        let mut document = OpenApi::new(Info::new("Evalgate", env!("CARGO_PKG_VERSION")), paths);
        document.components = Some(components);
        let mut document = serde_json::json!(document);
        open_objects(&mut document);
        document
    }
}

fn query_names(operation: &Operation) -> Arc<[String]> {
    let in_query = |parameter: &RefOr<Parameter>| match parameter {
        RefOr::T(Parameter { name, parameter_in: ParameterIn::Query, .. }) => Some(name.clone()),
        _ => None,
    };
    operation.parameters.iter().flatten().filter_map(in_query).collect()
}

/// A later release may add fields to any object, and a generated client must not refuse those.
fn open_objects(part: &mut serde_json::Value) {
    if let Some(fields) = part.as_object_mut() {
        fields.retain(|key, value| key != "additionalProperties" || *value != false);
        fields.values_mut().for_each(open_objects);
    }
    part.as_array_mut().into_iter().flatten().for_each(open_objects);
}

pub fn respond(operation: &mut Operation, status: &str, media_type: &str, schema: RefOr<Schema>) {
    let reason = status.parse::<StatusCode>().ok().and_then(|status| status.canonical_reason());
    let response = ResponseBuilder::new()
        .description(reason.unwrap_or("An error"))
        .content(media_type, Content::new(Some(schema)));
    operation.responses.responses.insert(status.to_owned(), response.build().into());
}

pub fn accept(operation: &mut Operation, media_types: &[&str], schema: &RefOr<Schema>) {
    let add =
        |body: RequestBodyBuilder, media_type: &&str| body.content(*media_type, Content::new(Some(schema.clone())));
    operation.request_body = Some(media_types.iter().fold(RequestBodyBuilder::new(), add).build().into());
}

pub fn schema_of<T: ToSchema>(schemas: &mut Schemas) -> RefOr<Schema> {
    T::schemas(schemas);
    schemas.push((T::name().into_owned(), T::schema()));
    Ref::from_schema_name(T::name()).into()
}

impl Describe for App {}
impl Describe for Id {}
impl Describe for Part {}

impl Describe for Actor {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        operation.security = Some(["key", "cookie"].map(|name| SecurityRequirement::new(name, [""; 0])).into());
    }
}

impl Describe for Caller {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Actor::describe(operation, schemas);
        operation.security.get_or_insert_default().push(SecurityRequirement::default());
    }
}

impl<T: IntoParams> Describe for Params<T> {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        let parameters = T::into_params(|| Some(ParameterIn::Query));
        operation.parameters.get_or_insert_default().extend(parameters.into_iter().map(Into::into));
    }
}

impl<T: ToSchema> Describe for Body<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        accept(operation, &["application/json"], &schema_of::<T>(schemas));
    }
}

impl<E: Describe> Describe for Unread<E> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        E::describe(operation, schemas);
    }
}

impl<T: ToSchema> Describe for Json<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        respond(operation, "200", "application/json", schema_of::<T>(schemas));
    }
}

impl<T: Describe> Describe for crate::Result<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        T::describe(operation, schemas);
    }
}

impl Describe for &'static str {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        respond(operation, "200", "text/plain", String::schema());
    }
}
