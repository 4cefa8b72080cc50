//! Reads a dataset's rows as the cases that a run asks, and sums up what they hold.

use evalgate_core::case::Case;
use evalgate_core::dataset::Ids;
use evalgate_core::stage::Stage;
use evalgate_engine::planner::{self, Surveyor};
use evalgate_store::{Dataset, Db};
use serde::{Deserialize, Serialize};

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
    pub async fn of(db: &Db, dataset: Dataset) -> Result<Self> {
        let mut reader = Reader::new(dataset, None);
        while reader.next(db).await?.is_some() {}
        Ok(reader.finish())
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
    ids: Ids,
    surveyor: Surveyor,
}

impl Reader {
    /// A stage counts only the evaluators that it scores.
    pub fn new(dataset: Dataset, stage: Option<Stage>) -> Self {
        Self { dataset, from: 0, ids: Ids::default(), surveyor: Surveyor::new(stage) }
    }

    /// The next page, without the rows that are disabled or empty.
    pub async fn next(&mut self, db: &Db) -> Result<Option<Vec<Case>>> {
        let rows = db.rows_from(&self.dataset, self.from).await?;
        let Some(last) = rows.last() else { return Ok(None) };
        self.from = last.sequence + 1;
        let mut cases: Vec<Case> =
            rows.into_iter().map(|row| row.body.0).filter(|case| case.enabled && !case.is_empty()).collect();
        add_all(&mut self.surveyor, &mut self.ids, &mut cases);
        Ok(Some(cases))
    }

    pub fn finish(self) -> Survey {
        Survey { dataset_id: self.dataset.id, revision: self.dataset.revision, found: self.surveyor.finish() }
    }
}
