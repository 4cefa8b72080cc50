//! Every route, with the service that it calls.

use std::convert::identity;

use axum::Json;
use utoipa::openapi::path::HttpMethod::{Delete, Get, Patch, Post, Put};

use super::describe::Api;
use super::extract::{Body, Id, Params, Part};
use super::reply::Accepted;
use super::uploads;
use super::{auth, openai, otlp, prediction};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::services::applications::{self, submissions};
use crate::services::datasets::{self, attachments, from_failures, from_ratings, from_traffic, rows};
use crate::services::evaluations::{self, results, start};
use crate::services::flows::{self, drafts, versions};
use crate::services::reviews::{self, labels};
use crate::services::team::{accounts, keys, links, members, roles, workspaces};
use crate::services::traffic::{self, erasing, feedback, history};
use crate::services::{
    audit, challenges, checks, connections, consequences, estimates, evaluators, gate, knowledge, live_scoring,
    schedules, traces, usage,
};

/// A line is `METHOD "path" operationId "summary" => service(what it takes after the app and the actor)`. The reply is JSON, unless
/// `as` names another wrapper.
macro_rules! services {
    ($api:ident: $($method:ident $path:literal $id:ident $summary:literal => $($service:ident)::+($($taken:ident),*) $(as $wrapper:expr)?;)*) => {$(
        let handler = |app: App, who: Actor, $($taken: extractor!($taken)),*| async move {
            $($service)::+(&app, &who, $(argument!($taken $taken)),*).await.map(wrapper!($($wrapper)?))
        };
        $api.add($method, $path, stringify!($id), $summary, handler);
    )*};
}

macro_rules! extractor {
    (id) => { Id };
    (part) => { Part };
    (query) => { Params<_> };
    (paging) => { Params<_> };
    (body) => { Body<_> };
}

macro_rules! argument {
    (id $value:ident) => {
        &$value.0
    };
    (part $value:ident) => {
        &$value.0
    };
    ($other:ident $value:ident) => {
        $value.0
    };
}

macro_rules! wrapper {
    () => {
        Json
    };
    ($wrapper:expr) => {
        $wrapper
    };
}

