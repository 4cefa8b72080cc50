//! An evaluation as a grid: its cells, filters, search and pages.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::client::*;
use crate::team::Team;

fn request(team: &Team, cases: Value, flows: &[Value]) -> Value {
    let flows: Value = flows.iter().map(|flow| team.flow(flow.clone())).collect();
    let evaluator = team.evaluator(json!({"type": "contains"}));
    json!({"datasetId": team.dataset_of(cases), "chatflowId": flows, "selectedSimpleEvaluators": [evaluator]})
}

fn numbered(count: usize) -> Value {
    (0..count)
        .map(|n| json!({"id": format!("c{n}"), "input": format!("q{n}."), "expected": format!("q{n}.")}))
        .collect()
}

fn grid(team: &Team, run: &str, query: &str) -> Value {
    team.get(&format!("/evaluations/grid/{run}?{query}"))
}

/// The ids of the cases on all its pages, with spaces between them.
fn found(team: &Team, run: &str, query: &str) -> String {
    let (mut ids, mut from) = (Vec::new(), json!(0));
    while !from.is_null() {
        let page = grid(team, run, &format!("{query}&from={from}"));
        ids.extend(items(&page["cases"]).iter().map(|case| case["caseId"].as_str().unwrap().to_owned()));
        assert!(page["next"].is_null() || page["next"].as_u64() > from.as_u64(), "it must get further");
        from = page["next"].clone();
    }
    ids.join(" ")
}

#[test]
fn each_filter_finds_its_cases_and_no_others() {
    let (team, turns) = (Team::new(), AtomicUsize::new(0));
    let fake = Fake::start(move |request| match request.prompt() {
        "broken" => Reply::error(400, "no such loaf"),
        "worse" => Reply::chat("something else"),
        "flaky" if turns.fetch_add(1, Ordering::SeqCst) == 0 => Reply::chat("something else"),
        prompt => Reply::chat(prompt),
    });
    team.connect("fake", &fake.url);
    let case = |name: &str| json!({"id": name, "input": name, "expected": if name == "bad" { "never" } else { name }});
    let cases = ["good", "bad", "worse", "broken", "flaky"].map(case).into();
    let request = request(&team, cases, &[replying("{{ input }}"), asking("fake/m")]);
    let run = id(&team.evaluate(with(request, json!({"repeats": 2, "caseThreshold": 0.5}))));
    for (query, ids) in [
        ("filter=all", "good bad worse broken flaky"),
        ("filter=failures", "bad worse"),
        ("filter=errors", "broken"),
        ("filter=different", "worse broken"),
        ("filter=flaky", "flaky"),
        ("filter=failures&q=SOMETHING", "worse"),
        ("q=something", "worse flaky"),
        ("q=such+loaf", "broken"),
    ] {
        assert_eq!(found(&team, &run, query), ids, "{query}");
        assert_eq!(found(&team, &run, &format!("{query}&limit=1")), ids, "{query}");
    }
    let page = grid(&team, &run, "");
    assert_eq!(
        column(&page["cases"], "position cells.1.result cells.1.flaky cells.1.output"),
        json!([
            [0, "Pass", false, "good"],
            [1, "Fail", false, "bad"],
            [2, "Fail", false, "something else"],
            [3, "Error", false, null],
            [4, "Pass", true, "flaky"],
        ])
    );
    mentions(&page["cases"][3]["cells"][1]["error"], "no such loaf");
    let comparison = pick(&page, "variants.1.againstFirst");
    assert_eq!(pick(&comparison, "pairs.regressed regressed errored flips"), json!([1, [], [], []]));
    let listed = &team.get("/evaluations")[0];
    assert_eq!(&page["evaluation"], listed);
    assert_eq!(listed["cases"], json!({"total": 5, "passed": 2, "failed": 2, "errored": 1}));
    assert!(listed["interval"]["low"].is_number() && listed["interval"] == page["variants"][1]["interval"]);
    for query in ["filter=best", "limit=0", "limit=201", "from=-1"] {
        team.refused(&format!("GET /evaluations/grid/{run}?{query}"), NOTHING, 400);
    }
}

