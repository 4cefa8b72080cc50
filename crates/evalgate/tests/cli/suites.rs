//! Reading suites, and the commands around `run`.

use evalgate_testkit::Fake;
use serde_json::json;

use crate::project::*;

#[test]
fn init_writes_a_suite_that_passes_and_never_overwrites() {
    let project = Project::empty();
    project.evalgate("runs").exits(0).says("no runs");
    project.evalgate("init").exits(0);
    project.evalgate("validate suite.yaml").exits(0).says("3 cases");
    assert!(!project.path(".evalgate").exists());
    let ran = project.evalgate("run suite.yaml").exits(0).says("3/3 passed (95% CI 44–100%)");
    assert!(!ran.stdout.contains('\u{1b}'));
    project.write("cases.csv", "mine").evalgate("init").exits(2).says("already exists");
    assert_eq!(project.read("cases.csv"), "mine");
}

#[test]
fn the_examples_are_valid() {
    let project = Project::empty();
    for example in std::fs::read_dir(repository().join("examples")).unwrap() {
        let suite = example.unwrap().path().join("suite.yaml");
        Ran::from(project.command("validate").arg(suite).output().unwrap()).exits(0);
    }
}

#[test]
fn a_wrong_suite_is_refused_with_its_place_before_any_call() {
    let fake = Fake::echo();
    let fake_connection = connection(&fake, "");
    for (lines, expected) in [
        (
            [ASK, FROM_FILE, "evalutors: [{type: contains}]"],
            "suite.yaml:4: unknown key `evalutors`; did you mean `evaluators`?",
        ),
        ([ASK, FROM_FILE, ""], "nothing would be checked"),
        ([ASK, "dataset: empty.csv", CONTAINS], "empty.csv: the dataset has no cases"),
        ([ASK, "dataset: ragged.csv", CONTAINS], "ragged.csv:3: this row has 3 cells"),
        ([ASK, "dataset: gone.csv", CONTAINS], "suite.yaml:3: gone.csv does not exist"),
        ([ASK, "dataset: [{input: a, expcted: b}]", CONTAINS], "suite.yaml:3: unknown key `expcted`"),
        ([ASK, "dataset: [{input: a, enabled: false}]", CONTAINS], "every case is disabled"),
        (["flow: flows/bad.yaml", FROM_FILE, CONTAINS], "flows/bad.yaml:2: unknown key `txt`"),
        (
            [&ASK.replace("fake/", "fak/"), FROM_FILE, CONTAINS],
            "suite.yaml:2: unknown connection `fak`; did you mean `fake`?",
        ),
        ([&PARROT.replace("input", "expected"), FROM_FILE, CONTAINS], "suite.yaml:2: a flow cannot see `expected`"),
        ([&PARROT.replace("input", "inptu"), FROM_FILE, CONTAINS], "did you mean `input`?"),
        ([PARROT, FROM_FILE, "evaluators: [{type: judge, rubric: Kind}]"], "needs a model to grade with"),
        (
            [ASK, FROM_FILE, &format!("{CONTAINS}\ngate: {{threshold: 0.9}}")],
            "suite.yaml:5: the gate's `threshold` is a percentage",
        ),
        ([ASK, FROM_FILE, &format!("{CONTAINS}\nconcurrency: 0")], "suite.yaml:5: `concurrency` must be"),
    ] {
        let project = Project::new(&[&fake_connection, lines[0], lines[1], lines[2]]).with_cases(&numbered(2));
        project.write("empty.csv", "input,expected\n").write("ragged.csv", "input,expected\na,b\nc,d,e");
        project.write("flows/bad.yaml", "steps:\n- reply: {txt: a}");
        project.evalgate("validate suite.yaml").exits(2).says(expected);
        mentions(&project.report("", 2)["error"]["message"], expected);
    }
    assert_eq!(fake.calls(), 0);
}