/// A tag, and what adds its routes.
type Group = (&'static str, fn(&mut Api));

pub fn all() -> Api {
    let mut api = Api::default();
    let groups: [Group; 11] = [
        ("Server", server),
        ("Team", team),
        ("Connections and knowledge", resources),
        ("Flows", served_flows),
        ("Releases", releases),
        ("Applications", outside_applications),
        ("Traffic", live_traffic),
        ("Test sets", test_sets),
        ("Evaluations", runs),
        ("Reviews", judge_reviews),
        ("Deleting", deletions),
    ];
    for (tag, add) in groups {
        api.tag = tag;
        add(&mut api);
    }
    api
}

fn server(api: &mut Api) {
    api.add(Get, "/ping", "ping", "Answers `pong`", || async { "pong" });
    api.add(Get, "/health", "getHealth", "Whether the server can reach its database", super::health);
    api.add(Get, "/openapi.json", "getOpenApi", "This document", super::openapi);
}

fn team(api: &mut Api) {
    api.add(Post, "/auth/login", "signIn", "Sign in", auth::sign_in);
    api.add(Post, "/auth/accept", "acceptLink", "Use the set-up link or an invitation", auth::accept);
    api.add(Post, "/auth/link", "describeLink", "What a one-time link is for", auth::describe_link);
    api.add(Post, "/auth/enter", "enterByLink", "Use a link that signs in", auth::enter);
    api.add(Get, "/auth/session", "getSession", "Who is signed in, if anyone", auth::session);
    api.add(Post, "/auth/logout", "signOut", "Sign out", auth::sign_out);
    api.add(Put, "/auth/password", "changePassword", "Change your password", auth::change_password);
    services! { api:
        Get "/auth/me" getMe "Who you are, and what you may do" => accounts::me();
        Put "/auth/workspace" switchWorkspace "Switch to another workspace" => accounts::switch(body);
        Get "/workspaces" listWorkspaces "List your workspaces" => workspaces::list(paging);
        Post "/workspaces" createWorkspace "Create a workspace" => workspaces::create(body);
        Put "/workspaces/{id}" updateWorkspace "Rename a workspace, or set its judge" => workspaces::update(id, body);
        Delete "/workspaces/{id}" deleteWorkspace "Delete a workspace" => workspaces::delete(id);
        Get "/members" listMembers "List members" => members::list(paging);
        Put "/members/{id}" updateMember "Give a member another role" => members::update(id, body);
        Delete "/members/{id}" removeMember "Remove a member" => members::remove(id, query);
        Get "/invitations" listInvitations "List open invitations" => links::list(paging);
        Post "/invitations" createInvitation "Invite someone" => links::invite(body);
        Delete "/invitations/{id}" revokeInvitation "Revoke an invitation" => links::revoke(id);
        Get "/roles" listRoles "List roles" => roles::list(paging);
        Post "/roles" createRole "Create a role" => roles::create(body);
        Put "/roles/{id}" updateRole "Change a role" => roles::update(id, body);
        Delete "/roles/{id}" deleteRole "Delete a role" => roles::delete(id);
        Get "/apikey" listApiKeys "List API keys" => keys::list(paging);
        Post "/apikey" createApiKey "Create an API key" => keys::create(body);
        Put "/apikey/{id}" updateApiKey "Change an API key" => keys::update(id, body);
        Delete "/apikey/{id}" deleteApiKey "Delete an API key" => keys::delete(id);
        Get "/usage" getUsage "Read usage, and the budget" => usage::read(query);
        Put "/usage/budget" setBudget "Set the budget" => usage::set_budget(body);
        Get "/audit" listAuditEntries "Read the audit log" => audit::list(paging) as identity;
    }
}

fn resources(api: &mut Api) {
    api.add(Post, "/knowledge", "createKnowledgeBase", "Create a knowledge base", uploads::create_base);
    api.add(Put, "/knowledge/{id}", "updateKnowledgeBase", "Change its sources", uploads::update_base);
    services! { api:
        Get "/credentials" listConnections "List connections" => connections::list(paging);
        Post "/credentials" createConnection "Create a connection" => connections::create(body);
        Get "/credentials/{id}" getConnection "Read a connection" => connections::read(id);
        Put "/credentials/{id}" updateConnection "Change a connection" => connections::update(id, body);
        Delete "/credentials/{id}" deleteConnection "Delete a connection" => connections::delete(id);
        Post "/credentials/{id}/test" testConnection "Test a connection" => connections::probe::test(id, body);
        Put "/credentials/{id}/shares" shareConnection "Share a connection" => connections::sharing::share(id, body);
        Get "/knowledge" listKnowledgeBases "List knowledge bases" => knowledge::list(paging);
        Get "/knowledge/{id}" getKnowledgeBase "Read a knowledge base" => knowledge::read(id);
        Delete "/knowledge/{id}" deleteKnowledgeBase "Delete a knowledge base" => knowledge::delete(id);
        Get "/knowledge/{id}/snapshots" listSnapshots "List its snapshots" => knowledge::snapshots(id, paging) as identity;
        Get "/knowledge/{id}/source" getSource "Read one of its sources" => knowledge::source(id, query);
        Get "/knowledge/{id}/search" searchKnowledgeBase "Search it" => knowledge::search(id, query);
    }
}

fn served_flows(api: &mut Api) {
    services! { api:
        Get "/chatflows" listFlows "List flows" => flows::list(query, paging);
        Post "/chatflows" createFlow "Create a flow" => flows::create(body);
        Post "/chatflows/parse" parseFlow "Check a definition, and write it as YAML" => flows::editor::parse(body);
        Get "/chatflows/{id}" getFlow "Read a flow" => flows::read(id);
        Put "/chatflows/{id}" updateFlow "Change a flow" => flows::update(id, body);
        Delete "/chatflows/{id}" deleteFlow "Delete a flow" => flows::delete(id);
        Post "/pipelines/{id}/run" runPipeline "Run a pipeline, and fill its knowledge base"
            => knowledge::pipelines::run(id);
        Get "/flow-stages/{id}" listStages "List the stages that can be compared"
            => evaluations::stages::list(id, query);
        Get "/flow-suites/{id}/runs" listSuiteRuns "List the runs of a flow's suite"
            => evaluations::list_suite_runs(id, paging) as identity;
        Post "/flow-suites/{id}/runs" runSuite "Run a flow's suite on a version" => start::run_suite(id, body);
        Post "/flow-suites/{id}/estimate" estimateSuite "Estimate what running its suite takes"
            => estimates::of_suite(id, body);
        Get "/flow-suites/{id}/challenge" getChallenge "How bad answers would do against its rules"
            => challenges::by_rules(id);
        Post "/flow-suites/{id}/challenge" challengeJudges "The same on a few cases, with its judges asked too"
            => challenges::with_judges(id);
        Get "/flow-schedules/{id}" listSchedules "List a flow's schedules" => schedules::list(id, paging);
        Post "/flow-schedules/{id}" createSchedule "Schedule a flow's suite" => schedules::create(id, body);
        Put "/flow-schedules/{id}/{scheduleId}" updateSchedule "Change a schedule" => schedules::update(id, part, body);
        Delete "/flow-schedules/{id}/{scheduleId}" deleteSchedule "Delete a schedule" => schedules::delete(id, part);
    }
}

fn releases(api: &mut Api) {
    services! { api:
        Get "/flow-drafts/{id}" getDraft "Read the draft and the gate" => drafts::read(id);
        Put "/flow-drafts/{id}" saveDraft "Save the draft" => drafts::save(id, body);
        Delete "/flow-drafts/{id}" discardDraft "Discard the draft" => drafts::discard(id);
        Put "/flow-drafts/{id}/settings" updateFlowSettings "Change the suite, the gate or Publish instantly"
            => flows::settings::update(id, body);
        Post "/flow-drafts/{id}/chat" tryDraft "Try the draft" => traffic::prediction::try_draft(id, body);
        Post "/flow-drafts/{id}/publish" publishDraft "Publish the draft" => drafts::publish(id, body);
        Post "/flow-drafts/{id}/rollback" rollBack "Go back to a version that was Live" => versions::rollback(id, body);
        Get "/flow-drafts/{id}/attempts" listAttempts "List the attempts on the gate"
            => gate::attempts::list(id, paging) as identity;
        Get "/flow-drafts/{id}/check" getCheckOverview "What a check would ask, and the latest one"
            => checks::overview(id);
        Post "/flow-drafts/{id}/check" startCheck "Start a check" => checks::start(id, body) as Accepted;
        Post "/flow-drafts/{id}/check/estimate" estimateCheck "Estimate what a check takes"
            => estimates::of_check(id, body);
        Get "/flow-drafts/{id}/check/history" listQuestions "List questions to pick from"
            => checks::questions::history(id, query);
        Get "/flow-drafts/{id}/check/{checkId}" getCheck "Read a check" => checks::read(id, part, query, paging);
        Delete "/flow-drafts/{id}/check/{checkId}" stopCheck "Stop a check" => checks::stop(id, part);
        Get "/flow-drafts/{id}/check/{checkId}/report" getCheckReport "Read a check's report in pieces"
            => checks::report(id, part, query);
        Get "/flow-versions/{id}" listVersions "List versions" => versions::list(id, paging) as identity;
        Get "/flow-versions/{id}/{sha}" getVersion "Read a version" => versions::read(id, part);
        Get "/flow-versions/{id}/{sha}/diff" diffVersion "What a version, or `draft`, changed"
            => versions::diff(id, part, query);
        Post "/flow-versions/{id}/{sha}/restore" restoreVersion "Open a version as the draft"
            => versions::restore(id, part, body);
        Post "/flow-versions/{id}/{sha}/promote" promoteVersion "Copy a version to another flow"
            => versions::promote(id, part, body);
    }
}

fn outside_applications(api: &mut Api) {
    api.add(Post, "/v1/traces", "exportTraces", "Take in spans, as OTLP over HTTP", otlp::export);
    let path = "/applications/{id}/attempts/{runId}/answers";
    api.add(Post, path, "submitAnswers", "Submit an application's answers", uploads::add_answers);
    services! { api:
        Get "/applications/{id}/revisions" listRevisions "List the revisions that were checked" => applications::revisions(id, query, paging) as identity;
        Post "/applications/{id}/publish" publishRevision "Make a revision Live, if its gate allows" => applications::publish(id, body);
        Post "/applications/{id}/attempts" beginAttempt "Record an attempt of a revision" => submissions::begin(id, body);
        Get "/applications/{id}/attempts/{runId}/cases" listAttemptCases "Read its cases, without their checks" => submissions::cases(id, part, query);
        Post "/applications/{id}/attempts/{runId}/seal" sealAttempt "Say that all answers are in" => submissions::seal(id, part);
        Get "/applications/{id}/attempts/{runId}/answers" listAttemptAnswers "Read what its programs need, once it is sealed" => submissions::answers(id, part, query);
        Post "/applications/{id}/attempts/{runId}/scores" submitScores "Submit the scores of its programs" => submissions::add_scores(id, part, body);
        Post "/applications/{id}/attempts/{runId}/grade" gradeAttempt "Have the server grade it" => submissions::grade(id, part);
        Delete "/applications/{id}/attempts/{runId}" stopAttempt "Stop an attempt" => submissions::stop(id, part);
        Get "/traces" listTraces "List an application's traces" => traces::list(query, paging) as identity;
        Get "/traces/{id}" getTrace "Read a trace" => traces::read(id);
    }
}

fn live_traffic(api: &mut Api) {
    api.add(Post, "/prediction/{id}", "predict", "Ask a flow", prediction::predict);
    api.add(Get, "/chatflows-streaming/{id}", "getStreaming", "Whether a flow streams", prediction::is_streaming);
    api.add(Post, "/webhook/{id}", "callWebhook", "Start a flow by its webhook", prediction::webhook);
    api.add(
        Post,
        "/v1/chat/completions",
        "createChatCompletion",
        "Ask a flow as if it were a model of OpenAI's",
        openai::chat::complete,
    );
    api.add(Post, "/v1/responses", "createResponse", "Ask a flow by the Responses API", openai::responses::create);
    api.add(Get, "/v1/models", "listModels", "List flows as models", openai::models);
    api.add(Get, "/v1/models/{id}", "getModel", "Read a flow as a model", openai::model);
    let rate =
        |app: App, caller: Caller, body: Body<_>| async move { feedback::create(&app, caller, body.0).await.map(Json) };
    api.add(Post, "/feedback", "createFeedback", "Rate an answer", rate);
    let change = |app: App, caller: Caller, id: Id, body: Body<_>| async move {
        feedback::update(&app, caller, &id.0, body.0).await.map(Json)
    };
    api.add(Put, "/feedback/{id}", "updateFeedback", "Change the rating with this id", change);
    services! { api:
        Get "/feedback/{id}" listFeedback "List the ratings of the flow with this id"
            => feedback::list(id, query, paging) as identity;
        Get "/chatmessage/{id}" listMessages "List a flow's messages" => history::messages(id, query, paging) as identity;
        Get "/chatmessage/{id}/search" searchMessages "Search a flow's messages, a stretch at a time"
            => traffic::search::search(id, query, paging);
        Delete "/chatmessage/{id}" deleteMessages "Delete a flow's messages" => erasing::delete_messages(id, query);
        Get "/flow-scoring/{id}" getLiveScoring "Read live scoring, with each version's rate"
            => live_scoring::results::read(id, query);
        Put "/flow-scoring/{id}" setLiveScoring "Choose how live answers are scored" => live_scoring::update(id, body);
        Get "/flow-scoring/{id}/failures" listLiveFailures "List the live answers that failed"
            => live_scoring::results::failures(id, query, paging);
        Get "/executions/{id}" listExecutions "List a flow's executions" => history::executions(id, query, paging) as identity;
        Get "/executions/{id}/{executionId}" getExecution "Read an execution" => history::execution(id, part);
    }
}

fn test_sets(api: &mut Api) {
    api.add(Post, "/datasets/set", "createDataset", "Create a dataset, perhaps from a file", uploads::create_dataset);
    api.add(Post, "/datasets/rows", "addRows", "Add a row, or a file's rows", uploads::add_rows);
    api.add(Put, "/datasets/set/{id}/rows", "replaceRows", "Replace all rows with a file's", uploads::replace_rows);
    api.add(Post, "/datasets/preview", "previewDataset", "Show how a file would be read", uploads::preview);
    api.add(Post, "/attachments", "createAttachment", "Upload an image or a PDF", uploads::create_attachment);
    services! { api:
        Get "/datasets" listDatasets "List datasets" => datasets::list(paging) as identity;
        Get "/datasets/example" getExampleDataset "Download the example format"
            => datasets::example() as identity;
        Get "/datasets/set/{id}" getDataset "Read a dataset and its rows" => datasets::read(id, paging) as identity;
        Put "/datasets/set/{id}" updateDataset "Change a dataset" => datasets::update(id, body);
        Delete "/datasets/set/{id}" deleteDataset "Delete a dataset" => datasets::delete(id);
        Get "/datasets/set/{id}/hash" hashDataset "Hash the cases that a run would ask" => datasets::hash(id, query);
        Get "/datasets/set/{id}/export" exportDataset "Export a dataset"
            => datasets::export(id, query) as identity;
        Get "/attachments/{id}" getAttachment "Download an attachment by its hash" => attachments::read(id) as identity;
        Put "/datasets/rows/{id}" updateRow "Change a row" => rows::update(id, body);
        Delete "/datasets/rows/{id}" deleteRow "Delete a row" => rows::delete(id);
        Patch "/datasets/rows" deleteRows "Delete rows" => rows::delete_many(body);
        Post "/datasets/reorder" reorderRows "Reorder rows" => rows::reorder(body);
        Post "/datasets/from-questions" createDatasetFromQuestions "Save picked questions as a dataset"
            => from_traffic::from_questions(body);
        Post "/datasets/rows/from-message" addRowFromMessage "Save an answer as a row"
            => from_traffic::from_message(body);
        Post "/datasets/rows/from-execution" addRowFromExecution "Save an execution as a row"
            => from_traffic::from_execution(body);
        Post "/datasets/rows/from-trace" addRowFromTrace "Save a trace as a row" => from_traffic::from_trace(body);
        Post "/datasets/rows/from-ratings" addRowsFromRatings "Count rated answers, or save them as rows"
            => from_ratings::from_ratings(body);
        Post "/datasets/rows/from-failures" addRowsFromFailures "Save the live answers that failed as rows"
            => from_failures::from_failures(body);
        Get "/evaluators" listEvaluators "List evaluators" => evaluators::list(paging) as identity;
        Post "/evaluators" createEvaluator "Create an evaluator" => evaluators::create(body);
        Get "/evaluators/samples" listSampleEvaluators "List the ready-made model evaluators"
            => evaluators::list_samples();
        Post "/evaluators/try" tryEvaluator "Try an evaluator on an answer" => evaluators::trial::try_out(body);
        Get "/evaluators/{id}" getEvaluator "Read an evaluator" => evaluators::read(id);
        Put "/evaluators/{id}" updateEvaluator "Change an evaluator" => evaluators::update(id, body);
        Delete "/evaluators/{id}" deleteEvaluator "Delete an evaluator" => evaluators::delete(id);
    }
}

fn runs(api: &mut Api) {
    api.add(
        Get,
        "/evaluations/events/{id}",
        "followEvaluation",
        "Follow an evaluation's progress",
        super::follow_evaluation,
    );
    api.add(
        Post,
        "/evaluations/uploads",
        "beginUpload",
        "Begin to send a run of the command line",
        uploads::begin_upload,
    );
    api.add(
        Post,
        "/evaluations/uploads/{id}/cases",
        "uploadCases",
        "Send some of its cases",
        uploads::add_uploaded_cases,
    );
    services! { api:
        Post "/evaluations/uploads/{id}/finish" finishUpload "List the run that was sent" => evaluations::uploads::finish(id);
        Get "/evaluations" listEvaluations "List evaluations" => evaluations::list(query, paging) as identity;
        Post "/evaluations" startEvaluation "Start an evaluation" => start::create(body);
        Post "/evaluations/estimate" estimateEvaluation "Estimate what an evaluation takes"
            => estimates::of_evaluation(body);
        Patch "/evaluations" deleteEvaluations "Delete evaluations" => evaluations::delete_many(body);
        Get "/evaluations/compare" compareEvaluations "Compare evaluation B with A" => results::compare(query);
        Get "/evaluations/{id}" getEvaluation "Read an evaluation and its results" => results::read(id, query, paging);
        Delete "/evaluations/{id}" deleteEvaluation "Delete an evaluation" => evaluations::delete(id);
        Post "/evaluations/cancel/{id}" cancelEvaluation "Cancel an evaluation" => evaluations::cancel(id);
        Post "/evaluations/resume/{id}" resumeEvaluation "Finish an evaluation, and try its Errors again"
            => start::resume(id);
        Post "/evaluations/run-again/{id}" runEvaluationAgain "Run it again, as a new version" => start::run_again(id);
        Post "/evaluations/run-again/{id}/estimate" estimateRunningAgain "Estimate what that takes"
            => estimates::of_running_again(id);
        Post "/evaluations/regrade/{id}" regradeEvaluation "Score its stored answers with other evaluators"
            => start::regrade(id, body);
        Post "/evaluations/regrade/{id}/estimate" estimateRegrade "Estimate what that takes"
            => estimates::of_regrade(id, body);
        Get "/evaluations/versions/{id}" listEvaluationVersions "List its versions" => evaluations::list_versions(id);
        Get "/evaluations/is-outdated/{id}" getOutdatedParts "What has changed since it ran"
            => evaluations::is_outdated(id);
        Get "/evaluations/grid/{id}" getEvaluationGrid "Read it as a grid of cases by variants"
            => evaluations::grid::read(id, query);
        Get "/evaluations/report/{id}" getEvaluationReport "Read its report in pieces" => results::report(id, query);
        Get "/evaluations/export/{id}" exportEvaluation "Export its report"
            => results::export(id, query) as identity;
    }
}

fn judge_reviews(api: &mut Api) {
    api.add(
        Post,
        "/evaluators/{id}/labels/import",
        "importLabels",
        "Import labels from a file",
        uploads::import_labels,
    );
    services! { api:
        Get "/evaluators/{id}/queue" drawReviewQueue "Draw answers to review, without their verdicts"
            => reviews::queue::draw(id, query);
        Get "/evaluators/{id}/labels" listLabels "List a judge's labels" => labels::list(id, query, paging);
        Get "/evaluators/{id}/labels/export" exportLabels "Export a judge's labels, as a file that can be imported"
            => labels::export(id) as identity;
        Post "/evaluators/{id}/labels" giveLabel "Label an answer of the queue" => labels::give(id, body);
        Delete "/evaluators/{id}/labels/{labelId}" deleteLabel "Delete a label" => labels::delete(id, part);
        Get "/evaluators/{id}/calibration" getCalibration "How a judge does against its labels"
            => reviews::calibration(id);
        Post "/evaluators/{id}/calibration" measureJudge "Measure it on the labels that it has no verdict for"
            => reviews::measure(id);
        Get "/evaluations/corrected/{id}" getCorrectedRates "Each judge's pass rate, corrected by its labels"
            => reviews::corrected::read(id);
    }
}

fn deletions(api: &mut Api) {
    services! { api:
        Get "/workspaces/{id}/deletion" previewWorkspaceDeletion "What deleting a workspace would do"
            => consequences::of_workspace(id);
        Get "/members/{id}/deletion" previewMemberRemoval "What removing a member would do"
            => consequences::of_member(id);
        Get "/apikey/{id}/deletion" previewApiKeyDeletion "What deleting an API key would do"
            => consequences::of_key(id);
        Get "/credentials/{id}/deletion" previewConnectionDeletion "What deleting a connection would do"
            => consequences::of_connection(id);
        Get "/knowledge/{id}/deletion" previewKnowledgeBaseDeletion "What deleting a knowledge base would do"
            => consequences::of_knowledge(id);
        Get "/chatflows/{id}/deletion" previewFlowDeletion "What deleting a flow would do" => consequences::of_flow(id);
        Get "/datasets/set/{id}/deletion" previewDatasetDeletion "What deleting a dataset would do"
            => consequences::of_dataset(id);
        Get "/evaluators/{id}/deletion" previewEvaluatorDeletion "What deleting an evaluator would do"
            => consequences::of_evaluator(id);
    }
}
