//! What the audit log has, and what it keeps from whom.

use serde_json::json;

use crate::client::*;
use crate::team::{PASSWORD, Team};

#[test]
fn it_names_each_change_in_words_and_no_other_workspace() {
    let team = Team::new();
    let (owner, outsider) = (team.owner(), team.outsider());
    owner.create("/workspaces", json!({"name": "Merger"}));
    let flow = team.flow(replying("a"));
    team.save(&flow, replying("b"));
    team.ok(&format!("DELETE /flow-drafts/{flow}"), NOTHING);
    let sources = json!([{"name": "a.md", "text": "a"}, {"name": "b.md", "text": "b"}]);
    let base = team.create("/knowledge", json!({"name": "faq", "sources": sources}));
    team.ok(&format!("PUT /knowledge/{base}"), json!({"add": [{"name": "b.md", "text": "c"}]}));
    let role = team.create("/roles", json!({"name": "Baker"}));
    let link = team.ok("POST /invitations", json!({"email": "new@bakery.example", "roleId": role}))["link"].take();
    let token = link.as_str().unwrap().rsplit('=').next().unwrap();
    let baker = team.signed_in("POST /auth/accept", json!({"token": token, "password": PASSWORD}));
    baker.ok("PUT /auth/password", json!({"currentPassword": PASSWORD, "newPassword": "another password"}));
    team.refuses(
        "POST /invitations",
        json!({"email": "New@bakery.example", "roleId": role}),
        409,
        "belongs to this workspace",
    );

    let log = team.get("/audit");
    let latest = |label: &str| &items(&log).iter().find(|entry| entry["label"] == label).unwrap()["details"];
    assert_eq!(latest("Password changed")["email"], "new@bakery.example");
    assert_eq!(latest("Draft discarded")["flow"], "bakery");
    assert_eq!(latest("Knowledge changed")["sources"], json!(["b.md"]));
    assert_eq!(latest("Member added")["role"], "Baker");
    assert!(!log.to_string().contains("Merger") && owner.get("/audit").to_string().contains("Merger"));

    let connection = format!("/credentials/{}", team.connect("local", &team.url));
    owner.ok(&format!("PUT {connection}/shares"), json!({"workspaceIds": [outsider.get("/auth/me")["workspaceId"]]}));
    owner.ok(&format!("DELETE {connection}"), NOTHING);
    assert_eq!(outsider.audited()[1..], ["connection.sharedIn", "connection.withdrawn"]);
}
