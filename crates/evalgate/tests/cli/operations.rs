//! An operator's work: backups, keys, metrics, traces, and stores of other versions.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::Served;

const KEY: &str = "0123456789abcdef0123456789abcdef";

fn keyed() -> Project {
    Project::empty().with_variable("EVALGATE_SECRET_KEY", KEY)
}

fn ask(server: &Served, flow: &str, question: &str) -> Value {
    server.ok(&format!("POST /prediction/{flow}"), json!({"question": question}))
}

#[test]
fn a_backup_made_while_serving_moves_everything_there_and_back() {
    let (fake, mut first) = (Fake::echo(), keyed());
    let server = Served::with_flags(&mut first, "");
    server.connect(&fake, json!({"apiKey": "the-key"}));
    let flow = server.asking_flow();
    let run = server.evaluate(&flow, 300);
    let (report, is_over) = (server.evaluated(&run), AtomicBool::new(false));
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::SeqCst) {
                ask(&server, &flow, "nul \0 within");
            }
        });
        wait_until(|| fake.calls() > 305);
        let ran = first.evalgate("admin backup all.db");
        is_over.store(true, Ordering::SeqCst);
        ran
    });
    ran.exits(0).says("Keep the secret key");
    first.evalgate("admin backup all.db").exits(2).says("exists already");
    first.evalgate("admin restore all.db").exits(2).says("holds data already");
    let (mut second, mut third) = (keyed(), keyed());
    second.prefer_postgres();
    second.evalgate(&format!("admin restore {}", first.path("all.db").display())).exits(0);
    second.evalgate("admin backup again.db").exits(0);
    third.evalgate(&format!("admin restore {}", second.path("again.db").display())).exits(0);
    for project in [&mut second, &mut third] {
        let mut restored = Served::with_flags(project, "");
        restored.key.clone_from(&server.key);
        assert_eq!(restored.evaluated(&run), report);
        let [messages, executions] =
            ["chatmessage", "executions"].map(|it| restored.get(&format!("/{it}/{flow}?limit=1")));
        assert_eq!(messages["total"].as_u64(), executions["total"].as_u64().map(|turns| 2 * turns));
        assert_eq!(messages["data"][0]["content"], "nul \u{fffd} within");
        mentions(&executions["data"][0], "nul \\u0000 within");
        assert_eq!(counts(&restored.evaluated(&restored.evaluate(&flow, 2))), [2, 2, 0, 0]);
        assert_eq!(fake.requests().pop().unwrap().header("authorization"), Some("Bearer the-key"));
    }
}

#[test]
fn a_run_that_was_going_on_continues_from_a_backup() {
    let fake = Fake::start(|it| if (50..58).contains(&it.number) { Reply::hang() } else { Reply::chat(it.prompt()) });
    let (mut first, mut second) = (keyed(), keyed());
    let server = Served::start(&mut first);
    server.connect(&fake, json!({}));
    let run = server.evaluate(&server.asking_flow(), 100);
    wait_until(|| fake.calls() == 58);
    first.evalgate("admin backup all.db").exits(0);
    second.prefer_postgres();
    second.evalgate(&format!("admin restore {}", first.path("all.db").display())).exits(0);
    assert_eq!(counts(&Served::start(&mut second).evaluated(&run)), [100, 100, 0, 0]);
}

#[test]
fn a_backup_can_hold_one_workspace() {
    let (mut first, mut second) = (keyed(), keyed());
    let mut server = Served::start(&mut first);
    server.create("/datasets/set", json!({"name": "stays-behind"}));
    first.evalgate("admin add-user --email stays-behind@bakery.example").exits(0);
    server.key = first.evalgate("admin add-key --name k --workspace Shop").exits(0).stdout.trim().into();
    server.create("/datasets/set", json!({"name": "moves"}));
    first.evalgate("admin backup shop.db --workspace Shed").exits(2).says("no workspace `Shed`");
    first.evalgate("admin backup shop.db --workspace shop").exits(0);
    assert!(!first.read("shop.db").contains("stays-behind"));
    second.prefer_postgres();
    second.evalgate(&format!("admin restore {}", first.path("shop.db").display())).exits(0);
    let mut restored = Served::start(&mut second);
    restored.key.clone_from(&server.key);
    assert_eq!(restored.get("/datasets")[0]["name"], "moves");
}

