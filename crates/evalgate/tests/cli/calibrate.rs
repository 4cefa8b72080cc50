//! `calibrate`. The labels are the script's own.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

const JUDGE: &str = "evaluators: [{type: regex, value: '.'}, {name: Kind, type: judge, rubric: Kind., model: fake/j}]";

fn rows(kinds: &[(&str, u32)]) -> String {
    kinds.iter().flat_map(|(row, count)| (0..*count).map(move |number| format!("{number}{row}\n"))).collect()
}

#[test]
fn measures_a_judge_and_corrects_a_run() {
    let fake = Fake::start(|request| match request.prompt() {
        prompt if prompt.contains("baffling") => Reply::chat("Hmm."),
        prompt => Reply::chat(&json!({"reason": "So.", "score": u8::from(prompt.contains("liked"))}).to_string()),
    });
    let project = Project::new(&[&connection(&fake, ""), PARROT, FROM_FILE, JUDGE])
        .with_cases(&format!("input\n{}", rows(&[("liked", 160), ("other", 40)])));
    let labels = rows(&[(",liked a,right", 28), (",b,right", 2), (",liked c,wrong", 9), (",d,wrong", 21), (",e,", 1)]);
    project.write("labels.csv", &format!("input,answer,label\n{labels}")).report("", 1);

    let found = project.evalgate("calibrate suite.yaml labels.csv --run latest --json").exits(0).json();
    let corrected = &found["corrections"][0]["corrected"];
    for (name, expected) in [("rate", 0.789474), ("low", 0.644052), ("high", 0.992674)] {
        assert!((corrected[name].as_f64().unwrap() - expected).abs() < 1e-6, "{corrected}");
    }
    assert_eq!(found["mistakes"].as_array().unwrap().len(), 11);
    project
        .evalgate("calibrate suite.yaml labels.csv --run latest")
        .says("Left out: 1 row with no label.")
        .says("specificity  70.0% (95% CI 52–83%): it failed 21 of 30 wrong answers")
        .says("corrected    78.9% (95% CI 64–99%)");

    project.write("odd.csv", "input,answer,label\nq,baffling,right").write("bad.csv", "input,answer,label\nq,a,meh");
    project.evalgate("calibrate suite.yaml odd.csv").exits(3).says("gave no verdict on a right answer");
    let calls = fake.calls();
    project.evalgate("calibrate suite.yaml bad.csv").exits(2).says("bad.csv:2: `meh` is no label");
    project.evalgate("calibrate suite.yaml labels.csv --evaluator kinder").exits(2).says("did you mean `Kind`?");
    project.suite(&[&connection(&fake, ""), PARROT, FROM_FILE, &JUDGE.replace("Kind.", "Very kind.")]);
    project.evalgate("calibrate suite.yaml labels.csv --run latest").exits(2).says("the evaluators changed");
    assert_eq!(fake.calls(), calls);
}
