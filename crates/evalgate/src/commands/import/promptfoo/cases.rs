//! Turns tests into cases.

use std::collections::HashSet;

use evalgate_core::text;
use serde_json::{Value, json};

use super::assertions::Assertions;
use super::code;
use super::conversation::{self, Style};
use super::source::{FILE_SCHEME, Item};
use super::template::{self, Vars, has_markup, root};
use super::variants::Variants;
use super::{Context, filled, variables};

const TEST_KEYS: &[&str] = &["description", "vars", "assert", "metadata", "options"];
const OPTIONS: &[&str] = &["provider", "disableVarExpansion", "disableDefaultAsserts"];

struct Draft {
    case: Value,
    /// The test's variables, as they were written.
    given: Vars,
    /// What each assertion of `defaultTest` became for this case.
    inherited: Vec<Vec<Value>>,
    own: Vec<Value>,
}

/// Returns the evaluators that all cases share, and the cases.
pub fn convert(
    defaults: Option<&Item>,
    tests: &[Item],
    variants: &Variants<'_>,
    context: &mut Context,
) -> (Vec<Value>, Vec<Value>) {
    let common = defaults.map(|defaults| assertions_of(defaults, variants.style, context)).unwrap_or_default();
    let mut shared = context.findings.take_blockers();
    let mut drafts = Vec::new();
    let mut ids = HashSet::new();
    let mut given = HashSet::new();
    for test in tests {
        let layers: Vec<&Item> = defaults.into_iter().chain([test]).collect();
        let option = |key: &str| layers.iter().rev().find_map(|layer| layer.get("options")?.get(key));
        let is_set = |key: &str| option(key).is_some_and(|flag| flag.node.to_json() == true);
        let own = assertions_of(test, variants.style, context);
        if Style::of(&layers) != variants.style {
            context.findings.gap(
                test.refuse(
                    "this test and the first differ in their simulated user or their session; split the config",
                ),
            );
        }
        if variants.is_conversation() && test.get("metadata").is_some_and(|it| it.get("conversationId").is_some()) {
            context.findings.gap(
                test.refuse("all tests are one conversation here; write each `conversationId` as a case with `turns`"),
            );
        }
        let grader = option("provider");
        let inherits = !is_set("disableDefaultAsserts");
        if own.is_empty() && (common.is_empty() || !inherits) {
            context.findings.gap(test.refuse("this test has no assertion, so promptfoo passes any answer; add one"));
        }
        let sets = variables::expand(&layers, !is_set("disableVarExpansion"), &variants.images, &mut context.findings);
        let of_the_test = context.findings.take_blockers();
        for vars in &sets {
            given.extend(vars.keys().cloned());
            let assertions =
                Assertions { vars, grader: grader.as_ref(), is_simulated: variants.style.simulation.is_some() };
            let inherit = |assertion| if inherits { assertions.convert(assertion, context) } else { Vec::new() };
            let inherited = common.iter().map(inherit).collect();
            let mut own: Vec<Value> = own.iter().flat_map(|assertion| assertions.convert(assertion, context)).collect();
            let id = test.text("description").map(str::trim).filter(|id| !id.is_empty());
            let user = conversation::simulated_user(&layers, vars, context);
            let user = context.findings.keep(user).flatten();
            let attachments = attachments(vars, test, variants, context);
            let given = vars.clone();
            let (input, vars) = input_and_variables(vars, test, variants, context);
            own.extend(context.findings.take_blockers().into_iter().chain(of_the_test.clone()));
            let id = id.map(|id| unique(id, &mut ids));
            let case = json!({"id": id, "input": input, "vars": vars, "tags": tags(&layers), "simulatedUser": user, "attachments": attachments});
            drafts.push(Draft { case: filled(case), given, inherited, own });
        }
    }
    for name in variants
        .paths
        .iter()
        .map(|path| root(path))
        .filter(|name| !given.contains(*name) && *name != template::SESSION_ID)
    {
        context.findings.note(format!("No test has the variable `{name}`, so it is empty, as it is in promptfoo."));
    }
    for (index, assertion) in common.iter().enumerate() {
        let is_same = drafts.windows(2).all(|pair| pair[0].inherited[index] == pair[1].inherited[index]);
        if is_same && !assertion.get("value").is_some_and(|value| has_markup(&value.node.to_json().to_string())) {
            let taken = drafts.iter_mut().map(|draft| std::mem::take(&mut draft.inherited[index]));
            shared.extend(taken.reduce(|first, _| first).into_iter().flatten());
        }
    }
    (shared, drafts.into_iter().map(|draft| draft.finish(!context.adapters.is_empty())).collect())
}

