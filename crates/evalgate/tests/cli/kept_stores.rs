//! The store of each release, in `tests/stores`, still opens and reads as it did.

use std::path::Path;

use serde_json::Value;

use crate::project::*;
use crate::served::Served;

/// Later versions may add fields, and list what the test itself adds.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            let mut rest = now.iter();
            then.iter().all(|then| rest.any(|now| holds(now, then)))
        }
        _ => now == then,
    }
}

#[test]
fn every_releases_store_opens_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores");
    let mut stores: Vec<_> = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    stores.retain(|path| path.extension().is_some_and(|extension| extension == "db"));
    assert!(!stores.is_empty());
    for store in stores {
        let noted: Value = serde_json::from_slice(&std::fs::read(store.with_extension("json")).unwrap()).unwrap();
        let project = || Project::empty().with_variable("EVALGATE_SECRET_KEY", noted["secretKey"].as_str().unwrap());
        let (mut in_place, mut restored) = (project(), project());
        in_place.write(".evalgate/evalgate.db", "");
        std::fs::copy(&store, in_place.path(".evalgate/evalgate.db")).unwrap();
        // A restore reads every row of every table.
        restored.prefer_postgres();
        std::fs::copy(&store, restored.path("kept.db")).unwrap();
        restored.evalgate("admin restore kept.db").exits(0);
        for project in [&mut in_place, &mut restored] {
            let mut server = Served::with_flags(project, "");
            server.key = noted["apiKey"].as_str().unwrap().to_owned();
            for (path, then) in noted["reads"].as_object().unwrap() {
                let now = server.get(path);
                assert!(holds(&now, then), "{} {path}\nthen {then}\nnow  {now}", store.display());
            }
        }
    }
}
