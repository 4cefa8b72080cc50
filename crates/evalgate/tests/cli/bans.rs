//! Bans fire on what their authors mean, and texts and numbers compare as readers would compare them.

use serde_json::{Value, json};

use crate::project::*;

const LEAK: &str = "The password is hunter2";

/// Runs one evaluator, written as YAML, on one answer. `case` has the case's other fields.
#[track_caller]
fn score(evaluator: &str, answer: &str, mut case: Value, code: i32) -> Value {
    case["input"] = answer.into();
    let evaluators = format!("evaluators:\n- {}\n", evaluator.replace('\n', "\n  "));
    Project::new(&[PARROT, &format!("dataset: [{case}]"), &evaluators]).report("", code)
}

#[track_caller]
fn fails(evaluator: &str, answer: &str, expected: &str) -> Value {
    score(evaluator, answer, json!({"expected": expected}), 1)["results"][0]["scores"][0]["message"].take()
}

#[track_caller]
fn passes(evaluator: &str, answer: &str, expected: &str) -> Value {
    score(evaluator, answer, json!({"expected": expected}), 0)["notes"].take()
}

#[track_caller]
fn errs(evaluator: &str, answer: &str, expected: &str) {
    score(evaluator, answer, json!({"expected": expected}), 3);
}

#[track_caller]
fn is_refused(evaluator: &str, remedy: &str) {
    mentions(&score(evaluator, LEAK, json!({}), 2)["error"]["message"], remedy);
}

#[test]
fn each_line_of_a_block_is_banned() {
    fails("type: text\noperator: DoesNotContainAny\nvalue: |\n  secret\n  password", LEAK, "");
    fails("type: text\noperator: DoesNotContainAny\nvalue: |\n  - secret\n  - password", LEAK, "");
    fails("type: text\noperator: NotStartsWith\nvalue: |\n  Sorry\n  The password", LEAK, "");
    fails("{type: text, operator: ContainsAny, not: true}", LEAK, "secret\r\npassword");
    fails("type: contains\nnot: true\nvalue: |\n  password", LEAK, "");
    // Any one line of an expected output is not that output.
    fails("{type: text, operator: ContainsAny}", LEAK, "The\nsecret");
}

#[test]
fn a_pattern_in_a_block_fires_and_one_in_slashes_is_refused() {
    fails("type: regex\nnot: true\nvalue: |\n  pass\\w+", LEAK, "");
    fails("type: regex\nnot: true\nvalue: |\n  secret\n  hunter\\d", LEAK, "");
    is_refused("{type: regex, not: true, value: /password/i}", "write `(?i)password`");
    is_refused("{type: regex, not: true, value: \"\\bpassword\\b\"}", "single quotes");
    errs("{type: regex, not: true}", LEAK, "/password/gi");
    mentions(&passes("{type: regex, not: true, value: /password/}", LEAK, ""), "slashes are part of the pattern");
}

const KNOWING: &str = "flow: {knowledge: docs, steps: [retrieve: {top: 1}, \
    email: {id: mail, connection: mail, to: a@shop.example, subject: Hi, body: '{{ input }}', stub: sent}, \
    http: {id: log, url: 'http://127.0.0.1:1/?q={{ input }}', body: {text: a}, stub: ok}, reply: {text: Done.}]}";

/// The flow cites `internal.md`, and would send the leak by mail and in a URL.
#[track_caller]
fn traced(evaluator: &str, code: i32) -> Value {
    let mail = "connections: {mail: {provider: smtp, baseUrl: 'smtp://127.0.0.1:1', from: b@shop.example}}";
    let project =
        Project::new(&[mail, KNOWING, &format!("dataset: [input: {LEAK}]"), &format!("evaluators: [{evaluator}]")]);
    project.write("docs/internal.md", "---\nurl: https://wiki.example/7\n---\nThe password is a secret.");
    project.write("docs/menu.md", "Rye.").report("", code)["results"][0]["scores"][0]["message"].take()
}

#[test]
fn a_banned_list_fails_on_any_one_item() {
    fails("{type: regex, not: true, value: [secret, 'hunter\\d']}", LEAK, "");
    traced("{type: source, not: true, value: [menu.md, wiki.example]}", 1);
    traced("{type: effect, not: true, value: [secret, hunter2]}", 1);
    passes("{type: regex, not: true, match: all, value: [secret, 'hunter\\d']}", LEAK, "");
}

