//! What comes with the binary: the demo's files, completions, and a schema of suite files that agrees with the parser.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use evalgate_core::document::Node;
use evalgate_core::evaluator::Evaluator;
use serde_json::{Value, json};

use crate::project::*;

static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../../starter/suite.schema.json")).unwrap());
static VALIDATOR: LazyLock<jsonschema::Validator> = LazyLock::new(|| jsonschema::validator_for(&SCHEMA).unwrap());

fn yaml(source: &str) -> Value {
    Node::from_yaml(source).unwrap().to_json()
}

#[track_caller]
pub fn assert_fits_the_schema(suite: &Path) {
    let written = yaml(&std::fs::read_to_string(suite).unwrap());
    assert_eq!(VALIDATOR.validate(&written).map_err(|error| error.to_string()), Ok(()), "{}", suite.display());
}

#[test]
fn the_demo_has_a_true_copy_of_the_bakery() {
    let texts = |folder: &str| -> Vec<String> {
        let entries = walkdir::WalkDir::new(repository().join(folder)).sort_by_file_name().into_iter();
        let shown = entries.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
        shown.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok()).collect()
    };
    assert_eq!(texts("crates/evalgate/bakery").len(), 6);
    assert_eq!(texts("crates/evalgate/bakery"), texts("examples/bakery"), "copy examples/bakery to crates/evalgate");
}

#[test]
fn completions_know_the_commands_and_flags() {
    let project = Project::empty();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        project.evalgate(&format!("completions {shell}")).exits(0).says("retry-errors").says("promptfoo");
    }
    project.evalgate("completions dos").exits(2).says("bash");
}

#[test]
fn init_points_editors_to_a_schema_that_every_example_fits() {
    let project = Project::empty();
    project.evalgate("init").exits(0);
    assert!(project.read("suite.yaml").starts_with("# yaml-language-server: $schema=suite.schema.json\n"));
    assert_eq!(serde_json::from_str::<Value>(&project.read("suite.schema.json")).unwrap(), *SCHEMA);
    assert_eq!(project.evalgate("init --print-schema").exits(0).json(), *SCHEMA);
    assert_fits_the_schema(&project.path("suite.yaml"));
    for example in std::fs::read_dir(repository().join("examples")).unwrap() {
        assert_fits_the_schema(&example.unwrap().path().join("suite.yaml"));
    }
}

/// A value in a sample suite, with the part of the schema that describes it.
struct Place {
    suite: Value,
    pointer: String,
    rule: &'static Value,
}

impl Place {
    fn with(&self, change: impl FnOnce(&mut Value)) -> Value {
        let mut suite = self.suite.clone();
        change(suite.pointer_mut(&self.pointer).unwrap());
        suite
    }
}

fn places() -> Vec<Place> {
    fn visit(suite: &Value, pointer: String, rule: &'static Value, places: &mut Vec<Place>) {
        let value = suite.pointer(&pointer).unwrap();
        if let Some(reference) = rule["$ref"].as_str().or(rule["allOf"][0]["$ref"].as_str()) {
            return visit(suite, pointer, SCHEMA.pointer(&reference[1..]).unwrap(), places);
        }
        if let Some(shapes) = rule["anyOf"].as_array() {
            let kind = if value.is_string() { json!("string") } else { value.is_array().then_some("array").into() };
            return visit(suite, pointer, shapes.iter().find(|shape| shape["type"] == kind).unwrap(), places);
        }
        let fields = value.as_object().into_iter().flatten().map(|(key, _)| {
            (key.replace('/', "~1"), rule["properties"].get(key).unwrap_or(&rule["additionalProperties"]))
        });
        let items = (0..value.as_array().map_or(0, Vec::len)).map(|index| (index.to_string(), &rule["items"]));
        for (key, inner) in fields.chain(items).filter(|(_, inner)| inner.is_object()) {
            visit(suite, format!("{pointer}/{key}"), inner, places);
        }
        places.push(Place { suite: suite.clone(), pointer, rule });
    }
    let mut places = Vec::new();
    for suite in yaml(include_str!("../schema/every_key.yaml")).as_array().unwrap() {
        visit(suite, String::new(), &SCHEMA, &mut places);
    }
    places
}

