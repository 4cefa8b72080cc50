//! The requests and replies that the command line shares with the server. They follow the HTTP API, and gain fields
//! with it.

pub use crate::api::prediction::{Predicted, SourceDocument, SourceMetadata};
pub use crate::api::reply::ErrorBody;
pub use crate::error::ErrorCode;
pub use crate::permissions::Permission;
pub use crate::services::Deleted;
pub use crate::services::applications::wire::{
    AnsweredCase, Answers, AnswersPage, CasesPage, GivenScore, NewAttempt, NumberedCase, OpenAttempt, ProgramScores,
    ScoredRepeat, SubmittedAnswer,
};
pub use crate::services::applications::{PublishRevision, RevisionView};
pub use crate::services::catalog::{FlowType, RunKind, Suite};
pub use crate::services::checks::NewCheck;
pub use crate::services::checks::view::{
    BothScores, CheckCase, CheckComparison, CheckSide, CheckStatus, CheckSummary, CheckVerdict, CheckView, FlipGroup,
    SideScore, SideScores,
};
pub use crate::services::connections::ConnectionView;
pub use crate::services::datasets::attachments::NewAttachment;
pub use crate::services::datasets::upload::FileFields;
pub use crate::services::datasets::{CasesHash, DatasetChange, DatasetView};
pub use crate::services::evaluations::start::{NewEvaluation, SuiteRun};
pub use crate::services::evaluations::uploads::{
    NewUpload, UploadState, UploadedCase, UploadedCases, UploadedExecution,
};
pub use crate::services::evaluations::{EvaluationStatus, EvaluationView};
pub use crate::services::evaluators::{EvaluatorFields, EvaluatorView};
pub use crate::services::flows::drafts::{
    DraftChange, DraftStatus, DraftView, LastPublished, Override, Publish, Released, SaveMode,
};
pub use crate::services::flows::editor::{FlowText, ParsedFlow, ProblemView};
pub use crate::services::flows::release::{Overridden, ReleaseKind};
pub use crate::services::flows::settings::{SettingsChange, SuiteChange};
pub use crate::services::flows::versions::{Rollback, VersionHistory, VersionView};
pub use crate::services::flows::{FlowChange, FlowView};
pub use crate::services::gate::GateView;
pub use crate::services::gate::attempts::{AttemptState, GateOutcome, GateResult};
pub use crate::services::knowledge::sources::NewSource;
pub use crate::services::knowledge::{BaseChange, BaseView, SnapshotView};
pub use crate::services::runs::report::ReportPage;
pub use crate::services::team::keys::KeyView;
pub use crate::services::traffic::feedback::{FeedbackView, NewFeedback, Rating};
pub use crate::services::traffic::prediction::{HistoryItem, OverrideConfig, Prediction};
