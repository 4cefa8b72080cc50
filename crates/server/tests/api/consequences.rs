//! What a deletion says beforehand, and what goes with a member.

use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn a_deletion_names_what_goes_with_it_and_what_breaks() {
    let team = Team::new();
    let owner = team.owner();
    let connection = team.connect("fake", &team.url);
    let (flow, dataset) = (team.flow(asking("fake/m")), team.dataset(&[("q", "a"), ("r", "a")]));
    let judge = team.evaluator(json!({"name": "Kind", "type": "judge", "rubric": "Kind.", "model": "fake/m"}));
    team.ok(
        &format!("POST /evaluators/{judge}/labels/import"),
        json!({"csvFile": data_uri("l.csv", "input,answer,label\nq,a,right")}),
    );
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [judge]}));
    let key = team.create("/apikey", json!({"keyName": "till"}));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"apikeyid": key}));
    team.outsider().dataset(&[]);
    let [first, other] = [0, 1].map(|index| id(&owner.get("/workspaces")[index]));
    for (path, field, words) in [
        (format!("/credentials/{connection}"), "broken", "The Live version of bakery stops answering."),
        (format!("/credentials/{connection}"), "broken", "The evaluator Kind gives only Errors."),
        (format!("/datasets/set/{dataset}"), "lost", "2 rows"),
        (format!("/datasets/set/{dataset}"), "broken", "The gate of bakery stays shut"),
        (format!("/evaluators/{judge}"), "lost", "1 label"),
        (format!("/apikey/{key}"), "broken", "The flow bakery answers only to this key"),
        (format!("/chatflows/{flow}"), "lost", "1 version"),
        (format!("/workspaces/{other}"), "lost", r#""1 dataset","1 API key""#),
        (format!("/workspaces/{first}"), "refusal", "cannot be deleted"),
    ] {
        mentions(&owner.get(&format!("{path}/deletion"))[field], words);
    }
}

#[test]
fn exported_labels_can_be_imported() {
    let team = Team::new();
    let [first, second] = [(); 2]
        .map(|()| team.evaluator(json!({"type": "judge", "rubric": "Keeps to the passages, in {{ vars.city }}."})));
    let import = |judge: &str, lines: String| {
        team.ok(
            &format!("POST /evaluators/{judge}/labels/import"),
            json!({"csvFile": data_uri("labels.jsonl", lines)}),
        );
        column(&team.get(&format!("/evaluators/{judge}/labels")), "input expected answer label vars history passages")
    };
    let label = json!({
        "input": "q", "expected": "e", "answer": "a", "label": "wrong", "vars": {"city": "Oslo"},
        "history": [{"role": "user", "content": "h"}], "passages": "p",
    });
    let labels = import(&first, label.to_string());
    mentions(&labels, r#""q","e","a","wrong""#);
    assert_eq!(import(&second, team.call(&format!("GET /evaluators/{first}/labels/export"), NOTHING).text), labels);
}

#[test]
fn a_removed_member_can_take_their_keys_and_those_keys_invitations_along() {
    let team = Team::new();
    let admin = team.person("admin");
    let all = admin.get("/auth/me")["permissions"].take();
    let make = |maker: &Client, name: &str| maker.ok("POST /apikey", json!({"keyName": name, "permissions": all}));
    let using = |key: &serde_json::Value| team.with_key(key["apiKey"].as_str().unwrap());
    let direct = make(&admin, "direct");
    let indirect = make(&using(&direct), "indirect");
    using(&indirect).create("/invitations", json!({"email": "alias@bakery.example", "roleId": "admin"}));
    let member = format!("/members/{}", id(&team.get("/members")[0]));
    let keys = team.get(&format!("{member}/deletion"))["keys"].take();
    assert_eq!(
        column(&keys, "keyName madeBy"),
        json!([["indirect", "admin@bakery.example"], ["direct", "admin@bakery.example"]])
    );

    team.refuses(&format!("DELETE {member}?revokeKeys={}", id(&make(&team, "other"))), NOTHING, 400, "did not make");
    team.ok(&format!("DELETE {member}?revokeKeys={},{}", id(&direct), id(&indirect)), NOTHING);
    for key in [direct, indirect] {
        using(&key).refused("GET /auth/me", NOTHING, 401);
    }
    assert_eq!(team.get("/invitations"), json!([]));
}
