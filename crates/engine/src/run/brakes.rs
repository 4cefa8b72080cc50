//! Stops a variant whose first executions all fail alike or whose account is exhausted, and a run that reaches its cost cap.

use std::sync::Arc;

use tokio::sync::watch;

use crate::Fault;

/// How many executions must fail in the same way before the cause is taken to be the set-up.
const PROBATION: u32 = 10;

pub(super) struct Brakes(watch::Sender<State>);

struct State {
    variants: Vec<Variant>,
    cap: Option<f64>,
    spent: f64,
    /// A call's cost was not known, so the cap can no longer be kept.
    lost_count: bool,
    /// Why the whole run was stopped from outside.
    halted: Option<String>,
    in_flight: u32,
    /// The dearest execution so far, which is the guess for those in flight.
    dearest: Option<f64>,
    /// Why work was turned away.
    reasons: Vec<String>,
}

struct Variant {
    name: String,
    /// None once any execution has shown that the set-up can work.
    probation: Option<Probation>,
    stopped: Option<String>,
}

#[derive(Default)]
struct Probation {
    started: u32,
    failed: u32,
    signature: String,
}

/// Leave to do one execution.
pub(super) struct Ticket {
    brakes: Arc<Brakes>,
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

impl Brakes {
    pub fn new(variants: &[String], proven: &[usize], cap: Option<f64>, spent: f64) -> Self {
        let variant = |(index, name): (usize, &String)| Variant {
            name: name.clone(),
            probation: (!proven.contains(&index)).then(Probation::default),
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

    pub async fn admit(self: &Arc<Self>, variant: usize, calls_flow: bool) -> Option<Ticket> {
        let mut changes = self.0.subscribe();
        loop {
            let mut answer = Answer::Wait;
            self.0.send_if_modified(|state| {
                answer = state.admit(variant, calls_flow);
                false
            });
            match answer {
                Answer::Go { is_among_first } => {
                    return Some(Ticket { brakes: self.clone(), variant, calls_flow, is_among_first });
                }
                Answer::Wait => changes.changed().await.ok()?,
                Answer::Refuse => return None,
            }
        }
    }

    pub fn halt(&self, reason: String) {
        self.0.send_modify(|state| {
            let reason = state.halted.get_or_insert(reason).clone();
            state.tell(reason);
        });
    }

    pub fn all_stopped(&self) -> bool {
        let state = self.0.borrow();
        let is_told = |reason: Option<&String>| reason.is_some_and(|reason| state.reasons.contains(reason));
        is_told(state.stop_reason().as_ref()) || state.variants.iter().all(|variant| is_told(variant.stopped.as_ref()))
    }

    pub fn reasons(&self) -> Vec<String> {
        self.0.borrow().reasons.clone()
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
        if let Some(probation) = self.variants[variant].probation.as_mut().filter(|_| calls_flow) {
            if probation.started >= PROBATION && probation.failed > 0 && self.in_flight > 0 {
                return Answer::Wait;
            }
            probation.started += 1;
            is_among_first = probation.started <= PROBATION;
        }
        self.in_flight += 1;
        Answer::Go { is_among_first }
    }

    fn stop_reason(&self) -> Option<String> {
        self.halted.clone().or_else(|| self.cap_reason())
    }

    fn cap_reason(&self) -> Option<String> {
        let cap = self.cap?;
        if self.lost_count {
            return Some("A model did not report its tokens, so `maxCostUsd` cannot be kept.".to_owned());
        }
        (self.spent >= cap).then(|| format!("The run reached its `maxCostUsd` of ${cap}. Raise it to go on."))
    }

    fn tell(&mut self, reason: String) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }
}

impl Ticket {
    /// `fault` is that of the flow or, if the flow answered, that of a grading model or program.
    pub fn finished(&mut self, fault: Option<&Fault>) {
        self.brakes.0.send_modify(|state| {
            let variant = &mut state.variants[self.variant];
            let Some(probation) = variant.probation.as_mut().filter(|_| self.calls_flow) else { return };
            let Some(fault) = fault.filter(|fault| probation.failed == 0 || fault.signature == probation.signature)
            else {
                variant.probation = None;
                return;
            };
            probation.signature.clone_from(&fault.signature);
            probation.failed += u32::from(self.is_among_first);
            if probation.failed == PROBATION {
                let (name, cause) = (&variant.name, &fault.message);
                variant.stopped.get_or_insert(format!(
                    "`{name}` was stopped, as its first {PROBATION} executions all failed alike: {cause}"
                ));
            }
        });
    }

    /// `has_called` is whether a provider answered it.
    pub fn spent(&mut self, cost: Option<f64>, has_called: bool) {
        self.brakes.0.send_modify(|state| {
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
        self.brakes.0.send_modify(|state| {
            let Variant { name, stopped, .. } = &mut state.variants[self.variant];
            let reason = stopped.get_or_insert(format!("`{name}` was stopped: {}", fault.message)).clone();
            state.tell(reason);
        });
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.brakes.0.send_modify(|state| state.in_flight -= 1);
    }
}
