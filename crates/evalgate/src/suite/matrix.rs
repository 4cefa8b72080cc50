//! Makes a variant for each combination of the values in a suite's `matrix`.

use std::path::PathBuf;

use evalgate_core::document::{Entry, Kind, Node};
use evalgate_core::run::MAX_VARIANTS;
use evalgate_core::{Problem, text};

use super::{Document, includes};
use crate::exit::Refusal;

const EXAMPLE: &str = "as in {generate.temperature: [0, 0.7]}";
const LONGEST_NAME: usize = 32;

/// One value for each key of the matrix.
#[derive(Clone, Default)]
pub(super) struct Combination {
    settings: Vec<Setting>,
}

#[derive(Clone)]
struct Setting {
    /// The id or the kind of a step.
    step: String,
    field: Vec<String>,
    value: Node,
    name: String,
    included: Vec<PathBuf>,
}

/// A suite without a matrix has one combination, which changes nothing.
pub(super) fn combinations(suite: &Document, flows: usize) -> Result<Vec<Combination>, Refusal> {
    let mut all = vec![Combination::default()];
    let Some(matrix) = suite.root.get("matrix") else { return Ok(all) };
    if matrix.entries().is_empty() {
        return Err(suite.refuse_key("matrix", format!("`matrix` gives each STEP.FIELD a list of values, {EXAMPLE}")));
    }
    for axis in matrix.entries() {
        let settings = settings(suite, axis)?;
        if all.len() * settings.len() * flows > MAX_VARIANTS {
            let message = format!("`matrix` makes more than {MAX_VARIANTS} variants; leave some values out");
            return Err(suite.refuse_key("matrix", message));
        }
        let with = |earlier: &Combination, next: &Setting| Combination {
            settings: earlier.settings.iter().chain([next]).cloned().collect(),
        };
        all = all.iter().flat_map(|earlier| settings.iter().map(|next| with(earlier, next))).collect();
    }
    Ok(all)
}

fn settings(suite: &Document, Entry { key, line, value }: &Entry) -> Result<Vec<Setting>, Refusal> {
    let refuse = |message: String| Refusal::new(&suite.path, Problem::at(*line, message));
    let parts: Vec<String> = key.split('.').map(str::to_owned).collect();
    let (Some((step, field @ [.., last])), Kind::List(values)) = (parts.split_first(), &value.kind) else {
        return Err(refuse(format!("`{key}` must be a STEP.FIELD with a list of values, {EXAMPLE}")));
    };
    if values.is_empty() {
        return Err(refuse(format!("`{key}` has no values; add some, or delete it")));
    }
    let mut settings: Vec<Setting> = Vec::new();
    for (value, number) in values.iter().zip(1..) {
        if values[..number - 1].iter().any(|earlier| earlier.to_json() == value.to_json()) {
            return Err(refuse(format!("`{key}` has its value number {number} twice; to ask twice, use `repeats`")));
        }
        let name = Some(name_of(last, value)).filter(|name| name.chars().count() <= LONGEST_NAME);
        let name = name.filter(|name| settings.iter().all(|earlier| earlier.name != *name));
        let mut setting = Setting {
            step: step.clone(),
            field: field.to_vec(),
            value: value.clone(),
            name: name.unwrap_or_else(|| format!("{last} {number}")),
            included: Vec::new(),
        };
        includes::fill_field(&mut setting.value, &field.join("."), &suite.path, &mut setting.included)?;
        settings.push(setting);
    }
    Ok(settings)
}

fn name_of(field: &str, value: &Node) -> String {
    let name = match includes::named_file(value).or(value.spelling()) {
        Some(written) if field == "model" || includes::named_file(value).is_some() => written.to_owned(),
        Some(written) => format!("{field}={written}"),
        None => format!("{field}={}", value.to_json()),
    };
    // On the command line, a colon stands between a run and its variant.
    text::one_line(&name, usize::MAX).replace(':', "-")
}

impl Combination {
    /// It is `None` where there is no matrix.
    pub fn name(&self) -> Option<String> {
        (!self.settings.is_empty()).then(|| Vec::from_iter(self.settings.iter().map(|it| it.name.as_str())).join(", "))
    }

    pub fn included(&self) -> Vec<PathBuf> {
        self.settings.iter().flat_map(|setting| setting.included.clone()).collect()
    }

    pub fn apply(&self, flow: &Node) -> Result<Node, String> {
        let mut flow = flow.clone();
        for Setting { step, field, value, .. } in &self.settings {
            let mut steps = Vec::new();
            list_steps(&flow, &mut Vec::new(), &mut steps);
            let has_id = steps.iter().any(|it| it.id.as_ref() == Some(step));
            let meant: Vec<&Place> = steps
                .iter()
                .filter(|it| if has_id { it.id.as_ref() == Some(step) } else { it.kind == *step })
                .collect();
            let place = match meant[..] {
                [only] => only,
                [] => {
                    let names: Vec<&String> = steps.iter().map(|it| it.id.as_ref().unwrap_or(&it.kind)).collect();
                    return Err(format!("`matrix` names the {}", text::unknown("step", step, &names)));
                }
                _ => {
                    return Err(format!(
                        "the flow has several `{step}` steps; give one an `id`, and use that in `matrix`"
                    ));
                }
            };
            if let Some(fields) = place.way.iter().try_fold(&mut flow, |node, index| child(node, *index)) {
                set(fields, field, value);
            }
        }
        Ok(flow)
    }
}

/// A step, with the places of the children that lead to its fields.
struct Place {
    kind: String,
    id: Option<String>,
    way: Vec<usize>,
}

/// Steps stand under `steps`, in the flow and in each of a step's `routes`.
fn list_steps(holder: &Node, way: &mut Vec<usize>, found: &mut Vec<Place>) {
    for (index, Entry { key, value, .. }) in holder.entries().iter().enumerate() {
        let (Kind::List(items), "steps" | "routes") = (&value.kind, key.as_str()) else { continue };
        for (place, item) in items.iter().enumerate() {
            let depth = way.len();
            way.extend([index, place]);
            match item.entries() {
                [step] if key == "steps" => {
                    way.push(0);
                    let id = step.value.get("id").and_then(Node::spelling).map(str::to_owned);
                    found.push(Place { kind: step.key.clone(), id, way: way.clone() });
                    list_steps(&step.value, way, found);
                }
                _ => list_steps(item, way, found),
            }
            way.truncate(depth);
        }
    }
}

fn child(node: &mut Node, index: usize) -> Option<&mut Node> {
    match &mut node.kind {
        Kind::List(items) => items.get_mut(index),
        Kind::Map(entries) => entries.get_mut(index).map(|entry| &mut entry.value),
        _ => None,
    }
}

/// A null takes the field away, which gives it its default.
fn set(node: &mut Node, field: &[String], value: &Node) {
    let Some((key, rest)) = field.split_first() else { return node.clone_from(value) };
    let mut entries = node.entries().to_vec();
    let earlier = entries.iter().position(|entry| entry.key == *key).map(|place| entries.remove(place).value);
    let mut inner = earlier.unwrap_or(Node { line: value.line, kind: Kind::Null });
    set(&mut inner, rest, value);
    entries.extend((!matches!(inner.kind, Kind::Null)).then(|| Entry {
        key: key.clone(),
        line: value.line,
        value: inner,
    }));
    node.kind = Kind::Map(entries);
}
