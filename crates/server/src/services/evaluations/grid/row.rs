//! One case of the grid, with a cell for each variant.

use evalgate_core::execution::Execution;
use evalgate_core::reducer::Reducer;
use evalgate_core::report::CaseResults;
use evalgate_core::score::Outcome;
use evalgate_core::text;
use serde::Serialize;
use utoipa::ToSchema;

const SHOWN_CHARACTERS: usize = 500;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = GridRow)]
pub struct Row {
    position: u64,
    case_id: String,
    /// Its variables as JSON, if it has nothing else. Texts end after 500 characters.
    input: String,
    expected: Option<String>,
    /// A cell is null for a variant that has not finished this case.
    pub cells: Vec<Option<Cell>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = GridCell)]
pub struct Cell {
    /// The result covers all the case's repeats.
    pub result: Outcome,
    pub flaky: bool,
    /// `output` and `latencyMs` come from the repeat that best shows the result.
    output: Option<String>,
    /// Why an execution broke, or an evaluator gave an Error.
    error: Option<String>,
    latency_ms: u64,
    /// A judge's samples did not agree.
    disagreed: bool,
}

impl Row {
    pub fn new(results: &CaseResults, reducer: &Reducer) -> Self {
        Self {
            position: results.position,
            case_id: results.case.id.clone(),
            input: clipped(&results.case.question()),
            expected: results.case.expected.as_deref().map(clipped),
            cells: (0..results.variants.len()).map(|variant| Cell::new(results, variant, reducer)).collect(),
        }
    }
}

impl Cell {
    fn new(results: &CaseResults, variant: usize, reducer: &Reducer) -> Option<Self> {
        let outcomes = results.outcomes(variant);
        let shown = results.representative(variant, reducer)?;
        let repeats = || results.variants[variant].iter().map(|(_, execution)| execution);
        Some(Self {
            result: reducer.outcome(&outcomes)?,
            flaky: results.is_flaky(variant),
            output: shown.output.as_deref().map(clipped),
            error: error_of(shown).or_else(|| repeats().find_map(error_of)).map(clipped),
            latency_ms: shown.latency_ms,
            disagreed: repeats().flat_map(|execution| &execution.scores).any(|score| score.disagreed == Some(true)),
        })
    }
}

pub fn error_of(execution: &Execution) -> Option<&str> {
    let of_score = || execution.scores.iter().find(|score| score.result == Outcome::Error)?.message.as_deref();
    execution.failure.as_ref().map(|failure| failure.message.as_str()).or_else(of_score)
}

fn clipped(whole: &str) -> String {
    text::clip(whole, SHOWN_CHARACTERS).into_owned()
}
