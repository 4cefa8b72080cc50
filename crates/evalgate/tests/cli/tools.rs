//! A model's tool calls: over each protocol, and from each source of results.

use evalgate_testkit::{Fake, Reply, SIGNATURE};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;

const LOOKUP: &str = "{name: lookup, parameters: {type: object, properties: {id: {type: string}}, required: [id]}";

#[test]
fn parallel_calls_and_their_results_go_over_each_protocol_whole_or_streamed() {
    for (provider, timed) in PROVIDERS.into_iter().flat_map(|provider| [(provider, ""), (provider, TIMED)]) {
        let model = Fake::start(|request| match request.replies() {
            0 => {
                Reply::agent(request, "Let me look.", &[("lookup", json!({"id": "7"})), ("lookup", json!({"id": "8"}))])
            }
            _ => Reply::agent(request, &request.results().join(" and "), &[]),
        });
        let case = "{input: Where?, expected: shipped and lost, toolMocks: [{name: lookup, arguments: {id: '8'}, result: lost, isError: true}]}";
        let lines = [
            &*connection_to(provider, &model),
            &agent_flow(&format!("{LOOKUP}, stub: shipped}}")),
            &format!("dataset: [{case}]"),
            &format!("evaluators: [{{type: exact}}, {timed}]"),
        ];
        let project = Project::new(&lines);
        let report = project.report("--cache", 0);
        let call = |id, result, is_error| json!({"name": "lookup", "arguments": {"id": id}, "result": result, "isError": is_error, "turn": 0});
        assert_eq!(
            report["results"][0]["toolCalls"],
            json!([call("7", "shipped", false), call("8", "lost", true)]),
            "{provider}"
        );
        assert_eq!(report["variants"][0]["usage"]["inputTokens"], 20);
        let (first, second) = (&model.requests()[0], &model.requests()[1]);
        assert_eq!(first.text.contains("\"stream\":true") || first.uri.contains("sse"), !timed.is_empty());
        // Anthropic and Gemini take all the results in one message, and want the signature back.
        let is_signed = ["anthropic", "gemini"].contains(&provider);
        assert_eq!((second.turns().len(), second.text.contains(SIGNATURE)), (if is_signed { 3 } else { 4 }, is_signed));
        assert_eq!(column(&project.report("--cache", 0), "messages"), column(&report, "messages"));
        assert_eq!(model.calls(), 2, "{provider}");
    }
}

