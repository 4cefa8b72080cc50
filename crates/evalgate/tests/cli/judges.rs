//! Evaluators that call a model.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

const JUDGE: &str = "evaluators: [{type: judge, rubric: Is polite.}]";

fn verdict(score: f64) -> Reply {
    Reply::chat(&json!({"reason": format!("worth {score}"), "score": score}).to_string())
}

fn project(fake: &Fake, cases: usize, lines: &[&str]) -> Project {
    let connection = connection(fake, "retries: 2");
    Project::new(&[&[&*connection, PARROT, FROM_FILE, "concurrency: 1"], lines].concat()).with_cases(&numbered(cases))
}

fn first_score(fake: &Fake, code: i32) -> Value {
    project(fake, 1, &[JUDGE, "judge: {model: fake/j}"]).report("", code)["results"][0]["scores"][0].clone()
}

#[test]
fn samples_vote_widen_the_interval_and_are_counted_apart() {
    let fake = Fake::start(|request| verdict(if request.number == 4 { 0.25 } else { 1.0 }));
    let project = project(&fake, 3, &[JUDGE, "judge: {model: fake/j, samples: 3}"]);
    let report = project.report("", 0);
    let (variant, score) = (&report["variants"][0], &report["results"][1]["scores"][0]);
    assert_eq!(
        json!([score["result"], score["score"], score["disagreed"], score["samples"][1]["reason"]]),
        json!(["Pass", 0.75, true, "worth 0.25"])
    );
    assert!((variant["interval"]["low"].as_f64().unwrap() - 0.369723).abs() < 1e-6);
    assert_eq!(json!([variant["usage"]["inputTokens"], variant["judgeUsage"]["inputTokens"]]), json!([null, 90]));
    project.evalgate("show latest").says("3/3 passed (95% CI 37–100%, incl. judge noise)");
    let request = &fake.requests()[0].json;
    assert_eq!(
        json!([request["temperature"], request["response_format"]["json_schema"]["strict"]]),
        json!([0.0, true])
    );
}

#[test]
fn anything_but_a_clean_verdict_is_an_error_that_keeps_the_reply() {
    let valid = r#"{"reason":"ok","score":1}"#;
    for (text, stop) in [
        (r#"{"reason":"unsure"}"#, "stop"),
        (r#"{"score":7}"#, "stop"),
        (valid, "length"),
        (valid, "content_filter"),
        (valid, ""),
    ] {
        let score = first_score(&Fake::start(move |_| Reply::stopped(text, stop)), 3);
        assert_eq!([&score["result"], &score["raw"]], ["Error", text]);
    }
    let wrapped = "Let me see.\n```json\n{\"reason\": \"ends in }\", \"score\": 0.2}\n```";
    assert_eq!(first_score(&Fake::start(|_| Reply::chat(wrapped)), 1)["score"], 0.2);
}

#[test]
fn a_judge_outage_is_retried_and_is_never_a_fail() {
    let outage = || Reply::error(503, "down").header("retry-after", "0");
    assert_eq!(
        first_score(&Fake::start(move |request| if request.number < 2 { outage() } else { verdict(1.0) }), 0)["result"],
        "Pass"
    );
    assert_eq!(first_score(&Fake::start(move |_| outage()), 3)["result"], "Error");
}

#[test]
fn a_score_names_the_judge_the_status_and_the_cause() {
    let score = first_score(&Fake::start(|_| Reply::error(401, "Key revoked")), 3);
    assert_eq!(score["message"], "The judge fake/j: HTTP 401 Unauthorized: Key revoked");
}

#[test]
fn a_model_that_refuses_a_temperature_is_asked_without_it_from_then_on() {
    let fake = Fake::start(|request| match request.json.get("temperature") {
        Some(_) => Reply::error(400, "Unsupported value: 'temperature'"),
        None => verdict(1.0),
    });
    project(&fake, 3, &[JUDGE, "judge: {model: fake/j}"]).report("", 0);
    assert_eq!(fake.calls(), 4);
}

#[test]
fn a_judges_error_is_retried_on_the_stored_answer_and_other_scores_stay() {
    let fake = Fake::start(|request| match (request.json["model"] == "m", request.number) {
        (true, _) => Reply::chat("q1"),
        (_, 1) => Reply::chat("no idea"),
        _ => Reply::chat(r#"{"reason": "same", "pass": true}"#),
    });
    let checks = "evaluators: [{type: contains}, {type: llm, sample: correctness, model: fake/j}]";
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, checks]).with_cases(&numbered(1));
    assert_eq!(
        project.report("", 3)["variants"][0]["scores"],
        json!({"total": 2, "passed": 1, "failed": 0, "errored": 1})
    );
    let variant = &project.report("--retry-errors", 0)["variants"][0];
    assert_eq!(json!([variant["usage"]["calls"], variant["judgeUsage"]["calls"], fake.calls()]), json!([1, 2, 3]));
}

#[test]
fn with_nothing_to_grade_against_no_call_is_made() {
    let fake = Fake::start(|_| verdict(1.0));
    let checks = "evaluators: [{type: llm, sample: correctness}, {type: llm, sample: faithfulness}, {type: judge, rubric: 'Keeps to {{ passages }}'}]";
    let report = project(&fake, 0, &[checks, "judge: {model: fake/j}"]).with_cases("input\nRye?").report("", 3);
    assert_eq!((&report["variants"][0]["scores"]["errored"], fake.calls()), (&json!(3), 0));
}

#[test]
fn similar_compares_embeddings() {
    let fake = Fake::start(|request| {
        let answer = match request.json["input"][0].as_str().unwrap() {
            "q1" => [4.0, 3.0],
            "q2" => [3.0, 4.0],
            _ => [0.0, 0.0],
        };
        Reply::json(
            json!({"data": [{"index": 1, "embedding": [2.0, 0.0]}, {"index": 0, "embedding": answer}], "usage": {"prompt_tokens": 4}}),
        )
    });
    let report = project(&fake, 3, &["evaluators: [{type: similar, model: fake/e, threshold: 0.7}]"]).report("", 1);
    assert_eq!(column(&report, "result"), ["Pass", "Fail", "Error"]);
    assert_eq!(
        (&report["results"][0]["scores"][0]["score"], &*fake.requests()[0].uri),
        (&json!(0.8), "/v1/embeddings")
    );
}

#[test]
fn a_judge_out_of_credit_stops_the_run_and_the_answer_is_kept() {
    let fake = Fake::start(|_| Reply::error(429, "insufficient_quota"));
    let report = project(&fake, 5, &[JUDGE, "judge: {model: fake/j}"]).report("", 3);
    assert_eq!((counts(&report), &report["results"][0]["output"], fake.calls()), ([5, 0, 0, 1], &json!("q1"), 1));
}
