//! An estimate, as `--dry-run` prints it.

use console::style;
use evalgate_core::estimate::Estimate;
use evalgate_core::text::{count, grouped, one_line, quoted_list};
use evalgate_reports::words::dollars;

use super::{print, terminal};

pub fn print_estimate(estimate: &Estimate, as_json: bool) {
    if as_json {
        return print(&format!("{:#}", serde_json::json!(estimate)));
    }
    let cost = |usd: Option<f64>| usd.map_or_else(|| "cost unknown".to_owned(), dollars);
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
    let total = match estimate.calls {
        0 => "no call to a model".to_owned(),
        calls => {
            let tokens = count(estimate.input_tokens + estimate.output_tokens, "token");
            format!("about {}, {tokens}, {}", count(calls, "call"), cost(estimate.cost_usd))
        }
    };
    print(&style(format!("{}: {total}.", count(estimate.executions, "execution"))).bold().to_string());
    let runs: Vec<&str> = estimate.based_on.iter().map(|id| terminal::short_id(id)).collect();
    let remarks = [
        estimate.models.iter().any(|line| !line.is_guess).then(|| format!("Earlier runs: {}.", quoted_list(&runs))),
        estimate.has_outside_steps.then(|| "What `http` and `command` steps spend is not counted.".to_owned()),
        Some("Nothing was called.".to_owned()),
    ];
    print(&style(remarks.into_iter().flatten().collect::<Vec<_>>().join(" ")).dim().to_string());
}
