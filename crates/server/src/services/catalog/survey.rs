//! Reads a dataset's rows as the cases that a run asks, and sums up what they hold.

use evalgate_core::case::Case;
use evalgate_core::dataset::Ids;
use evalgate_core::stage::Stage;
use evalgate_engine::planner::{self, Surveyor};
use evalgate_store::{Dataset, Db, Timestamp};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::{Error, Result};

/// The planner's survey of a dataset at one revision.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Survey {
    dataset_id: String,
    revision: i64,
    #[serde(flatten)]
    pub found: planner::Survey,
}

impl Survey {
    /// Reading a large dataset takes seconds, so ask for its survey before beginning a transaction that needs it.
    pub async fn of(app: &App, db: &Db, dataset: Dataset) -> Result<Self> {
        let key = format!("{} {} {}", dataset.id, dataset.revision, dataset.updated.0);
        Ok(Self::clone(&*app.surveys.get(&key, Reader::new(dataset, None).survey(db)).await?))
    }

    /// Whether the dataset's rows are untouched since this was made.
    pub fn describes(&self, dataset: &Dataset) -> bool {
        (&self.dataset_id, self.revision) == (&dataset.id, dataset.revision)
    }

    /// Surveys questions that are in no dataset, and gives each its id.
    pub fn of_questions(questions: &mut [Case]) -> Self {
        let mut surveyor = Surveyor::default();
        add_all(&mut surveyor, &mut Ids::default(), questions);
        Self { found: surveyor.finish(), ..Self::default() }
    }

    pub fn refuse_empty(&self) -> Result<()> {
        if self.found.askable == 0 {
            Err(Error::invalid("This dataset has no questions the check can ask."))
        } else {
            Ok(())
        }
    }
}

/// Surveys only the rows that came with the dataset's file.
pub async fn survey_of_imported(db: &Db, dataset: Dataset) -> Result<planner::Survey> {
    let created = Some(db.time_of_import(&dataset).await?.unwrap_or(Timestamp(0)));
    Ok(Reader { created, ..Reader::new(dataset, None) }.survey(db).await?.found)
}

fn add_all(surveyor: &mut Surveyor, ids: &mut Ids, cases: &mut [Case]) {
    for case in cases {
        // An id from an export can equal the one made for an earlier row. Without it, the case gets a free one.
        while ids.claim(case).is_err() {
            case.id.clear();
        }
        surveyor.add(case);
    }
}

pub struct Reader {
    dataset: Dataset,
    from: i64,
    /// Only the rows that were created at this time are read.
    created: Option<Timestamp>,
    ids: Ids,
    surveyor: Surveyor,
}

impl Reader {
    /// A stage counts only the evaluators that it scores.
    pub fn new(dataset: Dataset, stage: Option<Stage>) -> Self {
        Self { dataset, from: 0, created: None, ids: Ids::default(), surveyor: Surveyor::new(stage) }
    }

    /// The next page, without the rows that are disabled or empty.
    pub async fn next(&mut self, db: &Db) -> Result<Option<Vec<Case>>> {
        let rows = db.rows_from(&self.dataset, self.from).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.from = last.sequence + 1;
        let rows = rows.into_iter().filter(|row| self.created.is_none_or(|created| created == row.created));
        let mut cases: Vec<Case> = rows.map(|row| row.body.0).filter(|case| case.enabled && !case.is_empty()).collect();
        add_all(&mut self.surveyor, &mut self.ids, &mut cases);
        Ok(Some(cases))
    }

    async fn survey(mut self, db: &Db) -> Result<Survey> {
        while self.next(db).await?.is_some() {}
        Ok(self.finish())
    }

    pub fn finish(self) -> Survey {
        Survey { dataset_id: self.dataset.id, revision: self.dataset.revision, found: self.surveyor.finish() }
    }
}
