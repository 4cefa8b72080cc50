//! Stops a variant whose first executions all fail alike or whose account is exhausted, and a run that reaches its cost cap.

use std::sync::Arc;

use tokio::sync::watch;

use crate::Fault;

/// How many executions must fail in the same way before the cause is taken to be the set-up.
const FAILURES_ALIKE: u32 = 10;

/// Why a run, or one of its variants, was stopped.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub(crate) enum StopReason {
    #[error("It was stopped early, as it could no longer pass.")]
    OutOfReach,
    #[error("{0}")]
    Budget(String),
    #[error("The run reached its `maxCostUsd` of ${0}. Raise it to go on.")]
    CostCap(f64),
    #[error("A model did not report its tokens, so `maxCostUsd` cannot be kept.")]
    CostUnknown,
    #[error("`{variant}` was stopped, as its first {FAILURES_ALIKE} executions all failed alike: {cause}")]
    FailedAlike { variant: String, cause: String },
    #[error("`{variant}` was stopped: {cause}")]
    Exhausted { variant: String, cause: String },
}

pub(super) struct CircuitBreaker(watch::Sender<State>);

struct State {
    variants: Vec<Variant>,
    cap: Option<f64>,
    spent: f64,
    /// A call's cost was not known, so the cap can no longer be kept.
    lost_count: bool,
    /// Why the whole run was stopped from outside.
    halted: Option<StopReason>,
    in_flight: u32,
    /// The dearest execution so far, which is the guess for those in flight.
    dearest: Option<f64>,
    /// Why work was turned away.
    reasons: Vec<StopReason>,
}

struct Variant {
    name: String,
    /// None once any execution has shown that the set-up can work.
    first: Option<FirstExecutions>,
    stopped: Option<StopReason>,
}

#[derive(Default)]
struct FirstExecutions {
    started: u32,
    failed: u32,
    signature: String,
}

/// Leave to do one execution.
pub(super) struct Permit {
    breaker: Arc<CircuitBreaker>,
    variant: usize,
    calls_flow: bool,
    /// Counted by when they start: quick failures would otherwise outrun slow successes.
    is_among_first: bool,
}

enum Answer {
    Go { is_among_first: bool },
    Wait,
    Refuse,
}

impl CircuitBreaker {
    pub fn new(variants: &[String], proven: &[usize], cap: Option<f64>, spent: f64) -> Self {
        let variant = |(index, name): (usize, &String)| Variant {
            name: name.clone(),
            first: (!proven.contains(&index)).then(FirstExecutions::default),
            stopped: None,
        };
        let variants = variants.iter().enumerate().map(variant).collect();
        let state = State {
            variants,
            cap,
            spent,
            lost_count: false,
            halted: None,
            in_flight: 0,
            dearest: None,
            reasons: Vec::new(),
        };
        Self(watch::Sender::new(state))
    }

    pub async fn admit(self: &Arc<Self>, variant: usize, calls_flow: bool) -> Option<Permit> {
        let mut changes = self.0.subscribe();
        loop {
            let mut answer = Answer::Wait;
            self.0.send_if_modified(|state| {
                answer = state.admit(variant, calls_flow);
                false
            });
            match answer {
                Answer::Go { is_among_first } => {
                    return Some(Permit { breaker: self.clone(), variant, calls_flow, is_among_first });
                }
                Answer::Wait => changes.changed().await.ok()?,
                Answer::Refuse => return None,
            }
        }
    }

    pub fn halt(&self, reason: StopReason) {
        self.0.send_modify(|state| {
            let reason = state.halted.get_or_insert(reason).clone();
            state.tell(reason);
        });
    }

    pub fn all_stopped(&self) -> bool {
        let state = self.0.borrow();
        let is_told = |reason: Option<&StopReason>| reason.is_some_and(|reason| state.reasons.contains(reason));
        is_told(state.stop_reason().as_ref()) || state.variants.iter().all(|variant| is_told(variant.stopped.as_ref()))
    }

    /// Whether a run is out of reach is worked out again from its stored rows, so that reason is left out.
    pub fn reasons(&self) -> Vec<String> {
        let state = self.0.borrow();
        state.reasons.iter().filter(|reason| **reason != StopReason::OutOfReach).map(ToString::to_string).collect()
    }
}

impl State {
    fn admit(&mut self, variant: usize, calls_flow: bool) -> Answer {
        if let Some(reason) = self.stop_reason().or_else(|| self.variants[variant].stopped.clone()) {
            self.tell(reason);
            return Answer::Refuse;
        }
        let committed = self.dearest.map(|dearest| self.spent + dearest * f64::from(self.in_flight));
        if self.in_flight > 0 && self.cap.is_some_and(|cap| committed.is_none_or(|committed| committed >= cap)) {
            return Answer::Wait;
        }
        let mut is_among_first = false;
        if let Some(first) = self.variants[variant].first.as_mut().filter(|_| calls_flow) {
            if first.started >= FAILURES_ALIKE && first.failed > 0 && self.in_flight > 0 {
                return Answer::Wait;
            }
            first.started += 1;
            is_among_first = first.started <= FAILURES_ALIKE;
        }
        self.in_flight += 1;
        Answer::Go { is_among_first }
    }

    fn stop_reason(&self) -> Option<StopReason> {
        self.halted.clone().or_else(|| self.cap_reason())
    }

    fn cap_reason(&self) -> Option<StopReason> {
        let cap = self.cap?;
        if self.lost_count {
            return Some(StopReason::CostUnknown);
        }
        (self.spent >= cap).then_some(StopReason::CostCap(cap))
    }

    fn tell(&mut self, reason: StopReason) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }
}

impl Permit {
    /// `fault` is that of the flow or, if the flow answered, that of a grading model or program.
    pub fn finished(&mut self, fault: Option<&Fault>) {
        self.breaker.0.send_modify(|state| {
            let variant = &mut state.variants[self.variant];
            let Some(first) = variant.first.as_mut().filter(|_| self.calls_flow) else { return };
            let Some(fault) = fault.filter(|fault| first.failed == 0 || fault.signature == first.signature) else {
                variant.first = None;
                return;
            };
            first.signature.clone_from(&fault.signature);
            first.failed += u32::from(self.is_among_first);
            if first.failed == FAILURES_ALIKE {
                let reason = StopReason::FailedAlike { variant: variant.name.clone(), cause: fault.message.clone() };
                variant.stopped.get_or_insert(reason);
            }
        });
    }

    /// `has_called` is whether a provider answered it.
    pub fn spent(&mut self, cost: Option<f64>, has_called: bool) {
        self.breaker.0.send_modify(|state| {
            state.lost_count |= cost.is_none();
            let cost = cost.unwrap_or(0.0);
            state.spent += cost;
            // One that was free for want of a call, such as an Error, says nothing about the next.
            if cost > state.dearest.unwrap_or(0.0) || (has_called && state.dearest.is_none()) {
                state.dearest = Some(cost);
            }
        });
    }

    pub fn stop_variant(&self, fault: &Fault) {
        self.breaker.0.send_modify(|state| {
            let Variant { name, stopped, .. } = &mut state.variants[self.variant];
            let reason = stopped
                .get_or_insert(StopReason::Exhausted { variant: name.clone(), cause: fault.message.clone() })
                .clone();
            state.tell(reason);
        });
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.breaker.0.send_modify(|state| state.in_flight -= 1);
    }
}
