//! Comparing models stage by stage: the figures, and what the models were really asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};

use crate::assistant::*;
use crate::project::*;

fn compare(stage: &str) -> String {
    format!("compare: {{stage: {stage}, models: [fake/good, fake/bad]}}")
}

/// Every model is sound, but for `bad`.
fn with_bad(script: fn(&Request) -> Reply) -> Fake {
    Fake::start(move |request| if request.model() == "bad" { script(request) } else { sound(request) })
}

fn bad_writer(request: &Request) -> Reply {
    if request.prompt().ends_with("delivery?") { Reply::error(400, "too long") } else { Reply::chat("No idea.") }
}

fn bad_classifier(request: &Request) -> Reply {
    match request.prompt() {
        "delivery?" => pick("other", 0.6),
        "staff!" => Reply::chat("Certainly!"),
        _ => pick(right_route(request), 0.92),
    }
}

/// One figure of each model.
fn figure(report: &Value, name: &str) -> Value {
    report["variants"].as_array().unwrap().iter().map(|variant| variant["metrics"][name].clone()).collect()
}

fn result<'a>(report: &'a Value, model: &str, case: &str) -> &'a Value {
    report["results"].as_array().unwrap().iter().find(|it| it["variant"] == model && it["caseId"] == case).unwrap()
}

#[track_caller]
fn check_asked_alike(fake: &Fake) {
    let asked = |model: &str| {
        let requests = fake.requests().into_iter().filter(|request| request.model() == model);
        let mut bodies: Vec<String> = requests.map(|it| it.text.replace(&format!("\"{model}\""), "MODEL")).collect();
        bodies.sort();
        bodies
    };
    assert!(!asked("good").is_empty());
    assert_eq!(asked("good"), asked("bad"));
}

#[test]
fn answer_varies_the_writer_and_shares_routing_and_retrieval() {
    let fake = with_bad(bad_writer);
    let prices = ["guesser", "router", "good", "bad"].map(|it| format!("fake/{it}: {{input: 1000000, output: 0}}"));
    let report = assistant(&fake, &[&compare("answer"), &format!("prices: {{{}}}", prices.join(", "))]).report("", 0);
    // Of the four embedding calls, one is for all the passages.
    let expected = json!({"decide guesser": 5, "route router": 5, "retrieve embedder": 4, "rerank ranker": 3, "generate good": 3, "generate bad": 3});
    assert_eq!(calls(&fake), expected);
    check_asked_alike(&fake);
    assert_eq!(json!([report["stage"], report["verdict"], report["ungated"]]), json!(["answer", "undecided", true]));
    assert_eq!(figure(&report, "scoredCases"), json!([4, 4]));
    assert_eq!(figure(&report, "accuracy"), json!([1.0, 0.5]));
    assert!((figure(&report, "accuracyInterval")[1]["low"].as_f64().unwrap() - 0.150039).abs() < 1e-6);
    assert_eq!(figure(&report, "autonomy"), json!([0.8, 0.6]));
    assert_eq!(figure(&report, "errorRate"), json!([0.0, 0.2]));
    // A chat call is 15 tokens and $10. Each model bears the shared routing, and neither the unpriced retrieval.
    assert_eq!(figure(&report, "tokens"), json!([13.0 * 15.0 / 5.0, 10.0 * 15.0 / 4.0]));
    assert_eq!(figure(&report, "costUsd"), json!([26.0, 25.0]));
    let paid: u64 = [0, 1].map(|it| report["variants"][it]["usage"]["calls"].as_u64().unwrap()).iter().sum();
    assert_eq!(paid as usize, fake.calls() - 1, "each reply is paid for once, and the refused request is not");
    let paired = &report["variants"][1]["againstFirst"];
    assert_eq!(
        json!([paired["regressed"], paired["errored"], paired["pairs"]["bothPass"]]),
        json!([["returns"], ["delivery"], 2])
    );
    let answer = result(&report, "fake/bad", "returns");
    assert_eq!(json!([answer["output"], answer["route"]]), json!(["No idea.", "help"]));
    assert_eq!(
        answer["sources"][0],
        json!({"source": "returns.md", "title": "Guide", "url": "https://shop.example/help/returns"})
    );
    mentions(&result(&report, "fake/bad", "delivery")["error"], "too long");
}

