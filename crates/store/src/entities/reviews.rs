//! The tables of labels, and of the scores of live answers.

record!(
    /// Someone's word on whether an answer should pass an evaluator.
    owned Label in label, "labels" {
        pub evaluator_id: String,
        /// From `Judged::key`.
        pub key: String,
        pub is_right: bool,
        pub author: String,
        /// The evaluation that it was reviewed in. None if it came from a file.
        pub run_id: Option<String>,
        pub body: crate::Json<evalgate_core::calibration::Judged>,
    }
);

record!(
    /// What one judge made of a labelled answer.
    owned LabelScore in label_score, "label_scores" {
        pub label_id: String,
        /// Stands for a rubric, with the model that applies it.
        pub judge: String,
        pub result: String,
        pub body: crate::Json<evalgate_core::score::Score>,
    }
);

record!(
    /// Asks for the labels of the evaluator with this id to be judged. Whoever takes it up moves `due` on.
    owned Measurement in measurement, "measurements" {
        pub due: crate::Timestamp,
    }
);

record!(
    /// How the live answers of the flow with this id are scored.
    owned LiveScoring in live_scoring, "live_scorings" {
        pub percent: i32,
        pub evaluator_ids: crate::Json<Vec<String>>,
    }
);

record!(
    /// The recording with this id was drawn for scoring.
    owned LiveScore in live_score, "live_scores" {
        pub flow_id: String,
        pub version_sha: String,
        /// None once it is done with. Whoever takes it up moves it on.
        pub due: Option<crate::Timestamp>,
        /// Stands for the evaluators that scored it.
        pub evaluators: String,
        /// `Pass`, `Fail` or `Error`. None while it waits, and if the budget left no room for it.
        pub result: Option<String>,
        pub scores: crate::Json<Vec<evalgate_core::score::Score>>,
    }
);
