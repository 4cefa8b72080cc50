//! Datasets as other tools write them. `tests/data/make.py` wrote the Parquet files.

use std::io::{Cursor, Write};

use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Format, Ids, Options};
use flate2::Compression;
use flate2::write::GzEncoder;
use rand::prelude::*;
use serde_json::{Value, json};

/// The cases as JSON, and the notes as one text.
fn read(name: &str, bytes: impl AsRef<[u8]>, options: &Options) -> Result<(Value, String), String> {
    let (mut cases, mut ids) = (Vec::new(), Ids::default());
    let mut sink = |mut case: Case| ids.claim(&mut case).map(|()| cases.push(case));
    let notes = dataset::read(Cursor::new(bytes), Format::of_file(name).unwrap(), options, &mut sink);
    notes.map(|notes| (json!(cases), notes.concat())).map_err(|problem| problem.to_string())
}

fn plain(name: &str, bytes: impl AsRef<[u8]>) -> Result<(Value, String), String> {
    read(name, bytes, &Options::default())
}

fn first(cases: &Value) -> Value {
    let mut case = cases[0].clone();
    case.as_object_mut().unwrap().remove("id");
    case
}

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn naming(input: &str, expected: &str) -> Options {
    Options { input: Some(input.into()), expected: Some(expected.into()), ..Options::default() }
}

const CHAT: &str = r#"[{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rye?"}, {"role": "assistant", "content": "Yes."}]"#;

#[test]
fn parquet_reads_as_its_csv_does() {
    let (of_csv, _) = plain("flat.csv", file("flat.csv")).unwrap();
    assert_eq!((&of_csv[2]["input"], &of_csv[2]["vars"]["count"]), (&json!("007"), &json!("9007199254740993")));
    for codec in ["snappy", "zstd", "gzip", "lz4"] {
        assert_eq!(plain("a.parquet", file(&format!("flat-{codec}.parquet"))).unwrap().0, of_csv, "{codec}");
    }
}

#[test]
fn parquet_keeps_lists_and_structures_and_refuses_bytes() {
    let options = Options { id: Some("item.id".into()), ..Options::default() };
    let case = json!({"id": "7", "input": "Rye?", "expected": "Yes.", "vars": {"item": {"answers": ["one", "two"]}}, "tags": ["a", "b"]});
    assert_eq!(read("a.parquet", file("nested.parquet"), &options).unwrap().0, json!([case]));
    assert!(plain("a.parquet", file("binary.parquet")).unwrap_err().contains("`photo` holds bytes"));
    assert!(plain("a.parquet", "input\na").unwrap_err().contains("cannot be read as Parquet"));
}

#[test]
fn damaged_parquet_never_ends_the_process() {
    let mut random = StdRng::seed_from_u64(3);
    let whole = file("flat-snappy.parquet");
    let mut refused = 0;
    for _ in 0..300 {
        let mut bytes = whole.clone();
        bytes[random.random_range(0..whole.len())] = random.random();
        refused += u32::from(plain("a.parquet", bytes).is_err());
    }
    assert!(refused > 30, "{refused}");
}

#[test]
fn gzip_gives_the_same_cases_and_a_cut_file_is_refused() {
    let lines: String = (0..2000).map(|n| format!("{{\"input\": \"q{n}\"}}\n")).collect();
    let table: String = (0..2000).fold("input\n".to_owned(), |text, n| text + &format!("q{n}\n"));
    let list = format!("[{}]", lines.trim().replace('\n', ","));
    let expected = plain("a.jsonl", &lines).unwrap().0;
    for (name, text) in [("a.jsonl.gz", &lines), ("A.CSV.GZ", &table), ("a.json.gz", &list), ("a.json", &lines)] {
        let packed = gzip(text);
        assert_eq!(plain(name, &packed).unwrap().0, expected, "{name}");
        assert_eq!(plain(name, text).unwrap().0, expected, "{name}, which a browser has unpacked");
        for length in [packed.len() / 2, packed.len() - 1] {
            assert!(plain(name, &packed[..length]).unwrap_err().contains("cut off"), "{name}");
        }
    }
    let (start, end) = lines.split_at(1001);
    assert_eq!(plain("a.jsonl.gz", [gzip(start), gzip(end)].concat()).unwrap().0, expected);
}