#[test]
fn classifier_only_routes_and_gives_a_confusion_matrix() {
    let fake = with_bad(bad_classifier);
    let report = assistant(&fake, &[&compare("classifier")]).report("", 0);
    assert_eq!(calls(&fake), json!({"route good": 5, "route bad": 5}));
    check_asked_alike(&fake);
    assert_eq!(figure(&report, "accuracy"), json!([1.0, 0.5]));
    assert_eq!(figure(&report, "errorRate"), json!([0.0, 0.2]));
    assert_eq!(figure(&report, "autonomy"), json!([0.8, 0.4]));
    let cell = |expected, taken: Option<&str>| json!({"expected": expected, "taken": taken, "count": 1});
    let cells =
        [cell("help", Some("help")), cell("help", Some("other")), cell("other", Some("other")), cell("person", None)];
    assert_eq!(figure(&report, "confusion")[1], json!(cells));
    assert_eq!(report["variants"][0]["scores"], json!({"total": 5, "passed": 4, "failed": 0, "errored": 1}));
    mentions(&report["notes"], "does not score `answer_contains`, `source_url_contains`");
}

#[test]
fn orchestration_runs_the_whole_turn_with_each_classifier() {
    let fake = with_bad(bad_classifier);
    let report = assistant(&fake, &[&compare("orchestration")]).report("", 0);
    let expected =
        json!({"route good": 5, "route bad": 5, "retrieve embedder": 6, "rerank ranker": 5, "generate writer": 5});
    assert_eq!(calls(&fake), expected);
    check_asked_alike(&fake);
    assert_eq!(figure(&report, "accuracy"), json!([1.0, 0.5]));
    assert_eq!(figure(&report, "autonomy"), json!([0.8, 0.4]));
    assert_eq!(figure(&report, "tokens"), json!([8.0 * 15.0 / 5.0, 6.0 * 15.0 / 4.0]));
    assert_eq!(result(&report, "fake/bad", "delivery")["output"], "Sorry.");
}

#[test]
fn fallback_never_calls_the_primary_and_makes_each_model_the_only_reserve() {
    for flow in [FLOW.to_owned(), FLOW.replace(", reserves: [fake/spare]", "")] {
        let fake = with_bad(|_| Reply::error(503, "down too"));
        let report = assistant(&fake, &[&compare("fallback")]).write("flow.yaml", &flow).report("", 0);
        let expected = json!({"decide guesser": 10, "route router": 10, "retrieve embedder": 7, "rerank ranker": 6, "generate good": 3, "generate bad": 3});
        assert_eq!(calls(&fake), expected);
        check_asked_alike(&fake);
        assert_eq!(figure(&report, "accuracy"), json!([1.0, 0.5]));
        assert_eq!(figure(&report, "autonomy"), json!([0.8, 0.2]));
        assert_eq!(figure(&report, "errorRate"), json!([0.0, 0.6]));
        mentions(&result(&report, "fake/good", "returns")["steps"][4]["outages"], "fake/writer: made unavailable");
    }
}

#[test]
fn fallback_takes_the_primary_from_routing_and_judging_too() {
    let fake = Fake::start(sound);
    let lines = ["compare: {stage: fallback, models: [fake/good]}", "evaluators: [{type: judge, rubric: Kind.}]"];
    let flow = FLOW.replace("fake/router", "fake/writer").replace("fake/guesser", "fake/writer");
    let report = assistant(&fake, &lines).write("flow.yaml", &flow).report("", 0);
    let expected =
        json!({"route good": 5, "retrieve embedder": 4, "rerank ranker": 3, "generate good": 3, "judge good": 5});
    assert_eq!((calls(&fake), figure(&report, "errorRate")), (expected, json!([0.0])));
}