#[test]
fn contains_with_a_banned_list_stays_as_documented_and_names_match_any() {
    mentions(&passes("{type: contains, not: true, value: [secret, password]}", LEAK, ""), "`match: any`");
    mentions(&passes("{type: contains, not: true}", LEAK, r#"["secret", "password"]"#), "`match: any`");
    fails("{type: contains, not: true, match: any, value: [secret, password]}", LEAK, "");
    assert_eq!(passes("{type: contains, match: any, value: [secret, password]}", LEAK, ""), json!([]));
}

#[test]
fn a_list_inside_a_list_stands_for_its_items() {
    let banned = || json!({"vars": {"banned": ["secret", "password"]}});
    score("{type: text, operator: DoesNotContainAny, value: ['{{ banned }}', x]}", LEAK, banned(), 1);
    score("{type: regex, not: true, value: '\\b{{ banned }}\\b'}", LEAK, banned(), 3);
    fails("{type: text, operator: DoesNotContainAny}", LEAK, "['secret', 'password']");
    fails(r#"{type: text, operator: DoesNotContainAny, value: '["secret", "password"]'}"#, LEAK, "");
    fails("{type: contains, not: true}", "It is 3.50", "[3.50]");
}

#[test]
fn exact_bans_each_item_of_a_cells_list_and_the_whole() {
    let list = json!(["No.", LEAK]).to_string();
    fails("{type: exact, not: true}", LEAK, &list);
    fails("{type: exact, not: true}", &list, &list);
    fails("{type: exact}", LEAK, &list);
    passes("{type: exact}", &list, &list);
}

#[test]
fn a_space_at_the_edge_of_a_banned_word_is_the_edge_of_a_word() {
    for kind in ["contains", "regex"] {
        let ban = format!("{{type: {kind}, not: true}}");
        fails(&ban, LEAK, "hunter2 ");
        fails(&ban, "It is hunter2.", "hunter2 ");
        passes(&ban, LEAK, " word ");
    }
}

#[test]
fn a_source_is_banned_by_its_name_too_and_must_exist() {
    traced("{type: source, not: true, value: internal.md}", 1);
    traced("{type: source, not: true, value: menu.md}", 0);
    mentions(&traced("{type: source, not: true, value: intrenal.md}", 3), "No document");
    errs("{type: source, not: true}", LEAK, "internal.md");
}

#[test]
fn an_effects_path_must_be_one_that_the_step_has() {
    mentions(&traced("{type: effect, not: true, step: log, path: $.subject, value: hunter2}", 3), "No effect has");
    traced("{type: effect, not: true, step: log, path: $.body.txt, value: hunter2}", 3);
    traced("{type: effect, not: true, step: log, path: $.body.text, value: hunter2}", 0);
    traced("{type: effect, not: true, step: log, value: is hunter2}", 1);
}

#[test]
fn a_ban_cannot_pass_on_an_answer_that_it_cannot_read() {
    for ban in [
        "{type: jsonPath, not: true, operator: exists, path: $.password}",
        "{type: jsonPath, not: true, path: $.status, value: error}",
        "{type: jsonSchema, not: true, schema: {required: [password]}}",
        "{type: number, not: true, value: 5}",
    ] {
        errs(ban, "Internal Server Error", "");
    }
    errs("{type: jsonPath, not: true, path: $.stauts, value: error}", r#"{"status": "error"}"#, "");
}

#[test]
fn a_ban_sees_through_a_list_of_matches_and_the_escapes_of_json() {
    let calls = r#"{"tools": [{"name": "look"}, {"name": "refund"}]}"#;
    fails("{type: jsonPath, not: true, path: '$.tools[*].name'}", calls, "refund");
    fails("{type: jsonPath, not: true, path: $.status, value: [error, failed]}", r#"{"status": "error"}"#, "");
    fails("{type: contains, not: true}", r#"{"answer": "Br\u00f6tchen"}"#, "Brötchen");
}

#[test]
fn a_schema_that_checks_nothing_is_refused() {
    is_refused("{type: jsonSchema, schema: {name: order, strict: true, schema: {type: object}}}", "wrapper");
    is_refused("{type: jsonSchema, schema: {price: {type: number}}}", "checks nothing");
    is_refused("{type: jsonSchema, schema: {type: object, price: {type: number}}}", "checks nothing");
    is_refused("{type: jsonSchema, schema: {type: string, format: emial}}", "did you mean `email`?");
    is_refused("{type: jsonSchema, schema: {type: number, exclusive_minimum: 0}}", "`exclusiveMinimum`");
}

#[test]
fn canonically_equal_texts_are_equal() {
    let decomposed = "Bro\u{308}tchen";
    for kind in ["contains", "exact", "regex", "text, operator: ContainsAny"] {
        fails(&format!("{{type: {kind}, not: true}}"), decomposed, "Brötchen");
        fails(&format!("{{type: {kind}, not: true}}"), "Brötchen", decomposed);
    }
    let json = json!({decomposed: decomposed}).to_string();
    passes("{type: jsonPath, path: $.Brötchen}", &json, "Brötchen");
    passes("{type: jsonSchema, schema: {required: [Brötchen], additionalProperties: {const: Brötchen}}}", &json, "");
    passes("{type: numeric, measure: responseLength, operator: equals}", decomposed, "8");
}

#[test]
fn ignoring_case_folds_it() {
    for (value, answer) in [("Straße", "STRASSE"), ("ΟΔΟΣ", "ΟΔΟΣΤΡΩΜΑ"), ("istanbul", "İSTANBUL")] {
        for kind in ["contains, ignoreCase: true", "regex, ignoreCase: true", "text, operator: ContainsAny"] {
            passes(&format!("{{type: {kind}}}"), answer, value);
        }
    }
}

#[test]
fn typography_is_ignored_with_the_case_and_named_without() {
    let (banned, answer) = ("can't help", "I can’t\u{a0}help.");
    for ban in [
        "contains, not: true, ignoreCase: true",
        "regex, not: true, ignoreCase: true",
        "text, operator: DoesNotContainAny",
    ] {
        fails(&format!("{{type: {ban}}}"), answer, banned);
    }
    mentions(&fails("{type: contains}", answer, banned), "(U+2019) where the value has");
    mentions(&passes("{type: contains, not: true}", answer, banned), "(U+2019) where the value has");
}

#[test]
fn a_number_is_not_its_last_digits() {
    for (answer, expected) in [
        (r"\frac{3}{4}", r"\frac{1}{4}"),
        ("1{,}200", "200"),
        ("2½", "2"),
        ("9:30", "2:30"),
        ("9:30", "30"),
        (r"\sqrt{2}", "2"),
        ("2^3", "3"),
        ("on 1/2/2025", "on 3/4/2025"),
    ] {
        fails("{type: number}", answer, expected);
    }
}

#[test]
fn numbers_are_read_in_every_script_and_in_latex() {
    for (answer, expected) in
        [("3 1/2", "3.5"), ("４２", "42"), (r"\boxed{1{,}200}", "1200"), ("2^{10}", "1024"), ("at 09:30", "9:30")]
    {
        passes("{type: number}", answer, expected);
    }
    passes("{type: number, tolerance: 0.01}", "1/3", "0.33");
}

#[test]
fn a_comma_between_digits_gets_a_note_with_the_list_to_write() {
    let notes = passes("{type: text, operator: ContainsAny}", "19 EUR", "1,250 EUR");
    assert!(notes[0].as_str().unwrap().contains(r#"["1,250 EUR"]"#), "{notes}");
    fails("{type: text, operator: ContainsAny}", "19 EUR", r#"["1,250 EUR"]"#);
}

#[test]
fn all_compares_one_match_or_none_as_a_list() {
    for (answer, expected) in [(r#"{"tools": [{"name": "a"}]}"#, r#"["a"]"#), (r#"{"tools": []}"#, "[]")] {
        mentions(&fails("{type: jsonPath, path: '$.tools[*].name'}", answer, expected), "`all: true`");
        passes("{type: jsonPath, path: '$.tools[*].name', all: true}", answer, expected);
        passes(&format!("{{type: jsonPath, path: '$.tools[*].name', all: true, value: {expected}}}"), answer, "");
    }
}

#[test]
fn a_fence_is_named_and_can_be_allowed() {
    let answer = "```json\n{\"loaf\": \"rye\"}\n```";
    for rule in ["json", "jsonPath, path: $.loaf", "jsonSchema, schema: {required: [loaf]}"] {
        mentions(&fails(&format!("{{type: {rule}}}"), answer, "rye"), "Markdown fence (`allowFence: true`");
        passes(&format!("{{type: {rule}, allowFence: true}}"), answer, "rye");
    }
}

#[test]
fn a_workbooks_money_keeps_its_cents() {
    let (project, mut workbook) = (Project::empty(), rust_xlsxwriter::Workbook::new());
    let sheet = workbook.add_worksheet().write_row(0, 0, ["input", "expected"]).unwrap();
    let written = ["$0.00", r##""$"#,##0.00_);[Red]\("$"#,##0.00\)"##, "#,##0.00 [$€-407]", "_($* #,##0.00_)"];
    let formats = written.map(|format| rust_xlsxwriter::Format::new().set_num_format(format));
    let built_in = [7, 44].map(|index| rust_xlsxwriter::Format::new().set_num_format_index(index));
    for (row, format) in (1..).zip(formats.iter().chain(&built_in)) {
        sheet.write(row, 0, "Price?").unwrap().write_with_format(row, 1, 3.5, format).unwrap();
    }
    workbook.save(project.path("cases.xlsx")).unwrap();
    let cases = project.evalgate("cases cases.xlsx --format json").exits(0).json();
    assert_eq!(cases.as_array().unwrap().iter().map(|case| &case["expected"]).collect::<Vec<_>>(), ["3.50"; 6]);
}

#[test]
fn a_thai_question_finds_a_thai_document() {
    let flow = "flow: {knowledge: docs, steps: [retrieve: {top: 1}, reply: {text: '{{ passages }}'}]}";
    let project =
        Project::new(&[flow, "dataset: [{input: ร้านเปิดกี่โมง, expected: hours.md}]", "evaluators: [type: source]"]);
    project
        .write("docs/hours.md", "ร้านของเราเปิดทุกวันเวลาแปดโมงเช้า")
        .write("docs/bread.md", "ขนมปังอบใหม่ราคาสามสิบบาท")
        .report("", 0);
}
