//! The `route` and `decide` steps.

use evalgate_core::connection::ModelRef;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Choice, Classifier, Decide, Router};
use evalgate_core::options::Options;
use evalgate_models::{ChatReply, ChatRequest, Stop};

use super::{Mode, Output, Walk};
use crate::Fault;

/// Thinking uses the cap up before a choice is begun.
const CHOICE_TOKENS: u32 = 4096;

impl Walk<'_> {
    pub(super) async fn route(&mut self, router: &Router, record: &mut StepRecord) -> Result<Output, Fault> {
        let choice = match self.sure_guess.clone() {
            Some(guess) => guess,
            None => {
                let classifier = Classifier { router, wants_confidence: false };
                self.classify(&classifier, (&router.model, &router.reserves), &router.options, record).await?
            }
        };
        Ok(Output::Choice(choice))
    }

    pub(super) async fn decide(
        &mut self,
        step: &Decide,
        router: &Router,
        record: &mut StepRecord,
    ) -> Result<Output, Fault> {
        match self
            .classify(&Classifier { router, wants_confidence: true }, (&step.model, &[]), &step.options, record)
            .await
        {
            Ok(choice) => Ok(Output::Choice(choice)),
            // Users lose nothing, as the classifier is asked instead. A test must not hide a pre-flight that is broken.
            Err(fault) if matches!(self.mode, Mode::Live { .. }) || self.is_down(&step.model) => {
                record.error = Some(fault.message);
                Ok(Output::Aside(serde_json::json!({"route": null, "confidence": 0})))
            }
            Err(fault) => Err(fault),
        }
    }

    async fn classify(
        &mut self,
        classifier: &Classifier<'_>,
        models: (&ModelRef, &[ModelRef]),
        options: &Options,
        record: &mut StepRecord,
    ) -> Result<Choice, Fault> {
        let request = ChatRequest {
            messages: classifier.messages(self.scope.case()),
            temperature: Some(0.0),
            temperature_is_optional: true,
            max_tokens: Some(CHOICE_TOKENS),
            schema: Some(classifier.schema()),
            wants_probabilities: classifier.wants_confidence,
            options: options.clone(),
            ..ChatRequest::default()
        };
        let accept = |reply: &ChatReply, record: &mut StepRecord| {
            record.output = Some(reply.text.clone());
            let choice = match &reply.stop {
                Stop::Clean | Stop::Unstated => classifier.read(&reply.text, &reply.log_probabilities),
                Stop::Length => Err("it was cut off at the cap on tokens".to_owned()),
                Stop::Other(reason) => Err(format!("it stopped early ({reason})")),
            };
            choice.map_err(|cause| format!("the reply picks no route, as {cause}"))
        };
        self.ask(models, request, None, record, accept).await
    }
}
