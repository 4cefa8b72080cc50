//! Gives a model's tool calls their results. In a test no effect is performed, and no result is invented.

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Generate, Http, Offer, Tool};
use evalgate_core::template::Scope;
use evalgate_core::transcript::{EndedBy, Message, ToolCall, ToolResult};
use evalgate_core::{limits, redact, text};
use evalgate_models::{CallError, Clock, Secrets, Sent, ServiceReply, ToolOutput};
use futures::{StreamExt, stream};

use super::{Mode, Walk, http, reply_body};
use crate::mcp::{Lease, Reach};
use crate::models::Stopwatch;
use crate::{Fault, process};

/// So many calls of one reply run at once.
const PARALLEL_CALLS: usize = 16;

/// Where a call gets its result from.
enum Supply<'a> {
    /// The tool cannot take the call, and the model is told why.
    Refused(String),
    Given(ToolOutput),
    Run(&'a Tool),
    /// The call gets no result, and the turn ends.
    Nobody,
}

/// What came of one call.
struct Performed {
    span: StepRecord,
    output: Result<Option<ToolOutput>, Fault>,
    secrets: Secrets,
}

impl<'a> Walk<'a> {
    /// Each tool that the model is told of, with the place of its entry among the step's `tools`.
    pub(super) async fn offers(&mut self, step: &Generate) -> Result<Vec<(usize, Offer)>, Fault> {
        let mut offers = Vec::new();
        for (index, tool) in step.tools.iter().enumerate() {
            if tool.mcp.is_none() {
                offers.extend(tool.offer().map(|offer| (index, offer)));
                continue;
            }
            let reach = self.reach(tool);
            if self.lease(tool).is_err() {
                self.memory.leases.push((tool.listing_key(), reach.lease()));
            }
            offers.extend(self.lease(tool)?.offers(reach, &self.clock).await?.iter().map(|it| (index, it.clone())));
        }
        Ok(offers)
    }

    /// Records the reply, its calls and their results. Returns how the turn ends, unless the model is to be asked again.
    pub(super) async fn use_tools(&mut self, step: &'a Generate, reply: Sent) -> Result<Option<EndedBy>, Fault> {
        if let Some(handed_over) = self.calls_for_caller(&reply) {
            return self.say(handed_over.into()).map(|()| Some(EndedBy::ToolCall));
        }
        let calls: Vec<ToolCall> = reply.message.calls().cloned().collect();
        let caller = self.execution.steps.len() - 1;
        self.say(reply)?;
        let is_last = self.tool_loop.replies >= step.max_steps();
        let mut supplies: Vec<Result<Supply<'a>, Fault>> =
            calls.iter().map(|call| if is_last { Ok(Supply::Nobody) } else { self.supply(step, call) }).collect();
        // The execution is lost already, so no tool is run in vain.
        if supplies.iter().any(Result::is_err) {
            supplies.iter_mut().flatten().for_each(|supply| *supply = Supply::Nobody);
        }
        let mut supplied = calls.iter().zip(&supplies);
        self.execution.has_acted |=
            supplied.any(|(call, it)| matches!(it, Ok(Supply::Run(tool)) if !tool.is_read_only(&call.name)));
        let work: Vec<_> = calls.iter().zip(supplies).map(|(call, supply)| self.perform(call, supply)).collect();
        let performed: Vec<Performed> = stream::iter(work).buffered(PARALLEL_CALLS).collect().await;

        let mut ending = Ok(None);
        for (call, Performed { span, output, secrets }) in calls.into_iter().zip(performed) {
            self.secrets.extend(&secrets);
            self.execution.steps.push(StepRecord { parent: Some(caller), ..span });
            ending = match output {
                Ok(Some(ToolOutput { content, is_error })) => {
                    self.say(Message::result(ToolResult { call_id: call.id, content, is_error }).into()).and(ending)
                }
                Ok(None) => ending.and(Ok(Some(if is_last { EndedBy::MaxSteps } else { EndedBy::ToolCall }))),
                Err(fault) => ending.and(Err(fault.within(&format!("the tool `{}`", text::one_line(&call.name, 80))))),
            };
        }
        if is_last && matches!(self.mode, Mode::Live { .. }) {
            return Err(
                format!("the model was still calling tools after {} replies (`maxSteps`)", step.max_steps()).into()
            );
        }
        ending
    }

