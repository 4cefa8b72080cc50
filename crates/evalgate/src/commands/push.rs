//! `evalgate push`

use anyhow::{Context, Result, bail};
use evalgate_core::flow::{Flow, Start};
use evalgate_core::text;
use evalgate_server::types::{EvaluatorView, FlowText, FlowType, SaveMode};
use serde_json::json;

use crate::output::{print, remark};
use crate::remote::pushed::Pushed;
use crate::remote::{self, Remote, Target};
use crate::suite::Suite;

const DATASET_DESCRIPTION: &str =
    "Each `evalgate push` replaces the rows that came from the suite, and keeps those that were added here.";

#[derive(clap::Args)]
pub struct Args {
    /// The suite's file
    suite: String,
    #[command(flatten)]
    target: Target,
    /// Also delete the cases that were added on the server
    #[arg(long)]
    prune: bool,
    /// Print the flow's id and the state of its draft as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args) -> Result<()> {
    let (suite, name) = remote::subject(&args.suite, &args.target)?;
    let suite = suite.with_context(|| format!("{} is not a suite's file", args.suite))?;
    let remote = Remote::new(&args.target)?;
    let known = remote.find_flow(&name).await?;
    let name = known.as_ref().map_or(name, |known| known.name.clone());
    let pushed = Pushed::new(&suite, &name)?;
    known.iter().try_for_each(|known| pushed.refuse_other_kind(known))?;
    let flow = pushed.flow();
    let mut gate = pushed.gate()?;
    let cases = pushed.cases()?;
    cases.notes.iter().for_each(|note| remark(note));
    // The parts are sent one by one, so a suite that would be refused must not get as far as replacing the rows.
    let mut spec = suite.spec();
    suite.check_names(&spec, &cases.survey)?;
    suite.check_tools(&spec, &cases.survey)?;
    if !pushed.is_application() {
        suite.choose_simulator(&mut spec, &cases.survey)?;
        refuse_to_host(&remote, &suite, &flow).await?;
    }
    let kind = match flow.start {
        _ if pushed.is_application() => FlowType::Application,
        Start::Chat if flow.routes().next().is_some() && flow.knowledge.is_some() => FlowType::Assistant,
        Start::Chat => FlowType::Chatflow,
        _ => FlowType::Agentflow,
    };
    // A new flow starts with nothing Live, so that its first version has to pass too.
    let served = match known {
        Some(known) => known,
        None => remote.create_flow(&name, kind).await?,
    };
    let status = remote.draft(&served.id).await?;
    if status.mode != SaveMode::Draft && !pushed.is_application() {
        bail!("`{name}` has no drafts, so a push would go straight to Live; turn Publish instantly off, and drafts on");
    }

    for named in cases.attachments.values() {
        remote.put_attachment(suite.cases.find_attachment(named).map_err(anyhow::Error::msg)?).await?;
    }
    gate.evaluator_ids = Some(push_evaluators(&remote, &pushed).await?);
    let dataset = remote.put_dataset(&pushed.name_of_parts(), DATASET_DESCRIPTION, &cases.lines, args.prune).await?;
    dataset.notes.iter().for_each(|note| remark(note));
    gate.dataset_id = Some(Some(dataset.id));
    if pushed.can_be_gated(&served) {
        gate.enabled = Some(true);
    } else {
        remark("Only a chat flow, or an assistant, can be gated. The suite is kept, and does not hold Publish back.");
    }
    let before = &status.publish_gate.suite;
    if before.enabled && suite.gate.threshold < before.gate().threshold {
        remark(&format!("This lowers the gate's threshold from {}% to {}%.", before.threshold, suite.gate.threshold));
    }
    if before.enabled && suite.gate.parts.is_lower_than(&before.gate().parts) {
        remark("This lowers or drops a rule that the gate has on a tag or a mean.");
    }
    // The gate comes before the knowledge: without one, a new snapshot goes straight to Live.
    let mut status = remote.set_gate(&served.id, gate).await?;
    if let Some(sources) = pushed.sources() {
        remote.put_knowledge(&pushed.name_of_parts(), sources).await?;
    }
    if !pushed.is_application() {
        status = remote.save_draft(&served.id, json!(flow)).await?;
    }
    status.warnings.iter().for_each(|warning| remark(warning));

    if args.json {
        print(&format!("{:#}", json!({"flowId": served.id, "name": name, "status": status})));
        return Ok(());
    }
    let size = text::count(cases.lines.lines().count() as u64, "case");
    print(&format!("Pushed {name} ({}), with {size}.", served.id));
    print(match (&status.draft, &status.publish_gate.block) {
        _ if pushed.is_application() => "To test a commit against it, run `evalgate check` with --revision.",
        (None, _) => "It is what is Live, so there is no draft.",
        (Some(_), Some(block)) => block,
        (Some(_), None) => "The draft can be published.",
    });
    Ok(())
}

/// Refuses a flow that the server could not run.
async fn refuse_to_host(remote: &Remote, suite: &Suite, flow: &Flow) -> Result<()> {
    const ADVICE: &str = "To gate an application that runs elsewhere, add `application: NAME` to the suite";
    if flow.runs_a_command() {
        bail!(
            "a `command` step runs only from the command line, never on a server, and so do a `function` and a tool \
             that is a program. {ADVICE}"
        );
    }
    if let Some(problem) =
        remote.parse_flow(&FlowText { flow_data: json!(flow), check_connections: true }).await?.problem
    {
        bail!("{}", problem.message);
    }
    if suite.document.root.get("traces").is_some() {
        bail!(
            "a server does not listen for a test's spans; give the step paths such as `toolCalls` in place of \
             `traces`. {ADVICE}"
        );
    }
    let mut unsent = vec!["prices", "maxCostUsd", "timeoutSeconds"];
    unsent.retain(|key| suite.document.root.get(key).is_some());
    if !unsent.is_empty() {
        remark(&format!("Not pushed, as the server has its own: {}.", text::quoted_list(&unsent)));
    }
    Ok(())
}

/// A saved evaluator is never edited, as another flow's gate may use it.
pub(super) async fn push_evaluators(remote: &Remote, pushed: &Pushed<'_>) -> Result<Vec<String>> {
    let saved = remote.evaluators().await?;
    let mut ids = Vec::new();
    for own in pushed.evaluators() {
        let is_same = |saved: &&EvaluatorView| !ids.contains(&saved.id) && json!(saved.fields) == json!(own);
        ids.push(match saved.iter().rev().find(is_same) {
            Some(same) => same.id.clone(),
            None => remote.create_evaluator(&own).await?.id,
        });
    }
    Ok(ids)
}
