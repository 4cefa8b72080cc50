//! An estimate, as `--dry-run` prints it.

use console::style;
use evalgate_core::estimate::Estimate;
use evalgate_core::text::{count, grouped, one_line, quoted_list};
use evalgate_reports::words::dollars;

use super::{print, terminal};

/// Each estimate has its suite's name. Those of several suites make a JSON list.
pub fn print_estimates(estimates: &[(&str, Estimate)], is_list: bool, as_json: bool) {
    if is_list && as_json {
        return print(&format!("{:#}", serde_json::json!(Vec::from_iter(estimates.iter().map(|(_, it)| it)))));
    }
    for (name, estimate) in estimates {
        if is_list {
            print(&style(one_line(name, 200)).bold().underlined().to_string());
        }
        print_estimate(estimate, as_json);
    }
}

/// `about 20 calls, 4,000 tokens, $0.0012`
pub fn spending(estimate: &Estimate) -> String {
    if estimate.calls == 0 {
        return "no call to a model".to_owned();
    }
    let tokens = count(estimate.input_tokens + estimate.output_tokens, "token");
    let cost = estimate.cost_usd.map_or_else(|| "cost unknown".to_owned(), dollars);
    format!("about {}, {tokens}, {cost}", count(estimate.calls, "call"))
}

pub fn print_estimate(estimate: &Estimate, as_json: bool) {
    if as_json {
        return print(&format!("{:#}", serde_json::json!(estimate)));
    }
    let header = ["Model", "For", "Calls", "Tokens in", "Tokens out", "Cost", "From"];
    let rows = estimate.models.iter().map(|line| {
        [
            one_line(&line.model, 60),
            if line.is_judge { "grading" } else { "the flow" }.to_owned(),
            grouped(line.calls),
            grouped(line.input_tokens),
            grouped(line.output_tokens),
            line.cost_usd.map_or_else(|| "no price".to_owned(), dollars),
            if line.is_guess { "a rough guess" } else { "an earlier run" }.to_owned(),
        ]
    });
    if !estimate.models.is_empty() {
        let rows: Vec<_> = [header.map(|name| style(name).bold().to_string())].into_iter().chain(rows).collect();
        print(&format!("{}\n", terminal::table(&rows)));
    }
    let total = spending(estimate);
    print(&style(format!("{}: {total}.", count(estimate.executions, "execution"))).bold().to_string());
    let runs: Vec<&str> = estimate.based_on.iter().map(|id| terminal::short_id(id)).collect();
    let remarks = [
        estimate.models.iter().any(|line| !line.is_guess).then(|| format!("Earlier runs: {}.", quoted_list(&runs))),
        estimate.has_outside_steps.then(|| "What `http` and `command` steps spend is not counted.".to_owned()),
        Some("Nothing was called.".to_owned()),
    ];
    print(&style(remarks.into_iter().flatten().collect::<Vec<_>>().join(" ")).dim().to_string());
}