#[test]
fn json_lines_may_be_named_json() {
    let count = |text: &str| plain("a.json", text).map(|(cases, _)| cases.as_array().unwrap().len());
    assert_eq!(count("\u{feff}\r\n{\"input\": \"a\"}\r\n\r\n{\"input\": \"b\", \"examples\": []}\r\n"), Ok(2));
    assert_eq!(count(r#"{"question": "a"}"#), Ok(1));
    assert_eq!(count("{\"prompt\": \"shared\", \"cases\": [{\"input\": \"a\"}, {\"input\": \"b\"}]}\n\n"), Ok(2));
    assert!(count(r#"{"data": [{"input": "a"}]}"#).unwrap_err().contains("a list of cases"));
}

#[test]
fn a_chat_may_stand_under_messages() {
    let chat = json!({"input": "Rye?", "expected": "Yes.", "vars": {"source": "web"}, "history": [{"role": "system", "content": "Be brief."}]});
    let line = format!(r#"{{"source": "web", "messages": {CHAT}}}"#);
    let table = format!("Export of May\nsource,Messages\nweb,\"{}\"", CHAT.replace('"', "\"\""));
    for (name, text) in [("a.jsonl", &line), ("a.csv", &table)] {
        assert_eq!(first(&plain(name, text).unwrap().0), chat, "{name}");
    }
    // It stays a variable beside an input, for a template that reads it, and in another shape.
    let reading = Options { variables: ["messages".into()].into(), ..Options::default() };
    assert!(read("a.jsonl", &line, &reading).unwrap().0[0]["vars"]["messages"].is_array());
    assert!(plain("a.jsonl", line.replace("source", "input")).unwrap().0[0]["vars"]["messages"].is_array());
    assert_eq!(plain("a.jsonl", r#"{"messages": 3}"#).unwrap().0[0]["vars"]["messages"], 3);
}

#[test]
fn a_chat_is_never_sent_as_text_because_of_its_spelling() {
    let line = |user: &str, assistant: &str| {
        json!({"input": [{"role": user, "content": "Rye?"}, {"role": assistant, "content": "Yes."}]}).to_string()
    };
    for (user, assistant) in [("USER", " assistant "), ("human", "AI")] {
        let cases = plain("a.jsonl", line(user, assistant)).unwrap().0;
        assert_eq!(first(&cases), json!({"input": "Rye?", "expected": "Yes."}));
    }
    assert!(
        plain("a.jsonl", line("customer", "clerk")).unwrap_err().contains("the user, the assistant and the system")
    );
    let damaged = format!("id,messages\na,\"{}\"", CHAT.replace(']', "").replace('"', "\"\""));
    assert!(plain("a.csv", damaged).unwrap_err().contains("not valid JSON"));
}

#[test]
fn a_path_names_a_value_inside_an_object_and_takes_it_out() {
    let line = r#"{"item": {"input": "Rye?", "ideal": "Yes.", "city": "Ely"}, "answers": {"text": ["one", "two"]}}"#;
    let (cases, notes) = read("a.jsonl", line, &naming("item.input", "item.ideal")).unwrap();
    assert_eq!((&cases[0]["input"], &cases[0]["expected"], notes), (&json!("Rye?"), &json!("Yes."), String::new()));
    assert_eq!(cases[0]["vars"]["item"], json!({"city": "Ely"}));
    assert_eq!(read("a.jsonl", line, &naming("item.input", "answers.text[1]")).unwrap().0[0]["expected"], "two");
    assert_eq!(
        read("a.csv", "item.input,item.ideal\na,b", &naming("item.input", "item.ideal")).unwrap().0[0]["expected"],
        "b"
    );
    assert!(read("a.jsonl", line, &naming("item.input", "item.idael")).unwrap_err().contains("`item.idael`"));
}

#[test]
fn an_option_makes_a_list_of_texts_the_users_turns() {
    let options = Options { turns: Some("turns".into()), ..Options::default() };
    let turns = json!({"input": "", "vars": {"category": "bread"}, "turns": [{"input": "Rye?"}, {"input": "When?"}]});
    let line = r#"{"category": "bread", "turns": ["Rye?", "When?"]}"#;
    for (name, text) in [("a.jsonl", line), ("a.csv", "category,turns\nbread,\"[\"\"Rye?\"\", \"\"When?\"\"]\"")] {
        assert_eq!(first(&read(name, text, &options).unwrap().0), turns, "{name}");
    }
    assert!(plain("a.jsonl", line).unwrap().1.contains("set `turns: turns`"));
    assert!(read("a.jsonl", r#"{"turns": ["a", " "]}"#, &options).unwrap_err().contains("none of them blank"));
}

#[test]
fn notes_name_the_option_that_a_foreign_column_needs() {
    for (name, text, note) in [
        ("a.jsonl", r#"{"input": "a", "ideal": "b"}"#, "set `expected: ideal`"),
        ("a.csv", "Question,Ground Truth\na,b", "set `expected: Ground Truth`"),
        ("a.csv", "input,output,target\na,b,c", "set `expected: target`"),
        ("a.jsonl", r#"{"ideal": "b", "text": "a"}"#, "The input would hold the expected answer"),
        (
            "a.jsonl",
            r#"{"item": {"question": "a", "answer": "b"}}"#,
            "`input: item.question` and `expected: item.answer`",
        ),
    ] {
        let notes = plain(name, text).unwrap().1;
        assert!(notes.contains(note), "{text}: {notes}");
    }
    assert_eq!(
        first(&plain("a.jsonl", r#"{"input": "a", "ideal": "b"}"#).unwrap().0),
        json!({"input": "a", "vars": {"ideal": "b"}})
    );
}
