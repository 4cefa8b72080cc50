//! Knowledge, pipelines, effects, and comparing stages on a server.

use evalgate_testkit::{Fake, FakeSmtp, Reply, Request, pdf};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

/// Any model but `bad` routes rightly, answers `rye`, and ranks what mentions rye first.
fn provider(request: &Request) -> Reply {
    let is_good = request.model() != "bad";
    if request.uri.ends_with("embeddings") {
        return Reply::embeddings(request, |text| vec![1.0, text.to_lowercase().matches("rye").count() as f32]);
    }
    if request.uri.ends_with("rerank") {
        return Reply::ranking(request, |text| f64::from(text.contains("Rye") == is_good));
    }
    let route = if request.prompt().contains("staff") == is_good { "person" } else { "help" };
    match request.json.get("response_format").map(Value::to_string) {
        Some(format) if format.contains("confidence") => {
            Reply::chat(&json!({"route": route, "confidence": 0.5}).to_string())
        }
        Some(_) => Reply::chat(&json!({"route": route}).to_string()),
        None => Reply::chat(if is_good { "rye" } else { "no idea" }),
    }
}

fn assistant(team: &Team, fake: &Fake, mail: &FakeSmtp) -> String {
    team.connect("fake", &fake.url);
    team.create(
        "/credentials",
        json!({"name": "mail", "provider": "smtp", "baseUrl": mail.url, "from": "bot@bakery.example"}),
    );
    let source = |name: &str| json!({"name": name, "text": format!("{name} loaves are baked daily."), "url": format!("/{name}")});
    let sources: Value = ["Rye", "a", "b", "c", "d", "e", "f"].map(source).into();
    team.create("/knowledge", json!({"name": "faq", "sources": sources}));
    let help = json!([{"retrieve": {"embeddings": "fake/embedder"}}, {"rerank": {"model": "fake/ranker"}}, {"generate": {"model": "fake/writer"}}]);
    let email = json!({"connection": "mail", "to": "staff@bakery.example", "subject": "Help", "body": "{{ input }}", "stub": "queued"});
    let routes = json!([
        {"id": "help", "default": true, "steps": help},
        {"id": "person", "when": "They want a person.", "steps": [{"email": email}, {"reply": {"text": "Passed on."}}]},
    ]);
    let steps = json!([{"decide": {"model": "fake/guesser", "threshold": 0.9}}, {"route": {"model": "fake/router", "routes": routes}}]);
    team.create(
        "/chatflows",
        json!({"name": "helper", "type": "ASSISTANT", "flowData": {"knowledge": "faq", "steps": steps}}),
    )
}

fn examples(team: &Team) -> String {
    team.dataset_of(json!([
        {"id": "rye", "inputs": {"question": "Which loaves?"}, "reference_outputs": {"answer_contains": "RYE", "flow_id": "help", "source_url_contains": "/rye"}},
        {"id": "staff", "inputs": {"question": "Get me staff"}, "reference_outputs": {"flow_id": "person"}},
        {"id": "open", "inputs": {"question": "Any loaves?"}},
    ]))
}

fn calls_to(fake: &Fake, model: &str) -> usize {
    fake.requests().iter().filter(|request| request.model() == model).count()
}

#[test]
fn each_stage_varies_its_own_model_and_leaves_no_trace() {
    let (team, fake, mail) = (Team::new(), Fake::start(provider), FakeSmtp::start());
    let (flow, dataset) = (assistant(&team, &fake, &mail), examples(&team));
    for (stage, replaced, accuracy) in [
        ("answer", "writer", [1.0, 0.5]),
        ("classifier", "router", [1.0, 0.0]),
        ("orchestration", "router", [1.0, 0.0]),
        ("fallback", "writer", [1.0, 0.5]),
        ("preflight", "guesser", [1.0, 0.0]),
        ("reranker", "ranker", [1.0, 0.0]),
    ] {
        let before = calls_to(&fake, replaced);
        let run = team.evaluate(
            json!({"datasetId": dataset, "chatflowId": [flow], "stage": stage, "models": ["fake/good", "fake/bad"]}),
        );
        assert_eq!(pick(&run, "stage status verdict"), json!([stage, "completed", null]), "{run}");
        assert_eq!(
            column(&run["variants"], "name metrics.accuracy"),
            json!([["fake/good", accuracy[0]], ["fake/bad", accuracy[1]]]),
            "{run}"
        );
        assert_eq!(calls_to(&fake, replaced), before, "{stage}");
    }
    assert_eq!(
        (items(&team.get("/evaluations?stage=true")).len(), team.get("/evaluations?stage=false")),
        (6, json!([]))
    );
    assert_eq!(
        (mail.connections(), team.get(&format!("/chatmessage/{flow}")), team.get(&format!("/executions/{flow}"))),
        (0, json!([]), json!([]))
    );
    team.ask(&flow, "Get me staff");
    assert_eq!((mail.mails().len(), items(&team.get(&format!("/chatmessage/{flow}"))).len()), (1, 2));
    assert_eq!(team.ask(&flow, "Which loaves?")["sourceDocuments"][0]["metadata"]["url"], "/Rye");
}

