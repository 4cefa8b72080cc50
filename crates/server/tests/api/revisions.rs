//! A write that began from an older revision overwrites nothing.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

type Change<'a> = &'a dyn Fn(&str);

/// A row is `the route that writes | the route that reads | where the revision is | their change | my change`.
const TABLE: &str = r#"
PUT /workspaces/$workspace | /workspaces | 0 | {"name": "Theirs"} | {"name": "Mine"}
PUT /members/$member | /members | 0 | {"roleId": "editor"} | {"roleId": "admin"}
PUT /roles/$role | /roles | 3 | {"permissions": ["audit:view"]} | {"name": "Mine"}
PUT /apikey/$key | /apikey | 0 | {"permissions": ["audit:view"]} | {"keyName": "mine"}
PUT /usage/budget | /usage | budget | {"monthlyUsd": 1} | {"monthlyUsd": 2}
PUT /credentials/$connection | /credentials/$connection | . | {"apiKey": "theirs"} | {"retries": 2}
PUT /credentials/$connection/shares | /credentials/$connection | . | {"workspaceIds": ["$other"]} | {"workspaceIds": []}
PUT /knowledge/$base | /knowledge/$base | . | {"add": [{"name": "a.md", "text": "theirs"}]} | {"remove": ["a.md"]}
PUT /chatflows/$flow | /chatflows/$flow | . | {"isPublic": true} | {"name": "mine"}
PUT /flow-schedules/$flow/$schedule | /flow-schedules/$flow | 0 | {"cron": "0 0 2 1 *"} | {"target": "draft"}
PUT /flow-drafts/$flow | /flow-drafts/$flow | . | {"flowData": "steps: [reply: {text: t}]"} | {"flowData": "steps: [reply: {text: m}]"}
PUT /flow-drafts/$flow/settings | /flow-drafts/$flow | publishGate | {"publishGate": {"threshold": 9}} | {"publishInstantly": true}
PUT /feedback/$rating | /feedback/$flow | 0 | {"rating": "THUMBS_DOWN"} | {"content": "Mine."}
PUT /flow-scoring/$flow | /flow-scoring/$flow | . | {"percent": 0, "evaluatorIds": ["$evaluator"]} | {"percent": 0, "evaluatorIds": []}
PUT /datasets/set/$dataset | /datasets/set/$dataset | . | {"description": "Theirs."} | {"name": "mine"}
PUT /datasets/rows/$row | /datasets/set/$dataset | rows.0 | {"output": "theirs"} | {"input": "mine"}
PUT /datasets/set/$dataset/rows | /datasets/set/$dataset | . | {"csvFile": "data:text/csv;base64,YSxi"} | {"csvFile": "data:text/csv;base64,Yyxk"}
PUT /evaluators/$evaluator | /evaluators/$evaluator | . | {"value": "theirs"} | {"name": "mine"}
"#;

fn based_on(client: &Client, revision: &Value) -> Client {
    let mut client = client.clone();
    client.headers.push(("if-match", revision.to_string()));
    client
}

fn records(team: &Team, owner: &Client) -> Vec<(&'static str, String)> {
    let (flow, dataset) = (team.flow(replying("a")), team.dataset(&[("q", "a")]));
    let answer = team.ask(&flow, "q")["chatMessageId"].take();
    team.person("member");
    team.advance(1);
    vec![
        ("workspace", id(&team.get("/workspaces")[0])),
        ("other", owner.create("/workspaces", json!({"name": "Other"}))),
        ("member", id(&team.get("/members")[0])),
        ("role", team.create("/roles", json!({"name": "Baker"}))),
        ("key", team.create("/apikey", json!({"keyName": "till"}))),
        ("connection", team.connect("local", &team.url)),
        ("base", team.create("/knowledge", json!({"name": "faq", "sources": [{"name": "a.md", "text": "rye"}]}))),
        ("schedule", team.create(&format!("/flow-schedules/{flow}"), json!({"cron": "0 0 1 1 *", "enabled": false}))),
        ("rating", owner.create("/feedback", json!({"messageId": answer, "rating": "THUMBS_UP"}))),
        ("evaluator", team.evaluator(json!({"type": "contains", "value": "a"}))),
        ("row", id(&team.rows(&dataset)[0])),
        ("flow", flow),
        ("dataset", dataset),
    ]
}

