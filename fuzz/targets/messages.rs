//! A recorded transcript is refused, or it keeps its calls through the store and through a report.

#![no_main]

use evalgate_core::case::Case;
use evalgate_core::conversation::Turn;
use evalgate_core::execution::Execution;
use evalgate_core::json_text;
use evalgate_core::stored::Stored;
use evalgate_core::transcript::{Recorded, ReportedUsage, Turns, calls_in, read_messages};
use serde_json::json;

libfuzzer_sys::fuzz_target!(|line: &str| {
    let Some(recorded) = json_text::parse(line).ok().and_then(|json| Recorded::read(&json).ok()) else { return };
    let case = Case { input: "Rye?".to_owned(), ..Case::default() };
    let execution = recorded.into_execution(&case, ReportedUsage::as_stated);
    assert_eq!(Execution::decode(&execution.encode().unwrap()).unwrap().tool_calls(), execution.tool_calls());

    let reported = read_messages(json!(execution.messages).as_array().unwrap()).unwrap();
    assert_eq!(calls_in(&reported).len(), calls_in(&execution.messages).len());

    let (mut turns, turn) =
        (Turns::of(&case, &execution), Turn { input: "a".into(), expected: None, evaluators: vec![] });
    let parts = (0..execution.turn_count()).filter_map(|number| turns.take(number, &turn));
    let of_turns: usize = parts.map(|(_, part)| calls_in(&part.messages).len()).sum();
    assert!(of_turns <= calls_in(&execution.messages).len());
});
