//! The three timers. Each fires at most once for each arming.
//!
//! Firing early is a fault. When nothing else is due, firing is.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{AttemptEvent, AttemptId, JobEvent, ListenerCommand, Watch};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Watches {
    pub registration: Registration,
    watches_silence: bool,
    watches_exit: bool,
}

/// Whether the listener accepts the process's status reports.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Registration {
    #[default]
    NotYet,
    Registered,
    Unregistered,
}

impl Watches {
    pub fn disarm(&mut self) {
        self.watches_silence = false;
        self.watches_exit = false;
    }

    pub fn forget_registration(&mut self) {
        self.registration = Registration::NotYet;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    Silence(AttemptId),
    Exit(AttemptId),
    FailWait,
}

pub(super) fn obey_listener(outside: &mut Outside, command: ListenerCommand) {
    let (id, registration) = match command {
        ListenerCommand::RegisterPending(_) => return,
        ListenerCommand::RegisterLaunched(id) => (id, Registration::Registered),
        ListenerCommand::Unregister(id) => (id, Registration::Unregistered),
    };
    let watches = &mut outside.slot(id).watches;
    watches.registration = registration;
    watches.watches_silence = registration == Registration::Registered;
}

pub(super) fn watch_exit(outside: &mut Outside, id: AttemptId, watch: Watch) {
    outside.slot(id).watches.watches_exit = watch == Watch::Start;
}

pub(super) fn watch_failure(outside: &mut Outside, watch: Watch) {
    outside.is_fail_wait_armed = watch == Watch::Start;
}

pub(super) fn offer(outside: &Outside, offers: &mut Offers<'_>) {
    let all_is_still = !offers.has_due() && !outside.master.has_heard_finish;
    for slot in &outside.slots {
        let id = slot.id;
        if slot.watches.watches_silence {
            if all_is_still
                && !slot.process.keeps_in_contact()
                && !outside.uber.keeps_in_contact(id)
            {
                offers.due(Step::Silence(id));
            } else {
                offers.fault_that_may_stall(Fault::Timeout, Step::Silence(id));
            }
        }
        match (slot.watches.watches_exit, all_is_still) {
            (true, true) => offers.due(Step::Exit(id)),
            (true, false) => offers.fault(Fault::Linger, Step::Exit(id)),
            (false, _) => {}
        }
    }
    match (outside.is_fail_wait_armed, all_is_still) {
        (true, true) => offers.due(Step::FailWait),
        (true, false) => offers.fault_that_may_stall(Fault::FailWait, Step::FailWait),
        (false, _) => {}
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, _: Scene<'_>, sent: &mut Sent) {
    match step {
        Step::Silence(id) => {
            outside.slot(id).watches.watches_silence = false;
            sent.attempt_with_reason(id, AttemptEvent::TimedOut);
        }
        Step::Exit(id) => {
            outside.slot(id).watches.watches_exit = false;
            sent.attempt(id, AttemptEvent::TimedOut);
        }
        Step::FailWait => {
            outside.is_fail_wait_armed = false;
            sent.job(JobEvent::FailWaitTimedout);
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Silence(id) => write!(f, "{id} is silent for too long"),
            Self::Exit(id) => write!(f, "{id} is slow to exit"),
            Self::FailWait => f.write_str("the tasks of the failed job are slow to die"),
        }
    }
}
