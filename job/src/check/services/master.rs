//! The master: it initialises and starts the job, and stops the services when the job is over.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::scenario::input_of;
use crate::{AttemptEvent, JobEvent};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Master {
    is_up: bool,
    owes_start: bool,
    pub has_heard_finish: bool,
}

impl Master {
    pub fn is_up(self) -> bool {
        self.is_up
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    Init,
    FailToInit,
    Start,
    /// Ends the run, once the job has had the launcher's last words.
    Stop,
}

pub(super) fn offer(outside: &Outside, offers: &mut Offers<'_>) {
    let Master { is_up, owes_start, has_heard_finish } = outside.master;
    if !is_up {
        offers.due(Step::Init);
        offers.fault(Fault::InitFail, Step::FailToInit);
    }
    if owes_start {
        offers.due(Step::Start);
    }
    // With no container up, stopping is no different from nothing more happening.
    if has_heard_finish && outside.slots.iter().any(|slot| slot.container.is_up()) {
        offers.optional(Step::Stop);
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, scene: Scene<'_>, sent: &mut Sent) {
    outside.master.is_up = true;
    outside.master.owes_start = step == Step::Init;
    match step {
        Step::Init => sent.job(JobEvent::Init(Ok(input_of(scene.model.maps)))),
        Step::FailToInit => {
            sent.job(JobEvent::Init(Err(String::new())));
            sent.job(JobEvent::InitFailed);
        }
        Step::Start => sent.job(JobEvent::Start(None)),
        Step::Stop => {
            for slot in outside.slots.iter().filter(|slot| slot.container.is_up()) {
                sent.attempt(slot.id, AttemptEvent::ContainerCleaned);
            }
        }
    }
}

pub(super) fn obey_finish(outside: &mut Outside) {
    outside.master.has_heard_finish = true;
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Init => "the master initialises the job",
            Self::FailToInit => "the master cannot read the input",
            Self::Start => "the master starts the job",
            Self::Stop => "the master stops, and with it every container",
        })
    }
}
