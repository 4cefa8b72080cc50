//! Who may ask a flow, which flow a name reaches, and when the budget stops them.

use evalgate_testkit::Fake;
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn create(team: &Team, name: &str, answer: &str) -> String {
    team.advance(1);
    team.create("/chatflows", json!({"name": name, "flowData": replying(answer)}))
}

fn answer_of(team: &Team, model: &str) -> Value {
    let request = json!({"model": model, "messages": [{"role": "user", "content": "q"}]});
    team.ok("POST /v1/chat/completions", request)["choices"][0]["message"]["content"].take()
}

#[test]
fn a_flow_keeps_the_callers_of_its_id_and_of_its_name() {
    let team = Team::new();
    let older = create(&team, "older", "older");
    let shop = create(&team, "shop", "shop");
    create(&team, &shop, "named after an id");
    create(&team, "shop", "a namesake");
    assert_eq!([answer_of(&team, &shop), answer_of(&team, "shop")], ["shop", "shop"]);

    let rename = format!("PUT /chatflows/{older}");
    team.refuses(&rename, json!({"name": "shop"}), 409, "would lose the callers");
    team.ok(&rename, json!({"name": "bakery"}));
    assert_eq!([answer_of(&team, "bakery"), answer_of(&team, "shop")], ["older", "shop"]);
    assert_eq!(team.audited().iter().filter(|action| *action == "flow.renamed").count(), 1);
}

#[test]
fn a_person_asks_only_a_flow_that_they_may_view() {
    let team = Team::new();
    let flow = team.flow(replying("a"));
    let auditor = team.person(&team.create("/roles", json!({"name": "Auditor", "permissions": ["audit:view"]})));
    auditor.refuses(&format!("POST /prediction/{flow}"), json!({"question": "q"}), 403, "chatflows:view");
    for caller in [team.person("member"), team.key("audit:view")] {
        assert_eq!(caller.ask(&flow, "q")["text"], "a");
    }
}

#[test]
fn a_budget_that_is_met_exactly_blocks_flows_and_tests_of_a_connection() {
    let (team, fake) = (Team::new(), Fake::echo());
    let connection = team.connect("fake", &fake.url);
    // A call reads ten tokens, and so costs $0.20.
    team.ok(&format!("PUT /credentials/{connection}"), json!({"prices": {"m": {"input": 20_000, "output": 0}}}));
    team.owner().ok("PUT /usage/budget", json!({"monthlyUsd": 1.8, "action": "block"}));
    let flow = team.flow(asking("fake/m"));
    for _ in 0..9 {
        team.ask(&flow, "q");
    }
    team.refuses(&format!("POST /prediction/{flow}"), json!({"question": "q"}), 429, "budget");
    team.refuses(&format!("POST /credentials/{connection}/test"), json!({"model": "m"}), 429, "budget");
    assert_eq!(fake.calls(), 9);
}

#[test]
fn a_stream_option_of_another_type_is_ignored() {
    let team = Team::new();
    let messages = json!([{"role": "user", "content": "q"}]);
    let request =
        json!({"model": team.flow(replying("a")), "messages": messages, "stream_options": {"include_usage": 1}});
    assert_eq!(team.ok("POST /v1/chat/completions", request)["choices"][0]["message"]["content"], "a");
}

#[test]
fn the_name_that_a_gated_flow_had_stays_with_it_unless_the_owner_takes_it() {
    let team = Team::new();
    let (other, shop) = (create(&team, "other", "untested"), create(&team, "shop", "tested"));
    let namesake = create(&team, "shop", "a namesake");
    let suite =
        json!({"datasetId": team.dataset(&[("q", "a")]), "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]});
    team.set_gate(&shop, with(suite, json!({"enabled": true})));
    team.ok(&format!("PUT /chatflows/{shop}"), json!({"name": "renamed"}));
    assert_eq!([answer_of(&team, "shop"), answer_of(&team, "renamed")], ["tested", "tested"]);
    assert_eq!(team.get(&format!("/chatflows/{namesake}"))["modelName"], namesake);

    team.ok(&format!("DELETE /chatflows/{namesake}"), NOTHING);
    let (rename, name) = (format!("PUT /chatflows/{other}"), json!({"name": "shop"}));
    for route in ["POST /chatflows", &rename] {
        team.refuses(route, name.clone(), 409, "still reach the gated flow renamed");
    }
    team.owner().ok(&rename, name);
    assert_eq!(answer_of(&team, "shop"), "untested");
}
