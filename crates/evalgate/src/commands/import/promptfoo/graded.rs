//! The rubrics that stand for promptfoo's own model-graded assertions.

use serde_json::Value;

use super::template::Vars;

/// What promptfoo holds the `context-` assertions to where they have no `threshold`.
const USUAL_SHARE: f64 = 0.5;

pub struct Rubric {
    pub text: String,
    pub threshold: Option<f64>,
}

/// It is `None` for an assertion that no model grades.
pub fn rubric(kind: &str, value: &Value, vars: &Vars, threshold: Option<f64>) -> Option<Result<Rubric, String>> {
    let stated = || {
        let text = value.as_str().or(value["goal"].as_str()).map(str::trim).filter(|text| !text.is_empty());
        text.ok_or_else(|| "its value must be one text that is not empty".to_owned())
    };
    let variable = |name: &str| {
        let texts = match vars.get(name) {
            Some(Value::Array(items)) => items.iter().map(Value::as_str).collect(),
            other => other.and_then(Value::as_str).map(|text| vec![text]),
        };
        texts
            .map(|texts| texts.join("\n\n"))
            .filter(|text| !text.is_empty())
            .ok_or(format!("its test has no text in `{name}`"))
    };
    let with_context = |task: String| Ok(format!("{task}\n\nThe context:\n{}", variable("context")?));
    // promptfoo wants the grader's own pass as well as the threshold, and half marks stand for that pass.
    let pass = threshold.filter(|threshold| *threshold > 0.5);
    let share = threshold.or(Some(USUAL_SHARE));
    let (text, threshold): (Result<String, String>, _) = match kind {
        "llm-rubric" => (stated().map(str::to_owned), pass),
        "trajectory:goal-success" => (stated().map(|goal| format!("The assistant reached this goal: {goal}")), pass),
        "factuality" | "model-graded-factuality" => {
            let rule = "The answer agrees with these facts. It may say more or less than they do, and must not contradict them:";
            (stated().map(|facts| format!("{rule}\n{facts}")), None)
        }
        "context-faithfulness" => {
            (with_context("Score the share of the answer's claims that the context supports.".to_owned()), share)
        }
        "context-recall" => {
            let task = |facts| {
                format!("Ignore the answer. Score the share of these statements that the context supports:\n{facts}")
            };
            (stated().map(task).and_then(with_context), share)
        }
        "context-relevance" => {
            let task = |query| {
                format!(
                    "Ignore the answer. Score the share of the context's sentences that are needed for this question:\n{query}"
                )
            };
            (variable("query").map(task).and_then(with_context), share)
        }
        _ => return None,
    };
    Some(text.map(|text| Rubric { text, threshold }))
}
