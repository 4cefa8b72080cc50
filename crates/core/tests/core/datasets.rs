use std::io::Cursor;

use evalgate_core::case::{Case, Message};
use evalgate_core::dataset::{self, Exporter, Format, Ids, Options};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rust_xlsxwriter::{ExcelDateTime, Format as CellFormat, Workbook};
use serde_json::{Value, json};

fn read(format: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Result<(Vec<Case>, Vec<String>), String> {
    let (mut cases, mut ids) = (Vec::new(), Ids::default());
    let mut sink = |mut case: Case| ids.claim(&mut case).map(|()| cases.push(case));
    let notes = dataset::read(Cursor::new(bytes), Format::of_file(format).unwrap(), options, &mut sink);
    notes.map(|notes| (cases, notes)).map_err(|problem| problem.to_string())
}

fn cases(format: &str, bytes: impl AsRef<[u8]>) -> Vec<Case> {
    read(format, bytes, &Options::default()).unwrap().0
}

fn without_ids(cases: &[Case]) -> Value {
    let mut json = json!(cases);
    json.as_array_mut().unwrap().iter_mut().for_each(|case| drop(case.as_object_mut().unwrap().remove("id")));
    json
}

#[track_caller]
fn check(format: &str, bytes: impl AsRef<[u8]>, expected: Value) {
    assert_eq!(without_ids(&cases(format, bytes)), expected);
}

#[track_caller]
fn check_refused(format: &str, bytes: impl AsRef<[u8]>, expected: &str) {
    let refusal = read(format, bytes, &Options::default()).unwrap_err();
    assert!(refusal.contains(expected), "{refusal}");
}

fn bakery() -> Value {
    json!([{"input": "Price of rye?", "expected": "3,50 EUR"}, {"input": "Café?", "expected": "007"}])
}

#[test]
fn tables_as_people_save_them() {
    for text in [
        "input,expected\nPrice of rye?,\"3,50 EUR\"\nCafé?,007",
        "\u{feff}input,expected\r\nPrice of rye?,\"3,50 EUR\"\r\nCafé?,007\r\n",
        "input;expected\nPrice of rye?;3,50 EUR\nCafé?;007\n",
        "input, expected\nPrice of rye?, \"3,50 EUR\"\nCafé?, 007",
        "sep=;\ninput;expected\nPrice of rye?;3,50 EUR\nCafé?;007\n",
        "Question\tANSWER\rPrice of rye?\t3,50 EUR\rCafé?\t007\r",
        "\n,\ninput,expected\n\nPrice of rye?,\"3,50 EUR\"\n,\n , \nCafé?,007\n,\n",
        "Questions, for the bakery;;\nQuery;;\n;;\n Input ;Expected Output;\nPrice of rye?;3,50 EUR;\nCafé?;007;\n",
        ",anticipated_output,prompt\n,\"3,50 EUR\",Price of rye?\n,anticipated_output,prompt\n,007,Café?",
        "Price of rye?;3,50 EUR\nCafé?;007\n",
        "sep=^\r\nPrice of rye?^3,50 EUR\r\nCafé?^007\r\n",
        "\u{feff}Question;Expected result\nPrice of rye?;3,50 EUR\n\u{feff}Question;Expected result\nCafé?;007\n",
    ] {
        check("csv", text, bakery());
    }
    let utf16 = "\u{feff}input\texpected\r\nPrice of rye?\t3,50 EUR\r\nCafé?\t007\r\n".encode_utf16();
    check("csv", utf16.clone().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), bakery());
    check("tsv", utf16.flat_map(u16::to_be_bytes).collect::<Vec<_>>(), bakery());
    check("csv", "input\nHello, there\n", json!([{"input": "Hello, there"}]));
}

#[test]
fn another_encoding_is_named_or_refused() {
    let latin = b"input;expected\nPrice of rye?;3,50 EUR\nCaf\xe9?;007\n";
    check_refused("csv", latin, "line 3: this is not UTF-8 text; save the file as UTF-8, or set `encoding`");
    check_refused("jsonl", b"{\"input\": \"Caf\xe9\"}", "`encoding`");
    check_refused("json", b"[{\"input\": \"Caf\xe9\"}]", "`encoding`");
    let options = Options { encoding: Some("windows-1252".into()), ..Options::default() };
    assert_eq!(without_ids(&read("csv", latin, &options).unwrap().0), bakery());
}

#[test]
fn the_earliest_name_wins_and_other_columns_are_variables() {
    check(
        "csv",
        "answer,question,Input,output,City,tags,enabled\na,b,c,d,e,\"x, y\",No",
        json!([{"input": "c", "expected": "d", "vars": {"answer": "a", "question": "b", "City": "e"}, "tags": ["x", "y"], "enabled": false}]),
    );
}

