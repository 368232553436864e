//! Each service's record of one attempt.

use super::Scene;
use super::allocator::Lease;
use super::launcher::Container;
use super::process::Process;
use super::timers::Watches;
use crate::{AttemptEventKind as Kind, AttemptId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub id: AttemptId,
    pub lease: Lease,
    /// The allocator has a deallocation that it has not read.
    pub is_withdrawn: bool,
    pub container: Container,
    pub process: Process,
    pub watches: Watches,
    /// Requests to discard its output that the committer has not answered.
    pub aborts: u8,
}

const FROM_PROCESS: [Kind; 5] =
    [Kind::Update, Kind::CommitPending, Kind::Done, Kind::Failmsg, Kind::ContainerCompleted];

impl Slot {
    pub fn new(id: AttemptId) -> Self {
        Self {
            id,
            lease: Lease::None,
            is_withdrawn: false,
            container: Container::default(),
            process: Process::default(),
            watches: Watches::default(),
            aborts: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        *self == Self::new(self.id)
    }

    /// Erases each part whose every remaining event the attempt will ignore.
    pub fn retire(&mut self, scene: Scene<'_>) {
        let Some(state) = scene.job.attempt(self.id).map(|attempt| attempt.state()) else { return };
        let slack = &scene.model.slack.attempt;
        if !slack.accepts(state, Kind::DiagnosticsUpdate) {
            return;
        }
        let ignores = |kinds: &[Kind]| slack.ignores(state, kinds);
        if ignores(&[Kind::TimedOut]) {
            self.watches.disarm();
        }
        if !ignores(&FROM_PROCESS) && self.process.has_more_to_say() {
            return;
        }
        let is_waiting = self.lease.is_waiting();
        let lease_is_idle = if is_waiting {
            ignores(&[Kind::Assigned])
        } else {
            self.lease == Lease::None || ignores(&[Kind::ContainerCompleted, Kind::Kill])
        };
        if lease_is_idle && (!self.container.is_launching() || ignores(&FROM_PROCESS)) {
            self.lease = Lease::None;
            self.is_withdrawn = false;
            self.process = Process::default();
            if !scene.model.is_uber {
                self.watches.forget_registration();
            }
            if ignores(&[Kind::ContainerLaunched, Kind::ContainerLaunchFailed])
                || !self.container.is_launching()
            {
                self.container.retire(
                    slack.accepts(state, Kind::ContainerCleaned),
                    ignores(&[Kind::ContainerCleaned]),
                );
            }
        }
    }
}
