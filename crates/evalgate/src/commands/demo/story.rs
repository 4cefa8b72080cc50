//! Fills the demo's server through its API, as a team would. Every answer and every score is really computed.

use std::time::Duration;

use anyhow::{Result, ensure};
use base64::prelude::*;
use reqwest::Method;
use serde_json::{Value, json};

use crate::remote::pushed::Pushed;
use crate::remote::{Remote, id_of};
use crate::suite::Suite;

const NAME: &str = "Bakery";
const POLL: Duration = Duration::from_millis(25);

/// A change that looks harmless: it keeps only the first sentence of the passage.
const SHORTER_REPLY: &str =
    "{{ passages[0].text | split('. ') | first if passages else 'I do not know. Please ask at the counter.' }}";

/// Each question, and what a right answer to it holds. That decides its rating; without it, it gets none.
const QUESTIONS: [(&str, Option<&str>); 9] = [
    ("When do you open on Sunday?", Some("9 AM")),
    ("How much is a baguette?", Some("2.10 EUR")),
    ("Do you serve espresso?", None),
    ("Can I get my money back?", Some("full refund")),
    ("Do you accept cheques?", Some("do not accept")),
    ("Is there a tasting for a wedding cake?", None),
    ("Where is the shop?", Some("12 Mill Lane")),
    ("Do you take Visa?", Some("by card")),
    ("How long does bread stay fresh?", None),
];

pub async fn tell(remote: &Remote, suite: &Suite) -> Result<()> {
    let pushed = Pushed { suite, name: NAME };
    let flow = remote.post("/chatflows", json!({"name": NAME, "type": "CHATFLOW"})).await?;
    let story = Story { remote, flow: id_of(&flow), draft: format!("/flow-drafts/{}", id_of(&flow)) };
    let gate = story.set_gate(&pushed).await?;

    story.try_draft(pushed.flow_data()).await?;
    remote.post(&format!("{}/publish", story.draft), json!({})).await?;
    story.run_suite("live").await?;
    story.ask_and_rate().await?;

    let mut shorter = pushed.flow_data();
    shorter["steps"][1]["reply"]["text"] = SHORTER_REPLY.into();
    story.try_draft(shorter).await?;
    story.run_suite("draft").await?;
    let side_by_side = json!({
        "name": "Live and the shorter draft", "datasetId": gate["datasetId"], "threshold": gate["threshold"],
        "chatflowId": [story.flow, story.flow], "versions": ["live", "draft"],
        "selectedSimpleEvaluators": gate["evaluatorIds"],
    });
    story.finish("/evaluations", remote.post("/evaluations", side_by_side).await?).await?;
    give_up_key(remote).await
}

struct Story<'a> {
    remote: &'a Remote,
    flow: &'a str,
    /// The path of the flow's draft.
    draft: String,
}

impl Story<'_> {
    async fn set_gate(&self, pushed: &Pushed<'_>) -> Result<Value> {
        let (remote, mut gate, mut evaluator_ids) = (self.remote, pushed.gate()?, Vec::new());
        remote.post("/knowledge", json!({"name": pushed.name_of_parts(), "sources": pushed.sources()})).await?;
        for fields in pushed.evaluators() {
            evaluator_ids.push(remote.post("/evaluators", fields).await?["id"].take());
        }
        let file =
            format!("data:application/jsonl;base64,{},filename:cases.jsonl", BASE64_STANDARD.encode(pushed.cases()?.0));
        let description = "What customers ask, and words that a right answer holds.";
        let dataset = json!({"name": "Bakery questions", "description": description, "csvFile": file});
        gate["datasetId"] = remote.post("/datasets/set", dataset).await?["id"].take();
        (gate["evaluatorIds"], gate["enabled"]) = (evaluator_ids.into(), true.into());
        remote.put(&format!("{}/settings", self.draft), json!({"publishGate": gate})).await?;
        Ok(gate)
    }

    async fn try_draft(&self, flow_data: Value) -> Result<()> {
        self.remote.put(&self.draft, json!({"flowData": flow_data})).await?;
        let checks = format!("{}/check", self.draft);
        self.finish(&checks, self.remote.post(&checks, json!({"suite": true})).await?).await
    }

    async fn run_suite(&self, version: &str) -> Result<()> {
        let run = self.remote.post(&format!("/flow-suites/{}/runs", self.flow), json!({"version": version})).await?;
        self.finish("/evaluations", run).await
    }

    /// Waits for a check, or an evaluation, of the list at `path`.
    async fn finish(&self, path: &str, mut run: Value) -> Result<()> {
        while run["status"] == "running" || run["status"] == "pending" {
            tokio::time::sleep(POLL).await;
            run = self.remote.get(&format!("{path}/{}", id_of(&run))).await?;
        }
        ensure!(run["status"] == "done" || run["status"] == "completed", "a run did not finish: {}", run["stopReason"]);
        Ok(())
    }

    async fn ask_and_rate(&self) -> Result<()> {
        for (question, wanted) in QUESTIONS {
            let answer = self.remote.post(&format!("/prediction/{}", self.flow), json!({"question": question})).await?;
            let Some(wanted) = wanted else { continue };
            let (rating, content) = if answer["text"].as_str().is_some_and(|text| text.contains(wanted)) {
                ("THUMBS_UP", None)
            } else {
                ("THUMBS_DOWN", Some(format!("It should say \"{wanted}\".")))
            };
            let feedback = json!({"messageId": answer["chatMessageId"], "rating": rating, "content": content});
            self.remote.post("/feedback", feedback).await?;
        }
        Ok(())
    }
}

async fn give_up_key(remote: &Remote) -> Result<()> {
    for key in remote.get::<Vec<Value>>("/apikey").await? {
        remote.send::<Value>(Method::DELETE, &format!("/apikey/{}", id_of(&key)), None).await?;
    }
    Ok(())
}