#[test]
fn without_known_names_row_one_is_a_case_and_a_note_says_so() {
    let (cases, notes) = read("csv", "text,gold\nIs it?,answer\nb,c,d", &Options::default()).unwrap();
    assert_eq!((cases.len(), &cases[2].vars["column3"]), (3, &json!("d")));
    assert!(notes[0].contains("read as a case, not a header"));
    let (cases, notes) = read("csv", "text,gold\na,b", &Options { header: Some(true), ..Options::default() }).unwrap();
    assert_eq!(without_ids(&cases), json!([{"input": "a", "expected": "b", "vars": {"text": "a"}}]));
    assert!(notes[0].contains("read as a header"));
}

#[test]
fn variables_that_templates_read_are_found_in_any_letter_case() {
    let options = Options { variables: ["city".into(), "question".into()].into(), ..Options::default() };
    let (cases, _) = read("csv", "Question,CITY\nWhere?,Bath", &options).unwrap();
    assert_eq!(without_ids(&cases), json!([{"input": "Where?", "vars": {"question": "Where?", "city": "Bath"}}]));
}

#[test]
fn refusals_name_the_line_and_the_remedy() {
    check_refused("csv", "input,expected\n", "has no cases");
    check_refused("csv", "", "has no cases");
    check_refused("csv", "input,expected\r\n\r\n\"a\r\nb\",c\r\nYes, rye,d\r\n", "line 5: this row has 3 cells");
    check_refused(
        "csv",
        "input,expected\na,\"b\nc,d\n",
        "line 2: a cell that starts with a double quote never closes it",
    );
    check_refused(
        "csv",
        "input,expected\n\"a,b\nc,\"d\"\n",
        "line 2: a cell that starts with a double quote has text after",
    );
    check_refused("csv", "id,input\n1,a\n1,b", "line 3: the id `1` is used twice");
    check_refused("csv", "input,Input\na,b", "two columns are named");
    check_refused("csv", "Price?;3,50\nCost?;2,10", "set `delimiter`");
    check_refused("csv", "input,enabled\na,maybe", "line 2: `enabled` must be true or false");
    check_refused("csv", "input,history\na,none", "line 2: `history` must hold JSON");
    check_refused("jsonl", "{\"input\": \"a\"}\n\n{\"input\": ", "line 3: this is not valid JSON");
    check_refused("jsonl", r#"{"input": "a", "evalutors": [{"type": "exact"}]}"#, "did you mean `evaluators`?");
    check_refused(
        "json",
        "[\n{\"input\": \"a\"},\n{\"input\": \"b\",\n\"evaluators\": [{\"type\": \"exac\"}]\n}]",
        "line 4: unknown name `exac`",
    );
    check_refused("xlsx", "input,expected", "not a readable .xlsx");
    let options = Options { expected: Some("ground_trth".into()), ..Options::default() };
    assert!(read("csv", "input,ground_truth\na,b", &options).unwrap_err().contains("did you mean `ground_truth`?"));
}

#[test]
fn a_large_cell_is_imported_whole_and_a_huge_one_refused() {
    let cell = "rye, \"sliced\"\n".repeat(22_000);
    assert!(cell.len() > 300_000);
    assert_eq!(cases("csv", format!("input,expected\n\"{}\",b", cell.replace('"', "\"\"")))[0].input, cell);
    check_refused("csv", format!("input\n{}", "x".repeat((1 << 20) + 1)), "line 2: a cell is over the limit");
}

#[test]
fn json_keeps_values_as_written() {
    let expected = json!([{"input": "5", "expected": "3.50", "vars": {"n": 2, "price": "1.10", "deep": {"a": [1]}}}]);
    let case = r#"{"Question": 5, "answer": 3.50, "n": 2, "price": 1.10, "deep": {"a": [1]}}"#;
    check("jsonl", format!("\u{feff}\r\n{case}\r\n\r\n"), expected.clone());
    check("json", format!("[{case}]"), expected.clone());
    check("json", format!(r#"{{"name": "x", "cases": [{case}]}}"#), expected);
}

#[test]
fn the_example_format_becomes_literal_evaluators() {
    let file = json!({"examples": [{
        "id": "a",
        "inputs": {"question": "Hi", "history": [{"role": "user", "text": "Hello"}], "answer": "a variable"},
        "reference_outputs": {"answer_contains": ["rye", "{{ x }}"], "flow_name": "Orders"},
    }]});
    let case = &cases("json", file.to_string())[0];
    assert_eq!(
        (&*case.id, &*case.input, &case.expected, &case.history),
        ("a", "Hi", &None, &vec![Message::user("Hello")])
    );
    assert_eq!(
        json!(case.evaluators),
        json!([
            {"type": "contains", "name": "answer_contains", "value": ["rye", "{{ \"{{ x }}\" }}"], "ignoreCase": true},
            {"type": "route", "name": "flow_name", "value": ["Orders"]},
        ])
    );
}

#[test]
fn ids_survive_reordering_and_new_expected_outputs() {
    let ids = |text: &str| cases("csv", text).into_iter().map(|case| case.id).collect::<Vec<_>>();
    let (before, after) = (ids("input,expected\na,1\nb,2\na,3"), ids("input,expected\nb,9\na,9\na,9"));
    assert_eq!([&before[1], &before[0], &before[2]], [&after[0], &after[1], &after[2]]);
    assert_eq!(before[2], format!("{}-2", before[0]));
}

#[test]
fn a_workbook_is_read_as_it_shows() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Empty").unwrap();
    let sheet = workbook.add_worksheet().set_name("Cases").unwrap();
    sheet.write(0, 1, "Bakery tests").unwrap().write_row(2, 1, ["Question", "Answer"]).unwrap();
    let numbers =
        [(3.5, "#,##0.00"), (7.0, "000"), (0.15, "0%"), (0.1 + 0.2, "General"), (1234.0, "General"), (-7.0, "000")];
    for (row, (number, format)) in (3..).zip(numbers) {
        sheet
            .write(row, 1, row)
            .unwrap()
            .write_with_format(row, 2, number, &CellFormat::new().set_num_format(format))
            .unwrap();
    }
    let (date, as_date) =
        (ExcelDateTime::from_ymd(2025, 3, 1).unwrap(), CellFormat::new().set_num_format("dd/mm/yyyy"));
    sheet.write(9, 1, "When?").unwrap().write_with_format(9, 2, &date, &as_date).unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    let expected: Vec<String> = cases("xlsx", &bytes).into_iter().filter_map(|case| case.expected).collect();
    assert_eq!(expected, ["3.50", "007", "15%", "0.3", "1234", "-007", "2025-03-01"]);
    let refusal = read("xlsx", &bytes, &Options { sheet: Some("Tests".into()), ..Options::default() }).unwrap_err();
    assert!(refusal.contains("unknown sheet `Tests`") && refusal.contains("`Empty`, `Cases`"), "{refusal}");
}

fn any_case() -> impl Strategy<Value = Case> {
    let text = || "[-=+@'\",;\t\r\n {#é0a]{0,6}";
    (text(), text(), text(), any::<bool>()).prop_map(|(before, expected, other, enabled)| {
        let case = json!({
            "input": format!("{before}q"), "expected": Some(expected).filter(|text| !text.is_empty()), "enabled": enabled,
            "vars": {"v": other, "n": 1.5}, "history": [{"role": "user", "content": other}], "tags": [other],
            "evaluators": [{"type": "contains", "value": ["a"], "not": true}],
        });
        serde_json::from_value(case).unwrap()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(150) })]

    #[test]
    fn an_export_reads_back_as_the_same_cases(mut written in prop::collection::vec(any_case(), 1..4)) {
        let mut ids = Ids::default();
        written.iter_mut().for_each(|case| ids.claim(case).unwrap());
        for format in ["csv", "tsv", "json", "jsonl"] {
            let mut exporter = Exporter::new(format).unwrap();
            let file = exporter.start() + &written.iter().map(|case| exporter.case(case)).collect::<String>() + exporter.end();
            prop_assert_eq!(json!(cases(format, &file)), json!(written), "{}", file);
        }
    }

    #[test]
    fn any_text_gives_cases_or_a_reason(text in "(input|id|vars|[\",;\t\r\n\\[\\]{}: é1]){0,24}") {
        for format in ["csv", "tsv", "json", "jsonl"] {
            match read(format, &text, &Options::default()) {
                Ok((cases, _)) => prop_assert!(!cases.is_empty() && cases.iter().all(|case| !case.id.is_empty())),
                Err(refusal) => prop_assert!(refusal.len() > 20),
            }
        }
    }
}

#[test]
fn a_guess_about_columns_is_always_noted() {
    let note = |format, text: &str| read(format, text, &Options::default()).unwrap().1.concat();
    assert!(
        note("csv", "Where is my order,question\nIt broke,complaint")
            .contains("as a header, with `question` as the input")
    );
    assert!(note("jsonl", r#"{"category": "billing", "text": "Refund me"}"#).contains("`category` as the input"));
    assert_eq!(cases("csv", "Bonjour,fr\nHallo,de\nquery,id\nHola,es").len(), 4);
    check(
        "csv",
        "question,inputs,Expected Answer\na,b,c",
        json!([{"input": "a", "expected": "c", "vars": {"inputs": "b"}}]),
    );
}

#[test]
fn the_example_file_is_a_dataset() {
    let checks: Vec<usize> = cases("json", dataset::example_file()).iter().map(|case| case.evaluators.len()).collect();
    assert_eq!(checks, [3, 1, 0]);
}

#[test]
fn a_cover_sheet_is_passed_over() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Read me").unwrap().write_row(0, 0, ["Written by", "the bakers"]).unwrap();
    let rows = [["input", "expected"], ["Price of rye?", "3,50 EUR"], ["Café?", "007"]];
    workbook.add_worksheet().set_name("Tests").unwrap().write_row_matrix(0, 0, rows).unwrap();
    let (cases, notes) = read("xlsx", workbook.save_to_buffer().unwrap(), &Options::default()).unwrap();
    assert_eq!(without_ids(&cases), bakery());
    assert_eq!(notes, ["The sheet `Tests` was read. Set `sheet` to read another: `Read me`."]);
}

#[test]
fn a_markdown_fence_is_refused() {
    for (format, text) in [("csv", "input\nRye?"), ("json", r#"[{"input": "a"}]"#), ("jsonl", r#"{"input": "a"}"#)] {
        check_refused(format, format!("```{format}\n{text}\n```\n"), "line 1: the file is inside a Markdown fence");
    }
}

#[test]
fn ids_stay_apart_among_many() {
    let rows: String = (0..9000).map(|row| format!("q{}\n", row % 3000)).collect();
    let many = cases("csv", format!("input\n{rows}"));
    for (row, case) in many.iter().enumerate().skip(3000) {
        assert_eq!(case.id, format!("{}-{}", many[row % 3000].id, row / 3000 + 1));
    }
}

#[test]
fn a_merged_cell_belongs_to_each_of_its_rows() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.merge_range(0, 0, 0, 1, "Bakery tests", &CellFormat::new()).unwrap();
    sheet.write_row(1, 0, ["input", "expected"]).unwrap().write_column(2, 0, ["Rye?", "Spelt?", "Cake?"]).unwrap();
    sheet.merge_range(2, 1, 3, 1, "Yes", &CellFormat::new()).unwrap();
    let expected =
        json!([{"input": "Rye?", "expected": "Yes"}, {"input": "Spelt?", "expected": "Yes"}, {"input": "Cake?"}]);
    check("xlsx", workbook.save_to_buffer().unwrap(), expected);
}

#[test]
fn another_format_under_a_tables_name_is_named() {
    check_refused("csv", "[\n  {\"input\": \"a\"}\n]", "this is JSON");
    check_refused("csv", "{\"input\": \"a\", \"expected\": \"b\"}\n", "this is JSON");
    check_refused("txt", "| input | expected |\n|---|:---|\n| a | b |\n", "a Markdown table");
    check_refused("csv", b"\xd0\xcf\x11\xe0\xa1\xb1", "save it as .xlsx");
    check_refused("csv", b"i\0n\0p\0u\0t\0", "utf-16le");
    check_refused("jsonl", "{\n  \"input\": \"a\"\n}\n", "one whole case on each line");
    check_refused("csv", "input,expected\ra,b\rc,d,e\r", "line 3:");
}

#[test]
fn a_doubtful_column_or_row_is_noted() {
    for (format, text, expected) in [
        (
            "csv",
            "input,output,expected output\na,b,c",
            "`output` was read as the expected output, and not `expected output`",
        ),
        ("jsonl", r#"{"question": "a", "answer": "b", "reference": "c"}"#, "and not `reference`"),
        ("csv", "id,question,gold\n1,a,b", "and no expected output"),
        ("csv", "input,expected\na,1\n\nTotal:,1\n", "Line 4 looks like a row of totals"),
    ] {
        let notes = read(format, text, &Options::default()).unwrap().1.concat();
        assert!(notes.contains(expected), "{notes}");
    }
    assert!(read("csv", "input,output,expected\nSum,b,c\nd,e,f", &Options::default()).unwrap().1.is_empty());
}

#[test]
fn a_case_with_only_a_history_is_not_dropped() {
    assert_eq!(cases("jsonl", r#"{"input": "", "history": [{"role": "user", "content": "Rye?"}]}"#).len(), 1);
}

#[test]
fn rows_that_only_look_like_something_else_stay_cases() {
    assert_eq!(cases("tsv", "{\"a\":1}\t{\"b\":2}\n").len(), 1);
    assert_eq!(cases("csv", "[{name}] hello,hi\n").len(), 1);
    let first_row = Options { header: Some(true), ..Options::default() };
    assert_eq!(read("csv", "A,B\nq1,a1\nquestion,answer\nq3,a3", &first_row).unwrap().0.len(), 3);
    check_refused("csv", "Input,\na,b\n", "line 2: this row has 2 cells");
}
