//! Every route saves a real answer as the same case.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

/// A follow-up question whose answer a customer rated down, and that failed its live scoring.
fn rejected_follow_up(team: &Team) -> (String, Value, String) {
    let flow = team.flow(replying("Re: {{ input }}"));
    let chat = team.ask(&flow, "Rye?")["chatId"].take();
    let evaluator = team.evaluator(json!({"type": "contains", "value": "never said"}));
    team.ok(&format!("PUT /flow-scoring/{flow}"), json!({"percent": 100, "evaluatorIds": [evaluator]}));
    let answer = team.ok(&format!("POST /prediction/{flow}"), json!({"question": "And spelt?", "chatId": chat}));
    let rating = json!({"messageId": answer["chatMessageId"], "rating": "THUMBS_DOWN", "content": "Wrong loaf."});
    team.read_until(&format!("/flow-scoring/{flow}/failures"), |failures| items(failures).len() == 1);
    (flow, answer, team.create("/feedback", rating))
}

fn routes(flow: &str, answer: &Value, rating: &str) -> [(&'static str, Value); 4] {
    [
        ("POST /datasets/rows/from-message", json!({"messageId": answer["chatMessageId"]})),
        ("POST /datasets/rows/from-execution", json!({"executionId": answer["executionId"], "onlyNew": true})),
        (
            "POST /datasets/rows/from-ratings",
            json!({"flowId": flow, "rating": "THUMBS_DOWN", "days": 1, "feedbackIds": [rating]}),
        ),
        ("POST /datasets/rows/from-failures", json!({"flowId": flow})),
    ]
}

#[test]
fn a_rejected_answer_is_saved_with_its_history_and_its_comment_and_never_as_expected_or_twice() {
    let team = Team::new();
    let (flow, answer, rating) = rejected_follow_up(&team);
    let routes = routes(&flow, &answer, &rating);
    for (route, body) in &routes {
        let into = json!({"datasetId": team.dataset(&[]), "evaluators": [{"type": "contains"}]});
        team.ok(route, with(body.clone(), into.clone()));
        for (again, body) in &routes {
            let status = team.call(again, with(body.clone(), into.clone())).status;
            assert_eq!(status, if body["onlyNew"] == true { 409 } else { 200 }, "{route}, then {again}");
        }
        let rows = team.rows(into["datasetId"].as_str().unwrap());
        assert_eq!(
            column(&rows, "input history.1.content output needsExpectedAnswer sourceRejectedAnswer evaluators.0.type"),
            json!([["And spelt?", "Re: Rye?", "", true, "Re: And spelt?", "contains"]]),
            "{route}"
        );
        mentions(&rows[0]["sourceFeedbackText"], "Wrong loaf.");
    }
    let as_expected = json!({"datasetId": team.dataset(&[]), "output": "Re: And spelt?"});
    for (route, body) in &routes[..2] {
        team.refuses(route, with(body.clone(), as_expected.clone()), 400, "was rated down");
    }
}

#[test]
fn ordinary_words_are_kept_and_a_redaction_is_shown() {
    let team = Team::new();
    let dataset = team.dataset(&[("Do you sell bearer certificates?", "a"), ("Bearer abcdefghijkl0123", "a")]);
    assert_eq!(
        column(&team.rows(&dataset), "input isRedacted"),
        json!([["Do you sell bearer certificates?", false], ["Bearer [redacted]", true]])
    );
}

#[test]
fn a_flow_keeps_its_comments_and_only_its_editors_see_a_credential_in_a_header() {
    let team = Team::new();
    let (flow, member) = (team.flow(replying("a")), team.person("member"));
    let headers = "{Authorization: Bearer typed-token, X-Token: '{{ vars.token }}', Accept: text/plain}";
    let yaml = format!("# Ask the shop.\nsteps:\n  - http: {{url: '{}', headers: {headers}}}\n", team.url);
    let saved = team.save(&flow, yaml.as_str().into());
    assert_eq!((&saved["yaml"], items(&saved["warnings"]).len()), (&json!(yaml), 1));
    mentions(&saved["warnings"], "The header Authorization seems to hold a credential");
    let reads = |paths: &[String]| {
        for path in paths {
            mentions(&team.get(path), "typed-token");
            let shown = member.get(path).to_string();
            assert!(!shown.contains("typed-token") && shown.contains("vars.token"), "{path}: {shown}");
        }
    };
    reads(&[format!("/flow-drafts/{flow}"), format!("/flow-versions/{flow}/draft/diff")]);
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
    reads(&["/chatflows".to_owned(), format!("/chatflows/{flow}"), format!("/flow-versions/{flow}/live")]);
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("b")}));
    assert_eq!(team.get(&format!("/flow-drafts/{flow}"))["yaml"], NOTHING);
}

#[test]
fn a_snapshot_is_opened_and_restored_and_an_articles_footer_is_kept() {
    let team = Team::new();
    let page = base64("<article><p>Rye.</p><footer>Baked daily.</footer></article><footer>Imprint</footer>");
    let first = team.ok("POST /knowledge", json!({"name": "faq", "sources": [{"name": "a.html", "base64": page}]}));
    let (path, snapshot) = (format!("/knowledge/{}", id(&first)), id(&first["snapshot"]));
    team.ok(&format!("PUT {path}"), json!({"sources": [{"name": "b.md", "text": "Spelt."}]}));
    assert_eq!(
        team.get(&format!("{path}/source?name=a.html&snapshotId={snapshot}"))["text"],
        "Rye.\n\nBaked daily.\n\n"
    );
    let restored = team.ok(&format!("PUT {path}"), json!({"restore": snapshot}));
    assert_eq!(restored["snapshot"]["hash"], first["snapshot"]["hash"]);
    let other = team.create("/knowledge", json!({"name": "other"}));
    team.refuses(&format!("PUT /knowledge/{other}"), json!({"restore": snapshot}), 404, "Snapshot");
}

#[test]
fn an_edited_connection_keeps_its_hidden_query_on_its_own_host() {
    let (team, fake) = (Team::new(), evalgate_testkit::Fake::echo());
    let route = format!("PUT /credentials/{}", team.connect("fake", &format!("{}/old?api-version=1", fake.url)));
    team.refuses(&route, json!({"baseUrl": team.url, "keepQuery": true}), 400, "cannot move to another host");
    let prices = json!({"m ": {"input": 1, "output": 1}});
    let saved =
        team.ok(&route, json!({"baseUrl": fake.url, "keepQuery": true, "resetRetries": true, "prices": prices}));
    assert_eq!(pick(&saved, "queryNames retries prices.m.input"), json!([["api-version"], null, 1.0]));
    team.ask(&team.flow(asking("fake/m")), "q");
    assert!(fake.requests()[0].uri.ends_with("/chat/completions?api-version=1"), "{}", fake.requests()[0].uri);
}
