//! Every link between the pages of the manual leads somewhere, and the index has every page.

use std::path::Path;

use regex::Regex;

use crate::project::*;

fn anchors(page: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_kept = |it: &char| it.is_alphanumeric() || " -_".contains(*it);
    headings.map(|it| it.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")).collect()
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    let link = Regex::new(r"\]\(([^)#:*]*)(?:#([^)]+))?\)").unwrap();
    let index = std::fs::read_to_string(repository().join("docs/README.md")).unwrap();
    let mut broken = Vec::new();
    for page in crate::docs::pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || index.contains(&format!("]({name})")), "the index lacks {name}");
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            if !target.exists() || found.get(2).is_some_and(|it| !anchors(&target).contains(&it.as_str().to_owned())) {
                broken.push(format!("{name}: {}", &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
