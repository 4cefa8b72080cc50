//! What differs between two flow definitions, by step and field.

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Debug, Clone, Copy, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
enum FlowChangeKind {
    Added,
    Removed,
    Changed,
    Moved,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
#[schema(as = FlowDifference)]
pub struct Difference {
    /// A step's id, or its kind with its rank among those that have none, after the id of any route that it is in.
    /// Absent for a field of the flow itself.
    pub step: Option<String>,
    pub field: Option<String>,
    #[schema(value_type = FlowChangeKind)]
    pub change: &'static str,
    pub before: Value,
    pub after: Value,
}

/// Takes definitions as `Flow` serializes them.
pub fn between(before: &Value, after: &Value) -> Vec<Difference> {
    let old = steps(before);
    let new = steps(after);
    let mut differences = fields(None, before, after);
    differences.retain(|difference| difference.field.as_deref() != Some("steps"));
    let shared = |of: &Map<String, Value>, with: &Map<String, Value>| -> Vec<String> {
        of.keys().filter(|name| with.contains_key(*name)).cloned().collect()
    };
    let old_order = shared(&old, &new);
    let new_order = shared(&new, &old);
    for name in union(&new, &old) {
        let then = old.get(name).unwrap_or(&Value::Null);
        let now = new.get(name).unwrap_or(&Value::Null);
        let whole = |change, before, after| Difference { step: Some(name.clone()), field: None, change, before, after };
        match (kind_and_fields(then), kind_and_fields(now)) {
            (Some(then), Some(now)) if then.0 == now.0 => differences.extend(fields(Some(name), then.1, now.1)),
            _ => differences.push(whole(change(then, now), then.clone(), now.clone())),
        }
        let place = |order: &[String]| order.iter().position(|other| other == name).map(|index| index + 1);
        if place(&old_order) != place(&new_order) {
            differences.push(whole(FlowChangeKind::Moved.into(), place(&old_order).into(), place(&new_order).into()));
        }
    }
    differences
}

fn steps(flow: &Value) -> Map<String, Value> {
    let mut named = Map::new();
    add_steps(&flow["steps"], "", &mut named);
    named
}

/// A route's steps are listed on their own, so that a change inside one names its step and field.
fn add_steps(steps: &Value, prefix: &str, named: &mut Map<String, Value>) {
    for step in steps.as_array().into_iter().flatten() {
        let Some((kind, fields)) = kind_and_fields(step) else { continue };
        let stem = format!("{prefix}{}", fields["id"].as_str().unwrap_or(kind));
        let names = (1..).map(|rank| if rank == 1 { stem.clone() } else { format!("{stem} {rank}") });
        let name = names.into_iter().find(|name| !named.contains_key(name)).unwrap_or_default();
        let mut own = step.clone();
        let routes = own.pointer_mut("/route/routes").and_then(Value::as_array_mut).into_iter().flatten();
        routes.filter_map(Value::as_object_mut).for_each(|route| drop(route.shift_remove("steps")));
        named.insert(name, own);
        for route in fields["routes"].as_array().into_iter().flatten() {
            add_steps(&route["steps"], &format!("{} / ", route["id"].as_str().unwrap_or_default()), named);
        }
    }
}

fn kind_and_fields(step: &Value) -> Option<(&str, &Value)> {
    step.as_object()?.iter().next().map(|(kind, fields)| (kind.as_str(), fields))
}

fn fields(step: Option<&String>, before: &Value, after: &Value) -> Vec<Difference> {
    let none = Map::new();
    let names = union(after.as_object().unwrap_or(&none), before.as_object().unwrap_or(&none));
    let differing = names.filter(|name| before[name] != after[name]).map(|name| Difference {
        step: step.cloned(),
        field: Some(name.clone()),
        change: change(&before[name], &after[name]),
        before: before[name].clone(),
        after: after[name].clone(),
    });
    differing.collect()
}

fn union<'a>(first: &'a Map<String, Value>, second: &'a Map<String, Value>) -> impl Iterator<Item = &'a String> {
    first.keys().chain(second.keys().filter(|name| !first.contains_key(*name)))
}

fn change(before: &Value, after: &Value) -> &'static str {
    match (before, after) {
        (Value::Null, _) => FlowChangeKind::Added.into(),
        (_, Value::Null) => FlowChangeKind::Removed.into(),
        _ => FlowChangeKind::Changed.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn names_the_step_and_the_field() {
        let before =
            json!({"steps": [{"retrieve": {"top": 3}}, {"reply": {"id": "a", "text": "x"}}, {"reply": {"text": "y"}}]});
        let after =
            json!({"postProcess": "p", "steps": [{"reply": {"text": "y"}}, {"reply": {"id": "a", "text": "z"}}]});
        let found = super::between(&before, &after).into_iter().map(|it| json!([it.step, it.field, it.change]));
        let expected = json!([
            [null, "postProcess", "added"],
            ["reply", null, "moved"],
            ["a", "text", "changed"],
            ["a", null, "moved"],
            ["retrieve", null, "removed"]
        ]);
        assert_eq!(found.collect::<serde_json::Value>(), expected);
        assert_eq!(super::between(&before, &before), []);
    }

    #[test]
    fn looks_inside_routes() {
        let flow = |when, text| json!({"steps": [{"route": {"routes": [{"id": "help", "when": when, "steps": [{"reply": {"text": text}}]}]}}]});
        let found =
            |after| super::between(&flow("a", "x"), &after).iter().map(|it| json!([it.step, it.field])).collect();
        assert_eq!(
            [json!([["help / reply", "text"]]), json!([["route", "routes"]])],
            [flow("a", "y"), flow("b", "x")].map::<_, serde_json::Value>(found)
        );
    }
}
