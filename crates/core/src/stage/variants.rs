//! Makes a stage's flows: the candidate is put in its place, and what the stage does not run is cut away.

use super::Stage;
use crate::connection::ModelRef;
use crate::flow::{AnswerKind, Decide, Flow, Reply, Rerank, Route, Router, Step, StepKind};
use crate::run::MAX_VARIANTS;
use crate::template::Template;

const RERANKED_TOP: usize = 6;
const LIST_OF_PASSAGES: &str =
    "{% for it in passages %}{{ loop.index }}. {{ it.source }}: {{ it.title }}\n{% endfor %}";

impl Stage {
    /// Refuses a flow that has no step for this stage.
    pub fn check(self, flow: &Flow) -> Result<(), String> {
        let kind = match self {
            Self::Answer | Self::Fallback => StepKind::Generate,
            Self::Classifier | Self::Orchestration => StepKind::Route,
            Self::Preflight => StepKind::Decide,
            Self::Reranker => StepKind::Rerank,
        };
        if flow.all_steps().any(|step| step.step_kind() == kind) {
            return Ok(());
        }
        Err(format!("the `{}` stage compares models in a `{}` step, and the flow has none", self.name(), kind.name()))
    }

    /// A flow for each candidate, named after it. The run's settings must name this stage too.
    pub fn variants(self, flow: &Flow, models: &[ModelRef]) -> Result<Vec<(String, Flow)>, String> {
        self.check(flow)?;
        if !(1..=MAX_VARIANTS).contains(&models.len()) {
            return Err(format!("`models` takes 1 to {MAX_VARIANTS} models, each as connection/model"));
        }
        let variant = |(index, model): (usize, &ModelRef)| {
            if models[..index].contains(model) {
                return Err(format!("{model} is in `models` twice; keep one"));
            }
            if self.takes_down(flow, model) {
                return Err(format!(
                    "{model} is what this stage makes unavailable, so it cannot be its own fallback model"
                ));
            }
            Ok((model.to_string(), self.variant(flow, model)?))
        };
        models.iter().enumerate().map(variant).collect()
    }

    fn variant(self, flow: &Flow, candidate: &ModelRef) -> Result<Flow, String> {
        let mut variant = flow.clone();
        self.swap(&mut variant.steps, flow, candidate);
        Ok(match self {
            Self::Answer | Self::Orchestration | Self::Fallback => variant,
            Self::Classifier | Self::Preflight => {
                Flow { steps: routing(&variant.steps)?, post_process: None, knowledge: None, ..variant }
            }
            Self::Reranker => {
                let mut steps = reranking(&variant.steps, None).ok_or("`rerank` has no `retrieve` before it")?;
                steps.push(reply(LIST_OF_PASSAGES, AnswerKind::Answered)?);
                Flow { steps, post_process: None, ..variant }
            }
        })
    }

    fn swap(self, steps: &mut Vec<Step>, original: &Flow, candidate: &ModelRef) {
        if matches!(self, Self::Classifier | Self::Orchestration) {
            steps.retain(|step| !matches!(step, Step::Decide(_)));
        }
        let mut is_decided = false;
        for step in steps {
            match (self, &mut *step) {
                (Self::Answer, Step::Generate(step)) => step.model = candidate.clone(),
                (Self::Classifier | Self::Orchestration, Step::Route(step)) => step.model = candidate.clone(),
                (Self::Fallback, Step::Generate(step)) => step.reserves = vec![candidate.clone()],
                (Self::Fallback, Step::Route(step)) => {
                    step.reserves =
                        self.takes_down(original, &step.model).then(|| candidate.clone()).into_iter().collect();
                }
                // Every guess is followed, so that each threshold can be judged afterwards.
                (Self::Preflight, Step::Decide(step)) => {
                    *step = Decide {
                        id: step.id.take(),
                        model: candidate.clone(),
                        threshold: 0.0,
                        options: step.options.clone(),
                    };
                    is_decided = true;
                }
                // This classifier is now never asked, so the run must not need its connection.
                (Self::Preflight, Step::Route(step)) if is_decided => {
                    (step.model, is_decided) = (candidate.clone(), false)
                }
                (Self::Reranker, Step::Rerank(step)) => {
                    *step = Rerank { id: step.id.take(), model: candidate.clone(), top: RERANKED_TOP };
                }
                _ => {}
            }
            if let Step::Route(router) = step {
                router.routes.iter_mut().for_each(|route| self.swap(&mut route.steps, original, candidate));
            }
        }
    }
}

/// Only the steps that choose. Each route answers with its id, and keeps the outcome of a canned reply.
fn routing(steps: &[Step]) -> Result<Vec<Step>, String> {
    let bare = |route: &Route| {
        let mut steps = routing(&route.steps)?;
        if steps.is_empty() {
            let last_answer = route.steps.iter().rfind(|step| step.answers());
            let outcome = if let Some(Step::Reply(reply)) = last_answer { reply.outcome } else { AnswerKind::Answered };
            steps.push(reply(&route.id, outcome)?);
        }
        Ok::<_, String>(Route { steps, ..route.clone() })
    };
    let kept = steps.iter().filter_map(|step| match step {
        Step::Decide(_) => Some(Ok(step.clone())),
        Step::Route(router) => {
            let routes = router.routes.iter().map(bare).collect::<Result<_, _>>();
            Some(routes.map(|routes| Step::Route(Router { routes, ..router.clone() })))
        }
        _ => None,
    });
    kept.collect()
}

/// The first `rerank`, after the `retrieve` that feeds it.
fn reranking<'a>(steps: &'a [Step], mut retrieve: Option<&'a Step>) -> Option<Vec<Step>> {
    let is_retrieve = |step: &&Step| matches!(step, Step::Retrieve(_));
    steps.iter().find_map(|step| match step {
        Step::Rerank(_) => Some(vec![retrieve?.clone(), step.clone()]),
        _ => {
            let within = step.routes().iter().find_map(|route| reranking(&route.steps, retrieve));
            retrieve = Some(step).filter(is_retrieve).or(retrieve).or_else(|| step.with_nested().find(is_retrieve));
            within
        }
    })
}

fn reply(template: &str, outcome: AnswerKind) -> Result<Step, String> {
    Ok(Step::Reply(Reply { id: None, text: Template::new(template)?, outcome }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::document::Node;

    #[test]
    fn every_variant_is_a_flow_that_can_be_stored_and_calls_only_what_its_stage_runs() {
        let flow = "{knowledge: docs, steps: [{route: {model: outer/m, routes: [{id: a, when: a, steps: [\
            {decide: {model: guess/m}}, {route: {model: inner/m, routes: [{id: b, when: b, steps: [{retrieve: {}}]}]}}, \
            {rerank: {model: rank/m}}]}]}}, {generate: {model: write/m}}]}";
        let flow: Flow = Node::from_yaml(flow).unwrap().read().unwrap();
        let called = Stage::ALL.map(|stage| {
            let variants = stage.variants(&flow, &["new/m".to_owned().try_into().unwrap()]).unwrap();
            let stored: Flow = serde_json::from_value(json!(variants[0].1)).unwrap();
            stage.models_called(&stored).iter().map(|model| model.connection.as_str()).collect::<Vec<_>>().join(" ")
        });
        let expected = [
            "new outer guess inner rank",
            "new new",
            "write new new rank",
            "outer guess inner rank new",
            "outer new new",
            "new",
        ];
        assert_eq!(called, expected);
    }
}
