//! A setting is obeyed, refused or, where it is documented and may be meant, noted.

use evalgate_testkit::{Fake, Reply};

use crate::project::*;

#[track_caller]
fn is_noted(lines: &[&str], words: &str) {
    let project = Project::new(lines).with_cases(&numbered(1));
    mentions(
        &project.write("docs/a.md", "Rye.").evalgate("validate suite.yaml --json").exits(0).json()["notes"],
        words,
    );
}

#[track_caller]
fn is_refused(lines: &[&str], words: &str) {
    Project::new(lines).with_cases(&numbered(1)).evalgate("validate suite.yaml").exits(2).says(words);
}

const LOCAL: &str = "connections: {fake: {provider: openai, baseUrl: 'http://127.0.0.1:1', headers: {x-team: a}}}";

#[test]
fn a_threshold_of_one_is_one_per_cent() {
    is_noted(&[PARROT, FROM_FILE, CONTAINS, "gate: {threshold: 1}"], "one per cent");
}

#[test]
fn a_case_threshold_has_no_bearing_on_a_count_of_scores() {
    is_noted(
        &[PARROT, FROM_FILE, CONTAINS, "gate: {count: scores}", "repeats: 3", "caseThreshold: 0.6"],
        "`caseThreshold`",
    );
}

#[test]
fn a_cost_cap_says_what_it_cannot_see() {
    is_noted(
        &["flow: {steps: [command: {run: [cat]}]}", FROM_FILE, CONTAINS, "maxCostUsd: 1"],
        "`maxCostUsd` caps only",
    );
}

#[test]
fn an_unknown_filter_or_test_is_refused_wherever_it_stands() {
    for (flow, evaluators) in [
        ("flow: {steps: [reply: {text: '{% if false %}{{ input | uppr }}{% endif %}'}]}", CONTAINS),
        ("flow: {steps: [http: {url: 'http://127.0.0.1:1', body: {q: '{{ input | uppr }}'}}]}", CONTAINS),
        ("flow: {steps: [reply: {text: a}], postProcess: '{{ answer is uppr }}'}", CONTAINS),
        (PARROT, "evaluators: [{type: contains, value: '{{ expected | uppr }}'}]"),
    ] {
        is_refused(&[flow, FROM_FILE, evaluators], "`uppr`");
    }
}

#[test]
fn other_settings_that_do_nothing_are_noted() {
    let retrieving = "flow: {knowledge: docs, steps: [retrieve: {}, generate: {model: fake/m, prompt: '{{ input }}'}]}";
    is_noted(&["flow: {knowledge: docs, steps: [reply: {text: a}]}", FROM_FILE, CONTAINS], "no `retrieve` step");
    is_noted(&[LOCAL, retrieving, FROM_FILE, CONTAINS], "no step reads them");
    is_noted(
        &[LOCAL, ASK, FROM_FILE, "evaluators: [{type: llm, sample: relevance}]", "judge: {samples: 3}"],
        "asked once",
    );
    is_noted(
        &[LOCAL, ASK, FROM_FILE, "evaluators: [{type: judge, rubric: a, threshold: 0}]"],
        "every score reaches it",
    );
    is_noted(&[LOCAL, ASK, FROM_FILE, CONTAINS, "prices: {fake/n: {input: 1, output: 1}}"], "does not call");
    is_noted(&[&LOCAL.replace("headers", "apiKeyHeader: x-key, headers"), ASK, FROM_FILE, CONTAINS], "no key to send");
    is_noted(&[PARROT, "dataset: {file: cases.csv, sheet: One}", CONTAINS], "`sheet` does not apply");
}

#[test]
fn settings_that_cancel_each_other_are_refused() {
    for (step, words) in [
        ("http: {connection: fake, url: a, headers: {X-Team: b}}", "sends the header `X-Team` itself"),
        ("{id: a, reply: {id: b, text: a}}", "two ids"),
        ("generate: {model: fake/m, maxTokens: 5, options: {max_tokens: 9}}", "`maxTokens` sets too"),
        ("generate: {model: fake/m, options: {model: other}}", "cannot set `model`"),
        ("generate: {model: fake/m, options: {n: 3}}", "use `repeats`"),
        ("generate: {model: fake/m, schema: {name: a, schema: {type: object}}}", "wrapper"),
    ] {
        is_refused(&[LOCAL, &format!("flow: {{steps: [{step}]}}"), FROM_FILE, CONTAINS], words);
    }
}

#[test]
fn the_query_of_a_connections_address_is_sent() {
    let fake = Fake::start(|request| Reply::text(200, &request.uri));
    let app = format!("connections: {{app: {{provider: http, baseUrl: '{}/api?tenant=7'}}}}", fake.url);
    let flow = "flow: {steps: [http: {connection: app, url: 'chat?q=a'}]}";
    Project::new(&[&app, flow, "dataset: [{input: a, expected: '/api/chat?q=a&tenant=7'}]", CONTAINS]).report("", 0);
}

#[test]
fn a_canned_replys_outcome_ends_with_the_next_answer() {
    let fake = Fake::start(|_| Reply::text(200, "Rye."));
    let steps = format!("[retrieve: {{}}, reply: {{text: a, outcome: fallback}}, http: {{url: '{}'}}]", fake.url);
    let ban = "evaluators: [{type: source, not: true, value: a.md}]";
    let project = Project::new(&[&format!("flow: {{knowledge: docs, steps: {steps}}}"), "dataset: [input: Rye?]", ban]);
    project.write("docs/a.md", "Rye.").report("", 1);
}