#[test]
fn a_missing_key_stops_a_run_but_not_validation() {
    let fake = Fake::echo();
    let project = Project::new(&[&connection(&fake, "apiKeyEnv: MY_KEY"), ASK, FROM_FILE, CONTAINS]);
    let project = project.with_cases(&numbered(1)).with_variable("MY_KEY", "");
    project.evalgate("validate suite.yaml").exits(0).says("set MY_KEY");
    project.evalgate("run suite.yaml").exits(2).says("set MY_KEY");
    assert_eq!(fake.calls(), 0);
}

#[test]
fn paths_are_relative_to_the_file_that_names_them() {
    let project = Project::empty();
    project
        .write("evals/suite.yaml", &["flow: flows/bot.yaml", FROM_FILE, CONTAINS].join("\n"))
        .write("evals/cases.csv", "input,expected\nrye,daily");
    project.write(
        "evals/flows/bot.yaml",
        "knowledge: docs\nsteps: [{retrieve: {}}, {reply: {text: '{{ passages[0].text }}'}}]",
    );
    project.write("evals/flows/docs/deep/a.TXT", "Rye daily.").write("evals/flows/docs/.hidden/b.md", "rye rye rye");
    let report = project.evalgate("run evals/suite.yaml --json").exits(0).json();
    assert_eq!(report["results"][0]["steps"][0]["output"], "deep/a.TXT: deep/a.TXT");
}

#[test]
fn the_report_follows_the_contract_and_show_repeats_it() {
    let fake = Fake::echo();
    let cases = "dataset: [{id: a, input: 007, expected: 007}, {input: off, enabled: false}]";
    let project = Project::new(&["name: bakery", &connection(&fake, ""), ASK, cases, CONTAINS]);
    let report = project.report("", 0);
    let (variant, result) = (&report["variants"][0], &report["results"][0]);
    assert_eq!([&report["status"], &report["verdict"], &variant["name"]], ["completed", "passed", "bakery"]);
    assert_eq!(variant["scores"], json!({"total": 1, "passed": 1, "failed": 0, "errored": 0}));
    assert_eq!([&variant["interval"]["high"], &variant["interval"]["judgeNoise"]], [&json!(1.0), &json!(false)]);
    assert_eq!(
        ["inputTokens", "outputTokens", "costUsd"].map(|name| variant["usage"].get(name).unwrap().clone()),
        [json!(10), json!(5), json!(null)]
    );
    let fields = ["variant", "caseId", "repeat", "input", "expected", "output", "result", "error", "scores"];
    let scores = json!([{"name": "contains", "result": "Pass", "message": null}]);
    assert_eq!(
        json!(fields.map(|name| result.get(name).unwrap())),
        json!(["bakery", "a", 0, "007", "007", "007", "Pass", null, scores])
    );

    let id = report["id"].as_str().unwrap();
    assert_eq!(project.evalgate(&format!("show {} --json", &id[..6])).exits(0).json(), report);
    assert_eq!(project.evalgate("runs --json").json()[0]["id"], id);
    project.evalgate("show latest --case a").exits(0).says("generate · fake/m");
    project.evalgate("show %").exits(2).says("there is no run");
}

#[test]
fn an_exported_dataset_runs_as_the_same_cases() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases("Question;Answer;City\n=1+1;=1;Bath\n");
    let before = project.report("", 0);
    let export = project.evalgate("cases suite.yaml --format csv").exits(0).stdout;
    assert!(export.contains("\"'=1+1\""));
    project.write("cases.csv", &export);
    let after = project.report("", 0);
    ["caseId", "input", "expected", "vars"]
        .iter()
        .for_each(|field| assert_eq!(column(&after, field), column(&before, field)));
}

#[test]
fn first_starts_may_coincide() {
    let project = Project::new(&[PARROT, FROM_FILE, CONTAINS]).with_cases(&numbered(20));
    let children: Vec<_> = (0..4).map(|_| project.spawn("run suite.yaml --data-dir odd?name%20")).collect();
    children.into_iter().for_each(|child| drop(Ran::from(child.wait_with_output().unwrap()).exits(0)));
    assert_eq!(project.evalgate("runs --json --data-dir odd?name%20").json().as_array().unwrap().len(), 4);
}
