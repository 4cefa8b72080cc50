//! Ready-made `llm` evaluators. Each ends in a boolean, so each can decide a gate.

use super::llm::{Property, PropertyType};
use crate::text;

pub struct Sample {
    pub name: &'static str,
    pub prompt: &'static str,
}

pub const ALL: &[Sample] = &[
    Sample {
        name: "Correctness",
        prompt: "Decide whether the answer is correct, taking the expected answer as the truth.\n\
            It passes if it gives the expected answer's facts, in any wording, and contradicts none of them.\n\
            It fails if a fact that the question asks for is missing, wrong, or hedged between alternatives.\n\n\
            {question}\n\n{expectedOutput}\n\n{actualOutput}",
    },
    Sample {
        name: "Hallucination",
        prompt: "Decide whether the answer is free of invented facts.\n\
            It passes if each name, number, date and claim in it is backed by the question or the expected answer. \
            Leaving something out, or declining to answer, is no invention.\n\
            It fails if it states anything that they contradict or do not back.\n\n\
            {question}\n\n{expectedOutput}\n\n{actualOutput}",
    },
    Sample {
        name: "Faithfulness",
        prompt: "Decide whether the answer keeps to the retrieved passages.\n\
            It passes if each of its claims is stated in the passages or follows directly from them.\n\
            It fails if any claim goes beyond them or against them, even a claim that you know to be true.\n\n\
            {question}\n\n{passages}\n\n{actualOutput}",
    },
    Sample {
        name: "Relevance",
        prompt: "Decide whether the answer addresses the question. Do not judge whether it is true.\n\
            It passes if it responds to each thing that was asked.\n\
            It fails if it evades the question, answers another one, or is mostly about something else.\n\n\
            {question}\n\n{actualOutput}",
    },
];

pub(super) fn named(name: &str) -> Result<&'static Sample, String> {
    let names: Vec<&str> = ALL.iter().map(|sample| sample.name).collect();
    ALL.iter()
        .find(|sample| sample.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| text::unknown("sample", name, &names))
}

/// The output schema of every sample.
pub fn output_schema() -> Vec<Property> {
    let property = |name: &str, kind, description: &str| Property {
        property: name.to_owned(),
        kind,
        description: description.to_owned(),
        required: true,
        _row: None,
    };
    vec![
        property("reason", PropertyType::String, "One short sentence."),
        property("pass", PropertyType::Boolean, "True if the answer passes."),
    ]
}
