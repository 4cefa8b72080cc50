//! Routing, the pre-flight, and effects inside routes.

use evalgate_testkit::{Fake, FakeSmtp, Reply};
use serde_json::json;

use crate::assistant::*;
use crate::project::*;

const GATE: &str = "gate: {threshold: 80}";

#[test]
fn a_sure_guess_spares_the_classifier() {
    let fake = Fake::start(|request| match (step(request), request.prompt()) {
        ("decide", "staff!") => pick("person", 0.9),
        _ => sound(request),
    });
    let report = assistant(&fake, &[GATE]).report("", 0);
    assert_eq!(column(&report, "route"), ["help", "help", "person", "other", "help"]);
    assert_eq!([&calls(&fake)["decide guesser"], &calls(&fake)["route router"]], [5, 4]);
    let choice = json!({"route": "person", "confidence": 0.9, "confidenceFrom": "stated"});
    assert_eq!(report["results"][2]["steps"][1]["choice"], choice);
}

#[test]
fn a_classifier_or_pre_flight_that_fails_is_an_error_and_never_the_default() {
    let replies = [Reply::error(500, "down"), pick("nowhere", 1.0), Reply::stopped("other", "length")];
    for (broken, reply) in ["route", "decide"].into_iter().flat_map(|step| replies.clone().map(|it| (step, it))) {
        let fake = Fake::start(move |request| if step(request) == broken { reply.clone() } else { sound(request) });
        let report = assistant(&fake, &[GATE]).report("", 3);
        assert_eq!((counts(&report), column(&report, "errorStage")), ([5, 0, 0, 5], vec![json!(broken); 5]));
    }
}

#[test]
fn a_model_that_refuses_probabilities_is_asked_without_from_then_on() {
    let fake = Fake::start(|request| match request.json["logprobs"].as_bool() {
        Some(_) => Reply::error(403, "You are not allowed to request logprobs from this model"),
        None => sound(request),
    });
    assistant(&fake, &[GATE, "concurrency: 1"]).report("", 0);
    assert_eq!(calls(&fake)["decide guesser"], 6);
}

#[test]
fn gemini_gives_probabilities_too() {
    let fake = Fake::start(|_| {
        let tokens = json!({"chosenCandidates": [{"token": "ye", "logProbability": -0.5}, {"token": "s", "logProbability": 0.0}]});
        Reply::json(
            json!({"candidates": [{"content": {"parts": [{"text": "yes"}]}, "finishReason": "STOP", "logprobsResult": tokens}]}),
        )
    });
    let flow = "flow: {steps: [{decide: {model: fake/m, threshold: 0.6}}, \
        {route: {model: fake/m, routes: [{id: 'yes', when: a}]}}, {reply: {text: a}}]}";
    let connection = connection(&fake, "").replace("openai", "gemini");
    let report = Project::new(&[&connection, flow, "dataset: [{input: a, expected: a}]", CONTAINS]).report("", 0);
    assert_eq!(report["results"][0]["steps"][0]["choice"]["confidence"], f64::exp(-0.5));
    assert_eq!((fake.calls(), &fake.requests()[0].json["generationConfig"]["responseLogprobs"]), (1, &json!(true)));
}

#[test]
fn a_test_sends_no_mail_and_no_effect_and_checks_what_it_would_have() {
    let (fake, app, smtp) = (Fake::start(|_| pick("a", 1.0)), Fake::echo(), FakeSmtp::start());
    let connections = format!(
        "connections: {{fake: {{provider: openai, baseUrl: '{}'}}, mail: {{provider: smtp, baseUrl: '{}', from: a@shop.example}}}}",
        fake.url, smtp.url
    );
    let flow = "flow: {steps: [{route: {model: fake/m, routes: [{id: b, when: b}, {id: a, when: a, steps: [\
        {id: note, email: {connection: mail, to: b@shop.example, subject: Hi, body: '{{ input }}', stub: queued}}, \
        {http: {url: 'URL', body: {n: 7}, stub: done}}]}]}}, {reply: {text: '{{ steps.note }} {{ answer }}'}}]}"
        .replace("URL", &app.url);
    let checks = [
        ("{type: exact, value: queued done}", "Pass"),
        ("{type: effect, step: note, path: $.body, value: 'say \"rye\"'}", "Pass"),
        ("{type: effect, step: note, path: $.to, value: rye}", "Fail"),
        ("{type: effect, path: $.body.n, value: 7}", "Pass"),
        ("{type: effect, value: subject}", "Fail"),
        ("{type: effect, step: noet, value: rye, not: true}", "Error"),
        ("{type: route, value: b}", "Fail"),
        ("{type: route, value: c, not: true}", "Error"),
    ];
    let evaluators = format!("evaluators: [{}]", checks.map(|(check, _)| check).join(", "));
    let project = |flow: &str| Project::new(&[&connections, flow, "dataset: [{input: 'say \"rye\"'}]", &evaluators]);
    let report = project(&flow).report("", 1);
    let results: Vec<_> = report["results"][0]["scores"].as_array().unwrap().iter().map(|it| &it["result"]).collect();
    assert_eq!(results, checks.map(|(_, result)| result));
    for (stub, refusal) in [(", stub: queued", "`note` would send an email"), (", stub: done", "would send a POST")] {
        let report = project(&flow.replace(stub, "")).report("", 3);
        mentions(&report["notes"], refusal);
        mentions(&report["results"][0]["error"], refusal);
    }
    mentions(
        &project(&flow.replace("b@shop.example", "nobody")).report("", 3)["results"][0]["error"],
        "one mail address",
    );
    assert_eq!((smtp.connections(), app.calls()), (0, 0));
}

#[test]
fn what_is_wrong_inside_a_route_is_refused_with_its_place() {
    let fake = Fake::echo();
    for (from, to, expected) in [
        ("fake/writer", "fak/writer", "flow.yaml:13: unknown connection `fak`"),
        ("fake/ranker", "ollama/ranker", "flow.yaml:12: ollama/ranker: `ollama` connections have no rerank models"),
        ("connection: mail", "connection: fake", "flow.yaml:17: `email` needs a connection with `provider: smtp`"),
        ("{{ input }}", "{{ expected }}", "flow.yaml:17: a flow cannot see `expected`"),
        (FLOW, "steps: [{load: {urls: ['http://a.invalid/']}}, {index: {knowledge: a}}]", "this flow is a pipeline"),
    ] {
        let project = assistant(&fake, &[]);
        project.write("flow.yaml", &FLOW.replace(from, to)).evalgate("validate suite.yaml").exits(2).says(expected);
    }
}
