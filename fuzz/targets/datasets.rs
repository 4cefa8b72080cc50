//! A dataset is refused, or its cases survive an export.

#![no_main]

use std::io::Cursor;

use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Exporter, Format, Options};
use serde_json::json;

fn read(bytes: &[u8], name: &str) -> Option<Vec<Case>> {
    let mut cases = Vec::new();
    let mut sink = |case| {
        cases.push(case);
        Ok(())
    };
    dataset::read(Cursor::new(bytes), Format::of_file(name).unwrap(), &Options::default(), &mut sink).ok()?;
    Some(cases)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for cases in ["a.csv", "a.jsonl", "a.json"].into_iter().filter_map(|name| read(bytes, name)) {
        let mut exporter = Exporter::new("jsonl").unwrap();
        let exported: String = cases.iter().map(|case| exporter.case(case)).collect();
        assert_eq!(json!(read(exported.as_bytes(), "a.jsonl")), json!(cases));
    }
});
