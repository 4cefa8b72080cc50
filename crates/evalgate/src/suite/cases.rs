//! Where a suite's cases are, and reading them from there as often as is needed.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;

use evalgate_core::Problem;
use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Format, Ids, Options};
use evalgate_core::document::{Kind, Node};
use evalgate_core::evaluator::Sampling;

use super::Document;
use super::written::DatasetFile;
use crate::exit::Refusal;

#[derive(Clone)]
pub struct Cases {
    /// The file that holds them, which may be the suite.
    pub path: PathBuf,
    source: Source,
    /// The settings of the suite's judge, for the cases' own evaluators.
    pub(super) judge: Sampling,
}

#[derive(Clone)]
enum Source {
    Inline(Vec<Node>),
    File(Box<Options>),
}

impl Cases {
    pub fn of_file(path: PathBuf, options: Options) -> Self {
        Self { path, source: Source::File(Box::new(options)), judge: Sampling::default() }
    }

    pub(super) fn locate(suite: &Document, variables: BTreeSet<String>) -> Result<Self, Refusal> {
        let node = suite.root.get("dataset").filter(|node| !matches!(node.kind, Kind::Null));
        let node =
            node.ok_or_else(|| suite.refuse_key("dataset", "`dataset` is missing; name a file, such as cases.csv"))?;
        let DatasetFile { file, input, expected, id, sheet, header, delimiter, encoding } = match &node.kind {
            Kind::List(cases) => {
                return Ok(Self {
                    path: suite.path.clone(),
                    source: Source::Inline(cases.clone()),
                    judge: Sampling::default(),
                });
            }
            Kind::Text(file) => DatasetFile { file: file.clone(), ..DatasetFile::default() },
            _ => suite.read(node)?,
        };
        let options =
            Options { input, expected, id, sheet, header, delimiter, encoding, variables, ..Options::default() };
        Ok(Self::of_file(suite.existing(&file, node.line)?, options))
    }

    /// Visits every case, enabled or not, with its id. Returns notes on what was inferred.
    pub fn each(&self, mut visit: impl FnMut(Case) -> Result<(), Problem>) -> Result<Vec<String>, Refusal> {
        let mut ids = Ids::default();
        let mut sink = |mut case: Case| {
            ids.claim(&mut case)?;
            let evaluators = case.evaluators.into_iter().map(|evaluator| evaluator.with_defaults(&self.judge));
            case.evaluators = evaluators.collect::<Result<_, _>>().map_err(Problem::new)?;
            visit(case)
        };
        let notes = match &self.source {
            Source::Inline(cases) => dataset::read_inline(cases, &mut sink),
            Source::File(options) => {
                let file = File::open(&self.path).map_err(|error| Refusal::unreadable(&self.path, &error))?;
                Format::of_file(&self.path.to_string_lossy())
                    .and_then(|format| dataset::read(file, format, options, &mut sink))
            }
        };
        notes.map_err(|problem| Refusal::new(&self.path, problem))
    }
}