impl Draft {
    fn finish(mut self, has_code: bool) -> Value {
        if has_code {
            self.case["vars"][code::VARIABLES] = self.given.into();
        }
        let evaluators: Vec<Value> = self.inherited.into_iter().flatten().chain(self.own).collect();
        if !evaluators.is_empty() {
            self.case["evaluators"] = evaluators.into();
        }
        self.case
    }
}

/// Also makes a gap of whatever else the test has.
fn assertions_of(test: &Item, style: Style, context: &mut Context) -> Vec<Item> {
    let (key, option) = style.keys(test);
    context.findings.other_keys(test, &[TEST_KEYS, key.as_slice()].concat());
    test.get("options")
        .iter()
        .for_each(|options| context.findings.other_keys(options, &[OPTIONS, option.as_slice()].concat()));
    let list = test.get("assert").and_then(|list| context.findings.keep(list.followed()));
    list.iter().flat_map(Item::each).filter_map(|assertion| context.findings.keep(assertion.followed())).collect()
}

fn attachments(given: &Vars, test: &Item, variants: &Variants<'_>, context: &mut Context) -> Option<Vec<Value>> {
    let mut files = Vec::new();
    for name in &variants.images {
        let path = given.get(name).and_then(Value::as_str).and_then(|written| written.strip_prefix(FILE_SCHEME));
        let path = path
            .ok_or_else(|| test.refuse(format!("the image `{name}` was left out; save it, and name it by file://")));
        files.extend(context.findings.keep(path).map(|path| json!({"file": context.path_in_suite(path)})));
    }
    Some(files).filter(|files| !files.is_empty())
}

/// Whatever a prompt prints is stored as the text that Nunjucks would print.
fn input_and_variables(
    given: &Vars,
    test: &Item,
    variants: &Variants<'_>,
    context: &mut Context,
) -> (String, Option<Value>) {
    for difference in variants.all.iter().filter_map(|variant| variant.difference(given)) {
        context.findings.gap(test.refuse(difference));
    }
    let mut vars = Value::from(given.clone());
    for path in variants.paths.iter().filter(|path| *path != template::SESSION_ID || given.contains_key(*path)) {
        let printed = template::look_up(given, path).map_err(|message| test.refuse(message));
        if let Some(printed) = context.findings.keep(printed) {
            put(&mut vars, path, printed);
        }
    }
    let mut vars = if let Value::Object(vars) = vars { vars } else { Vars::new() };
    vars.retain(|name, _| !variants.images.contains(name));
    let input = variants.input.as_ref().and_then(|name| vars.shift_remove(name));
    let input = input.as_ref().map(text::of_json).unwrap_or_default();
    // Evalgate does not ask a case that has neither input nor variables.
    if text::is_blank(&input) && vars.values().all(text::is_blank_json) {
        vars.insert("imported".to_owned(), true.into());
    }
    (input, (!vars.is_empty()).then(|| vars.into()))
}

fn put(vars: &mut Value, path: &str, printed: String) {
    let place =
        path.split('.').try_fold(vars, |value, key| (value.is_object() || value.is_null()).then(|| &mut value[key]));
    if let Some(place) = place {
        *place = printed.into();
    }
}

fn unique(id: &str, taken: &mut HashSet<String>) -> String {
    let id = if taken.contains(id) { unique(&format!("{id} ({})", taken.len() + 1), taken) } else { id.to_owned() };
    taken.insert(id.clone());
    id
}

fn tags(layers: &[&Item]) -> Option<Vec<String>> {
    let objects = layers.iter().filter_map(|layer| layer.get("metadata")?.node.to_json().as_object().cloned());
    let metadata: Vars = objects.flatten().collect();
    (!metadata.is_empty())
        .then(|| metadata.iter().map(|(key, value)| format!("{key}: {}", text::of_json(value))).collect())
}
