use evalgate_core::evaluator::{Check, Subject};
use evalgate_core::execution::{Execution, StepRecord};
use evalgate_core::score::Outcome::{self, Error, Fail, Pass};
use evalgate_core::usage::Usage;

use crate::{evaluator, scope};

/// Each row is an evaluator, the case's expected output, the answer and the outcome.
#[track_caller]
fn check(execution: &Execution, rows: &[(&str, &str, &str, Outcome)]) {
    for (yaml, expected, answer, outcome) in rows {
        let evaluator = evaluator(&format!("{{{yaml}}}")).unwrap();
        let Check::Rule(rule) = evaluator.check() else { panic!("{yaml} is no rule") };
        let score = evaluator.finish(rule.score(&Subject { scope: &scope(expected), answer, execution }));
        assert_eq!(score.result, *outcome, "{yaml} on {answer:?}: {:?}", score.message);
        assert_eq!(score.message.is_some(), *outcome != Pass);
    }
}

#[test]
fn exact_contains_and_regex() {
    check(
        &Execution::default(),
        &[
            ("type: exact", "Rye", " Rye\n", Pass),
            ("type: exact", "Rye", "rye", Fail),
            ("type: exact, ignoreCase: true", "RYÉ", "ryé", Pass),
            ("type: exact", "a\r\nb", "a\nb", Pass),
            ("type: exact, value: 3.50", "", "3.5", Fail),
            ("type: exact, value: [no, yes]", "", "yes", Pass),
            ("type: contains", "rye", "We have rye.", Pass),
            ("type: contains", "{{ input }}", "Rye?", Fail),
            ("type: contains, value: '{{ city }}'", "", "In St. Ives", Pass),
            ("type: contains, value: [a, 007]", "", "a 7", Fail),
            ("type: text, operator: DoesNotContainAny", r#"["pin", "a, b"]"#, "the pin", Fail),
            ("type: contains, not: true", r#"["pin"]"#, "the pin", Fail),
            ("type: contains, not: true", "[]", "the pin", Error),
            ("type: contains, not: true", "rye", "wheat", Pass),
            ("type: regex", r"^\d+ AM$", "8 AM", Pass),
            ("type: regex, value: '^{{ city }}$'", "", "Sto Ives", Fail),
            ("type: regex, value: RYE, ignoreCase: true", "", "rye", Pass),
            ("type: regex", "(", "(", Error),
            ("type: regex", r#"["Paris", "France"]"#, "I do not know, sorry", Fail),
            ("type: regex", r#"["Paris", "Fr.nce"]"#, "Paris, France", Pass),
            ("type: regex", "[123]", "2", Pass),
            ("type: regex", "[404, 500]", "all is well", Fail),
            ("type: regex", r#"["\d+ EUR", "rye"]"#, "sorry no", Error),
            ("type: regex, not: true", r#"["damn", "hell"]"#, "damn it", Fail),
        ],
    );
}

#[test]
fn a_blank_value_is_an_error_even_under_not() {
    check(
        &Execution::default(),
        &[
            ("type: contains", " ", "anything", Error),
            ("type: contains, not: true", "", "anything", Error),
            ("type: contains, value: 'A: {{ expected }}'", "", "A: ", Error),
            ("type: contains, value: '{{ vars.blank }}'", "x", "anything", Error),
            ("type: contains, value: '{{ vars.missing }}'", "x", "anything", Error),
            ("type: contains, value: []", "x", "anything", Error),
            ("type: contains, value: 'Total: {{ blank | default(0) }}'", "x", "Total: 99", Fail),
            ("type: contains, value: 'a{{ blank }}{{ blanket | default }}'", "x", "anything", Error),
            ("type: contains, value: 'a{{ expected }}{{ expected_unit | default }}'", "", "anything", Error),
            ("type: contains, value: '{{ expected | default(\"any\") }}'", "", "anything", Pass),
            ("type: contains, value: '{{ city or blank }}'", "x", "St. Ives", Pass),
            ("type: contains, value: '{% if not blank %}any{% endif %}'", "x", "anything", Pass),
            (r"type: regex, value: '\b{{ blank }}\b'", "x", "anything", Error),
            ("type: contains, value: 'a{{ vars.blank }}'", "x", "anything", Error),
            ("type: regex, value: '(?i){{ expected }}{{ unit | default(\"\") }}'", "", "anything", Error),
            ("type: contains, value: 'a{{ blank | default(\"\") }}'", "x", "anything", Pass),
            ("type: contains, value: 'a{% if blank %} {{ blank }}{% endif %}'", "x", "anything", Pass),
            ("type: text, operator: DoesNotContainAny", " , ", "anything", Error),
            ("type: jsonPath, path: $.a, not: true", "", "not JSON", Error),
        ],
    );
}

#[test]
fn number() {
    check(
        &Execution::default(),
        &[
            ("type: number", "so 9 * 2\nA: 1234", "First 7, then $1,234.00.", Pass),
            ("type: number", "5", "-5", Fail),
            ("type: number", "3,50 EUR", "7,50 EUR", Fail),
            ("type: number", "9007199254740993", "9007199254740992", Fail),
            ("type: number, tolerance: 0.1", "1", "1.1", Pass),
            ("type: number, tolerance: 0.1", "1", "1.11", Fail),
            ("type: number", "5", "five", Fail),
            ("type: number", "five", "5", Error),
        ],
    );
}

#[test]
fn text_operators() {
    let answer = "  Rye, and Spelt ";
    for (operator, passing, failing) in [
        ("ContainsAny", "oat, RYE", "oat,,corn"),
        ("ContainsAll", " spelt ,rye,", "rye, oat"),
        ("DoesNotContainAny", "oat, corn,", "oat, rye"),
        ("DoesNotContainAll", "rye, oat", "rye, spelt"),
        ("StartsWith", " rye, AND", "rye, oat"),
        ("NotStartsWith", "spelt", "rye"),
    ] {
        let yaml = format!("type: text, operator: {operator}");
        check(&Execution::default(), &[(&yaml, passing, answer, Pass), (&yaml, failing, answer, Fail)]);
    }
}

#[test]
fn json() {
    let order =
        r#"{"loaf": "rye", "count": 2.0, "fresh": true, "none": null, "sizes": [1, 2], "shop": {"a": 1, "b": 2}}"#;
    check(
        &Execution::default(),
        &[
            ("type: json, operator: IsValidJSON", "", " True ", Pass),
            ("type: json, operator: IsValidJSON", "", "A sentence.", Fail),
            ("type: json, operator: IsNotValidJSON", "", "Null", Fail),
            ("type: json, operator: IsNotValidJSON", "", "", Error),
            ("type: jsonPath, path: $.loaf", "rye", order, Pass),
            ("type: jsonPath, path: $.loaf", "ry", order, Fail),
            ("type: jsonPath, path: $.count, operator: equals, value: 2", "", order, Pass),
            ("type: jsonPath, path: $.fresh", "TRUE", order, Pass),
            ("type: jsonPath, path: '$.sizes[*]', value: [1, 2]", "", order, Pass),
            ("type: jsonPath, path: '$.sizes[*]', value: 1", "", order, Fail),
            ("type: jsonPath, path: $.shop, value: {b: 2, a: 1}", "", order, Pass),
            ("type: jsonPath, path: $.none, operator: exists", "", order, Pass),
            ("type: jsonPath, path: $.other, operator: exists", "", order, Fail),
            ("type: jsonPath, path: $.loaf", "rye", "rye", Fail),
            ("type: jsonSchema, schema: {required: [loaf]}", "", order, Pass),
            ("type: jsonSchema, schema: {required: [price]}", "", order, Fail),
            ("type: jsonSchema, schema: {}", "", "prose", Fail),
        ],
    );
}

#[test]
fn numeric_measures_and_operators() {
    let usage =
        Usage { input_tokens: Some(10), output_tokens: Some(5), cost_usd: Some(0.25), calls: 1, cached_calls: 0 };
    let model = StepRecord { model: Some("a/b".into()), usage, ms: 70, cached: true, ..StepRecord::default() };
    let execution = Execution {
        latency_ms: 100,
        steps: vec![StepRecord { ms: 20, ..StepRecord::default() }, model],
        ..Execution::default()
    };
    let figures = [
        ("totalTokens", "15"),
        ("promptTokens", "10"),
        ("completionTokens", "5"),
        ("apiLatency", "100"),
        ("llm", "70"),
        ("chain", "90"),
        ("responseLength", "3"),
        ("costUsd", "0.25"),
    ];
    for (measure, figure) in figures {
        let yaml = format!("type: numeric, operator: equals, measure: {measure}");
        check(&execution, &[(&yaml, figure, " ryé ", Pass), (&yaml, "1", " ryé ", Fail)]);
    }
    for (operator, outcomes) in [
        ("equals", [Fail, Pass, Fail]),
        ("notEquals", [Pass, Fail, Pass]),
        ("greaterThan", [Pass, Fail, Fail]),
        ("lessThan", [Fail, Fail, Pass]),
        ("greaterThanOrEquals", [Pass, Pass, Fail]),
        ("lessThanOrEquals", [Fail, Pass, Pass]),
    ] {
        let yaml = format!("type: numeric, measure: totalTokens, operator: {operator}");
        check(
            &execution,
            &[(&yaml, "14", "", outcomes[0]), (&yaml, "15", "", outcomes[1]), (&yaml, "16", "", outcomes[2])],
        );
        check(&Execution::default(), &[(&yaml, "15", "", Error)]);
    }
}

#[test]
fn a_wrong_evaluator_is_refused() {
    for value in ["a,{# b #}", "{{"] {
        assert!(evaluator(&format!("{{type: contains, value: '{value}'}}")).unwrap_err().contains("{% raw %}"));
    }
    for (yaml, expected) in [
        ("{type: contians}", "did you mean `contains`?"),
        ("{type: contains, valeu: a}", "did you mean `value`?"),
        ("{type: contains, tolerance: 1}", "a `contains` evaluator has no `tolerance`"),
        ("{type: regex, value: '(?<=a)b'}", "look-around"),
        ("{type: text, operator: ContainsAny, value: ' , '}", "no text to look for"),
        ("{type: text, operator: ContainAny}", "did you mean `ContainsAny`?"),
        ("{type: numeric, measure: llm, operator: equals, value: soon}", "must be a number"),
        ("{type: jsonPath, path: loaf}", "not a JSONPath"),
        ("{type: jsonSchema, schema: {$ref: 'file:///schema.json'}}", "not a usable JSON Schema"),
        ("{type: judge, rubric: a, samples: 6}", "from 1 to 5"),
        ("{type: judge, rubric: a, threshold: 70}", "from 0 to 1"),
        ("{type: llm, prompt: a}", "needs `outputSchema`"),
        ("{type: jsonSchema, schema: {items: {requried: [b]}}}", "did you mean `required`?"),
        (
            "{type: llm, prompt: 'Like {{ expected }}?', outputSchema: [{property: a, type: string}]}",
            "did you mean `expectedOutput`?",
        ),
        ("{type: similar}", "needs `model`"),
        ("{type: jsonSchema, schema: {definitions: {A: {requried: [b]}}}}", "did you mean `required`?"),
        ("{type: effect, path: $.bdy.text}", "did you mean `body`?"),
    ] {
        let refusal = evaluator(yaml).unwrap_err();
        assert!(refusal.contains(expected), "{yaml}: {refusal}");
    }
}

#[test]
fn a_redacted_effect_cannot_show_that_a_value_is_absent() {
    let sent = serde_json::json!({"to": "ann@bakery.example", "body": "Your password: [redacted]"});
    let steps = vec![StepRecord { kind: "email".into(), would_send: Some(sent), ..StepRecord::default() }];
    check(
        &Execution { steps, stubs: vec!["email".into()], ..Execution::default() },
        &[
            ("type: effect, not: true", "hunter2-hunter2", "", Error),
            ("type: effect, not: true, path: $.to", "hunter2-hunter2", "", Pass),
            ("type: effect", "Your password", "", Pass),
        ],
    );
}

#[test]
fn a_difference_in_spacing_alone_is_named() {
    let evaluator = evaluator("{type: contains}").unwrap();
    let Check::Rule(rule) = evaluator.check() else { panic!("it is no rule") };
    let score =
        rule.score(&Subject { scope: &scope("8\u{a0}AM "), answer: "At 8 AM.", execution: &Execution::default() });
    assert_eq!(score.result, Fail);
    assert!(score.message.unwrap().starts_with("The answer has other spacing than"));
}
