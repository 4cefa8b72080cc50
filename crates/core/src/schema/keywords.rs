//! Finds the parts of a JSON Schema that a validator would silently ignore.

use serde_json::Value;

use crate::text;

/// The keywords that can reject a value.
const ASSERTIONS: &str = "type enum const items required properties additionalProperties pattern format minimum \
    maximum minLength maxLength minItems maxItems uniqueItems contains allOf anyOf oneOf not if then else $ref \
    $dynamicRef $recursiveRef multipleOf exclusiveMinimum exclusiveMaximum minProperties maxProperties minContains \
    maxContains prefixItems additionalItems patternProperties propertyNames dependencies dependentRequired \
    dependentSchemas unevaluatedItems unevaluatedProperties contentEncoding contentMediaType contentSchema";
/// The keywords that only describe.
const ANNOTATIONS: &str = "$schema $id id $comment $anchor $dynamicAnchor $recursiveAnchor $vocabulary $defs \
    definitions title description default examples example deprecated readOnly writeOnly nullable discriminator";
const FORMATS: &str = "date date-time time duration email hostname ipv4 ipv6 uri uri-reference uuid regex \
    idn-email idn-hostname iri iri-reference uri-template json-pointer relative-json-pointer";
const TYPES: &str = "string number integer boolean object array";

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

pub(super) fn asserts(schema: &Value) -> bool {
    schema.as_object().is_some_and(|keywords| keywords.keys().any(|key| is_among(ASSERTIONS, key)))
}

/// Says why the schema checks less than it seems to.
pub(super) fn flaw(schema: &Value) -> Option<String> {
    let keys: Vec<&str> = schema.as_object()?.keys().map(String::as_str).collect();
    let asserts = asserts(schema);
    if !asserts && ["schema", "json_schema", "parameters", "input_schema"].iter().any(|key| schema[key].is_object()) {
        return Some("`schema` is a provider's wrapper, which checks nothing; write only the schema inside it".into());
    }
    let stray = keys.iter().find(|key| !asserts && !is_among(ANNOTATIONS, key));
    flaw_within(schema).or_else(|| stray.map(|key| misplaced(key)))
}

fn misplaced(key: &str) -> String {
    format!(
        "`schema` has `{key}` where a keyword belongs, so that part checks nothing; \
        write a field as {{type: object, properties: {{{key}: {{…}}}}, required: [{key}]}}"
    )
}

fn flaw_within(schema: &Value) -> Option<String> {
    let is_near = |written: &str, known: &str| text::typos_between(written, known) <= usize::from(known.len() > 3);
    let nearest = |words: &'static str, written: &str| words.split(' ').find(|known| is_near(written, known));
    let own = schema.as_object()?.iter().find_map(|(key, value)| {
        if let ("format", Some(format)) = (key.as_str(), value.as_str().filter(|it| !is_among(FORMATS, it))) {
            let near = nearest(FORMATS, format).or((format == "url").then_some("uri"))?;
            return Some(format!("`schema` has the format `{format}`, which checks nothing; did you mean `{near}`?"));
        }
        if is_among(ASSERTIONS, key) || is_among(ANNOTATIONS, key) || key.starts_with("x-") {
            return None;
        }
        let is_field = value.as_str().or(value["type"].as_str()).is_some_and(|kind| is_among(TYPES, kind));
        let misspelt = || Some(format!("`schema` has `{key}`; did you mean `{}`?", nearest(ASSERTIONS, key)?));
        is_field.then(|| misplaced(key)).or_else(misspelt)
    });
    own.or_else(|| subschemas(schema).find_map(flaw_within))
}

fn subschemas(schema: &Value) -> impl Iterator<Item = &Value> {
    schema.as_object().into_iter().flatten().flat_map(|(key, value)| match key.as_str() {
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            value.as_object().into_iter().flat_map(|named| named.values()).collect()
        }
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => value.as_array().into_iter().flatten().collect(),
        "items" | "additionalProperties" | "not" | "contains" | "propertyNames" | "if" | "then" | "else" => vec![value],
        _ => Vec::new(),
    })
}
