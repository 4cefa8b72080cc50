//! No evaluator passes on what it could not look at, with or without `not`.

use std::sync::Arc;

use evalgate_core::evaluator::{Check, Evaluator, Subject};
use evalgate_core::execution::{Execution, KnownRoute, StepRecord};
use evalgate_core::knowledge::Passage;
use evalgate_core::score::Outcome::{self, Error, Pass};
use evalgate_core::template::Scope;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::{evaluator, scope};

/// What the grader does before it calls anything. None stands for an evaluator that would go on to make its call.
fn outcome(evaluator: &Evaluator, scope: &Scope, answer: &str, execution: &Execution) -> Option<Outcome> {
    let subject = Subject { scope, answer, execution };
    match evaluator.check() {
        _ if evaluator.obstacle(&subject).is_some() => Some(Error),
        Check::Rule(rule) => Some(evaluator.finish(rule.score(&subject)).result),
        Check::Judge(judge) => judge.question(&subject).err().map(|_| Error),
        Check::Llm(llm) => llm.question(&subject).err().map(|_| Error),
        Check::Similar(similar) => similar.reference(&subject).err().map(|_| Error),
        Check::Command(_) | Check::Function(_) => None,
    }
}

fn both_ways(yaml: &str) -> [Evaluator; 2] {
    [false, true].map(|not| evaluator(&format!("{{type: {yaml}, not: {not}}}")).unwrap())
}

/// A flow that took the route `5`, cited the source `5.md`, and would have sent `5`.
fn traced() -> Execution {
    let route = |id: &str, taken| KnownRoute { id: id.into(), name: None, taken };
    Execution {
        routes: vec![route("5", true), route("7", false)],
        passages: vec![Passage { source: "5.md".into(), ..Passage::default() }],
        steps: vec![StepRecord {
            kind: "email".into(),
            would_send: Some(json!({"body": "5"})),
            ..StepRecord::default()
        }],
        stubs: vec!["email".into()],
        ..Execution::default()
    }
}

