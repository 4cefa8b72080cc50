//! The figures that pages show say what they count, and agree with each other.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn graded(input: &str, expected: &str) -> Value {
    json!({"input": input, "expected": expected, "evaluators": [{"type": "exact"}, {"type": "contains", "value": "never", "not": true}]})
}

#[test]
fn a_stage_leaves_an_unscored_case_out_of_every_share_and_filter() {
    let (team, fake) = (Team::new(), Fake::echo());
    team.connect("fake", &fake.url);
    let dataset = team.dataset_of(json!([graded("a", "a"), graded("b", "b"), {"input": "unscored"}]));
    let order = json!({"datasetId": dataset, "chatflowId": [team.flow(asking("fake/m"))], "stage": "answer", "models": ["fake/m"]});
    let run = team.evaluate(order);
    let shares = "cases.passed cases.total scores.passed scores.total counted.percent errors unscored verdict";
    assert_eq!(column(&run["figures"], shares), json!([[2, 2, 4, 4, 100.0, 0, 1, null]]));
    assert_eq!(
        pick(&run, "variants.0.metrics.accuracy figures.0.interval"),
        json!([1.0, run["variants"][0]["metrics"]["accuracyInterval"]])
    );
    let shown =
        |filter: &str| column(&team.get(&format!("/evaluations/grid/{}?filter={filter}", id(&run)))["cases"], "input");
    assert_eq!(
        [shown("errored"), shown("unscored"), shown("notPassed")],
        [json!([]), json!(["unscored"]), json!(["unscored"])]
    );
}

#[test]
fn each_flow_has_its_own_share_of_what_was_asked_and_none_without_a_score() {
    let team = Team::new();
    let fake = Fake::start(|request| if request.prompt() == "hang" { Reply::hang() } else { Reply::chat("a") });
    team.connect("fake", &fake.url);
    let (dataset, exact) = (team.dataset(&[("q", "a"), ("hang", "a")]), team.evaluator(json!({"type": "exact"})));
    let flows = [team.flow(asking("fake/m")), team.flow(replying("wrong"))];
    let run = team.create(
        "/evaluations",
        json!({"datasetId": dataset, "chatflowId": flows, "selectedSimpleEvaluators": [exact]}),
    );
    team.read_until(&format!("/evaluations/{run}"), |run| run["completed"] == 3);
    let cancelled = team.ok(&format!("POST /evaluations/cancel/{run}"), NOTHING);
    assert_eq!(
        column(&cancelled["figures"], "counted.passed counted.total counted.percent unasked"),
        json!([[1, 1, 100.0, 1], [0, 2, 0.0, 0]])
    );

    let unscored = team.evaluate(json!({"datasetId": dataset, "chatflowId": [flows[1]]}));
    assert_eq!(
        column(&unscored["figures"], "counted cases verdict errors unscored"),
        json!([[null, null, null, 0, 2]])
    );
    team.ok(&format!("DELETE /evaluators/{exact}"), NOTHING);
    team.refuses(
        &format!("POST /evaluations/run-again/{run}"),
        NOTHING,
        404,
        "someone has deleted the evaluator exact",
    );
}

#[test]
fn a_refusal_says_what_it_counts_and_why_and_leads_to_the_failures_first() {
    let team = Team::new();
    let flow = team.flow(replying("old"));
    let dataset =
        team.dataset_of(json!([graded("a", "a"), {"input": "unscored"}, graded("b", "b"), graded("c", "other")]));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "count": "cases", "threshold": 75}));
    team.save(&flow, replying("{{ input }}"));
    let check = team.check(&flow, json!({"suite": true}));
    assert_eq!(
        pick(&check, "figures.1.counted verdict.count"),
        json!([{"unit": "cases", "passed": 2, "total": 4, "percent": 50.0}, "cases"])
    );
    let gate = team.get(&format!("/flow-drafts/{flow}"))["publishGate"].take();
    mentions(&gate["block"], "The last result was 50% and undecided. No evaluator scores 1 case.");
    assert_eq!(gate["resultKind"], "check");
    let page = |page: u8| {
        team.get(&format!("/flow-drafts/{flow}/check/{}?failuresFirst=true&limit=2&page={page}", id(&check)))
    };
    assert_eq!([1, 2].map(|at| column(&page(at)["cases"], "question")), [json!(["c", "unscored"]), json!(["a", "b"])]);
}

#[test]
fn each_row_of_the_history_has_its_own_changes_after_a_rollback() {
    let team = Team::new();
    let flow = team.flow(replying("first"));
    let change =
        |text: &str| team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying(text)}))["liveSha"].take();
    let second = change("second");
    change("third");
    team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": second}));
    let diff =
        |number: u8| team.get(&format!("/flow-versions/{flow}/{}/diff?number={number}", second.as_str().unwrap()));
    assert_eq!([2, 4].map(|number| pick(&diff(number), "changes.0.before")), ["first", "third"]);
}

#[test]
fn a_flip_at_retrieval_shows_the_text_that_differs_and_a_doubtful_interval_is_explained() {
    let team = Team::new();
    let source = |text: &str| json!({"name": "faq", "sources": [{"name": "hours.md", "text": text}]});
    let base = team.create("/knowledge", source("We open at 8."));
    let flow = team
        .flow(json!({"knowledge": "faq", "steps": [{"retrieve": {}}, {"reply": {"text": "{{ passages[0].text }}"}}]}));
    let (dataset, contains) = (team.dataset(&[("open?", "8"); 5]), team.evaluator(json!({"type": "contains"})));
    let run = || {
        id(&team.evaluate(json!({"datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [contains]})))
    };
    let before = run();
    team.ok(&format!("PUT /knowledge/{base}"), source("We open at 9."));
    let compared = team.get(&format!("/evaluations/compare?a={before}&b={}", run()));
    mentions(&compared["flips"][0]["stepA"], "We open at 8.");
    mentions(&compared["flips"][0]["stepB"], "We open at 9.");
    assert_eq!(pick(&compared, "verdict pairedCases"), json!(["undecided", 5]));
    mentions(&compared["intervalCaveat"], "The exact test decides");
}

#[test]
fn usage_is_added_up_by_the_server() {
    let (team, fake) = (Team::new(), Fake::echo());
    let connection = team.connect("fake", &fake.url);
    team.ok(&format!("PUT /credentials/{connection}"), json!({"prices": {"priced": {"input": 100_000, "output": 0}}}));
    for model in ["fake/priced", "fake/priced", "fake/free"] {
        team.ask(&team.flow(asking(model)), "q");
    }
    let totals = team.get("/usage")["totals"].take();
    assert_eq!(
        column(&totals["groups"], "name calls costUsd"),
        json!([["fake/free", 1, null], ["fake/priced", 2, 2.0]])
    );
    assert_eq!(
        pick(&totals, "all.calls all.unpricedCalls judges.costUsd days.6.tokens"),
        json!([3, 1, 0.0, totals["all"]["tokens"]])
    );
}
