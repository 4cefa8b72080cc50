//! The routes that the command line calls, with the server's own request and reply types.

use anyhow::{Context, Result, bail};
use base64::prelude::*;
use evalgate_core::attachment::Attachment;
use evalgate_core::estimate::Estimate;
use evalgate_server::types::*;
use evalgate_store::Selection;
use reqwest::Method;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::Remote;

/// A run on the server.
pub enum RemoteRun {
    Check { flow_id: String, id: String },
    Evaluation { id: String },
}

#[derive(Serialize)]
struct NewDataset {
    #[serde(flatten)]
    dataset: DatasetChange,
    #[serde(flatten)]
    file: FileFields,
}

impl Remote {
    /// The record of a list that has this name, or this id. `keys` gives a record's id and its name.
    async fn named<T: DeserializeOwned>(&self, list: &str, name: &str, keys: fn(&T) -> [&str; 2]) -> Result<Option<T>> {
        let mut records: Vec<T> = self.get(list).await?;
        records.retain(|record| keys(record).contains(&name));
        if records.len() > 1 {
            bail!("several of the server's {} are named `{name}`; rename all but one", &list[1..]);
        }
        Ok(records.pop())
    }

    pub async fn find_flow(&self, name: &str) -> Result<Option<FlowView>> {
        let flows: Vec<FlowView> = self.get("/chatflows").await?;
        // Of several flows with one name, this is the one that the name's callers reach.
        match flows.into_iter().find(|flow| flow.id == name || flow.model_name == name) {
            Some(flow) => Ok(Some(flow)),
            None => self.named("/chatflows", name, |flow: &FlowView| [&flow.id, &flow.name]).await,
        }
    }

    pub async fn flow(&self, name: &str) -> Result<FlowView> {
        let flow = self.find_flow(name).await?;
        flow.with_context(|| format!("the server has no flow `{name}`; `evalgate push` makes one"))
    }

    pub async fn create_flow(&self, name: &str, kind: FlowType) -> Result<FlowView> {
        let request =
            FlowChange { name: Some(name.to_owned()), kind: Some(kind.name().to_owned()), ..FlowChange::default() };
        self.post("/chatflows", &request).await
    }

    pub async fn parse_flow(&self, request: &FlowText) -> Result<ParsedFlow> {
        self.post("/chatflows/parse", request).await
    }

    pub async fn draft(&self, flow_id: &str) -> Result<DraftStatus> {
        self.get(&format!("/flow-drafts/{flow_id}")).await
    }

    pub async fn save_draft(&self, flow_id: &str, flow_data: serde_json::Value) -> Result<DraftStatus> {
        self.put(&format!("/flow-drafts/{flow_id}"), &DraftChange { flow_data, ..DraftChange::default() }).await
    }

    pub async fn set_gate(&self, flow_id: &str, gate: SuiteChange) -> Result<DraftStatus> {
        let request = SettingsChange { publish_gate: Some(gate), publish_instantly: None };
        self.put(&format!("/flow-drafts/{flow_id}/settings"), &request).await
    }

    pub async fn publish(&self, flow_id: &str, request: &Publish) -> Result<Released> {
        self.post(&format!("/flow-drafts/{flow_id}/publish"), request).await
    }

    pub async fn versions(&self, flow_id: &str) -> Result<VersionHistory> {
        self.get(&format!("/flow-versions/{flow_id}")).await
    }

    pub async fn roll_back(&self, flow_id: &str, sha: &str) -> Result<Released> {
        self.post(&format!("/flow-drafts/{flow_id}/rollback"), &Rollback { sha: sha.to_owned() }).await
    }

    pub async fn connections(&self) -> Result<Vec<ConnectionView>> {
        self.get("/credentials").await
    }

    pub async fn evaluators(&self) -> Result<Vec<EvaluatorView>> {
        self.get("/evaluators").await
    }

    pub async fn create_evaluator(&self, evaluator: &evalgate_core::evaluator::Evaluator) -> Result<EvaluatorView> {
        self.post("/evaluators", evaluator).await
    }

