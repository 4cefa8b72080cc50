//! The tables of datasets, evaluators and knowledge.

record!(owned Dataset in dataset, "datasets" {
    pub updated: crate::Timestamp,
    pub name: String,
    pub description: String,
    /// Raised by every change to its rows.
    pub revision: i64,
});

record!(DatasetRow in dataset_row, "dataset_rows" {
    pub updated: crate::Timestamp,
    pub dataset_id: String,
    pub sequence: i64,
    /// The id that the user gave the case, if any.
    pub case_id: Option<String>,
    /// The message or execution that it was saved from.
    pub source_id: Option<String>,
    pub origin: Option<crate::Json<serde_json::Value>>,
    pub body: crate::Json<evalgate_core::case::Case>,
});

record!(owned SavedEvaluator in evaluator, "evaluators" {
    pub updated: crate::Timestamp,
    pub body: crate::Json<evalgate_core::evaluator::Evaluator>,
});

record!(owned KnowledgeBase in knowledge_base, "knowledge_bases" {
    pub updated: crate::Timestamp,
    pub name: String,
    pub snapshot_id: String,
});

record!(
    /// Never changes. It outlives its base, since versions and runs name it.
    owned Snapshot in snapshot, "snapshots" {
        pub base_id: String,
        pub hash: String,
        pub splitting: crate::Json<evalgate_core::knowledge::Splitting>,
        /// Each source's name, and the id of its text.
        pub sources: crate::Json<std::collections::BTreeMap<String, String>>,
    }
);

record!(
    /// The text of a source, under its workspace and its hash, so that snapshots share it.
    owned SourceText in source_text, "source_texts" {
        pub text: String,
    }
);

record!(owned Embeddings in embeddings, "embeddings" {
    pub snapshot_id: String,
    /// Stands for a model at one address.
    pub key: String,
    pub vectors: Vec<u8>,
});