#[test]
fn what_is_no_backup_restores_nothing() {
    let project = keyed();
    project.evalgate("admin backup all.db").exits(2).says("there is no store");
    project
        .write("empty/evalgate.db", "")
        .evalgate("admin backup all.db --data-dir empty")
        .exits(2)
        .says("is empty or from an earlier");
    project.evalgate("admin add-key --name k --data-dir first").exits(0);
    project.evalgate("admin backup all.db --data-dir first").exits(0);
    let whole = std::fs::read(project.path("all.db")).unwrap();
    std::fs::write(project.path("half.db"), &whole[..whole.len() / 2]).unwrap();
    project.write("text.db", "hello");
    for (file, cause) in [("none.db", "cannot be read"), ("text.db", "not a backup"), ("half.db", "cannot be opened")] {
        project.evalgate(&format!("admin restore {file}")).exits(2).says(cause);
    }
    project.evalgate("admin restore all.db").exits(0);
}

#[test]
fn secrets_open_under_the_new_key_only() {
    let (fake, mut project) = (Fake::echo(), Project::empty());
    let stale = Served::start(&mut project);
    stale.connect(&fake, json!({"apiKey": "the-key"}));
    let (flow, old_key) = (stale.asking_flow(), project.read(".evalgate/secret.key"));
    let dataset = stale.create("/datasets/set", json!({"name": "none"}));
    stale.ok(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishGate": {"datasetId": dataset}}));
    stale.create(&format!("/flow-schedules/{flow}"), json!({"cron": "0 6 1 1 *", "webhookUrl": fake.url}));
    let is_shared = project.postgres.is_some();
    if !is_shared {
        project.evalgate("admin rotate-key").exits(2).says("stop it first");
    }
    let stale = is_shared.then_some(stale);
    project.evalgate("admin rotate-key").exits(0).says("Encrypted 2 secrets").says("The old key is now");
    // A server that was left running would otherwise store a secret that nobody can open.
    if let Some(stale) = stale {
        let late = json!({"name": "late", "provider": "http", "baseUrl": fake.url});
        assert_eq!(stale.call("POST /credentials", &late).0, 500);
    }
    let mut with_old_key = project.command("serve --port 0");
    Ran::from(with_old_key.env("EVALGATE_SECRET_KEY", old_key).output().unwrap()).exits(2).says("another key");
    project.set_variable("EVALGATE_NEW_SECRET_KEY", KEY);
    project.evalgate("admin rotate-key").exits(0);
    project.set_variable("EVALGATE_SECRET_KEY", KEY);
    let server = Served::start(&mut project);
    ask(&server, &flow, "q");
    assert_eq!(fake.requests()[0].header("authorization"), Some("Bearer the-key"));
    mentions(&server.get(&format!("/flow-schedules/{flow}")), "127.0.0.1");
}

#[test]
fn metrics_and_traces_tell_of_executions_but_not_their_text() {
    let (fake, collector) = (Fake::echo(), Fake::start(|_| Reply::text(200, "")));
    let mut project = Project::empty().with_variable("EVALGATE_METRICS_ADDRESS", "127.0.0.1:0");
    project.set_variable("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url);
    let mut server = Served::start(&mut project);
    server.connect(&fake, json!({}));
    let flow = server.asking_flow();
    ask(&server, &flow, "a private question");
    let run = server.evaluate(&flow, 3);
    server.evaluated(&run);
    let announced: Value = serde_json::from_str(project.read("server.log").lines().next().unwrap()).unwrap();
    let metrics = || server.fetch(announced["url"].as_str().unwrap());
    wait_until(|| metrics().contains(r#"evalgate_runs_ended_total{status="completed",verdict="passed"} 1"#));
    let metrics = metrics();
    for line in [
        r#"evalgate_request_seconds_count{route="POST /api/v1/prediction/{id}",status="200"} 1"#,
        r#"evalgate_execution_seconds_count{purpose="evaluation",result="Pass"} 3"#,
        r#"evalgate_tokens_total{model="fake/m",purpose="live",side="input"} 10"#,
        r#"evalgate_slices_to_do{queue="evalgate-evaluations"} 0"#,
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
    assert!(!server.fetch(&format!("{}/metrics", server.url)).contains("evalgate_"));
    server.node.signal("TERM");
    assert!(server.node.0.wait().unwrap().success());
    let traces: String =
        collector.requests().into_iter().filter(|it| it.uri == "/v1/traces").map(|it| it.text).collect();
    let times = ["execution", "generate", &run, "private"].map(|text| traces.matches(text).count());
    assert_eq!(times, [4, 4, 3, 0]);
}

#[test]
fn flags_that_need_postgres_say_so() {
    let project = Project::empty();
    project.evalgate("worker").exits(2).says("needs PostgreSQL");
    project.evalgate("serve --port 0 --no-worker").exits(2).says("needs PostgreSQL");
    let refused = project.evalgate("serve --port 0 --database-url mysql://a:hidden@db/x").exits(2).says("postgres://");
    assert!(!refused.stderr.contains("hidden"));
}
