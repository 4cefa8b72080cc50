//! Connections: their secrets, their sharing, and the addresses that they may lead to.

use evalgate_testkit::Fake;
use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn a_key_is_sent_to_its_host_and_to_no_other() {
    let (team, fake, other) = (Team::new(), Fake::echo(), Fake::echo());
    let made = json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "apiKey": "first-secret"});
    let route = format!("PUT /credentials/{}", team.create("/credentials", made.clone()));
    team.refused("POST /credentials", made, 409);
    let flow = team.flow(asking("fake/m"));
    team.refuses(&route, json!({"baseUrl": other.url}), 400, "`apiKey` again");
    assert_eq!(team.ok(&route, json!({"retries": 1}))["hasKey"], true);
    team.ask(&flow, "q");
    team.ok(&route, json!({"baseUrl": other.url, "apiKey": "second-secret"}));
    team.ask(&flow, "q");
    let sent = [fake, other].map(|fake| fake.requests()[0].header("authorization").unwrap().to_owned());
    assert_eq!(sent, ["Bearer first-secret", "Bearer second-secret"]);
}

#[test]
fn a_server_runs_no_command_and_reads_no_variable() {
    let team = Team::new();
    team.refuses("POST /credentials", json!({"name": "openai", "apiKeyEnv": "HOME"}), 400, "apiKeyEnv");
    let (step, check) =
        (json!({"command": {"run": ["true"]}}), json!({"name": "c", "type": "command", "run": ["true"]}));
    let routed = json!({"route": {"model": "a/b", "routes": [{"id": "a", "when": "x", "steps": [step]}, {"id": "b", "default": true, "steps": [step]}]}});
    for step in [step, routed] {
        team.refuses("POST /chatflows", json!({"name": "f", "flowData": {"steps": [step]}}), 400, "never on a server");
    }
    team.refuses("POST /evaluators", check.clone(), 400, "never on a server");
    let (dataset, case) = (team.dataset(&[("q", "a")]), json!({"input": "q", "evaluators": [check]}));
    let file = json!({"datasetId": dataset, "csvFile": data_uri("a.jsonl", case.to_string())});
    for body in [with(case.clone(), json!({"datasetId": dataset})), file] {
        team.refuses("POST /datasets/rows", body, 400, "never on a server");
    }
    team.refuses(&format!("PUT /datasets/rows/{}", id(&team.rows(&dataset)[0])), case, 400, "never on a server");
    team.refuses(
        "POST /chatflows",
        json!({"name": "f", "flowData": asking("openai/m")}),
        400,
        "unknown connection `openai`",
    );
    team.refuses(
        "POST /chatflows",
        json!({"name": "f", "flowData": with(replying("a"), json!({"knowledge": "/etc"}))}),
        400,
        "unknown knowledge base",
    );
    assert_eq!(team.get("/chatflows"), json!([]));
}

#[test]
fn private_addresses_are_refused_unless_they_are_listed() {
    let (team, fake) = (Team::with_settings(&[("ALLOW_HOSTS", "")]), Fake::echo());
    let by_name = fake.url.replace("127.0.0.1", "localhost");
    team.refuses("POST /credentials", json!({"name": "openai", "baseUrl": fake.url}), 400, "EVALGATE_ALLOW_HOSTS");
    team.connect("named", &by_name);
    for flow in [
        asking("named/m"),
        json!({"steps": [{"http": {"url": fake.url}}]}),
        json!({"steps": [{"http": {"url": by_name}}]}),
    ] {
        team.refuses(
            &format!("POST /prediction/{}", team.flow(flow)),
            json!({"question": "q"}),
            502,
            "EVALGATE_ALLOW_HOSTS",
        );
    }
    let schedule = json!({"cron": "0 6 * * *", "webhookUrl": fake.url});
    team.refuses(&format!("POST /flow-schedules/{}", team.flow(replying("a"))), schedule, 400, "EVALGATE_ALLOW_HOSTS");
    assert_eq!(fake.calls(), 0);
}

#[test]
fn a_shared_connection_can_be_used_but_not_changed() {
    let (team, fake) = (Team::new(), Fake::echo());
    let (owner, outsider, connection) = (team.owner(), team.outsider(), team.connect("fake", &fake.url));
    let (route, there) =
        (format!("PUT /credentials/{connection}/shares"), outsider.get("/auth/me")["workspaceId"].take());
    team.refused(&route, json!({"workspaceIds": [there]}), 404);
    owner.ok(&route, json!({"workspaceIds": [there]}));
    let flow = outsider.flow(asking("fake/m"));
    let run = outsider.evaluate(json!({"datasetId": outsider.dataset(&[("q", "q")]), "chatflowId": [flow]}));
    assert_eq!(run["results"][0]["output"], "q");
    assert_eq!(column(&outsider.get("/credentials"), "name shared"), json!([["fake", true]]));
    outsider.refused(&format!("PUT /credentials/{connection}"), json!({"retries": 1}), 404);
    team.ok(&route, json!({"workspaceIds": []}));
    outsider.refuses(&format!("POST /prediction/{flow}"), json!({"question": "q"}), 502, "no connection named `fake`");
}

#[test]
fn data_does_not_open_under_another_secret_key() {
    let (key, fake) = (("SECRET_KEY", "0123456789abcdef0123456789abcdef"), Fake::echo());
    let mut team = Team::with_settings(&[key]);
    team.connect("fake", &fake.url);
    for wrong in [&[("SECRET_KEY", "fedcba9876543210fedcba9876543210")][..], &[]] {
        assert!(team.try_restart(wrong).unwrap_err().to_string().contains("another key"));
    }
    team.restart(&[key]);
    assert_eq!(team.ask(&team.flow(asking("fake/m")), "q")["text"], "q");
}
