//! Tags are typed by hand, so `Safety` and `safety ` are the same one.

/// What two spellings of one tag have in common.
pub fn key(tag: &str) -> String {
    tag.trim().to_lowercase()
}

pub fn is_among(wanted: &str, tags: &[String]) -> bool {
    let wanted = key(wanted);
    tags.iter().any(|tag| key(tag) == wanted)
}
