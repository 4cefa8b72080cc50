//! A careless or oversized request deletes nothing, and is refused before it is parsed.

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

#[test]
fn no_messages_are_deleted_on_a_filter_that_would_be_ignored() {
    let team = Team::new();
    let flow = team.flow(replying("a"));
    for chat in ["c1", "c2"] {
        team.ok(&format!("POST /prediction/{flow}"), json!({"question": "q", "chatId": chat}));
    }
    let route = format!("DELETE /chatmessage/{flow}");
    let blank = ["chatId=", "chatId=%20", "sessionId", "feedbackType=[]", "feedbackType[]=,", "chatId=c1&endDate="];
    for query in blank.into_iter().chain(["chatid=c1", "chatType=INTERNAL", "page=1"]) {
        team.refuses(&format!("{route}?{query}"), NOTHING, 400, "Nothing was deleted");
    }
    team.refuses(&route, json!({"chatId": "c1"}), 400, "from the query");
    assert_eq!(items(&team.get(&format!("/chatmessage/{flow}"))).len(), 4);

    assert_eq!(team.ok(&format!("{route}?chatId=c1"), NOTHING)["affected"], 2);
    assert_eq!(team.ok(&route, json!({}))["affected"], 2);
}

#[test]
fn every_deleting_route_refuses_an_unknown_filter() {
    let team = Team::new();
    let document = team.get("/openapi.json");
    let mut tried = 0;
    for (path, item) in document["paths"].as_object().unwrap() {
        for method in ["delete", "patch"].into_iter().filter(|method| item[method].is_object()) {
            let path = path.trim_start_matches("/api/v1").replace(['{', '}'], "");
            team.refuses(&format!("{} {path}?dryRun=true", method.to_uppercase()), NOTHING, 400, "`dryRun`");
            tried += 1;
        }
    }
    assert!(tried >= 19, "{tried}");
}

#[test]
fn wide_json_is_refused_and_sooner_from_a_stranger() {
    let team = Team::new();
    let flow = team.flow(replying("a"));
    let wide = |values: usize| json!({"question": "q", "extra": vec![0; values]});
    let ask = format!("POST /prediction/{flow}");
    let hook = format!("POST /webhook/{flow}");
    for route in [&ask, &hook] {
        team.anonymous().refused(route, wide(20_001), 401);
    }
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"isPublic": true}));
    for route in ["POST /auth/login", "POST /feedback", &ask, &hook] {
        team.anonymous().refuses(route, wide(20_001), 413, "more than 20000 JSON values");
    }
    assert_eq!(team.ok(&ask, wide(20_001))["text"], "a");
    for route in ["POST /datasets/set", "POST /knowledge", &ask] {
        team.refuses(route, wide(500_001), 413, "more than 500000 JSON values");
    }
    let in_a_string = json!({"chatflowId": json!(vec![0; 500_001]).to_string()});
    team.refuses("POST /evaluations", in_a_string, 400, "more than 500000 JSON values");

    // Commas and escaped quotes in a text are no values.
    let question = Value::from("\\\",[{".repeat(20_001));
    assert_eq!(team.anonymous().ok(&ask, json!({"question": question}))["text"], "a");
}
