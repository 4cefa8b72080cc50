//! What counts as a grading model's verdict, and how that model is asked.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

const GOOD: &str = r#"{"reason": "Fine.", "score": 1}"#;
const JUDGE: &str = "{type: judge, rubric: Polite.}";

fn project(fake: &Fake, evaluator: &str) -> Project {
    let dataset = "dataset: [{input: q, expected: q, vars: {city: ''}}]";
    Project::new(&[
        &connection(fake, ""),
        PARROT,
        dataset,
        &format!("evaluators: [{evaluator}]"),
        "judge: {model: fake/j}",
    ])
}

#[track_caller]
fn grade(evaluator: &str, reply: &str, code: i32) -> Value {
    let reply = Reply::chat(reply);
    project(&Fake::start(move |_| reply.clone()), evaluator).report("", code)
}

fn llm(properties: &str, more: &str) -> String {
    let properties =
        properties.split(' ').map(|property| format!("{{property: {}}},", property.replace(':', ", type: ")));
    format!("{{type: llm, prompt: Grade it., outputSchema: [{}], {more}}}", properties.collect::<String>())
}

#[test]
fn only_a_verdict_after_the_thinking_counts() {
    grade(JUDGE, &format!("<think>{GOOD}</think>I cannot tell."), 3);
    grade(JUDGE, &format!("{GOOD}</think>I cannot tell."), 3);
    grade(JUDGE, &format!(r#"<think>{GOOD}</think>{{"reason": "Rude.", "score": 0}}"#), 1);
}

#[test]
fn a_written_threshold_always_holds() {
    let evaluator = llm("score:number isEnglish:boolean", "threshold: 8");
    grade(&evaluator, r#"{"score": 1, "isEnglish": true}"#, 1);
    grade(&evaluator, r#"{"score": 9, "isEnglish": true}"#, 0);
    grade(&evaluator, r#"{"isEnglish": true}"#, 3);
    grade(&llm("score:number pass:boolean", "threshold: 8"), r#"{"score": 1, "pass": true}"#, 1);
    mentions(&grade("{type: llm, sample: correctness, threshold: 0.9}", "", 2)["error"], "needs a number");
}

#[test]
fn another_boolean_never_stands_in_for_the_result() {
    grade(&llm("result:string confident:boolean", ""), r#"{"result": "Incorrect", "confident": true}"#, 3);
    grade(&llm("result:string confident:boolean", ""), r#"{"confident": true}"#, 3);
    grade(&llm("result:string pass:boolean", ""), r#"{"result": "Incorrect", "pass": true}"#, 3);
    grade(&llm("Result:string confident:boolean", ""), r#"{"Result": "Fail", "confident": true}"#, 1);
}

#[test]
fn a_tie_fails_under_not_too() {
    let fake = Fake::start(|request| Reply::chat(&json!({"reason": "So.", "score": request.number % 2}).to_string()));
    project(&fake, "{type: judge, rubric: Rude., samples: 2, not: true}").report("", 1);
}

#[test]
fn a_rubric_with_a_blank_variable_is_an_error_and_is_not_sent() {
    let fake = Fake::start(|_| Reply::chat(GOOD));
    let report = project(&fake, "{type: judge, rubric: 'Names {{ city }}.'}").report("", 3);
    mentions(&report["results"][0]["scores"][0]["message"], "`city` is blank");
    assert_eq!(fake.calls(), 0);
    project(&fake, "{type: judge, rubric: 'Names {{ city | default(\"a city\") }}.'}").report("", 0);
}

#[test]
fn sees_is_the_way_out_of_a_rubric_that_happens_to_say_retrieved() {
    let fake = Fake::start(|_| Reply::chat(GOOD));
    let rubric = "type: judge, rubric: Says how a lost password can be retrieved";
    let unaware = project(&fake, &format!("{{{rubric}}}"));
    unaware.evalgate("validate suite.yaml").exits(0).says("`sees: [conversation]`");
    mentions(&unaware.report("", 3)["results"][0]["scores"][0]["message"], "`sees: [conversation]`");
    project(&fake, &format!("{{{rubric}, sees: [conversation]}}")).report("", 0);
    project(&fake, "{type: judge, rubric: Polite., sees: [passages]}").report("", 3);
    project(&fake, "{type: judge, rubric: 'Keeps to {{ passages }}', sees: []}").report("", 2);
}

#[test]
fn sees_decides_whether_the_conversation_is_shown() {
    let fake = Fake::start(|_| Reply::chat(r#"{"reason": "Fine.", "score": 1, "pass": true}"#));
    let dataset = "dataset: [{input: q, history: [{role: user, content: Earlier}]}]";
    let evaluators = "evaluators: [{type: judge, rubric: A}, {type: judge, rubric: A, sees: []}, \
        {type: llm, sample: relevance}, {type: llm, sample: relevance, sees: [conversation]}]";
    Project::new(&[&connection(&fake, ""), PARROT, dataset, evaluators, "judge: {model: fake/j}"]).report("", 0);
    let shown: Vec<bool> = fake.requests().iter().map(|request| request.text.contains("Earlier")).collect();
    assert_eq!(shown, [true, false, false, true]);
}

#[test]
fn a_judges_temperature_cap_and_options_can_be_set() {
    let fake = Fake::start(|_| Reply::chat(GOOD));
    let judge = "judge: {model: fake/j, temperature: 1, maxTokens: 20000, options: {seed: 7}}";
    let dataset = format!("dataset: [{{input: q, evaluators: [{JUDGE}]}}]");
    let own = "evaluators: [{type: judge, rubric: Kind., temperature: 0.5}]";
    Project::new(&[&connection(&fake, ""), PARROT, &dataset, own, judge]).report("", 0);
    let sent = |it: &evalgate_testkit::Request| {
        json!([it.json["temperature"], it.json["max_completion_tokens"], it.json["seed"]])
    };
    assert_eq!(fake.requests().iter().map(sent).collect::<Value>(), json!([[0.5, 20000, 7], [1.0, 20000, 7]]));
}

#[test]
fn a_judge_that_always_fails_alike_stops_the_run_after_ten() {
    for failure in [Reply::error(401, "Key revoked"), Reply::chat("No idea.")] {
        let fake =
            Fake::start(move |request| if request.model() == "j" { failure.clone() } else { Reply::chat("Hi.") });
        let lines =
            [&connection(&fake, ""), ASK, FROM_FILE, &format!("evaluators: [{JUDGE}]"), "judge: {model: fake/j}"];
        let report = Project::new(&lines).with_cases(&numbered(40)).report("--concurrency 1", 3);
        assert_eq!((counts(&report), fake.calls()), ([40, 0, 0, 10], 20));
        mentions(&report["stopReason"], "The judge fake/j");
    }
}