#[test]
fn preflight_sets_coverage_against_precision() {
    let fake = Fake::start(|request| {
        if request.model() == "bad" {
            return bad_classifier(request);
        }
        let route = right_route(request);
        let tokens = [("{\"route\":\"", 0.0), (route, 0.82_f64.ln()), ("\",\"confidence\":1}", -3.0)];
        let message = json!({"content": tokens.map(|(token, _)| token).concat()});
        let content = tokens.map(|(token, logprob)| json!({"token": token, "logprob": logprob}));
        Reply::json(
            json!({"choices": [{"message": message, "finish_reason": "stop", "logprobs": {"content": content}}]}),
        )
    });
    let report = assistant(&fake, &[&compare("preflight")]).report("", 0);
    assert_eq!(calls(&fake), json!({"decide good": 5, "decide bad": 5}));
    check_asked_alike(&fake);
    assert_eq!(figure(&report, "accuracy"), json!([1.0, 0.5]));
    assert_eq!(figure(&report, "confidenceFrom"), json!([["tokens"], ["stated"]]));
    let at = |model: usize, threshold: f64| {
        let rows = figure(&report, "thresholds");
        let row = rows[model].as_array().unwrap().iter().find(|row| row["threshold"] == threshold).unwrap();
        json!([row["coverage"], row["precision"]])
    };
    assert_eq!([at(0, 0.8), at(0, 0.85)], [json!([1.0, 1.0]), json!([0.0, null])]);
    assert_eq!([at(1, 0.6), at(1, 0.9), at(1, 0.95)], [json!([0.8, 2.0 / 3.0]), json!([0.6, 1.0]), json!([0.0, null])]);
}

#[test]
fn reranker_shares_one_retrieval_and_scores_the_top_six() {
    let fake = with_bad(|request| {
        Reply::ranking(request, |document| match (is_on_topic(request, document), document) {
            (true, returns) if returns.contains("returns") => 1.0,
            (true, _) => -1.0,
            (false, other) => 2.0 * f64::from(other.contains("gifts")),
        })
    });
    let report = assistant(&fake, &[&compare("reranker")]).report("", 0);
    assert_eq!(calls(&fake), json!({"retrieve embedder": 6, "rerank good": 5, "rerank bad": 5}));
    check_asked_alike(&fake);
    assert_eq!(result(&report, "fake/bad", "returns")["sources"].as_array().unwrap().len(), 6);
    assert_eq!(figure(&report, "scoredCases"), json!([2, 2]));
    assert_eq!(figure(&report, "hitRate"), json!([1.0, 0.5]));
    assert_eq!(figure(&report, "meanReciprocalRank"), json!([1.0, 0.25]));
    assert_eq!(figure(&report, "tokens"), json!([7.0, 7.0]));
}

#[test]
fn judges_give_quality_and_enough_cases_give_a_verdict() {
    let fake = Fake::start(|request| match request.model() {
        "judge" => {
            Reply::chat(&json!({"reason": "r", "score": u8::from(request.prompt().contains("I am good"))}).to_string())
        }
        model => Reply::chat(&format!("I am {model}")),
    });
    let judged = "evaluators: [{type: judge, rubric: Kind., model: fake/judge}]";
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, judged, &compare("answer")]);
    let report = project.with_cases(&numbered(6)).report("", 0);
    assert_eq!((figure(&report, "quality"), figure(&report, "tokens")), (json!([1.0, 0.0]), json!([15.0, 15.0])));
    assert_eq!(report["variants"][1]["againstFirst"]["verdict"], "worse");
}

