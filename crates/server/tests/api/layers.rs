//! The server's services form layers: none depends, even by way of others, on one that depends on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

type Graph = BTreeMap<String, BTreeSet<String>>;

/// The first name of each path in a `use` tree or an expression.
fn first_names(paths: &str) -> Vec<&str> {
    let name = |path: &'_ str| path.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(path.len());
    let Some(list) = paths.strip_prefix('{') else { return vec![&paths[..name(paths)]] };
    let mut depth = 0;
    let is_separator = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let items = list[..list.find(';').unwrap()].split(is_separator).map(str::trim_start);
    items.map(|item| &item[..name(item)]).collect()
}

/// `depth` is the number of `super`s that lead from the file to `services`.
fn services_named(source: &str, depth: usize) -> BTreeSet<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut named = BTreeSet::new();
    for prefix in ["services::".to_owned(), "super::".repeat(depth)] {
        let uses = code.match_indices(&prefix).filter(|(start, _)| !code[..*start].ends_with("super::"));
        named.extend(uses.flat_map(|(start, _)| first_names(&code[start + prefix.len()..])).map(str::to_owned));
    }
    named
}

fn read(path: &Path, service: &str, depth: usize, graph: &mut Graph) {
    if path.is_dir() {
        for entry in std::fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
            read(&entry, service, depth + usize::from(!entry.ends_with("mod.rs")), graph);
        }
    } else {
        graph
            .entry(service.to_owned())
            .or_default()
            .extend(services_named(&std::fs::read_to_string(path).unwrap(), depth));
    }
}

/// Takes away each service that needs none of the others, until only cycles and what stands on them are left.
fn in_cycles(mut graph: Graph) -> Vec<String> {
    loop {
        let left: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|service, needs| needs.iter().any(|need| need != service && left.contains(need)));
        if graph.len() == left.len() {
            return graph.into_keys().collect();
        }
    }
}

#[test]
fn no_services_depend_on_each_other() {
    let mut graph = Graph::new();
    for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/services")).unwrap() {
        let path = entry.unwrap().path();
        if !path.ends_with("mod.rs") {
            read(&path, path.file_stem().unwrap().to_str().unwrap(), 1, &mut graph);
        }
    }
    assert!(graph["runs"].contains("gate") && graph["checks"].contains("runs"), "the imports were not found");
    assert_eq!(in_cycles(graph.clone()), [""; 0], "{graph:#?}");

    graph.get_mut("catalog").unwrap().extend(services_named("use crate::services::{audit, gate::{self, lock}};", 1));
    assert!(in_cycles(graph).contains(&"gate".to_owned()));
}
