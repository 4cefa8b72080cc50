//! What exists only for data of release 0.1.0.

use evalgate_core::run::{Fingerprint, Part};
use serde::Deserialize;

use crate::services::catalog::Survey;

/// What an attempt tested, with a field for the hash of each part.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SubjectOfFormat1 {
    pub sha: String,
    settings: String,
    draft: String,
    test_set: String,
    post_process: String,
    knowledge: String,
    connections: String,
    judge: String,
    baseline: Option<String>,
    pub survey: Option<Survey>,
}

impl SubjectOfFormat1 {
    pub fn fingerprint(&self) -> Fingerprint {
        let hashes = [
            (Part::Gate, &self.settings),
            (Part::Flow, &self.draft),
            (Part::Cases, &self.test_set),
            (Part::PostProcess, &self.post_process),
            (Part::Knowledge, &self.knowledge),
            (Part::Connections, &self.connections),
            (Part::Judge, &self.judge),
        ];
        let mut fingerprint = Fingerprint(hashes.map(|(part, hash)| (part.into(), hash.clone())).into());
        fingerprint.set(Part::Baseline, &self.baseline);
        fingerprint.set(Part::Version, &self.sha);
        fingerprint
    }
}