    /// Replaces the rows of the dataset with this name, or creates it. `cases` are JSON Lines.
    pub async fn put_dataset(&self, name: &str, description: &str, cases: &str, prunes: bool) -> Result<DatasetView> {
        let uri = format!("data:application/jsonl;base64,{},filename:cases.jsonl", BASE64_STANDARD.encode(cases));
        let file = FileFields { csv_file: Some(uri), ..FileFields::default() };
        match self.named("/datasets", name, |dataset: &DatasetView| [&dataset.id, &dataset.name]).await? {
            Some(dataset) => self.put(&format!("/datasets/set/{}/rows?keepAdded={}", dataset.id, !prunes), &file).await,
            None => {
                let dataset = DatasetChange { name: Some(name.to_owned()), description: Some(description.to_owned()) };
                self.post("/datasets/set", &NewDataset { dataset, file }).await
            }
        }
    }

    pub async fn put_attachment(&self, attachment: Attachment) -> Result<Attachment> {
        let content = BASE64_STANDARD.encode(attachment.content.unwrap_or_default());
        self.post("/attachments", &NewAttachment { file: attachment.file, content }).await
    }

    /// The hash leaves out the rows that were added on the server.
    pub async fn cases_hash(&self, dataset_id: &str) -> Result<CasesHash> {
        self.get(&format!("/datasets/set/{dataset_id}/hash?withoutAdded=true")).await
    }

    /// Replaces the sources of the knowledge base with this name, or creates it.
    pub async fn put_knowledge(&self, name: &str, sources: Vec<NewSource>) -> Result<BaseView> {
        let change = BaseChange { sources: Some(sources), ..BaseChange::default() };
        match self.named("/knowledge", name, |base: &BaseView| [&base.id, &base.name]).await? {
            Some(base) => self.put(&format!("/knowledge/{}", base.id), &change).await,
            None => self.post("/knowledge", &BaseChange { name: Some(name.to_owned()), ..change }).await,
        }
    }

    pub async fn start_check(&self, flow_id: &str, request: &NewCheck) -> Result<CheckView> {
        self.post(&format!("/flow-drafts/{flow_id}/check"), request).await
    }

    pub async fn estimate_check(&self, flow_id: &str, request: &NewCheck) -> Result<Estimate> {
        self.post(&format!("/flow-drafts/{flow_id}/check/estimate"), request).await
    }

    pub async fn run_suite(&self, flow_id: &str, request: &SuiteRun) -> Result<EvaluationView> {
        self.post(&format!("/flow-suites/{flow_id}/runs"), request).await
    }

    pub async fn estimate_suite(&self, flow_id: &str, request: &SuiteRun) -> Result<Estimate> {
        self.post(&format!("/flow-suites/{flow_id}/estimate"), request).await
    }

    pub async fn start_evaluation(&self, request: &NewEvaluation) -> Result<EvaluationView> {
        self.post("/evaluations", request).await
    }

    /// The run's progress, with its summary once it has ended.
    pub async fn progress(&self, run: &RemoteRun) -> Result<ReportPage> {
        self.get(&run.report_path()).await
    }

    pub async fn results(&self, run: &RemoteRun, from: u64, selection: Selection) -> Result<ReportPage> {
        self.get(&format!("{}?from={from}&notPassed={}", run.report_path(), selection == Selection::NotPassed)).await
    }

    pub async fn stop(&self, run: &RemoteRun) -> Result<()> {
        let (method, path) = match run {
            RemoteRun::Check { flow_id, id } => (Method::DELETE, format!("/flow-drafts/{flow_id}/check/{id}")),
            RemoteRun::Evaluation { id } => (Method::POST, format!("/evaluations/cancel/{id}")),
        };
        self.send::<IgnoredAny>(method, &path, None::<&()>).await.map(drop)
    }

    pub async fn predict(&self, flow_id: &str, request: &Prediction) -> Result<Predicted> {
        self.post(&format!("/prediction/{flow_id}"), request).await
    }

    pub async fn rate(&self, request: &NewFeedback) -> Result<FeedbackView> {
        self.post("/feedback", request).await
    }

    pub async fn keys(&self) -> Result<Vec<KeyView>> {
        self.get("/apikey").await
    }

    pub async fn delete_key(&self, id: &str) -> Result<Deleted> {
        self.send(Method::DELETE, &format!("/apikey/{id}"), None::<&()>).await
    }
}

impl RemoteRun {
    fn report_path(&self) -> String {
        match self {
            Self::Check { flow_id, id } => format!("/flow-drafts/{flow_id}/check/{id}/report"),
            Self::Evaluation { id } => format!("/evaluations/report/{id}"),
        }
    }
}
