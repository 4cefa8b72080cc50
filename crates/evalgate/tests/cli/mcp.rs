//! Tools that an MCP server offers.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use evalgate_testkit::{Fake, mcp_reply};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;
use crate::served::Node;

/// It offers `echo`, `hang` and `crash` over standard input and output, and notes the id of each of its processes.
#[cfg(target_os = "linux")]
const PROGRAM: &str = r#"
echo $$ >> ids
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
  case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{},"serverInfo":{"name":"a","version":"1"}}' ;;
    *tools/list*) reply="\"result\":{\"tools\":[$(tool echo),$(tool hang),$(tool crash)]}" ;;
    *'"echo"'*) reply='"result":{"content":[{"type":"text","text":"hello"}]}' ;;
    *'"hang"'*) sleep 600 & echo $! >> ids; wait ;;
    *'"crash"'*) exit 1 ;;
    *) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
"#;

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_hangs_or_dies_breaks_one_case_and_is_not_left_behind() {
    let model = obedient();
    let cases = ["echo", "crash", "echo", "hang", "echo"].map(|name| calling(json!([[name, {}]])));
    let project = agent_project(
        &model,
        "{mcp: {run: [sh, server.sh]}, readOnly: true}",
        json!(cases),
        &[ALWAYS, "timeoutSeconds: 3"],
    );
    let report = project.write("server.sh", PROGRAM).report("--concurrency 2", 3);
    assert_eq!(column(&report, "result"), ["Pass", "Error", "Pass", "Error", "Pass"]);
    assert_eq!(answers(&report)[4], "Got hello");
    assert_ended(&project, "ids");
    project
        .write("server.sh", "echo no database >&2")
        .evalgate("run suite.yaml")
        .exits(2)
        .says("no database")
        .says("suite.yaml:2");
}

pub fn listed(description: &str) -> Value {
    json!(
        ["search", "book"]
            .map(|name| json!({"name": name, "description": description, "inputSchema": {"type": "object"}}))
    )
}

fn with_server(project: &Project, url: &str) {
    let service = format!("connections: {{shop: {{provider: http, baseUrl: '{url}/mcp'}}, ");
    project.write("suite.yaml", &project.read("suite.yaml").replace("connections: {", &service));
}

#[test]
fn a_test_runs_only_the_tools_marked_for_it_and_holds_only_for_the_tools_it_saw() {
    let tools = Arc::new(Mutex::new(listed("Old.")));
    let (model, offered) = (obedient(), tools.clone());
    let server = Fake::start(move |request| mcp_reply(request, &offered.lock().unwrap()));
    let cases = json!([calling(json!([["search", {"q": "rye"}]])), calling(json!([["book", {}]]))]);
    let project = agent_project(&model, "{mcp: {connection: shop}, readOnly: [search]}", cases, &[ALWAYS]);
    with_server(&project, &server.url);
    assert_eq!(answers(&project.report("", 3))[0], r#"Got {"q":"rye"}"#);
    let calls = server.requests().into_iter().filter(|it| it.json["method"] == "tools/call");
    assert_eq!(Vec::from_iter(calls.map(|it| it.uri)), ["/mcp"]);
    mentions(&model.requests()[0].json["tools"], "Old.");

    *tools.lock().unwrap() = listed("New.");
    project.evalgate("run suite.yaml --retry-errors").exits(2).says("the tools of an MCP server changed");
    project.write("suite.yaml", &project.read("suite.yaml").replace("[search]", "[serach]"));
    project.evalgate("run suite.yaml").exits(2).says("`search`");
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn real_clients_include_an_mcp_server_over_each_transport() {
    let (installed, model) = (std::env::var("EVALGATE_TEST_CLIENTS").unwrap(), obedient());
    let tools = "{mcp: {run: [python3, -m, mcp_server_time]}, readOnly: true}, {mcp: {connection: shop}, only: [get-sum], readOnly: true}";
    let convert =
        |zone: &str| json!(["convert_time", {"source_timezone": "UTC", "time": "12:00", "target_timezone": zone}]);
    let cases =
        json!([calling(json!([convert("Asia/Tokyo"), ["get-sum", {"a": 2, "b": 40}], convert("Mars/Olympus")]))]);
    let project = agent_project(&model, tools, cases, &[ALWAYS, "repeats: 3"])
        .with_variable("PYTHONPATH", &format!("{installed}/python"));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut node = project.program("node");
    node.arg(format!("{installed}/node_modules/@modelcontextprotocol/server-everything/dist/index.js"))
        .arg("streamableHttp");
    let _server = Node(node.env("PORT", port.to_string()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    with_server(&project, &format!("http://127.0.0.1:{port}"));
    for calls in column(&project.report("", 0), "toolCalls") {
        mentions(&calls[0]["result"], "T21:00:00+09:00");
        mentions(&calls[1]["result"], "42");
        assert_eq!([0, 1, 2].map(|index| calls[index]["isError"] == true), [false, false, true]);
    }
}