#[test]
fn a_stage_offers_only_what_can_run_and_never_opens_a_gate() {
    let (team, fake, mail) = (Team::new(), Fake::start(provider), FakeSmtp::start());
    let (flow, dataset) = (assistant(&team, &fake, &mail), examples(&team));
    team.create("/credentials", json!({"name": "ranks", "provider": "cohere", "baseUrl": fake.url}));
    let stages = team.get(&format!("/flow-stages/{flow}"));
    assert_eq!(
        pick(&stages, "0.connections 5.connections 5.models"),
        json!([["fake"], ["fake", "ranks"], ["fake/ranker"]])
    );
    let (plain, request) = (
        team.flow(asking("fake/writer")),
        json!({"datasetId": dataset, "chatflowId": [flow], "stage": "answer", "models": ["fake/writer", "fake/good"]}),
    );
    let reason = team.get(&format!("/flow-stages/{plain}"))[1]["unavailable"].take();
    assert_eq!(
        team.refused(
            "POST /evaluations",
            with(request.clone(), json!({"chatflowId": [plain], "stage": "classifier"})),
            400
        ),
        reason
    );
    for bad in [
        json!({"models": ["fake/a", "ranks/b"]}),
        json!({"models": []}),
        json!({"chatflowId": [flow, plain]}),
        json!({"datasetAsOneConversation": true}),
    ] {
        team.refused("POST /evaluations", with(request.clone(), bad), 400);
    }
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "threshold": 0}));
    team.save(
        &flow,
        with(team.get(&format!("/chatflows/{flow}"))["flowData"].take(), json!({"postProcess": "{{ answer }}."})),
    );
    assert_eq!(team.evaluate(with(request, json!({"versions": ["draft"], "threshold": 0})))["verdict"], "passed");
    team.refuses(&format!("POST /flow-drafts/{flow}/publish"), NOTHING, 409, "There is no result");
    let example = team.call("GET /datasets/example", NOTHING).text;
    assert!(team.rows(&team.create("/datasets/set", json!({"name": "e", "csvFile": data_uri("e.json", example)})))[0]["evaluators"][0].is_object());
}

#[test]
fn passages_are_embedded_once_even_across_a_restart() {
    let (mut team, fake, mail) = (Team::new(), Fake::start(provider), FakeSmtp::start());
    let flow = assistant(&team, &fake, &mail);
    team.ask(&flow, "Which loaves?");
    team.restart(&[]);
    team.ask(&flow, "Any loaves?");
    let sizes: Vec<usize> =
        fake.requests().iter().filter(|it| it.model() == "embedder").map(|it| it.texts("input").len()).collect();
    assert_eq!(sizes.iter().sum::<usize>(), 7 + 2, "{sizes:?}");
}

#[test]
fn a_new_snapshot_goes_live_without_a_gate_and_waits_behind_one() {
    let team = Team::new();
    let sources =
        |text: &str| json!({"name": "faq", "sources": [{"name": "hours.md", "text": format!("We open at {text}.")}]});
    let base = team.create("/knowledge", sources("7"));
    let flow = team
        .flow(json!({"knowledge": "faq", "steps": [{"retrieve": {}}, {"reply": {"text": "{{ passages[0].text }}"}}]}));
    let (change, says) =
        (|text| team.ok(&format!("PUT /knowledge/{base}"), sources(text)), || team.ask(&flow, "open?")["text"].take());
    assert_eq!(change("8")["snapshot"], change("8")["snapshot"]);
    assert_eq!(says(), "We open at 8.");
    let gate = json!({"enabled": true, "datasetId": team.dataset(&[("open?", "We open")]), "evaluatorIds": [team.evaluator(json!({"type": "contains"}))]});
    team.set_gate(&flow, gate);
    change("9");
    assert_eq!(
        pick(&team.check(&flow, json!({"suite": true}))["cases"][0], "live.text draft.text"),
        json!(["We open at 8.", "We open at 9."])
    );
    change("10");
    let publish = format!("POST /flow-drafts/{flow}/publish");
    team.refuses(&publish, NOTHING, 409, "The knowledge has changed since that check.");
    assert_eq!(says(), "We open at 8.");
    team.check(&flow, json!({"suite": true}));
    team.ok(&publish, NOTHING);
    assert_eq!(says(), "We open at 10.");
    let versions = team.get(&format!("/flow-versions/{flow}"))["versions"].take();
    assert_eq!(column(&versions, "kind"), json!(["publish", "knowledge", "create"]));
    team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": versions[2]["sha"]}));
    assert_eq!((says(), items(&team.get(&format!("/knowledge/{base}/snapshots"))).len()), (json!("We open at 7."), 4));
    team.refused(&format!("DELETE /knowledge/{base}"), NOTHING, 409);
}

