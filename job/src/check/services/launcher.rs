//! The cluster's launcher. It takes requests in any order, so a clean-up can overtake its launch.

use std::fmt;

use super::slot::Slot;
use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{AttemptEvent, AttemptId, LauncherCommand};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Container {
    stage: Stage,
    /// Requests to stop it that have not been answered.
    cleanups: u8,
    /// Word that its process has exited, not yet read.
    is_completed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Stage {
    #[default]
    Unknown,
    /// Unknown still, with a launch that has not begun.
    Wanted,
    /// Its other requests wait.
    Starting,
    Up,
}

impl Container {
    pub fn is_up(self) -> bool {
        self.stage == Stage::Up
    }

    pub fn is_wanted(self) -> bool {
        self.stage == Stage::Wanted
    }

    pub fn is_launching(self) -> bool {
        matches!(self.stage, Stage::Wanted | Stage::Starting)
    }

    pub fn retire(&mut self, forget_stage: bool, forget_cleanups: bool) {
        if forget_stage {
            *self = Self { cleanups: self.cleanups, ..Self::default() };
        }
        if forget_cleanups {
            self.cleanups = 0;
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    BeginLaunch(AttemptId),
    EndLaunch(AttemptId),
    FailLaunch(AttemptId),
    CleanUp(AttemptId),
    Forget(AttemptId),
}

pub(super) fn obey(outside: &mut Outside, command: LauncherCommand) {
    match command {
        LauncherCommand::Launch(id) => outside.slot(id).container.stage = Stage::Wanted,
        LauncherCommand::Cleanup(id) => outside.slot(id).container.cleanups += 1,
        LauncherCommand::Completed(id) => outside.slot(id).container.is_completed = true,
    }
}

pub(super) fn unseen_step(slot: &Slot) -> Option<Step> {
    let Container { stage, is_completed, .. } = slot.container;
    (is_completed && stage != Stage::Starting).then_some(Step::Forget(slot.id))
}

pub(super) fn offer(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    for slot @ &Slot { id, container, .. } in &outside.slots {
        match container.stage {
            Stage::Wanted => {
                offers.due(if scene.merges() {
                    Step::EndLaunch(id)
                } else {
                    Step::BeginLaunch(id)
                });
                offers.fault(Fault::LaunchFail, Step::FailLaunch(id));
            }
            Stage::Starting => offers.due(Step::EndLaunch(id)),
            Stage::Unknown | Stage::Up => {}
        }
        if container.cleanups > 0 && container.stage != Stage::Starting {
            offers.due(Step::CleanUp(id));
        }
        if let Some(step) = unseen_step(slot) {
            offers.due(step);
        }
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, _: Scene<'_>, sent: &mut Sent) {
    match step {
        Step::BeginLaunch(id) => begin_launch(outside.slot(id)),
        Step::EndLaunch(id) => {
            let slot = outside.slot(id);
            begin_launch(slot);
            slot.container.stage = Stage::Up;
            sent.attempt(id, AttemptEvent::ContainerLaunched);
        }
        Step::FailLaunch(id) => {
            outside.slot(id).container.stage = Stage::Unknown;
            sent.attempt_with_reason(id, AttemptEvent::ContainerLaunchFailed);
        }
        Step::CleanUp(id) => {
            let slot = outside.slot(id);
            slot.container.cleanups -= 1;
            if slot.container.is_up() {
                slot.container.stage = Stage::Unknown;
                slot.process.doom();
                sent.attempt(id, AttemptEvent::DiagnosticsUpdate(String::new()));
            }
            sent.attempt(id, AttemptEvent::ContainerCleaned);
        }
        Step::Forget(id) => {
            let container = &mut outside.slot(id).container;
            container.is_completed = false;
            if container.is_up() {
                container.stage = Stage::Unknown;
            }
        }
    }
}

/// Starts the process, unless that has been done.
pub(super) fn begin_launch(slot: &mut Slot) {
    if slot.container.is_wanted() {
        slot.container.stage = Stage::Starting;
        slot.process.spawn();
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeginLaunch(id) => write!(f, "the launcher begins to start {id}"),
            Self::EndLaunch(id) => write!(f, "the launcher has started {id}"),
            Self::FailLaunch(id) => write!(f, "the launcher cannot start {id}"),
            Self::CleanUp(id) => write!(f, "the launcher stops {id}"),
            Self::Forget(id) => write!(f, "the launcher forgets {id}"),
        }
    }
}