/// What `validate` refuses a suite with, if anything. It is the parser's, so a pipeline counts as read.
fn refusal(project: &Project, suite: &Value) -> Option<String> {
    let report = project.write("tried.json", &suite.to_string()).evalgate("validate tried.json --json").json();
    report["error"]["message"].as_str().filter(|message| !message.contains("is a pipeline:")).map(str::to_owned)
}

fn starter() -> Project {
    let project = Project::empty();
    project.write("app.py", "");
    project.evalgate("init").exits(0);
    project.write("cases.csv", "input,expected,turns\nHi,Hi,\n");
    project
}

#[test]
fn the_schema_has_the_keys_and_names_that_the_parser_offers() {
    let (project, places) = (starter(), places());
    let names = |list: &Value| -> BTreeSet<String> {
        let keys = list.as_object().into_iter().flat_map(|fields| fields.keys().cloned());
        keys.chain(list.as_array().into_iter().flatten().map(|name| name.as_str().unwrap().to_owned())).collect()
    };
    for place in &places {
        let (tried, listed) = match (place.rule.get("enum"), &place.rule["additionalProperties"]) {
            (Some(listed), _) => (place.with(|value| *value = json!("zzz")), names(listed)),
            (_, Value::Bool(false)) => (place.with(|value| value["zzz"] = json!(1)), names(&place.rule["properties"])),
            _ => continue,
        };
        let said = refusal(&project, &tried).unwrap();
        let offered = said.split_once("choices are ").expect(&said).1.split('`').skip(1).step_by(2).map(str::to_owned);
        assert_eq!(offered.collect::<BTreeSet<_>>(), listed, "{}", place.pointer);
        assert!(!VALIDATOR.is_valid(&tried), "{}", place.pointer);
        // The samples use every key, so that the test of types leaves none out.
        let alike = places.iter().filter(|other| std::ptr::eq(other.rule, place.rule));
        let used: BTreeSet<_> = alike.flat_map(|other| names(other.suite.pointer(&other.pointer).unwrap())).collect();
        assert!(place.rule.get("enum").is_some() || used == listed, "{}: only {used:?} are used", place.pointer);
    }
}

#[test]
fn the_schema_and_the_parser_take_the_same_types() {
    let project = starter();
    // A pipeline is refused before its dataset is read.
    let is_read = |place: &Place| place.pointer != "/dataset" || place.suite.pointer("/flow/steps/0/load").is_none();
    for place in places().into_iter().filter(is_read) {
        if place.pointer.is_empty() {
            assert_eq!((VALIDATOR.is_valid(&place.suite), refusal(&project, &place.suite)), (true, None));
        }
        let value = place.suite.pointer(&place.pointer).unwrap();
        let same_type = |other: &Value| std::mem::discriminant(other) == std::mem::discriminant(value);
        let others = [json!("zzz"), json!(2.5), json!(true), json!([]), json!({})];
        for other in others.into_iter().filter(|other| other.is_number() || !same_type(other)) {
            let tried = place.with(|value| *value = other.clone());
            let said = refusal(&project, &tried);
            // The parser knows more than a schema can, such as which files exist, so only its type errors count.
            if VALIDATOR.is_valid(&tried) {
                assert!(
                    !said.as_ref().is_some_and(|said| said.contains(":1: expected ")),
                    "{}: {said:?}",
                    place.pointer
                );
            } else {
                assert!(said.is_some(), "only the schema refuses {other} at {}", place.pointer);
            }
        }
    }
}

#[test]
fn the_schema_gives_each_evaluator_its_own_fields() {
    let rule = &SCHEMA["definitions"]["evaluator"];
    for kind in rule["properties"]["type"]["enum"].as_array().unwrap() {
        let is_its_own = |case: &&Value| case["if"]["properties"]["type"]["enum"].as_array().unwrap().contains(kind);
        let own = &rule["allOf"].as_array().unwrap().iter().find(is_its_own).unwrap()["then"]["propertyNames"]["enum"];
        let fields: Vec<&str> = own.as_array().unwrap()[4..].iter().map(|name| name.as_str().unwrap()).collect();
        let said =
            serde_json::from_value::<Evaluator>(json!({"type": kind, "tolerance": 1, "samples": 1})).unwrap_err();
        assert!(said.to_string().ends_with(&format!("its fields are `{}`", fields.join("`, `"))), "{said}");
    }
}