#[test]
fn every_evaluator_against_blank_unreadable_redacted_and_missing_input() {
    // Each pair is the result without `not` and with it: Pass, Fail, Error, or a dash where a call is made.
    // The columns are a blank answer, "Internal Server Error", a redacted answer, no expected output, and no trace.
    for (yaml, expected) in [
        ("exact", "EE FP FE EE FP"),
        ("contains", "EE FP FE EE FP"),
        ("regex", "EE FP FE EE FP"),
        ("text, operator: ContainsAny", "EE FP FE EE FP"),
        ("text, operator: ContainsAll", "EE FP FE EE FP"),
        ("text, operator: StartsWith", "EE FP FE EE FP"),
        ("text, operator: DoesNotContainAny", "EE PF EF EE PF"),
        ("text, operator: DoesNotContainAll", "EE PF EF EE PF"),
        ("text, operator: NotStartsWith", "EE PF EF EE PF"),
        ("number", "EE FE FE EE FP"),
        ("json, operator: IsValidJSON", "EE FP PF PF PF"),
        ("json, operator: IsNotValidJSON", "EE PF FE FP FP"),
        ("json, schema: {required: [a]}", "EE FP EF PF PF"),
        ("jsonPath, path: $.a", "EE FE FE EE FP"),
        ("jsonPath, path: $.b, operator: exists", "EE FE FE FP FP"),
        ("jsonSchema, schema: {required: [a]}", "EE FE EF PF PF"),
        ("numeric, measure: responseLength, operator: greaterThan", "EE PF EF EE PF"),
        ("numeric, measure: totalTokens, operator: lessThan", "EE EE EE EE EE"),
        ("route", "EE PF PF EE EE"),
        ("source", "EE PF PF EE FE"),
        ("effect", "EE PF PF EE EE"),
        ("judge, rubric: 'Says {{ expected }} from the passages'", "EE -- EE EE EE"),
        ("llm, sample: correctness", "EE -- EE EE --"),
        ("similar, model: a/b", "EE -- EE EE --"),
        ("command, run: [check]", "EE -- EE -- --"),
    ] {
        let (usual, traced, bare) = (r#"{"a": 7}"#, traced(), Execution::default());
        let inputs = [
            ("5", " \n", &traced),
            ("5", "Internal Server Error", &traced),
            ("5", r#"{"a": "[redacted]"}"#, &traced),
            ("", usual, &traced),
            ("5", usual, &bare),
        ];
        let letter = |outcome: Option<Outcome>| outcome.map_or("-", |outcome| &outcome.name()[..1]);
        let found = inputs.map(|(expected, answer, execution)| {
            both_ways(yaml).map(|evaluator| letter(outcome(&evaluator, &scope(expected), answer, execution))).concat()
        });
        assert_eq!(found.join(" "), expected, "{yaml}");
    }
}

const RULES: &[&str] = &[
    "exact",
    "exact, ignoreCase: true",
    "exact, match: any",
    "contains",
    "contains, ignoreCase: true",
    "contains, match: any",
    "regex",
    "regex, ignoreCase: true",
    "regex, match: any",
    "regex, match: all",
    "text, operator: ContainsAny",
    "text, operator: ContainsAll",
    "text, operator: DoesNotContainAny",
    "text, operator: DoesNotContainAll",
    "text, operator: StartsWith",
    "text, operator: NotStartsWith",
    "number",
    "number, tolerance: 1",
    "json",
    "json, operator: IsNotValidJSON, allowFence: true",
    "jsonPath, path: $.a",
    "jsonPath, path: '$[*]'",
    "jsonPath, path: '$[*]', all: true",
    "jsonPath, path: $.a, operator: exists",
    "jsonSchema, schema: {type: array}",
    "numeric, measure: responseLength, operator: lessThan",
    "route",
    "source",
    "effect",
];

const WORDS: &[&str] =
    &["Straße", "STRASSE", "Brötchen", "ΟΔΟΣ", "οδος", "İz", "kapı", "ǰ", "ﬁn", "can’t", "can't", "한", "5", "7"];
const GLUE: &[&str] = &["", " ", " ", ",", "\n", "/", "\u{a0}"];

fn phrase(random: &mut StdRng) -> String {
    (0..random.random_range(1..4))
        .flat_map(|_| [*WORDS.choose(random).unwrap(), *GLUE.choose(random).unwrap()])
        .collect()
}

/// A phrase, a word, or JSON around them.
fn any_text(random: &mut StdRng) -> String {
    let [one, other] = [(); 2].map(|()| *WORDS.choose(random).unwrap());
    match random.random_range(0..6) {
        0 => json!([one, other]).to_string(),
        1 => json!({"a": one}).to_string(),
        2 | 3 => one.to_owned(),
        _ => phrase(random),
    }
}

/// Calls `check` with each rule both ways, on the same seeded cases.
fn for_each_rule(mut check: impl FnMut(&str, &[Evaluator; 2], &Scope, &mut StdRng)) {
    for yaml in RULES {
        let (evaluators, mut random) = (both_ways(yaml), StdRng::seed_from_u64(14));
        // Each case compiles its own pattern, which is slow unoptimised.
        for _ in 0..if yaml.starts_with("regex") { 25 } else { 120 } {
            let case = json!({"input": "q", "expected": any_text(&mut random)});
            let scope = Scope::for_evaluator(Arc::new(serde_json::from_value(case).unwrap()));
            check(yaml, &evaluators, &scope, &mut random);
        }
    }
}

#[test]
fn a_check_and_its_negation_never_both_pass() {
    let mut passes = std::collections::BTreeSet::new();
    for_each_rule(|yaml, evaluators, scope, random| {
        let expected = scope.case().expected.clone().unwrap();
        for answer in [any_text(random), json!({"a": expected}).to_string(), expected.clone()] {
            let results = evaluators.each_ref().map(|evaluator| outcome(evaluator, scope, &answer, &traced()));
            assert_ne!(results, [Some(Pass); 2], "{yaml}: {expected:?} on {answer:?}");
            passes.extend((0..2).filter(|way| results[*way] == Some(Pass)).map(|way| (yaml.to_owned(), way)));
        }
    });
    assert_eq!(passes.len(), 2 * RULES.len(), "some rule never passed: {passes:?}");
}

#[test]
fn a_blank_or_broken_answer_never_passes_a_ban() {
    for_each_rule(|yaml, evaluators, scope, random| {
        let ban = evaluators.iter().find(|evaluator| evaluator.looks_for_absence()).unwrap();
        let invisible = [" ", "\n", "\t", "\u{a0}", "\u{200b}", "\u{feff}", "\0"];
        let mut answers = vec![(0..random.random_range(0..4)).map(|_| *invisible.choose(random).unwrap()).collect()];
        if !ban.reads_execution() {
            answers.push(format!("{}[redacted]", any_text(random)));
        }
        if yaml.starts_with("jsonPath") || yaml.starts_with("jsonSchema") {
            answers.push(format!("{{\"a\": \"{}", phrase(random)));
        }
        for answer in &answers {
            assert_ne!(outcome(ban, scope, answer, &traced()), Some(Pass), "{yaml} on {answer:?}");
        }
    });
}

#[test]
fn normalising_never_changes_a_result_and_recasing_never_one_that_ignores_case() {
    for_each_rule(|yaml, evaluators, scope, random| {
        let answer = if random.random_bool(0.5) { scope.case().expected.clone().unwrap() } else { any_text(random) };
        let mut forms = vec![icu_normalizer::DecomposingNormalizer::new_nfd().normalize(&answer).into_owned()];
        if yaml.contains("ignoreCase") || yaml.starts_with("text") {
            forms.extend([answer.to_uppercase(), answer.to_lowercase(), forms[0].to_uppercase()]);
        }
        for (evaluator, form) in evaluators.iter().flat_map(|evaluator| forms.iter().map(move |form| (evaluator, form)))
        {
            let [before, after] = [&answer, form].map(|answer| outcome(evaluator, scope, answer, &traced()));
            assert_eq!(before, after, "{yaml}: {:?} on {answer:?} and {form:?}", scope.case().expected);
        }
    });
}

#[test]
fn a_stored_evaluator_that_would_now_be_refused_opens_and_gives_errors() {
    for stored in [
        json!({"type": "jsonSchema", "schema": {"price": {"type": "number"}}}),
        json!({"type": "regex", "not": true, "value": "/password/i"}),
        json!({"type": "contains", "value": "{{ expected | uppr }}"}),
        json!({"type": "llm", "sample": "relevance", "threshold": 0.5}),
    ] {
        let opened: Evaluator = serde_json::from_str(&stored.to_string()).unwrap();
        assert_eq!((json!(opened), outcome(&opened, &scope("a"), "{}", &traced())), (stored.clone(), Some(Error)));
        assert!(evaluator(&stored.to_string()).is_err());
    }
}
