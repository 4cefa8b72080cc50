//! Reads a dataset's rows as the cases that a run asks, and sums up what they hold.

use std::collections::BTreeSet;

use evalgate_core::case::Case;
use evalgate_core::dataset::Ids;
use evalgate_core::hash::Hasher;
use evalgate_core::stage::Stage;
use evalgate_store::{Dataset, Db};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Survey {
    dataset_id: String,
    revision: i64,
    /// Of the cases that are asked, in order.
    pub hash: String,
    pub cases: u64,
    askable: u64,
    /// How many evaluators the cases have of their own, and how many cases have none.
    pub own_evaluators: u64,
    bare_cases: u64,
    /// Of those evaluators, as are the fields below.
    pub needs_judge: bool,
    pub measures_cost: bool,
    pub connections: BTreeSet<String>,
}

impl Survey {
    pub async fn of(db: &Db, dataset: Dataset) -> Result<Self> {
        let mut reader = Reader::new(dataset, None);
        while reader.next(db).await?.is_some() {}
        Ok(reader.finish())
    }

    /// Whether the dataset's rows are untouched since this was made.
    pub fn describes(&self, dataset: &Dataset) -> bool {
        (&self.dataset_id, self.revision) == (&dataset.id, dataset.revision)
    }

    /// A case with no evaluator counts as one Error.
    pub fn scores(&self, shared_evaluators: usize) -> u64 {
        self.own_evaluators
            + if shared_evaluators == 0 { self.bare_cases } else { self.cases * shared_evaluators as u64 }
    }

    pub fn refuse_empty(&self) -> Result<()> {
        if self.askable == 0 { Err(Error::invalid("This dataset has no questions the check can ask.")) } else { Ok(()) }
    }
}

#[derive(Default)]
pub struct Surveyor {
    survey: Survey,
    stage: Option<Stage>,
    ids: Ids,
    hasher: Hasher,
}

impl Surveyor {
    /// Gives the case its id.
    pub fn add(&mut self, case: &mut Case) {
        // An id from an export can equal the one made for an earlier row. Without it, the case gets a free one.
        while self.ids.claim(case).is_err() {
            case.id.clear();
        }
        self.hasher.add(case);
        let survey = &mut self.survey;
        survey.cases += 1;
        survey.askable += u64::from(case.can_be_asked());
        let own = case.evaluators.iter().filter(|it| self.stage.is_none_or(|stage| stage.counts(it))).count() as u64;
        survey.own_evaluators += own;
        survey.measures_cost |= case.evaluators.iter().any(|it| it.measures_cost());
        survey.bare_cases += u64::from(own == 0);
        survey.needs_judge |= case.evaluators.iter().any(|evaluator| evaluator.needs_judge());
        survey.connections.extend(case.evaluators.iter().filter_map(|it| Some(it.model()?.connection.clone())));
    }

    pub fn finish(self) -> Survey {
        Survey { hash: self.hasher.finish(), ..self.survey }
    }
}

pub struct Reader {
    dataset: Dataset,
    from: i64,
    surveyor: Surveyor,
}

impl Reader {
    /// A stage counts only the evaluators that it scores.
    pub fn new(dataset: Dataset, stage: Option<Stage>) -> Self {
        Self { dataset, from: 0, surveyor: Surveyor { stage, ..Surveyor::default() } }
    }

    /// The next page, without the rows that are disabled or empty.
    pub async fn next(&mut self, db: &Db) -> Result<Option<Vec<Case>>> {
        let rows = db.rows_from(&self.dataset, self.from).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.from = last.sequence + 1;
        let mut cases: Vec<Case> =
            rows.into_iter().map(|row| row.body.0).filter(|case| case.enabled && !case.is_empty()).collect();
        cases.iter_mut().for_each(|case| self.surveyor.add(case));
        Ok(Some(cases))
    }

    pub fn finish(self) -> Survey {
        Survey { dataset_id: self.dataset.id, revision: self.dataset.revision, ..self.surveyor.finish() }
    }
}
