//! `evalgate push`

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use evalgate_core::flow::Start;
use evalgate_core::text;
use serde_json::{Value, json};

use crate::output::{print, remark};
use crate::remote::pushed::{Pushed, is_same_evaluator};
use crate::remote::{self, Remote, Target, id_of};

#[derive(clap::Args)]
pub struct Args {
    suite: String,
    #[command(flatten)]
    target: Target,
    /// Print the flow's id and the state of its draft as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn execute(args: &Args) -> Result<()> {
    let (suite, name) = remote::subject(&args.suite, &args.target)?;
    let suite = suite.with_context(|| format!("{} is not a suite's file", args.suite))?;
    let (remote, flow) = (Remote::new(&args.target)?, &suite.variants[0].flow);
    let known = remote.named("/chatflows", &name).await?;
    let name = known.as_ref().and_then(|known| known["name"].as_str()).unwrap_or(&name).to_owned();
    let pushed = Pushed { suite: &suite, name: &name };
    let (mut gate, (cases, notes)) = (pushed.gate()?, pushed.cases()?);
    notes.iter().for_each(|note| remark(note));
    if flow.runs_a_command() {
        bail!("a `command` step runs only from the command line, never on a server");
    }
    // The parts are sent one by one, so a flow that would be refused must not get as far as replacing the rows.
    let parsed =
        remote.post("/chatflows/parse", json!({"flowData": pushed.flow_data(), "checkConnections": true})).await?;
    if let Some(problem) = parsed["problem"]["message"].as_str() {
        bail!("{problem}");
    }
    let mut unsent = vec!["prices", "maxCostUsd", "timeoutSeconds"];
    unsent.retain(|key| suite.document.root.get(key).is_some());
    if !unsent.is_empty() {
        remark(&format!("Not pushed, as the server has its own: {}.", text::quoted_list(&unsent)));
    }
    let kind = match flow.start {
        Start::Chat if flow.routes().next().is_some() && flow.knowledge.is_some() => "ASSISTANT",
        Start::Chat => "CHATFLOW",
        _ => "AGENTFLOW",
    };
    // A new flow starts with nothing Live, so that its first version has to pass too.
    let served = match known {
        Some(known) => known,
        None => remote.post("/chatflows", json!({"name": name, "type": kind})).await?,
    };
    let path = format!("/flow-drafts/{}", id_of(&served));
    let status: Value = remote.get(&path).await?;
    if status["mode"] != "draft" {
        bail!("`{name}` has no drafts, so a push would go straight to Live; turn Publish instantly off, and drafts on");
    }
    gate["evaluatorIds"] = push_evaluators(&remote, &pushed).await?.into();
    gate["datasetId"] = push_cases(&remote, &pushed.name_of_parts(), &cases).await?.into();
    if pushed.can_be_gated(&served) {
        gate["enabled"] = true.into();
    } else {
        remark("Only a chat flow, or an assistant, can be gated. The suite is kept, and does not hold Publish back.");
    }
    let marks = [&status["publishGate"], &gate].map(|gate| gate["threshold"].as_f64().unwrap_or_default());
    if status["publishGate"]["enabled"] == true && marks[1] < marks[0] {
        remark(&format!("This lowers the gate's mark from {}% to {}%.", marks[0], marks[1]));
    }
    // The gate comes before the knowledge: without one, a new snapshot goes straight to Live.
    remote.put(&format!("{path}/settings"), json!({"publishGate": gate})).await?;
    if let Some(sources) = pushed.sources() {
        let name = pushed.name_of_parts();
        match remote.named("/knowledge", &name).await? {
            Some(base) => remote.put(&format!("/knowledge/{}", id_of(&base)), json!({"sources": sources})).await?,
            None => remote.post("/knowledge", json!({"name": name, "sources": sources})).await?,
        };
    }
    let status = remote.put(&path, json!({"flowData": pushed.flow_data()})).await?;
    if args.json {
        print(&format!("{:#}", json!({"flowId": served["id"], "name": name, "status": status})));
        return Ok(());
    }
    let size = text::count(cases.lines().count() as u64, "case");
    print(&format!("Pushed {name} ({}), with {size}.", id_of(&served)));
    print(match (status["draft"].is_null(), status["publishGate"]["block"].as_str()) {
        (true, _) => "It is what is Live, so there is no draft.",
        (false, Some(block)) => block,
        (false, None) => "The draft can be published.",
    });
    Ok(())
}

/// A saved evaluator is never edited, as another flow's gate may use it.
async fn push_evaluators(remote: &Remote, pushed: &Pushed<'_>) -> Result<Vec<String>> {
    let (saved, mut ids): (Vec<Value>, Vec<String>) = (remote.get("/evaluators").await?, Vec::new());
    for fields in pushed.evaluators() {
        let is_free = |saved: &&Value| !ids.iter().any(|id| id == id_of(saved));
        let evaluator = match saved.iter().rev().filter(is_free).find(|saved| is_same_evaluator(saved, &fields)) {
            Some(same) => same.clone(),
            None => remote.post("/evaluators", fields).await?,
        };
        ids.push(id_of(&evaluator).to_owned());
    }
    Ok(ids)
}

async fn push_cases(remote: &Remote, name: &str, cases: &str) -> Result<String> {
    let file = format!("data:application/jsonl;base64,{},filename:cases.jsonl", BASE64_STANDARD.encode(cases));
    let description = "Each `evalgate push` replaces these rows with those of the suite.";
    let dataset = match remote.named("/datasets", name).await? {
        Some(dataset) => {
            remote.put(&format!("/datasets/set/{}/rows", id_of(&dataset)), json!({"csvFile": file})).await?
        }
        None => {
            remote.post("/datasets/set", json!({"name": name, "description": description, "csvFile": file})).await?
        }
    };
    Ok(id_of(&dataset).to_owned())
}
