//! Fills the demo's server through its API, as a team would. Every answer and every score is really computed.

use std::time::Duration;

use anyhow::{Result, ensure};
use evalgate_core::report::Status;
use evalgate_server::types::{FlowType, NewCheck, NewEvaluation, NewFeedback, Prediction, Publish, Rating, SuiteRun};
use serde_json::{Value, json};

use crate::commands::push::push_evaluators;
use crate::remote::pushed::Pushed;
use crate::remote::{Remote, RemoteRun};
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
    let pushed = Pushed::new(suite, NAME)?;
    let flow = remote.create_flow(NAME, FlowType::Chatflow).await?;
    let story = Story { remote, flow_id: &flow.id };
    let gate = story.set_gate(&pushed).await?;

    story.try_draft(json!(pushed.flow())).await?;
    remote.publish(&flow.id, &Publish::default()).await?;
    story.run_suite("live").await?;
    story.ask_and_rate().await?;

    let mut shorter = json!(pushed.flow());
    shorter["steps"][1]["reply"]["text"] = SHORTER_REPLY.into();
    story.try_draft(shorter).await?;
    story.run_suite("draft").await?;
    let side_by_side = NewEvaluation {
        name: Some("Live and the shorter draft".into()),
        threshold: Some(gate.threshold.into()),
        dataset_id: gate.dataset_id,
        chatflow_id: vec![flow.id.clone(); 2],
        versions: vec!["live".into(), "draft".into()],
        selected_simple_evaluators: gate.evaluator_ids,
        ..NewEvaluation::default()
    };
    finish(remote, RemoteRun::Evaluation { id: remote.start_evaluation(&side_by_side).await?.id }).await
}

struct Story<'a> {
    remote: &'a Remote,
    flow_id: &'a str,
}

impl Story<'_> {
    async fn set_gate(&self, pushed: &Pushed<'_>) -> Result<evalgate_server::types::Suite> {
        let remote = self.remote;
        remote.put_knowledge(&pushed.name_of_parts(), pushed.sources().unwrap_or_default()).await?;
        let description = "What customers ask, and words that a right answer holds.";
        let dataset = remote.put_dataset("Bakery questions", description, &pushed.cases()?.lines, false).await?;
        let mut gate = pushed.gate()?;
        gate.dataset_id = Some(Some(dataset.id));
        gate.evaluator_ids = Some(push_evaluators(remote, pushed).await?);
        gate.enabled = Some(true);
        Ok(remote.set_gate(self.flow_id, gate).await?.publish_gate.suite)
    }

    async fn try_draft(&self, flow_data: Value) -> Result<()> {
        self.remote.save_draft(self.flow_id, flow_data).await?;
        let check = self.remote.start_check(self.flow_id, &NewCheck { suite: true, ..NewCheck::default() }).await?;
        finish(self.remote, RemoteRun::Check { flow_id: self.flow_id.to_owned(), id: check.id }).await
    }

    async fn run_suite(&self, version: &str) -> Result<()> {
        let request = SuiteRun { version: Some(version.to_owned()), fail_fast: false };
        finish(self.remote, RemoteRun::Evaluation { id: self.remote.run_suite(self.flow_id, &request).await?.id }).await
    }

    async fn ask_and_rate(&self) -> Result<()> {
        for (question, wanted) in QUESTIONS {
            let request = Prediction { question: Some(question.to_owned()), ..Prediction::default() };
            let answer = self.remote.predict(self.flow_id, &request).await?;
            let Some((wanted, message_id)) = wanted.zip(answer.chat_message_id) else { continue };
            let (rating, content) = if answer.text.contains(wanted) {
                (Rating::ThumbsUp, None)
            } else {
                (Rating::ThumbsDown, Some(format!("It should say \"{wanted}\".")))
            };
            self.remote.rate(&NewFeedback { message_id: Some(message_id), trace_id: None, rating, content }).await?;
        }
        Ok(())
    }
}

pub async fn give_up_key(remote: &Remote) -> Result<()> {
    for key in remote.keys().await? {
        remote.delete_key(&key.id).await?;
    }
    Ok(())
}

pub async fn finish(remote: &Remote, run: RemoteRun) -> Result<()> {
    loop {
        if let Some(summary) = remote.progress(&run).await?.summary {
            ensure!(
                summary.status == Status::Completed,
                "a run did not finish: {}",
                summary.stop_reason.unwrap_or_default()
            );
            return Ok(());
        }
        tokio::time::sleep(POLL).await;
    }
}
