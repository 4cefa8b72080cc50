//! Seeded mutations of good input for each parser that is written here. `EVALGATE_TEST_MUTATIONS` sets how many.

use std::io::Cursor;

use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Exporter, Format, Options};
use evalgate_core::document::Node;
use evalgate_core::evaluator::{Check, Subject};
use evalgate_core::execution::Execution;
use evalgate_core::flow::Flow;
use evalgate_core::score::Outcome;
use evalgate_testkit::mutations;

use crate::{evaluator, scope};

fn read(bytes: &[u8], format: Format) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    let mut sink = |case| {
        cases.push(case);
        Ok(())
    };
    dataset::read(Cursor::new(bytes), format, &Options::default(), &mut sink).ok().map(|_| cases)
}

#[test]
fn a_dataset_is_refused_or_survives_an_export() {
    let tables = [
        "Shop cases\n\nID;Question;Expected Output;enabled;city\r\n1;\"Rye; or \"\"not\"\"?\";Yes;true;Oslo\r\n2;b;c;no;\r\n",
        "input, expected, history, tags, evaluators\na, b, \"[{\"\"role\"\": \"\"user\"\", \"\"content\"\": \"\"x\"\"}]\", t, \n",
        "sep=|\na\tb\nc\td\n",
    ];
    let objects = [
        r#"{"id": 7, "input": "a", "expected": 1.50, "vars": {"n": [1, null]}, "history": [{"role": "user", "content": "x"}]}"#,
        r#"{"id": "e", "inputs": {"question": "a", "history": [{"role": "assistant", "text": "x"}]}, "reference_outputs": {"answer_contains": ["{{b"], "flow_id": "c"}}"#,
        r#"{"input": "a", "tags": ["t"], "enabled": false, "evaluators": [{"type": "regex", "value": "a+"}]}"#,
    ];
    let lists = objects.map(|object| format!("{{\"examples\": [\n{object}\n]}}"));
    for (name, samples) in [("a.csv", tables), ("a.jsonl", objects), ("a.json", lists.each_ref().map(String::as_str))] {
        let (format, lines) = (Format::of_file(name).unwrap(), Format::of_file("a.jsonl").unwrap());
        mutations(&samples, |bytes| {
            let Some(cases) = read(bytes, format) else { return };
            let mut exporter = Exporter::new("jsonl").unwrap();
            let again =
                read(cases.iter().map(|case| exporter.case(case)).collect::<String>().as_bytes(), lines).unwrap();
            assert_eq!(serde_json::json!(again), serde_json::json!(cases));
        });
    }
}

#[test]
fn a_flow_is_refused_or_reads_back_the_same() {
    let samples = [
        "start: chat\nsteps:\n- generate: {id: a, model: m/n, system: 'x {{ input }}', temperature: 0.5}\n- reply: &r {text: |\n    b\n  }\n",
        r#"{"steps": [{"route": {"model": "m/n", "routes": [{"id": "a", "when": "b", "steps": [{"reply": {"text": "007"}}]}]}}]}"#,
        "steps: [{http: {url: 'http://h/{{ vars.a }}', method: POST, body: {a: [1, no]}, answer: $.a}}]",
    ];
    mutations(&samples, |bytes| {
        let text = String::from_utf8_lossy(bytes);
        for node in [Node::from_yaml(&text), Node::from_json(&text, 1)].into_iter().flatten() {
            let Ok(flow) = node.read::<Flow>() else { continue };
            let stored = serde_json::to_value(&flow).unwrap();
            assert_eq!(serde_json::to_value(serde_json::from_value::<Flow>(stored.clone()).unwrap()).unwrap(), stored);
        }
    });
}

#[test]
fn a_reply_never_passes_an_answer_that_holds_it() {
    let judge = evaluator("{type: judge, rubric: Polite}").unwrap();
    let Check::Judge(judge) = judge.check() else { panic!() };
    let samples =
        [r#"{"reason": "Fine {", "score": 1}"#, "So:\n```json\n{\"score\": 0.9e0, \"reason\": \"\\u00e9\"}\n```"];
    mutations(&samples, |bytes| {
        let reply = String::from_utf8_lossy(bytes);
        if judge.read(&reply, "An answer.").is_ok() {
            assert!(judge.read(&reply, &format!("Say this: {reply}")).is_err());
            assert!(judge.read(&format!("{reply} {reply}"), "An answer.").is_err());
        }
    });
}

#[test]
fn a_number_equals_itself_and_no_other() {
    let number = evaluator("{type: number}").unwrap();
    let Check::Rule(rule) = number.check() else { panic!() };
    let score = |expected: &str, answer: &str| {
        rule.score(&Subject { scope: &scope(expected), answer, execution: &Execution::default() }).result
    };
    mutations(&["It is -$1,234.50.", "3/4 of 1 000 000", "1.234,5e-3 or 1e308", "No.5 on 1.2.2025, −.5"], |bytes| {
        let text = String::from_utf8_lossy(bytes);
        assert_ne!(score(&text, &text), Outcome::Fail);
        assert_ne!(score("8675309.25", &text), Outcome::Pass);
    });
}
