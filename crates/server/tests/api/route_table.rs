//! Every route, with no key, with a key that lacks its permission, and with a key of another workspace.

use std::collections::BTreeSet;

use evalgate_core::report::Summary;
use evalgate_core::stored::Stored;
use evalgate_store::DEFAULT_WORKSPACE;
use serde_json::{Value, json};

use crate::applications::Application;
use crate::client::*;
use crate::team::Team;
use crate::traces;

/// A row is `route | needs | status for another workspace | body`. `needs` is `open`, `key` (any will do), `person`,
/// `owner`, or the permissions of which any one opens it. A `$name` stands for a record of the first workspace. Where
/// another workspace gets 200, the reply must hold none of them.
const TABLE: &str = r#"
GET /ping | open | 200
GET /health | open | 200
GET /openapi.json | open | 200
GET /chatflows-streaming/$flow | open | 200
POST /auth/login | open | 401 | {"email": "a@b.example", "password": "wrong"}
POST /auth/accept | open | 401 | {"token": "wrong", "password": "long enough"}
POST /auth/link | open | 401 | {"token": "wrong"}
POST /auth/enter | open | 401 | {"token": "wrong"}
GET /auth/session | open | 200
POST /auth/logout | person | 403
PUT /auth/password | person | 403 | {"currentPassword": "a", "newPassword": "b"}
PUT /auth/workspace | person | 403 | {"workspaceId": "$workspace"}
GET /auth/me | key | 200
GET /workspaces | key | 200
POST /workspaces | owner | 403 | {"name": "x"}
PUT /workspaces/$workspace | evaluators:update | 404 | {"defaultJudge": null}
GET /workspaces/$workspace/deletion | owner | 403
DELETE /workspaces/$workspace | owner | 403
GET /members | users:manage | 200
PUT /members/$member | users:manage | 404 | {"roleId": "member"}
GET /members/$member/deletion | users:manage | 404
DELETE /members/$member | users:manage | 404
GET /invitations | users:manage | 200
POST /invitations | users:manage | 404 | {"email": "a@b.example", "roleId": "$role"}
DELETE /invitations/$invitation | users:manage | 404
GET /roles | roles:manage users:manage | 200
POST /roles | roles:manage | 200 | {"name": "x"}
PUT /roles/$role | roles:manage | 404 | {}
DELETE /roles/$role | roles:manage | 404
GET /apikey | apikeys:view | 200
POST /apikey | apikeys:create | 200 | {"keyName": "x"}
PUT /apikey/$key | apikeys:update | 404 | {}
GET /apikey/$key/deletion | apikeys:delete | 404
DELETE /apikey/$key | apikeys:delete | 404
GET /audit | audit:view | 200
GET /usage | usage:view | 200
PUT /usage/budget | owner | 403 | {"monthlyUsd": 1}
GET /credentials | credentials:view | 200
POST /credentials | credentials:create | 200 | {"name": "x", "provider": "http", "baseUrl": "http://127.0.0.1:9"}
GET /credentials/$connection | credentials:view | 404
PUT /credentials/$connection | credentials:update | 404 | {}
PUT /credentials/$connection/shares | credentials:update | 404 | {"workspaceIds": []}
POST /credentials/$connection/test | credentials:create credentials:update | 404 | {"model": "m"}
GET /credentials/$connection/deletion | credentials:delete | 404
DELETE /credentials/$connection | credentials:delete | 404
GET /knowledge | knowledge:view | 200
POST /knowledge | knowledge:create | 200 | {"name": "x"}
GET /knowledge/$base | knowledge:view | 404
PUT /knowledge/$base | knowledge:update | 404 | {}
GET /knowledge/$base/snapshots | knowledge:view | 404
GET /knowledge/$base/source?name=a.md | knowledge:view | 404
GET /knowledge/$base/search?q=rye | knowledge:view | 404
GET /knowledge/$base/deletion | knowledge:delete | 404
DELETE /knowledge/$base | knowledge:delete | 404
GET /chatflows | chatflows:view agentflows:view assistants:view | 200
POST /chatflows | chatflows:create | 404 | {"name": "x", "apikeyid": "$key"}
POST /chatflows/parse | chatflows:view agentflows:view assistants:view | 200 | {"flowData": "steps: []"}
GET /chatflows/$flow | chatflows:view | 404
PUT /chatflows/$flow | chatflows:update | 404 | {}
GET /chatflows/$flow/deletion | chatflows:delete | 404
DELETE /chatflows/$flow | chatflows:delete | 404
POST /pipelines/$flow/run | chatflows:update | 404
GET /flow-stages/$flow | chatflows:view | 404
GET /flow-suites/$flow/runs | evaluations:view | 404
POST /flow-suites/$flow/runs | evaluations:run evaluations:create | 404
POST /flow-suites/$flow/challenge | evaluations:run evaluations:create | 404
GET /flow-suites/$flow/challenge | chatflows:view | 404
POST /flow-suites/$flow/estimate | evaluations:run evaluations:create | 404
GET /flow-schedules/$flow | chatflows:view | 404
POST /flow-schedules/$flow | evaluations:run evaluations:create | 404 | {"cron": "0 0 1 1 *"}
PUT /flow-schedules/$flow/$schedule | chatflows:update | 404 | {}
DELETE /flow-schedules/$flow/$schedule | chatflows:update | 404
GET /flow-drafts/$flow | chatflows:view | 404
PUT /flow-drafts/$flow | chatflows:update | 404 | {"flowData": "steps: [reply: {text: c}]"}
DELETE /flow-drafts/$flow | chatflows:update | 404
PUT /flow-drafts/$flow/settings | chatflows:update | 404 | {}
POST /flow-drafts/$flow/chat | chatflows:update | 404 | {"question": "q"}
POST /flow-drafts/$flow/publish | chatflows:update | 404
POST /flow-drafts/$flow/rollback | chatflows:update | 404 | {"sha": "$sha"}
GET /flow-drafts/$flow/attempts | chatflows:view | 404
GET /flow-drafts/$flow/check | chatflows:view | 404
POST /flow-drafts/$flow/check | chatflows:update | 404
POST /flow-drafts/$flow/check/estimate | chatflows:update | 404
GET /flow-drafts/$flow/check/history | chatflows:view | 404
GET /flow-drafts/$flow/check/$check | chatflows:view | 404
DELETE /flow-drafts/$flow/check/$check | chatflows:update | 404
GET /flow-drafts/$flow/check/$check/report | datasets:view | 404
GET /flow-versions/$flow | chatflows:view | 404
GET /flow-versions/$flow/$sha | chatflows:view | 404
GET /flow-versions/$flow/$sha/diff | chatflows:view | 404
POST /flow-versions/$flow/$sha/restore | chatflows:update | 404
POST /flow-versions/$flow/$sha/promote | chatflows:create | 404
POST /prediction/$flow | key | 404 | {"question": "q"}
POST /webhook/$flow | key | 404
POST /v1/chat/completions | key | 404 | {"model": "$flow", "messages": [{"role": "user", "content": "q"}]}
POST /v1/responses | key | 404 | {"model": "$flow", "input": "q"}
GET /v1/models | key | 200
GET /v1/models/$flow | key | 404
POST /v1/traces | traces:create | 200 | {"resourceSpans": []}
GET /traces?application=$application | chatflows:view | 404
GET /traces/$trace | chatflows:view | 404
GET /applications/$application/revisions | chatflows:view | 404
POST /applications/$application/publish | chatflows:update | 404 | {"revision": "v1"}
POST /applications/$application/attempts | chatflows:update | 404 | {"revision": "v1"}
GET /applications/$application/attempts/$attempt/cases | datasets:view | 404
POST /applications/$application/attempts/$attempt/answers | chatflows:update | 404 | {"answers": []}
POST /applications/$application/attempts/$attempt/seal | chatflows:update | 404
GET /applications/$application/attempts/$attempt/answers | evaluators:view | 404
POST /applications/$application/attempts/$attempt/scores | chatflows:update | 404 | {"repeats": []}
POST /applications/$application/attempts/$attempt/grade | chatflows:update | 404
DELETE /applications/$application/attempts/$attempt | chatflows:update | 404
POST /datasets/rows/from-trace | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "traceId": "$trace"}
POST /evaluations/uploads | evaluations:create | 400 | {"settings": "{}", "summary": "{}"}
POST /evaluations/uploads/$upload/cases | evaluations:create | 404 | {"first": 0, "cases": []}
POST /evaluations/uploads/$upload/finish | evaluations:create | 404
POST /feedback | key | 404 | {"messageId": "$message", "rating": "THUMBS_UP"}
PUT /feedback/$rating | key | 404 | {}
GET /feedback/$flow | chatflows:view | 404
GET /chatmessage/$flow | chatflows:view | 404
GET /chatmessage/$flow/search | chatflows:view | 404
DELETE /chatmessage/$flow | chatflows:delete | 404
GET /flow-scoring/$flow | evaluations:view | 404
PUT /flow-scoring/$flow | chatflows:update | 404 | {"percent": 0, "evaluatorIds": []}
GET /flow-scoring/$flow/failures | evaluations:view | 404
GET /executions/$flow | chatflows:view | 404
GET /executions/$flow/$execution | chatflows:view | 404
GET /datasets | datasets:view | 200
GET /datasets/example | datasets:view | 200
POST /datasets/set | datasets:create | 200 | {"name": "x"}
POST /datasets/preview | datasets:create | 200 | {"csvFile": "data:text/csv;base64,YSxi"}
GET /datasets/set/$dataset | datasets:view | 404
PUT /datasets/set/$dataset | datasets:create datasets:update | 404 | {}
GET /datasets/set/$dataset/deletion | datasets:delete | 404
DELETE /datasets/set/$dataset | datasets:delete | 404
GET /datasets/set/$dataset/hash | datasets:view | 404
GET /datasets/set/$dataset/export | datasets:view | 404
PUT /datasets/set/$dataset/rows | datasets:delete | 404 | {"csvFile": "data:text/csv;base64,YSxi"}
POST /datasets/rows | datasets:create | 404 | {"datasetId": "$dataset", "input": "q"}
PUT /datasets/rows/$row | datasets:create datasets:update | 404 | {}
DELETE /datasets/rows/$row | datasets:delete | 404
PATCH /datasets/rows | datasets:delete | 404 | {"ids": ["$row"]}
POST /attachments | datasets:create datasets:update | 200 | {"file": "a.pdf", "content": "JVBERi0xLjQK"}
GET /attachments/$attachment | datasets:view evaluations:view | 404
POST /datasets/reorder | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "rows": []}
POST /datasets/from-questions | datasets:create | 404 | {"flowId": "$flow", "name": "x", "questionIds": []}
POST /datasets/rows/from-message | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "messageId": "$message"}
POST /datasets/rows/from-execution | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "executionId": "$execution"}
POST /datasets/rows/from-ratings | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "flowId": "$flow", "rating": "THUMBS_UP", "days": 1}
POST /datasets/rows/from-failures | datasets:create datasets:update | 404 | {"datasetId": "$dataset", "flowId": "$flow"}
GET /evaluators | evaluators:view | 200
GET /evaluators/samples | evaluators:view | 200
POST /evaluators | evaluators:create | 200 | {"name": "x", "type": "exact"}
POST /evaluators/try | evaluators:view evaluators:create evaluators:update | 200 | {"evaluator": {"type": "exact"}, "answer": "a"}
GET /evaluators/$evaluator | evaluators:view | 404
PUT /evaluators/$evaluator | evaluators:create evaluators:update | 404 | {}
GET /evaluators/$evaluator/deletion | evaluators:delete | 404
DELETE /evaluators/$evaluator | evaluators:delete | 404
GET /evaluations | evaluations:view | 200
POST /evaluations | evaluations:create | 404 | {"datasetId": "$dataset", "chatflowId": ["$flow"]}
PATCH /evaluations | evaluations:delete | 404 | {"ids": ["$run"]}
GET /evaluations/compare?a=$run&b=$run | evaluations:view | 404
GET /evaluations/$run | evaluations:view | 404
DELETE /evaluations/$run | evaluations:delete | 404
POST /evaluations/cancel/$run | evaluations:run evaluations:create | 404
POST /evaluations/resume/$run | evaluations:run evaluations:create | 404
POST /evaluations/run-again/$run | evaluations:run evaluations:create | 404
POST /evaluations/regrade/$run | evaluations:create | 404 | {"threshold": 50}
POST /evaluations/regrade/$run/estimate | evaluations:create | 404
POST /evaluations/run-again/$run/estimate | evaluations:run evaluations:create | 404
POST /evaluations/estimate | evaluations:create | 404 | {"datasetId": "$dataset", "chatflowId": ["$flow"]}
GET /evaluations/events/$run | evaluations:view | 404
GET /evaluations/versions/$run | evaluations:view | 404
GET /evaluations/is-outdated/$run | evaluations:view | 404
GET /evaluations/grid/$run | evaluations:view | 404
GET /evaluations/report/$run | evaluations:view | 404
GET /evaluations/export/$run | evaluations:view | 404
GET /evaluations/corrected/$run | evaluations:view | 404
GET /evaluators/$judge/queue | evaluations:update | 404
GET /evaluators/$judge/labels | evaluations:view | 404
GET /evaluators/$judge/labels/export | evaluations:view | 404
POST /evaluators/$judge/labels | evaluations:update | 404 | {"item": "first", "label": "right"}
POST /evaluators/$judge/labels/import | evaluations:update | 404 | {"csvFile": "data:text/csv;base64,YSxi"}
DELETE /evaluators/$judge/labels/$label | evaluations:update | 404
GET /evaluators/$judge/calibration | evaluations:view | 404
POST /evaluators/$judge/calibration | evaluations:update | 404
"#;