#[test]
fn a_gate_counts_unscored_cases_and_without_one_nothing_is_called_a_pass() {
    let fake = with_bad(bad_writer);
    let alone = "compare: {stage: answer, models: [fake/good]}";
    assert_eq!(counts(&assistant(&fake, &[alone, "gate: {threshold: 100}"]).report("", 3)), [5, 4, 0, 1]);
    assistant(&fake, &[alone, "gate: {threshold: 80}"]).report("", 0);
    assistant(&fake, &[&compare("answer"), "gate: {threshold: 90}"]).report("", 1);
    let bare = |lines| {
        assistant(&fake, lines).write("cases.json", r#"[{"input": "bulbs?"}]"#).evalgate("run suite.yaml --json")
    };
    let (ungated, gated) = ([alone], [alone, "gate:"]);
    let report = bare(&ungated).exits(0).says("COMPARED  no gate").json();
    assert_eq!(json!([report["verdict"], figure(&report, "accuracy")]), json!(["undecided", [null]]));
    bare(&gated).exits(2).says("nothing would be checked");
}

#[test]
fn a_stopped_run_keeps_its_results_and_resumes_on_the_same_routes() {
    let is_broke = Arc::new(AtomicBool::new(true));
    let was_broke = is_broke.clone();
    let fake = Fake::start(move |request| match (request.model(), was_broke.load(Ordering::SeqCst)) {
        ("bad", true) => Reply::error(429, "insufficient_quota"),
        ("router", false) => pick("other", 1.0),
        _ => sound(request),
    });
    let project = assistant(&fake, &[&compare("answer"), "concurrency: 1"]);
    let stopped = project.report("", 3);
    assert_eq!(figure(&stopped, "accuracy"), json!([1.0, null]));
    assert_eq!(figure(&stopped, "errorRate"), json!([0.0, null]));
    is_broke.store(false, Ordering::SeqCst);
    assert_eq!(figure(&project.report("--resume", 0), "accuracy"), json!([1.0, 1.0]));
    assert_eq!([&calls(&fake)["route router"], &calls(&fake)["rerank ranker"]], [5, 3]);
}

#[test]
fn every_report_shows_the_figures() {
    let fake = with_bad(bad_classifier);
    let project = assistant(&fake, &[&compare("orchestration")]);
    let ran = project.evalgate("run suite.yaml --markdown r.md --html r.html --junit r.xml").exits(0);
    for report in [ran.stdout, project.read("r.md"), project.read("r.html")] {
        for text in ["50% of 4 cases (95% CI 15–85%)", "Autonomy", "p95", "Routes taken by fake/bad", "(Error)"] {
            assert!(report.contains(text), "no {text:?} in {report}");
        }
    }
    assert!(project.read("r.md").starts_with("## 📊 Compared"));
    assert!(project.read("r.html").contains("Source: Guide (https://shop.example/help/returns)"));
    assert!(project.read("r.xml").contains(r#"tests="8" failures="1" errors="1""#));
    assert_eq!(project.read("r.xml").matches("<testcase ").count(), 8);
    project.evalgate("show latest --case returns").exits(0).says("route     help").says("/help/returns)");
}

#[test]
fn a_comparison_that_cannot_run_is_refused_with_the_reason() {
    let fake = Fake::echo();
    for (line, expected) in [
        (compare("classifier"), "suite.yaml:5: the `classifier` stage compares models in a `route` step"),
        (compare("preflight"), "a `decide` step, and the flow has none"),
        (compare("reranker"), "a `rerank` step, and the flow has none"),
        (compare("anser"), "did you mean `answer`?"),
        (compare("answer").replace("bad", "good"), "fake/good is in `models` twice"),
        (compare("fallback").replace("bad", "m"), "cannot be its own fallback model"),
        (
            compare("answer").replace("fake/bad", "cohere/r"),
            "suite.yaml:5: cohere/r: `cohere` connections have no chat",
        ),
        (compare("answer") + "\nconversation: true", "another history"),
    ] {
        let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, &line]).with_cases(&numbered(1));
        project.evalgate("validate suite.yaml").exits(2).says(expected);
    }
}