#[test]
fn a_search_takes_its_text_literally_and_reads_past_what_is_shown() {
    let team = Team::new();
    let long = format!("{} needle", "x".repeat(2000));
    let cases = json!([
        {"id": "polish", "input": "ŻÓŁW"}, {"id": "sale", "input": "50% off"}, {"id": "quoted", "input": "a \"b\" \\ c"},
        {"id": "long", "input": long}, {"id": "form", "vars": {"city": "Leeds"}},
    ]);
    let run = id(&team.evaluate(request(&team, cases, &[replying("hello")])));
    for (text, ids) in [
        ("żółw", "polish"),
        ("%25", "sale"),
        ("_", ""),
        ("%22B%22+%5C", "quoted"),
        ("needle", "long"),
        ("leeds", "form"),
        ("sale", "sale"),
        ("latencyMs", ""),
    ] {
        assert_eq!(found(&team, &run, &format!("q={text}")), ids, "{text}");
    }
    assert_eq!(grid(&team, &run, "q=needle")["cases"][0]["input"], format!("{}…", "x".repeat(500)));
}

#[test]
fn with_nothing_to_score_them_answers_are_what_differs() {
    let team = Team::new();
    let flows = [replying("{{ input }}"), replying("Q1.")];
    let run = id(&team.evaluate(with(request(&team, numbered(3), &flows), json!({"selectedSimpleEvaluators": []}))));
    assert_eq!(found(&team, &run, "filter=different"), "c0 c2");
    assert_eq!(column(&grid(&team, &run, "")["cases"], "cells.0.result"), json!(vec!["Unscored"; 3]));
}

#[test]
fn a_cell_says_when_the_judge_disagreed() {
    let team = Team::new();
    let fake = Fake::start(|request| Reply::chat(&json!({"reason": "so", "score": request.number.min(1)}).to_string()));
    team.connect("fake", &fake.url);
    let judge = team.evaluator(json!({"type": "judge", "rubric": "Is polite.", "model": "fake/j", "samples": 3}));
    let request = with(request(&team, numbered(1), &[replying("a")]), json!({"selectedSimpleEvaluators": [judge]}));
    let page = grid(&team, &id(&team.evaluate(request)), "");
    assert_eq!(pick(&page["cases"][0]["cells"][0], "result disagreed"), json!(["Pass", true]));
}

/// It has more cases than one request adds up, or must look at.
#[test]
fn a_large_run_fills_in_as_it_goes_and_its_pages_miss_nothing() {
    const CASES: usize = 2200;
    let (team, release) = (Team::new(), Arc::new(Notify::new()));
    let held = release.clone();
    let fake = Fake::start(move |request| match request.prompt() {
        "q2199." => Reply::chat("late").ending_when(&held),
        prompt if prompt.ends_with("99.") => Reply::chat("wrong"),
        prompt => Reply::chat(prompt),
    });
    team.connect("fake", &fake.url);
    let run = team.create("/evaluations", request(&team, numbered(CASES), &[asking("fake/m")]));
    let last = format!("/evaluations/grid/{run}?from={}", CASES - 2);
    let page = team.read_until(&last, |page| {
        page["variants"][0]["cases"]["passed"] == CASES - 22 && page["evaluation"]["completed"] == CASES - 1
    });
    assert_eq!(pick(&page, "evaluation.status evaluation.cases next"), json!(["pending", null, null]));
    assert_ne!(page["variants"][0]["verdict"], "passed");
    assert_eq!(column(&page["cases"], "cells.0.result"), json!(["Pass", null]));

    release.notify_one();
    let page = team.read_until(&last, |page| page["evaluation"]["status"] == "completed");
    assert_eq!(pick(&page, "variants.0.cases.failed cases.1.cells.0.output"), json!([22, "late"]));
    let ids = |first: usize, step: usize| (first..CASES).step_by(step).map(|n| format!("c{n}")).collect::<Vec<_>>();
    assert_eq!(found(&team, &run, "limit=200"), ids(0, 1).join(" "));
    assert_eq!(found(&team, &run, "filter=failures&limit=5"), ids(99, 100).join(" "));
    // Every stored row has this in `latencyMs`, so each must be read to rule it out.
    assert_eq!(found(&team, &run, "q=late"), "c2199");
}