#[test]
fn every_route_that_updates_a_record_refuses_a_stale_write_and_shows_the_record() {
    let team = Team::new();
    let owner = team.owner();
    let table =
        records(&team, &owner).iter().fold(TABLE.to_owned(), |text, (name, id)| text.replace(&format!("${name}"), id));
    for line in table.trim().lines() {
        let [route, path, place, theirs, mine] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let [theirs, mine]: [Value; 2] = [theirs, mine].map(|body| serde_json::from_str(body).unwrap());
        let read = || if place == "." { owner.get(path) } else { pick(&owner.get(path), place) };
        let began = read()["revision"].take();
        based_on(&owner, &began).ok(route, theirs.clone());
        let stored = read();

        let refusal = based_on(&owner, &began).call(route, mine.clone());
        refusal.refusal(412);
        assert_eq!(pick(&refusal.json, "code current.revision"), json!(["CHANGED", stored["revision"]]), "{route}");
        assert_eq!(read(), stored, "{route}");

        based_on(&owner, &stored["revision"]).ok(route, mine);
        assert_ne!(read()["revision"], stored["revision"], "{route}");
        owner.ok(route, theirs);
    }
}

#[test]
fn the_table_has_every_route_that_updates_a_record() {
    let shape = |path: &str| -> String {
        let parts = path.trim_start_matches("/api/v1").split('/');
        parts.map(|part| if part.starts_with(['$', '{']) { "*" } else { part }).collect::<Vec<_>>().join("/")
    };
    let document = Team::new().get("/openapi.json");
    let paths = document["paths"].as_object().unwrap().iter();
    // A sign-in belongs to one person.
    let puts = paths.filter(|(path, item)| item["put"].is_object() && !path.contains("/auth/"));
    let listed: BTreeSet<String> = TABLE.trim().lines().map(|line| shape(line.split(' ').nth(1).unwrap())).collect();
    assert_eq!(puts.map(|(path, _)| shape(path)).collect::<BTreeSet<_>>(), listed);
}

#[test]
fn a_stale_save_discard_or_restore_of_a_draft_is_refused_whatever_came_between() {
    let team = Team::new();
    let publish = |flow: &str| drop(team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING));
    let save = |flow: &str| drop(team.save(flow, replying("theirs")));
    let instant =
        |flow: &str| drop(team.ok(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishInstantly": true})));
    let histories: [&[Change]; 4] = [&[&save], &[&save, &publish], &[&instant], &[&instant, &save]];
    for history in histories {
        let flow = team.flow(replying("first"));
        let path = format!("/flow-drafts/{flow}");
        let read = team.get(&path);
        let first = read["lastPublished"]["sha"].as_str().unwrap();
        history.iter().for_each(|colleague| colleague(&flow));
        let theirs = team.get(&path);

        let mine = json!({"flowData": replying("mine")});
        for (route, body) in [
            (format!("PUT {path}"), mine.clone()),
            (format!("DELETE {path}"), NOTHING),
            (format!("POST /flow-versions/{flow}/{first}/restore"), NOTHING),
        ] {
            based_on(&team, &read["revision"]).refuses(&route, body, 412, "has changed since you read it");
            assert_eq!(team.get(&path), theirs, "{route}");
        }
        based_on(&team, &theirs["revision"]).ok(&format!("PUT {path}"), mine);
    }
}

#[test]
fn an_edit_outlasts_the_publishing_of_the_draft_that_it_began_from() {
    let team = Team::new();
    let flow = team.flow(replying("first"));
    let revision = team.save(&flow, replying("second"))["revision"].take();
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
    let saved =
        based_on(&team, &revision).ok(&format!("PUT /flow-drafts/{flow}"), json!({"flowData": replying("third")}));
    assert_eq!(pick(&saved, "draft.flowData.steps.0.reply.text draft.stale"), json!(["third", false]));
}

#[test]
fn a_write_goes_to_the_workspace_that_it_names_and_to_no_other() {
    let team = Team::new();
    let owner = team.owner();
    let (first, other) = (id(&team.get("/workspaces")[0]), owner.create("/workspaces", json!({"name": "Other"})));
    let naming = |client: &Client, workspace: &str| {
        let mut client = client.clone();
        client.headers.push(("x-workspace-id", workspace.to_owned()));
        client
    };
    owner.ok("PUT /auth/workspace", json!({"workspaceId": other}));
    let dataset = naming(&owner, &first).dataset(&[]);
    assert_eq!([column(&team.get("/datasets"), "id"), owner.get("/datasets")], [json!([dataset]), json!([])]);
    assert_eq!(owner.call(&format!("GET /datasets/set/{dataset}/export?inWorkspace={first}"), NOTHING).status, 200);
    for stranger in [team.person("admin"), (*team).clone()] {
        naming(&stranger, &other).refuses("POST /datasets/set", json!({"name": "x"}), 404, "Workspace");
    }
}
