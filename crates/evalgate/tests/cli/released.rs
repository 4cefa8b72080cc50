//! What each release offered and stored still works. `tests/released/VERSION` holds what that version made of
//! `tests/released/project`, and `record_this_release` writes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evalgate_store::{DEFAULT_WORKSPACE, Store};
use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

const STORE: &str = ".evalgate/evalgate.db";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")
}

fn releases() -> Vec<PathBuf> {
    let folders = std::fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<PathBuf> = folders.filter(|folder| !folder.ends_with("project")).collect();
    assert!(!releases.is_empty());
    releases
}

fn recorded(release: &Path, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(release.join(name)).unwrap()).unwrap()
}

fn play(request: &Request) -> Reply {
    match request.model() {
        "embedder" => Reply::embeddings(request, |_| vec![1.0, 2.0]),
        "ranker" => Reply::ranking(request, |_| 1.0),
        "router" => Reply::chat(r#"{"route": "bread", "confidence": 0.5}"#),
        "judge" => Reply::chat(r#"{"reason": "So it is.", "score": 1, "pass": true}"#),
        _ if request.uri.ends_with("/messages") => Reply::json(json!({
            "content": [{"type": "text", "text": r#"{"loaf": "rye"}"#}], "stop_reason": "end_turn",
        })),
        _ => Reply::chat("We bake rye every morning, for 3.50 "),
    }
}

/// A connection's address is part of its hashes. With the fake as a proxy, that address needs no port.
fn project(proxy: &Fake) -> Project {
    let project = Project::empty().with_variable("HTTP_PROXY", &proxy.url);
    for name in ["suite.yaml", "unfinished.yaml", "gated.yaml", "cases.csv", "docs/rye.md"] {
        project.write(name, &std::fs::read_to_string(root().join("project").join(name)).unwrap());
    }
    project.with_variable("EVALGATE_SECRET_KEY", "the key of the recorded stores, which guards nothing")
}

fn project_with_store(proxy: &Fake, release: &Path) -> Project {
    let project = project(proxy);
    std::fs::copy(release.join("evalgate.db"), project.write(STORE, "").path(STORE)).unwrap();
    project
}

/// The fingerprint of the newest run of each suite.
fn fingerprints(project: &Project) -> Value {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let runs = runtime.block_on(async {
        let store = Store::open(&project.path(".evalgate")).await.unwrap();
        let runs = store.read().runs(DEFAULT_WORKSPACE, 10).await.unwrap();
        store.close().await.unwrap();
        runs
    });
    runs.iter().rev().map(|run| (run.name.clone(), json!(run.settings.fingerprint))).collect()
}

fn routes(server: &Served) -> BTreeSet<String> {
    let document = server.get("/openapi.json");
    let paths = document["paths"].as_object().unwrap().iter();
    paths.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |verb| format!("{verb} {path}"))).collect()
}

/// The command, its subcommands, and each with each of its flags.
fn commands(project: &Project, command: &str) -> BTreeSet<String> {
    let help = project.evalgate(&format!("{command} -h")).exits(0).stdout;
    let first_words = |heading: &str| {
        let section = help.split_once(heading).map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
        let entries = section.lines().filter(|line| !line.starts_with("       "));
        entries.flat_map(|line| line.trim().split("  ").next().unwrap().split([' ', ','])).collect::<Vec<_>>()
    };
    let mut found = BTreeSet::new();
    for flag in first_words("Options:\n").into_iter().filter(|word| word.starts_with('-')) {
        found.insert(format!("evalgate{command} {flag}"));
    }
    for name in first_words("Commands:\n").into_iter().filter(|name| *name != "help") {
        found.extend(commands(project, &format!("{command} {name}")));
    }
    found
}

/// Whether `now` has every field of `then` with the same value, apart from those that differ from run to run.
fn has_all_of(now: &Value, then: &Value) -> bool {
    const VARYING: &[&str] = &["createdDate", "latencyMs", "ms", "notes"];
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then.iter().all(|(key, then)| {
            now.get(key).is_some_and(|now| VARYING.contains(&key.as_str()) || has_all_of(now, then))
        }),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| has_all_of(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn a_new_run_has_the_released_fingerprint_case_ids_and_report() {
    let fake = Fake::start(play);
    let project = project(&fake);
    let mut report = project.report("", 0);
    project.evalgate("run unfinished.yaml").exits(0);
    for release in releases() {
        assert_eq!(fingerprints(&project), recorded(&release, "fingerprints.json"));
        let then = recorded(&release, "report.json");
        report["id"] = then["id"].clone();
        assert!(has_all_of(&report, &then), "then {then}\nnow  {report}");
    }
}

#[test]
fn a_released_report_is_a_baseline() {
    let fake = Fake::start(play);
    for release in releases() {
        let project = project(&fake);
        let report = project.write("kept.json", &recorded(&release, "report.json").to_string());
        let report = report.report("--baseline kept.json", 0);
        let pairs = json!({"bothPass": 2, "regressed": 0, "fixed": 0, "bothFail": 1});
        assert_eq!(report["variants"][0]["baseline"]["pairs"], pairs);
    }
}

#[test]
fn a_released_cache_answers_every_request() {
    for release in releases() {
        let fake = Fake::start(play);
        let report = project_with_store(&fake, &release).report("--cache", 0);
        assert_eq!((counts(&report), fake.calls()), ([3, 2, 1, 0], 0));
    }
}

#[test]
fn a_released_unfinished_run_resumes_in_its_new_folder() {
    for release in releases() {
        let fake = Fake::start(play);
        let report =
            project_with_store(&fake, &release).evalgate("run unfinished.yaml --resume --json").exits(0).json();
        assert_eq!((counts(&report), fake.calls()), ([2, 2, 0, 0], 2));
    }
}

#[test]
fn a_released_pass_still_opens_its_gate() {
    for release in releases() {
        let mut project = project_with_store(&Fake::start(play), &release);
        let _server = Served::with_flags(&mut project, "");
        project.evalgate("publish gated.yaml").exits(0);
    }
}

#[test]
fn every_released_route_command_and_flag_exists() {
    let mut project = Project::empty();
    let server = Served::with_flags(&mut project, "");
    for (name, now) in [("routes.txt", routes(&server)), ("commands.txt", commands(&project, ""))] {
        for release in releases() {
            let then = std::fs::read_to_string(release.join(name)).unwrap();
            let gone: Vec<&str> = then.lines().filter(|line| !now.contains(*line)).collect();
            assert!(gone.is_empty() && then.lines().count() > 100, "{gone:?}");
        }
    }
}

#[test]
#[ignore = "run it once for each release, at the commit that is released"]
fn record_this_release() {
    let folder = root().join(env!("CARGO_PKG_VERSION"));
    // It fails if the version is recorded already: a record stands for what users have.
    std::fs::create_dir(&folder).unwrap();
    let keep = |name: &str, text: String| std::fs::write(folder.join(name), text).unwrap();
    let fake = Fake::start(|request| match request.prompt() {
        "Two loaves?" => Reply::error(429, "insufficient_quota"),
        _ => play(request),
    });
    let mut project = project(&fake);
    keep("report.json", project.evalgate("run suite.yaml --json").exits(0).stdout);
    project.report("--cache", 0);
    project.evalgate("run unfinished.yaml").exits(3);
    keep("fingerprints.json", format!("{:#}\n", fingerprints(&project)));

    let server = Served::with_flags(&mut project, "");
    server.connect(&fake, json!({}));
    project.evalgate("push gated.yaml").exits(0);
    project.evalgate("check gated.yaml").exits(0);
    for (name, lines) in [("routes.txt", routes(&server)), ("commands.txt", commands(&project, ""))] {
        keep(name, lines.iter().map(|line| format!("{line}\n")).collect());
    }
    project.evalgate("admin backup kept.db").exits(0);
    std::fs::copy(project.path("kept.db"), folder.join("evalgate.db")).unwrap();
}