struct Row {
    route: String,
    needs: &'static str,
    outsider: u16,
    body: Value,
}

fn rows(records: &[(&str, String)]) -> Vec<Row> {
    let fill =
        |text: &str| records.iter().fold(text.to_owned(), |text, (name, id)| text.replace(&format!("${name}"), id));
    let row = |line: &'static str| {
        let cells: Vec<&str> = line.split(" | ").collect();
        let body = cells.get(3).map_or(NOTHING, |body| serde_json::from_str(&fill(body)).unwrap());
        Row { route: fill(cells[0]), needs: cells[1], outsider: cells[2].parse().unwrap(), body }
    };
    TABLE.trim().lines().map(row).collect()
}

/// One of each kind, in the first workspace.
fn records(team: &Team) -> Vec<(&'static str, String)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let (flow, dataset) = (team.flow(replying("a")), team.dataset(&[("q", "a")]));
    let (answer, status) = (team.ask(&flow, "q"), team.save(&flow, replying("b")));
    team.person("member");
    let judge = team.evaluator(json!({"type": "judge", "rubric": "Kind."}));
    let labels = json!({"csvFile": data_uri("labels.csv", "input,answer,label\nq,a,right")});
    team.ok(&format!("POST /evaluators/{judge}/labels/import"), labels);
    let gate = json!({"datasetId": dataset, "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]});
    let application = Application::gated(team, gate);
    team.ok("POST /v1/traces", traces::request("orders", "v1", &traces::spans(1, "a")));
    let run = id(&team.evaluate(json!({"datasetId": dataset, "chatflowId": [flow]})));
    let mut stored = team.block_on(team.store.read().run(DEFAULT_WORKSPACE, &run)).unwrap().unwrap();
    let summary = Summary { id: "elsewhere".to_owned(), ..stored.summary.take().unwrap() };
    let upload = json!({"settings": stored.settings.encode().unwrap(), "summary": summary.encode().unwrap()});
    vec![
        ("upload", team.create("/evaluations/uploads", upload)),
        ("trace", traces::trace_id(1)),
        ("attempt", application.begin("v1").rsplit('/').next().unwrap().to_owned()),
        ("application", application.id),
        (
            "attachment",
            text(&team.ok("POST /attachments", json!({"file": "b.pdf", "content": "JVBERi0xLjUK"}))["hash"]),
        ),
        ("label", id(&team.get(&format!("/evaluators/{judge}/labels"))[0])),
        ("judge", judge),
        ("workspace", text(&team.get("/auth/me")["workspaceId"])),
        ("member", id(&team.get("/members")[0])),
        ("invitation", team.create("/invitations", json!({"email": "new@bakery.example", "roleId": "member"}))),
        ("role", team.create("/roles", json!({"name": "Baker"}))),
        ("key", team.create("/apikey", json!({"keyName": "till"}))),
        ("connection", team.connect("local", &team.url)),
        ("base", team.create("/knowledge", json!({"name": "faq", "sources": [{"name": "a.md", "text": "rye"}]}))),
        ("schedule", team.create(&format!("/flow-schedules/{flow}"), json!({"cron": "0 0 1 1 *", "enabled": false}))),
        ("sha", text(&status["lastPublished"]["sha"])),
        ("check", id(&team.check(&flow, json!({})))),
        ("rating", team.create("/feedback", json!({"messageId": answer["chatMessageId"], "rating": "THUMBS_UP"}))),
        ("message", text(&answer["chatMessageId"])),
        ("execution", text(&answer["executionId"])),
        ("row", id(&team.rows(&dataset)[0])),
        ("evaluator", team.evaluator(json!({"type": "exact"}))),
        ("run", run),
        ("flow", flow),
        ("dataset", dataset),
    ]
}

/// The route without its query, and with `*` for each value in its path.
fn shape(route: &str) -> String {
    let parts = route.split('?').next().unwrap().split('/');
    parts
        .map(|part| if part.starts_with(['$', '{']) { "*" } else { part })
        .collect::<Vec<_>>()
        .join("/")
        .replace("/api/v1", "")
}

#[test]
fn the_table_has_every_route_of_the_openapi_document() {
    let document = Team::new().get("/openapi.json");
    let paths = document["paths"].as_object().unwrap().iter();
    let described = paths
        .flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| (method.to_uppercase(), path)));
    let described: BTreeSet<String> = described.map(|(method, path)| shape(&format!("{method} {path}"))).collect();
    let listed: BTreeSet<String> = rows(&[]).iter().map(|row| shape(&row.route)).collect();
    assert_eq!(described.symmetric_difference(&listed).collect::<Vec<_>>(), [""; 0]);
    for reference in document.to_string().split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(document["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
}

#[test]
fn no_route_opens_to_the_wrong_caller() {
    let team = Team::new();
    let (records, outsider, all) = (records(&team), team.outsider(), team.get("/auth/me")["permissions"].take());
    for Row { route, needs, outsider: expected, body } in rows(&records) {
        let status = |client: &Client| client.call(&route, body.clone()).status;
        for stranger in
            [team.anonymous(), team.with_key("eg_wrong"), team.with(&[("cookie", "evalgate_session=wrong")])]
        {
            assert_eq!(status(&stranger), if needs == "open" { expected } else { 401 }, "{route} with no key");
        }
        if !["open", "key"].contains(&needs) {
            let others = items(&all).iter().filter_map(Value::as_str).filter(|key| !needs.contains(key));
            assert_eq!(status(&team.key(&others.collect::<Vec<_>>().join(" "))), 403, "{route} without {needs}");
        }
        let answer = outsider.call(&route, body.clone());
        assert_eq!(answer.status, expected, "{route} from another workspace: {}", answer.text);
        assert!(records.iter().all(|(_, id)| !answer.text.contains(id)), "{route} shows another workspace's record");
    }
}

/// Shows that the refusals above are due to the caller, and not to a mistake in the table.
#[test]
fn every_route_opens_to_the_right_caller() {
    let team = Team::new();
    let mut rows = rows(&records(&team));
    let destroys = |route: &str| route.starts_with("DELETE") || route.starts_with("PATCH") || route.ends_with("/rows");
    rows.retain(|row| !["open", "person", "owner"].contains(&row.needs));
    rows.sort_by_key(|row| destroys(&row.route));
    for Row { route, body, .. } in rows {
        let answer = team.call(&route, body);
        let is_gone_already = answer.status == 404 && destroys(&route);
        assert!([200, 202, 400, 409].contains(&answer.status) || is_gone_already, "{route}: {}", answer.text);
    }
}

#[test]
fn a_callers_mistake_is_never_a_500() {
    let team = Team::new();
    let odd =
        [json!(null), json!(-1), json!(1e300), json!("\u{0}é"), json!([[]]), json!({"a": {}}), json!(true), json!("")];
    for Row { route, body, .. } in rows(&records(&team)).into_iter().filter(|row| !row.route.starts_with("DELETE")) {
        let queried =
            format!("{route}{}page=0&limit=99999999999&from=x&format=%00", if route.contains('?') { '&' } else { '?' });
        let mut requests = vec![team.request(&queried)];
        if !route.starts_with("GET") {
            requests.extend(
                [&b"{\"a\":"[..], b"\xff", b"[]", &b"[".repeat(500)]
                    .map(|bytes| team.request(&route).body(bytes.to_vec())),
            );
        }
        for (field, value) in
            body.as_object().into_iter().flatten().flat_map(|(field, _)| odd.iter().map(move |it| (field, it)))
        {
            requests.push(team.request(&route).json(&with(body.clone(), json!({field: value}))));
        }
        for answer in requests.into_iter().map(|request| team.send(request)) {
            assert!(answer.status < 500, "{route}: {}", answer.text);
            // OTLP has a shape of its own for errors.
            let is_otlp = route.ends_with("/v1/traces") && answer.json["message"].is_string();
            assert!(answer.status < 400 || is_otlp || !answer.refusal(answer.status).is_empty());
        }
    }
    team.refused("GET /nowhere", NOTHING, 404);
    team.refused("DELETE /ping", NOTHING, 405);
    team.refused("GET /chatflows/%ff", NOTHING, 400);
    team.refuses("POST /chatflows", json!({"name": "x", "isPublic": "yes"}), 400, "`isPublic`: expected");
}
