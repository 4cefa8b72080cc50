//! What a server sends is what its OpenAPI document says.

use std::path::Path;

use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

/// The document's path that serves this one. A fixed name wins over a parameter.
fn operation<'a>(document: &'a Value, path: &str) -> &'a Value {
    let asked: Vec<&str> = path.split('?').next().unwrap().split('/').skip(1).collect();
    let serves = |template: &str| {
        let parts: Vec<&str> = template.split('/').skip(3).collect();
        parts.len() == asked.len()
            && parts.iter().zip(&asked).all(|(part, asked)| part == asked || part.starts_with('{'))
    };
    let routes = document["paths"].as_object().unwrap().iter();
    let serving = routes.filter(|(template, item)| serves(template) && item["get"].is_object());
    &serving.min_by_key(|(template, _)| template.matches('{').count()).unwrap().1["get"]
}

#[test]
fn every_read_of_a_kept_store_fits_its_schema() {
    let store = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/0.1.0.db");
    let noted: Value = serde_json::from_slice(&std::fs::read(store.with_extension("json")).unwrap()).unwrap();
    let mut project = Project::empty().with_variable("EVALGATE_SECRET_KEY", noted["secretKey"].as_str().unwrap());
    std::fs::copy(&store, project.write(".evalgate/evalgate.db", "").path(".evalgate/evalgate.db")).unwrap();
    let mut server = Served::with_flags(&mut project, "");
    server.key = noted["apiKey"].as_str().unwrap().to_owned();
    let document = server.get("/openapi.json");

    let mut misfits = Vec::new();
    // An export is a file in one of several formats.
    for path in noted["reads"].as_object().unwrap().keys().filter(|path| !path.contains("/export/")) {
        let reply = &operation(&document, path)["responses"]["200"]["content"]["application/json"]["schema"];
        let schema = json!({"allOf": [reply], "components": document["components"]});
        let validator = jsonschema::validator_for(&schema).unwrap();
        let errors =
            validator.iter_errors(&server.get(path)).map(|error| format!("{path}: {error}")).collect::<Vec<_>>();
        misfits.extend(errors);
        assert!(!validator.is_valid(&json!(1)), "{path} may be anything");
    }
    assert_eq!(misfits, [""; 0]);
}