#[test]
fn pages_and_pdfs_become_sources() {
    let team = Team::new();
    let page = json!({"name": "a.html", "base64": base64("<title>Hours</title><p>We open early.</p><script>hidden()</script>"), "url": "https://bakery.example/a"});
    let base = team.create("/knowledge", json!({"name": "faq", "sources": [page, {"name": "b.pdf", "base64": base64(pdf("Menu", &["Rye is baked daily."]))}]}));
    let found =
        |query: &str| column(&team.get(&format!("/knowledge/{base}/search?q={query}"))["passages"], "source url");
    assert_eq!(
        [found("open"), found("rye"), found("hidden")],
        [json!([["a.html", "https://bakery.example/a"]]), json!([["b.pdf", null]]), json!([])]
    );
    for bad in [
        json!({"name": "c.pdf", "base64": base64("no")}),
        json!({"name": "c.md"}),
        json!({"name": "c.md", "text": "a", "url": "javascript:a"}),
    ] {
        team.refuses(&format!("PUT /knowledge/{base}"), json!({"add": [bad], "remove": ["a.html"]}), 400, "c.");
    }
    assert_eq!(
        team.ok(&format!("PUT /knowledge/{base}"), json!({"remove": ["b.pdf"]}))["snapshot"]["sources"],
        json!(["a.html"])
    );
}

#[test]
fn a_pipeline_fills_a_base_and_is_published_without_a_check() {
    let site = Fake::start(|request| {
        Reply::text(if request.uri == "/gone" { 404 } else { 200 }, "<p>Rye is baked daily.</p>")
            .header("content-type", "text/html")
    });
    let (team, fake) = (Team::new(), Fake::start(provider));
    team.connect("fake", &fake.url);
    let pipeline = |path: &str| json!({"steps": [{"load": {"urls": [format!("{}{path}", site.url)]}}, {"split": {"size": 300}}, {"embed": {"model": "fake/embedder"}}, {"index": {"knowledge": "site"}}]});
    team.refuses("POST /chatflows", json!({"name": "p", "flowData": pipeline("/menu")}), 400, "ETL");
    let flow = team.create("/chatflows", json!({"name": "p", "type": "ETL", "flowData": pipeline("/menu")}));
    let filled = team.ok(&format!("POST /pipelines/{flow}/run"), NOTHING);
    assert_eq!(
        (column(&filled["steps"], "kind"), &filled["error"]),
        (json!(["load", "split", "embed", "index"]), &NOTHING)
    );
    let reader = team.flow(json!({"knowledge": "site", "steps": [{"retrieve": {"embeddings": "fake/embedder"}}, {"reply": {"text": "{{ passages[0].text }}"}}]}));
    assert_eq!((team.ask(&reader, "rye?")["text"].take(), fake.calls()), (json!("Rye is baked daily."), 2));
    let base = format!("PUT /knowledge/{}", filled["knowledgeId"].as_str().unwrap());
    team.ok(&format!("POST /pipelines/{flow}/run"), NOTHING);
    team.ok(&base, json!({"add": [{"name": "hand.md", "text": "Ours."}]}));
    team.refuses(&format!("POST /pipelines/{flow}/run"), NOTHING, 409, "`hand.md`, which was added by hand");
    team.ok(&base, json!({"remove": ["hand.md"]}));
    team.save(&flow, pipeline("/gone"));
    for route in [format!("POST /flow-drafts/{flow}/check"), format!("POST /prediction/{flow}")] {
        team.refuses(&route, json!({}), 400, "pipeline");
    }
    assert_eq!(
        column(&team.get(&format!("/flow-versions/{flow}/draft/diff"))["changes"], "step field"),
        json!([["load", "urls"]])
    );
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
    mentions(&team.ok(&format!("POST /pipelines/{flow}/run"), NOTHING)["error"], "404");
    assert_eq!(team.ask(&reader, "rye?")["text"], "Rye is baked daily.");
}
