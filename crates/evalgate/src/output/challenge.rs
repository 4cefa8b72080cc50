//! A challenge's findings, as people read them in a terminal.

use console::style;
use evalgate_core::challenge::{ChallengeReport, DecoyResult};
use evalgate_core::gate::{Count, Verdict};
use evalgate_core::text::{count, grouped, one_line};

use super::terminal::{table, verdict_style};

const IDS_SHOWN: usize = 8;

pub fn text(report: &ChallengeReport, has_run: bool) -> String {
    let header = ["Decoy", "An application that", "Passes", "Score", "Gate"].map(|name| style(name).bold().to_string());
    let rows: Vec<_> = [header].into_iter().chain(report.decoys.iter().map(row)).collect();
    let mut text = format!("{}\n\n", table(&rows));
    for decoy in &report.decoys {
        for gap in &decoy.gaps {
            let ids: Vec<String> = gap.case_ids.iter().take(IDS_SHOWN).map(|id| one_line(id, 40)).collect();
            let more = gap.case_ids.len() - ids.len();
            let more = if more > 0 { format!(", and {} more", grouped(more as u64)) } else { String::new() };
            let heading = format!("`{}` passes {}", decoy.name.into_str(), count(gap.case_ids.len() as u64, "case"));
            text.push_str(&format!("{}: {}{more}\n  {}\n\n", style(heading).bold(), ids.join(", "), gap.advice));
        }
    }
    for ban in &report.idle_bans {
        let (evaluator, kind, name) = (one_line(&ban.evaluator, 60), ban.kind.into_str(), one_line(&ban.name, 100));
        text.push_str(&format!(
            "`{evaluator}` bans the {kind} `{name}`, which no answer of the run has. Check its spelling.\n"
        ));
    }
    let conclusion = match report.verdict {
        Verdict::Passed => "No decoy passes the gate.",
        Verdict::Failed => "A decoy passes the gate, so this suite would not catch a bad application.",
        Verdict::Undecided => "A grader gave no verdict on some answers, so a decoy might pass the gate. Try again.",
    };
    let remarks = [
        report.partial.then_some("Only the first cases were graded."),
        (!has_run).then_some("With --run latest, it also corrupts real answers and checks the bans."),
    ];
    let remarks = style(Vec::from_iter(remarks.into_iter().flatten()).join(" ")).dim();
    let gap = if report.idle_bans.is_empty() { "" } else { "\n" };
    format!("{text}{gap}{} {remarks}", verdict_style(report.verdict).bold().apply_to(conclusion))
}

fn row(decoy: &DecoyResult) -> [String; 5] {
    let (name, behaviour) = (decoy.name.into_str().to_owned(), decoy.name.behaviour().to_owned());
    if decoy.total == 0 {
        return [name, behaviour, "not tried on any case".to_owned(), String::new(), String::new()];
    }
    let ungraded = if decoy.ungraded > 0 { format!(", {} not graded", grouped(decoy.ungraded)) } else { String::new() };
    let unit = if decoy.unit == Count::Scores { " of scores" } else { "" };
    let gate = if decoy.passes_gate { style("passes").red().bold() } else { style("stays shut") };
    let passes = format!("{} of {}{ungraded}", grouped(decoy.passed), grouped(decoy.total));
    [name, behaviour, passes, format!("{}%{unit}", decoy.percent), gate.to_string()]
}
