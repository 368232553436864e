//! One thing that can happen, and the list that the services add theirs to.

use super::fault::{Fault, Faults};
use super::services::Step;

/// A step of the dispatcher or of a service, and why it is on offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Action {
    /// `None` is the dispatcher's step.
    pub step: Option<Step>,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// It happens in the end, if it stays possible.
    Due,
    /// It may happen, free of charge.
    Optional,
    Fault(Fault),
    /// The step is decided now, and its events are sent later. That is a fault on top of its own.
    Stalled(Option<Fault>),
}

impl Cause {
    pub fn faults(self) -> impl Iterator<Item = Fault> {
        let (own, stall) = match self {
            Self::Due | Self::Optional => (None, None),
            Self::Fault(fault) => (Some(fault), None),
            Self::Stalled(fault) => (fault, Some(Fault::Stall)),
        };
        own.into_iter().chain(stall)
    }
}

/// Collects the actions of a state, and keeps faults within the budget.
pub(super) struct Offers<'a> {
    pub actions: &'a mut Vec<Action>,
    pub allowed: Faults,
    pub budget: u8,
}

impl Offers<'_> {
    pub fn due(&mut self, step: impl Into<Step>) {
        self.offer(step, Cause::Due);
    }

    pub fn optional(&mut self, step: impl Into<Step>) {
        self.offer(step, Cause::Optional);
    }

    pub fn fault(&mut self, fault: Fault, step: impl Into<Step>) {
        if self.allows(fault) {
            self.offer(step, Cause::Fault(fault));
        }
    }

    /// A fault whose thread may also pause between deciding and sending.
    pub fn fault_that_may_stall(&mut self, fault: Fault, step: impl Into<Step> + Copy) {
        self.fault(fault, step);
        if self.budget >= 2 && self.allows(fault) && self.allows(Fault::Stall) {
            self.offer(step, Cause::Stalled(Some(fault)));
        }
    }

    pub fn optional_that_may_stall(&mut self, step: impl Into<Step> + Copy) {
        self.optional(step);
        if self.allows(Fault::Stall) {
            self.offer(step, Cause::Stalled(None));
        }
    }

    pub fn allows(&self, fault: Fault) -> bool {
        self.budget > 0 && self.allowed.contains(fault)
    }

    pub fn has_due(&self) -> bool {
        self.actions.iter().any(|action| action.cause == Cause::Due)
    }

    fn offer(&mut self, step: impl Into<Step>, cause: Cause) {
        self.actions.push(Action { step: Some(step.into()), cause });
    }
}
