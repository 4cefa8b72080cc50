//! What `push` leaves of a colleague's work.

use serde_json::json;

use crate::project::*;
use crate::served::Served;

#[test]
fn a_case_that_was_added_on_the_server_is_checked_and_kept_until_it_is_pruned() {
    let echo = "flow: {steps: [reply: {text: '{{ input }}'}]}";
    let mut project = Project::new(&["name: shop", echo, FROM_FILE, CONTAINS]).with_cases("input,expected\nrye,rye\n");
    let server = Served::start(&mut project);
    project.evalgate("push suite.yaml").exits(0);
    let row = json!({"datasetId": server.get("/datasets")[0]["id"], "input": "spelt", "output": "oats"});
    assert_eq!(server.call("POST /datasets/rows", &row).0, 200);
    let checked = |code: i32| column(&project.evalgate("check suite.yaml --json").exits(code).json(), "input");
    assert_eq!(checked(1), ["rye", "spelt"]);

    project.write("cases.csv", "input,expected\nrye,rye\nwheat,wheat\n");
    project.evalgate("check suite.yaml").exits(2).says("differs from this suite in its cases");
    project.evalgate("push suite.yaml").exits(0).says("keeps 1 row");
    assert_eq!(checked(1), ["rye", "wheat", "spelt"]);
    project.evalgate("push suite.yaml --prune").exits(0);
    assert_eq!(checked(0), ["rye", "wheat"]);
}