    fn supply(&mut self, step: &'a Generate, call: &ToolCall) -> Result<Supply<'a>, Fault> {
        let offers = &self.tool_loop.offers;
        let Some((index, offer)) = offers.iter().find(|(_, offer)| offer.name == call.name) else {
            let names: Vec<&str> = offers.iter().map(|(_, offer)| offer.name.as_str()).collect();
            return Ok(Supply::Refused(format!("There is no such tool. The tools are: {}.", names.join(", "))));
        };
        let tool = &step.tools[*index];
        if let Some(refusal) = offer.refusal(&call.arguments) {
            return Ok(Supply::Refused(refusal));
        }
        if matches!(self.mode, Mode::Live { .. }) {
            let refusal = || "it has no `http` or `mcp`, so nothing can run it".to_owned().into();
            return tool.has_body().then_some(Supply::Run(tool)).ok_or_else(refusal);
        }
        let mocks = &self.scope.case().tool_mocks;
        let taken = self.memory.used_mocks.take(mocks, call, &offer.parameters);
        // A mistake in one case's mocks says nothing of the set-up.
        if let Some(mock) = taken.map_err(|mistake| Fault { is_finding: true, ..mistake.into() })? {
            return Ok(Supply::Given(ToolOutput { content: text::of_json(&mock.result), is_error: mock.is_error }));
        }
        if let Some(stub) = &tool.stub {
            return Ok(Supply::Given(ToolOutput { content: stub.render(&self.scope_of(call))?, is_error: false }));
        }
        if tool.runs_in_tests(&call.name) {
            return Ok(Supply::Run(tool));
        }
        if !tool.has_body() && mocks.iter().all(|mock| mock.name != call.name) {
            return Ok(Supply::Nobody);
        }
        let arguments = text::one_line(&redact::secrets(&call.arguments.to_string()), 300);
        let marks = if tool.has_body() { ". If it is safe to run, mark it `readOnly` or `safeInTests`" } else { "" };
        let message = format!(
            "a test has no result for the call with {arguments}. Add one that fits to the case's `toolMocks`, or give the tool a `stub`{marks}"
        );
        // The arguments are the model's own doing, so this says nothing of the set-up.
        Err(Fault { is_finding: true, ..message.into() })
    }

    async fn perform(&self, call: &ToolCall, supply: Result<Supply<'_>, Fault>) -> Performed {
        let started_ms = self.elapsed_ms();
        let mut clock = self.clock.clone();
        let stopwatch = Stopwatch::start(&clock);
        let mut secrets = Secrets::default();
        let mut refusal = None;
        let output = match supply {
            Ok(Supply::Refused(why)) => Ok(Some(ToolOutput { content: refusal.insert(why).clone(), is_error: true })),
            Ok(Supply::Given(output)) => Ok(Some(output)),
            Ok(Supply::Run(tool)) => Box::pin(self.run(tool, call, &mut clock, &mut secrets)).await.map(Some),
            Ok(Supply::Nobody) => Ok(None),
            Err(fault) => Err(fault),
        };
        let output = output.and_then(|output| {
            limits::get().answer_bytes.check("its result", output.as_ref().map_or(0, |it| it.content.len()))?;
            Ok(output)
        });
        let result = output.as_ref().ok().and_then(Option::as_ref).map(|output| output.content.as_str());
        let span = StepRecord {
            started_ms,
            ms: stopwatch.ms(&clock),
            error: refusal.or(output.as_ref().err().map(|fault| fault.message.clone())),
            ..StepRecord::of_call(&call.name, &call.arguments, result)
        };
        Performed { span, output, secrets }
    }

    async fn run(
        &self,
        tool: &Tool,
        call: &ToolCall,
        clock: &mut Clock,
        secrets: &mut Secrets,
    ) -> Result<ToolOutput, Fault> {
        let folder = self.runnable.folder.as_deref();
        if let Some(request) = &tool.http {
            return self.fetch_result(request, &self.scope_of(call), clock, secrets).await;
        }
        if let Some(command) = &tool.command {
            let content =
                process::run(&command.run, &self.scope_of(call), folder, &call.arguments.to_string(), clock).await?;
            let picked =
                command.paths().answer.map(|path| reply_body::pick(&ServiceReply::stub(content.clone()), path));
            return Ok(ToolOutput {
                content: picked.transpose()?.map_or(content, |it| text::of_json(&it)),
                is_error: false,
            });
        }
        self.lease(tool)?.call(self.reach(tool), &call.name, &call.arguments, clock).await
    }

    async fn fetch_result(
        &self,
        tool: &Http,
        scope: &Scope,
        clock: &mut Clock,
        secrets: &mut Secrets,
    ) -> Result<ToolOutput, Fault> {
        let request = http::render(tool, scope)?;
        request.headers.iter().for_each(|(name, value)| secrets.learn(name, value));
        let reply = match self.models.connection(tool.connection.as_deref())?.fetch(&request, clock).await {
            Ok(reply) => reply,
            // The service has refused what the model asked for, and the model may do better.
            Err(CallError { status: Some(400 | 404 | 409 | 410 | 422), message, .. }) => {
                return Ok(ToolOutput { content: message, is_error: true });
            }
            Err(error) => return Err(http::fault(error)),
        };
        secrets.extend(&reply.secrets);
        let picked = tool.answer.as_ref().map(|path| reply_body::pick(&reply, path)).transpose()?;
        Ok(ToolOutput { content: picked.map_or(reply.text, |value| text::of_json(&value)), is_error: false })
    }

    fn scope_of(&self, call: &ToolCall) -> Scope {
        let mut scope = self.scope.clone();
        scope.set("args", &call.arguments);
        scope
    }

    fn reach<'t>(&self, tool: &'t Tool) -> Reach<'t>
    where
        'a: 't,
    {
        let is_live = matches!(self.mode, Mode::Live { .. });
        Reach { tool, models: self.models, folder: self.runnable.folder.as_deref(), is_live }
    }

    fn lease(&self, tool: &Tool) -> Result<&Lease, String> {
        let key = tool.listing_key();
        let held = self.memory.leases.iter().find(|(own, _)| *own == key);
        held.map(|(_, lease)| lease).ok_or_else(|| "its MCP server has not been opened".to_owned())
    }
}
