//! Drafts and versions, with no gate in the way.

use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn a_draft_waits_until_it_is_published() {
    let team = Team::new();
    let flow = team.flow(replying("one"));
    let (path, publish) = (format!("/flow-drafts/{flow}"), format!("POST /flow-drafts/{flow}/publish"));
    team.refuses(&publish, NOTHING, 409, "no unpublished changes");
    let status = team.save(&flow, replying("two"));
    assert_eq!(
        pick(&status, "enabled mode draft.stale draft.updatedBy publishGate.block"),
        json!([true, "draft", false, "API key test", null])
    );
    assert_eq!(team.ok(&format!("POST {path}/chat"), json!({"question": "q"}))["text"], "two");
    assert_eq!((team.get(&format!("/chatmessage/{flow}")), &team.ask(&flow, "q")["text"]), (json!([]), &json!("one")));
    for (route, expected) in [
        (format!("PUT {path}"), json!("other")),
        (format!("PUT {path}"), json!(null)),
        (publish.clone(), json!("other")),
    ] {
        let answer = team.call(&route, json!({"flowData": replying("three"), "expectedDraftHash": expected}));
        assert_eq!((answer.status, &answer.json["code"]), (409, &json!("DRAFT_CHANGED")));
    }
    let released = team.ok(&publish, json!({"expectedDraftHash": status["draft"]["hash"]}));
    assert_eq!(
        pick(&released, "version.sha version.kind status.draft"),
        json!([status["draft"]["hash"], "publish", null])
    );
    assert_eq!(team.ask(&flow, "q")["text"], "two");
    team.save(&flow, replying("three"));
    assert_eq!(team.ok(&format!("DELETE {path}"), NOTHING)["draft"], NOTHING);
    assert_eq!(team.save(&flow, replying("two"))["draft"], NOTHING);
}

#[test]
fn a_stale_draft_does_not_overwrite_live_unasked() {
    let team = Team::new();
    let flow = team.flow(replying("one"));
    team.save(&flow, replying("draft"));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("direct")}));
    assert_eq!(team.save(&flow, replying("draft again"))["draft"]["stale"], true);
    team.refuses(&format!("POST /flow-drafts/{flow}/publish"), NOTHING, 409, "overwriteLiveChanges");
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), json!({"overwriteLiveChanges": true}));
    assert_eq!(team.ask(&flow, "q")["text"], "draft again");
}

#[test]
fn versions_can_be_read_compared_restored_and_rolled_back_to() {
    let team = Team::new();
    let flow = team.flow(replying("one"));
    team.ok(
        &format!("PUT /chatflows/{flow}"),
        json!({"flowData": with(replying("two"), json!({"postProcess": "{{ answer }}!"}))}),
    );
    let path = format!("/flow-versions/{flow}");
    let [second, first] = [0, 1].map(|index| team.get(&path)["versions"][index]["sha"].as_str().unwrap().to_owned());
    assert_eq!(team.get(&format!("{path}/{first}"))["flowData"]["steps"][0]["reply"]["text"], "one");
    assert_eq!(
        column(&team.get(&format!("{path}/{second}/diff"))["changes"], "step field change after"),
        json!([[null, "postProcess", "added", "{{ answer }}!"], ["reply", "text", "changed", "two"]])
    );
    assert_eq!(team.get(&format!("{path}/{first}/diff?against={first}"))["changes"], json!([]));
    assert_eq!(team.ok(&format!("POST {path}/{first}/restore"), NOTHING)["draft"]["hash"], first);
    let draft = team.save(&flow, replying("three"))["draft"]["hash"].take();
    team.refused(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": draft}), 404);
    assert_eq!(
        team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": first}))["status"]["draft"]["hash"],
        draft
    );
    assert_eq!(
        (column(&team.get(&path)["versions"], "kind"), &team.ask(&flow, "q")["text"]),
        (json!(["rollback", "update", "create"]), &json!("one"))
    );
    assert_eq!(team.audited().iter().filter(|action| *action == "flow.live").count(), 3);
}

#[test]
fn without_drafts_a_save_goes_live() {
    for drafts in ["on", "off"] {
        let team = Team::with_settings(&[("DRAFTS", drafts)]);
        let flow = team.flow(replying("one"));
        let first = team.ok(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishInstantly": drafts == "on"}))
            ["lastPublished"]["sha"]
            .take();
        assert_eq!(
            pick(&team.save(&flow, replying("two")), "enabled mode draft"),
            json!([drafts == "on", "instant", null])
        );
        assert_eq!(team.ask(&flow, "q")["text"], "two");
        team.ok(&format!("POST /flow-versions/{flow}/{}/restore", first.as_str().unwrap()), NOTHING);
        assert_eq!(team.ask(&flow, "q")["text"], "one");
    }
}

#[test]
fn a_version_is_promoted_through_its_targets_gate() {
    let team = Team::new();
    let (owner, there, flow) = (team.owner(), team.outsider(), team.flow(replying("new")));
    let (target, route) = (there.flow(replying("old")), format!("POST /flow-versions/{flow}/live/promote"));
    let request = json!({"workspaceId": there.get("/auth/me")["workspaceId"], "targetFlowId": target});
    there.set_gate(&target, json!({"enabled": true, "datasetId": there.dataset(&[("q", "new")]), "evaluatorIds": [there.evaluator(json!({"type": "exact"}))]}));
    team.person("admin").refused(&route, request.clone(), 404);
    owner.refuses(&route, request.clone(), 409, "There is no result for this draft yet.");
    there.save(&target, replying("unpublished work"));
    owner.refuses(&route, with(request.clone(), json!({"asDraft": true})), 409, "has a draft");
    owner.ok(&route, with(request.clone(), json!({"asDraft": true, "replaceDraft": true})));
    there.check(&target, json!({"suite": true}));
    assert_eq!(there.ask(&target, "q")["text"], "old");
    owner.ok(&route, request);
    assert_eq!(there.ask(&target, "q")["text"], "new");
}

#[test]
fn a_version_that_is_promoted_keeps_its_knowledge() {
    let (team, sources) = (Team::new(), |text: &str| json!([{"name": "a.md", "text": text}]));
    let base = team.create("/knowledge", json!({"name": "help", "sources": sources("Rye is good.")}));
    let steps = json!([{"retrieve": {}}, {"reply": {"text": "{{ passages[0].text }}"}}]);
    let flow = team.flow(json!({"knowledge": "help", "steps": steps}));
    let sha = team.get(&format!("/flow-versions/{flow}"))["liveSha"].take();
    team.ok(&format!("PUT /knowledge/{base}"), json!({"sources": sources("Rye is bad.")}));
    let copy = team.create(&format!("/flow-versions/{flow}/{}/promote", sha.as_str().unwrap()), json!({}));
    assert_eq!(team.ask(&copy, "Rye?")["text"], "Rye is good.");
}