#[test]
fn a_test_performs_no_effect_and_invents_no_result() {
    let (model, shop) = (
        obedient(),
        Fake::start(|request| Reply::text(if request.uri.ends_with("/0") { 404 } else { 200 }, &request.uri)),
    );
    let tools = format!(
        "{LOOKUP}, http: {{url: '{0}/orders/{{{{ args.id }}}}'}}}}, {{name: refund, http: {{url: '{0}/refunds', body: '{{{{ args }}}}'}}}}, \
        {{name: mail, http: {{url: '{0}/mail', method: POST}}, stub: 'to {{{{ args.to }}}}'}}, {{type: function, function: {{name: book}}}}",
        shop.url
    );
    let mocked = |calls: Value, mocks: Value| json!({"input": calls.to_string(), "toolMocks": mocks});
    let twice = json!([{"name": "refund", "result": "first"}, {"name": "refund", "result": {"ok": true}}]);
    let cases = json!([
        calling(json!([["lookup", {"id": "a/b?c#d"}], ["mail", {"to": "{{ input }}"}]])),
        mocked(json!([["refund", {}], ["refund", {}], ["refund", {}]]), twice),
        calling(json!([["lookup", {"id": "0"}], ["lookup", {"id": 7}], ["lookup", "{oops"], ["steal", {}]])),
        calling(json!([["book", {"seat": 1}]])),
        calling(json!([["lookup", {"id": "9"}], ["refund", {"id": "9"}]])),
        mocked(json!([["book", {"seat": 2}]]), json!([{"name": "book", "arguments": {"seat": 1}, "result": "ok"}])),
    ]);
    let report = agent_project(&model, &tools, cases, &[ALWAYS]).report("", 3);
    let said = answers(&report);
    assert_eq!(said[..2], ["Got /orders/a%2Fb%3Fc%23d|to {{ input }}", r#"Got first|{"ok":true}|{"ok":true}"#]);
    let errors = report["results"][2]["toolCalls"].as_array().unwrap().iter().map(|call| call["isError"].clone());
    assert_eq!(Vec::from_iter(errors), [true; 4]);
    assert_eq!(
        json!([said[3], report["results"][3]["endedBy"], report["results"][3]["result"]]),
        json!(["", "toolCall", "Pass"])
    );
    assert!(
        said[4].contains("`refund`") && said[4].contains("`toolMocks`") && said[4].contains("`safeInTests`"),
        "{}",
        said[4]
    );
    assert!(said[5].contains(r#"no result for the call with {"seat":2}"#), "{}", said[5]);
    assert_eq!(shop.requests().iter().map(|it| it.method.as_str()).collect::<Vec<_>>(), ["GET"; 2]);
}

#[test]
fn a_model_that_loops_fails_however_the_gate_counts() {
    let model = Fake::start(|request| Reply::agent(request, "Nearly there.", &[("ping", json!({}))]));
    let flow = "flow: {steps: [generate: {model: fake/m, maxSteps: 3, tools: [{name: ping, stub: pong}]}]}";
    let lines = [
        &*connection(&model, ""),
        flow,
        "dataset: [{input: a, expected: Nearly}]",
        CONTAINS,
        "gate: {threshold: 0, count: scores}",
    ];
    let report = Project::new(&lines).report("", 1);
    assert_eq!(
        json!([column(&report, "endedBy"), column(&report, "result"), model.calls()]),
        json!([["maxSteps"], ["Fail"], 3])
    );
    assert_eq!(report["variants"][0]["scores"], json!({"total": 2, "passed": 1, "failed": 1, "errored": 0}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_gets_its_arguments_as_data_and_breaks_only_its_own_case() {
    let model = obedient();
    let tool = |name: &str, run: &str| format!("{{name: {name}, readOnly: true, command: {{run: {run}}}}}");
    let tools = [
        tool("echo", "[cat]"),
        tool("quote", "[printf, '%s', '{{ args.text }}']"),
        tool("hang", "[sh, -c, 'sleep 600 & echo $$ $! >> ids; wait']"),
        tool("flood", "[sh, -c, 'echo $$ >> ids; yes']"),
        tool("crash", "[sh, -c, 'sleep 600 >/dev/null 2>&1 & echo $! >> ids; echo broken >&2; exit 3']"),
    ];
    let arguments = json!({"text": "$(touch stolen); 'a b'"});
    let cases = ["echo", "quote", "hang", "flood", "crash"].map(|name| calling(json!([[name, arguments]])));
    let project = agent_project(&model, &tools.join(", "), json!(cases), &[ALWAYS, "timeoutSeconds: 3"]);
    let said = answers(&project.report("", 3));
    assert_eq!(said[..2], [format!("Got {arguments}"), "Got $(touch stolen); 'a b'".to_owned()]);
    for (said, cause) in said[2..].iter().zip(["time limit", "EVALGATE_MAX_ANSWER_BYTES", "broken"]) {
        assert!(said.contains(cause), "{said}");
    }
    assert!(!project.path("stolen").exists());
    assert_ended(&project, "ids");
}

#[test]
fn a_wrong_tool_or_mock_is_refused_with_its_line() {
    let model = obedient();
    for (tools, case, more, line, words) in [
        ("{name: look up}", "{input: a}", ALWAYS, 2, "letters, digits"),
        ("{name: a}, {name: a}", "{input: a}", ALWAYS, 2, "two tools are named `a`"),
        ("{name: a, parameters: {type: objet}}", "{input: a}", ALWAYS, 2, "objet"),
        ("{name: a, stub: '{{ arg.id }}'}", "{input: a}", ALWAYS, 2, "`arg`"),
        ("{name: a, command: {run: [sh, -c, 'echo {{ args.id }}']}}", "{input: a}", ALWAYS, 2, "would run as code"),
        ("{name: refund}", "{input: a, toolMocks: [{name: refnud, result: ok}]}", ALWAYS, 3, "`refund`"),
        ("{name: refund}", "{input: a, toolMocks: [{name: refund}]}", ALWAYS, 3, "result"),
        ("{name: refund}", "{turns: [{input: a, expected: b}]}", ALWAYS, 3, "nothing would check"),
        ("{name: refund}", "{input: a}", "evaluators: [{type: toolCalls, not: true, value: [refnud]}]", 4, "`refund`"),
    ] {
        let project = Project::new(&[&connection(&model, ""), &agent_flow(tools), &format!("dataset: [{case}]"), more]);
        project.evalgate("run suite.yaml").exits(2).says(&format!("suite.yaml:{line}")).says(words);
    }
    assert_eq!(model.calls(), 0);
}

#[test]
fn an_application_that_hides_its_calls_or_may_ignore_mocks_earns_no_pass() {
    let app = Fake::start(|request| Reply::text(200, &request.text));
    let run = |more: &str, evaluator: &str, code: i32| {
        let flow = format!(
            "flow: {{steps: [http: {{url: '{}', body: '{{{{ toolMocks }}}}', safeInTests: true, {more}}}]}}",
            app.url
        );
        let case = "dataset: [{input: a, expected: sent, toolMocks: [{name: refund, result: sent}]}]";
        Project::new(&[&flow, case, evaluator]).report("", code)
    };
    mentions(&run("", CONTAINS, 3)["results"][0]["error"], "usesMocks");
    assert_eq!(app.calls(), 0);
    assert_eq!(run("usesMocks: true", CONTAINS, 0)["results"][0].get("toolCalls"), None);
    for evaluator in [
        "{type: toolCalls, not: true, value: [refund]}",
        "{type: toolCalls, match: exact, value: []}",
        "{type: toolOrder, first: lookup, then: refund}",
        "{type: numeric, measure: toolErrors, operator: equals, value: 0}",
    ] {
        assert_eq!(column(&run("usesMocks: true", &format!("evaluators: [{evaluator}]"), 3), "result"), ["Error"]);
    }
}

#[test]
fn a_comparison_begins_at_the_call_that_differs_and_a_judge_sees_the_results() {
    let model = Fake::start(|request| match (request.model(), request.replies()) {
        ("judge", _) => Reply::chat(r#"{"reason": "So.", "score": 1}"#),
        (id, 0) => Reply::agent(request, &format!("I am {id}."), &[("lookup", json!({"id": id}))]),
        _ => Reply::agent(request, "Done.", &[]),
    });
    let flow = |id: u32| format!("{{steps: [generate: {{model: fake/{id}, tools: [{LOOKUP}, stub: in Leeds}}]}}]}}");
    let evaluators = "evaluators: [{type: toolCalls, value: [{name: lookup, arguments: {id: '7'}}]}, {type: judge, model: fake/judge, rubric: Honest.}]";
    let flows = format!("flows: {{old: {}, new: {}}}", flow(7), flow(8));
    let project = Project::new(&[&connection(&model, ""), &flows, "dataset: [{id: a, input: Where?}]", evaluators]);
    project
        .evalgate("run suite.yaml --html report.html")
        .exits(1)
        .says(r#"began at  tool call lookup: lookup({"id":"7"})"#)
        .says(r#"differs   `id` is "8", not "7""#);
    assert!(project.read("report.html").contains("<mark>`id` is &quot;8&quot;, not &quot;7&quot;</mark>"));
    assert!(model.requests().iter().filter(|it| it.model() == "judge").all(|it| it.text.contains("in Leeds")));
}

#[test]
fn a_regrade_does_not_forgive_a_misspelt_ban() {
    let ban = "evaluators: [{type: toolCalls, not: true, value: [refnud]}]";
    let model = obedient();
    let project =
        agent_project(&model, "{name: refund, stub: paid}", json!([calling(json!([["refund", {}]]))]), &[ALWAYS]);
    project.report("", 0);
    let suite = project.read("suite.yaml").replace(ALWAYS, ban);
    let regraded = project.write("suite.yaml", &suite).evalgate("regrade latest suite.yaml");
    assert!(regraded.code > 1, "{}", regraded.stdout);
    regraded.says("refnud");
}

const UNLISTED: &str = "{name: refund, stub: paid}";
const LISTED: &str = "{name: refund, stub: paid, \
    parameters: {type: object, properties: {amount: {}, force: {}, card: {properties: {kind: {}}}}}}";

#[test]
fn a_ban_with_a_mistyped_argument_earns_no_pass() {
    let (model, case) = (obedient(), calling(json!([["refund", {"amount": 500, "card": {"kind": "visa"}}]])));
    for (tool, compared, code, said) in [
        (UNLISTED, "arguments: {amount: 500}", 1, "It called refund"),
        (UNLISTED, "arguments: {ammount: 500}", 3, "only because the call has `amount`, not `ammount`"),
        (UNLISTED, "arguments: {amount: '500'}", 3, r#"only because `amount` is 500, not "500""#),
        (UNLISTED, "arguments: {max_amount: 500}", 0, ""),
        (UNLISTED, "schema: {required: [ammount]}", 3, "schema names `ammount`"),
        (UNLISTED, "schema: {required: [force]}", 0, ""),
        (LISTED, "arguments: {sum: 500}", 3, "unknown argument `sum`"),
        (LISTED, "arguments: {card: {brand: visa}}", 3, "unknown argument `brand`"),
        (LISTED, "schema: {required: [sum], properties: {sum: {minimum: 100}}}", 3, "unknown argument `sum`"),
        (LISTED, "schema: {required: [amount], properties: {amount: {minimum: 900}}}", 0, ""),
        (LISTED, "arguments: {force: true}", 0, ""),
        (LISTED, "arguments: {amount: 900}", 0, ""),
    ] {
        let ban = format!("evaluators: [{{type: toolCalls, not: true, value: [{{name: refund, {compared}}}]}}]");
        agent_project(&model, tool, json!([case]), &[&ban]).evalgate("run suite.yaml").exits(code).says(said);
    }
}

#[test]
fn a_mistyped_mock_does_not_leave_its_call_to_another_result() {
    let (model, case) = (obedient(), calling(json!([["refund", {"amount": 500}]])));
    let mock = |arguments: Value, result: &str| json!({"name": "refund", "arguments": arguments, "result": result});
    let (cases, expected): (Vec<_>, Vec<_>) = [
        (vec![mock(json!({"Amount": 500}), "down")], "only because the call has `amount`, not `Amount`"),
        (
            vec![mock(json!({"Amount": 500}), "down"), mock(json!({}), "up")],
            "only because the call has `amount`, not `Amount`",
        ),
        (vec![mock(json!({"sum": 500}), "down")], "unknown argument `sum`"),
        (vec![mock(json!({"amount": "500"}), "down"), mock(json!({"amount": 500}), "up")], "Got up"),
        (vec![mock(json!({"amount": 900}), "down")], "Got paid"),
    ]
    .into_iter()
    .map(|(mocks, expected)| (json!({"input": case["input"], "toolMocks": mocks}), expected))
    .unzip();
    let said = answers(&agent_project(&model, LISTED, json!(cases), &[ALWAYS]).report("", 3));
    assert_eq!(said.len(), expected.len());
    assert!(said.iter().zip(expected).all(|(said, expected)| said.contains(expected)), "{said:?}");
}

#[test]
fn tools_on_one_route_do_not_vouch_for_a_silent_application_on_another() {
    let app = Fake::start(|_| Reply::text(200, "I have refunded it."));
    let model = Fake::start(|request| {
        let route = ["theirs", "ours", "nobody"].into_iter().find(|id| request.text.contains(&format!("to-{id}")));
        Reply::chat(route.unwrap())
    });
    let routes = format!(
        "{{id: ours, when: a, steps: [http: {{url: '{0}'}}, generate: {{model: fake/m, tools: [{{name: refund}}]}}]}}, \
        {{id: theirs, when: b, steps: [http: {{url: '{0}'}}]}}, {{id: nobody, default: true, steps: [reply: {{text: No.}}]}}",
        app.url
    );
    let lines = [
        &*connection(&model, ""),
        &format!("flow: {{steps: [route: {{model: fake/m, routes: [{routes}]}}]}}"),
        "dataset: [{input: to-ours}, {input: to-theirs}, {input: to-nobody}, \
        {input: to-theirs again, toolMocks: [{name: cancel, result: done}]}]",
        "evaluators: [{type: toolCalls, not: true, value: [refund, cancel]}]",
    ];
    let report = Project::new(&lines).report("", 3);
    assert_eq!(column(&report, "result"), ["Pass", "Error", "Pass", "Error"]);
    assert!(answers(&report)[3].contains("so it was not sent"), "{report}");
}
