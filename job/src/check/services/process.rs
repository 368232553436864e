//! An attempt's process in a container. It only moves forward, and may outlive being stopped.

use std::fmt;

use super::slot::Slot;
use super::timers::Registration;
use super::{Outside, Scene, Sent, allocator, launcher, stall};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::check::view::{Output, View};
use crate::{AttemptEvent, AttemptId, Completion, Phase, Retry, Status, TaskId};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Process {
    stage: Stage,
    /// It has been told to stop, and will in the end.
    is_doomed: bool,
    /// Map attempts that a reduce may have been sent to before their success was withdrawn.
    stale: Vec<AttemptId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Stage {
    #[default]
    Absent,
    /// For the listener to know it.
    Waiting,
    Working,
    /// For permission to commit. There is no refusal: a loser asks until it is killed.
    Asking,
    Closing,
    SaidDone,
    SaidFailed,
    Exited,
}

impl Process {
    pub fn spawn(&mut self) {
        self.stage = Stage::Waiting;
    }

    pub fn doom(&mut self) {
        self.is_doomed = self.stage != Stage::Exited;
    }

    pub fn exit(&mut self) {
        *self = Self { stage: Stage::Exited, ..Self::default() };
    }

    pub fn has_more_to_say(&self) -> bool {
        !matches!(self.stage, Stage::Absent | Stage::Exited)
    }

    /// With `or_could`, a process that needs no fault to exit counts too.
    pub fn has_exited(&self, or_could: bool) -> bool {
        self.stage == Stage::Exited || or_could && self.could_exit()
    }

    fn could_exit(&self) -> bool {
        matches!(self.stage, Stage::SaidDone | Stage::SaidFailed)
            || self.is_doomed && self.has_more_to_say()
    }

    /// Such a process never times out: it polls for maps or for permission.
    pub fn keeps_in_contact(&self) -> bool {
        matches!(self.stage, Stage::Working | Stage::Asking) && !self.is_doomed
    }

    fn advance(&mut self, stage: Stage) {
        self.stage = stage;
        self.stale = Vec::new();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) struct Step {
    pub attempt: AttemptId,
    deed: Deed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Deed {
    FetchWork,
    ReportStatus,
    FailToFetch(AttemptId),
    FinishWork,
    Commit,
    SayDone,
    Repeat,
    SayFailed,
    Crash,
    Exit,
}

/// Tells the reduces how a map's attempt ended.
pub(super) fn hear(outside: &mut Outside, completion: Completion) {
    let Some(obsolete) = outside.view.announce(completion) else { return };
    for slot in &mut outside.slots {
        if !slot.id.task.is_map() && slot.process.stage == Stage::Working {
            slot.process.stale.push(obsolete);
            slot.process.stale.sort();
        }
    }
}

pub(super) fn unseen_step(outside: &Outside, slot: &Slot, scene: Scene<'_>) -> Option<Step> {
    let attempt = slot.id;
    let may_repeat = outside.budget > 0 && scene.model.faults.contains(Fault::RpcRetry);
    let deed = match (slot.process.stage, slot.watches.registration) {
        (Stage::Waiting, Registration::Registered) => Deed::FetchWork,
        (Stage::Waiting, Registration::Unregistered) | (Stage::SaidFailed, _) => Deed::Exit,
        (Stage::SaidDone, _) if !may_repeat => Deed::Exit,
        (Stage::Working, _) if !scene.model.commits(attempt.task) => Deed::FinishWork,
        (Stage::Asking, _) if outside.view.can_commit(attempt) => Deed::Commit,
        _ => return None,
    };
    Some(Step { attempt, deed })
}

pub(super) fn offer(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    for slot in &outside.slots {
        let (attempt, process) = (slot.id, &slot.process);
        let step = |deed| Step { attempt, deed };
        // A merged search lets the allocator's report stand for the exit, where there will be one.
        let exit_is_reported = scene.merges() && outside.allocator.would_report_exit(slot);
        if process.could_exit() && !exit_is_reported {
            offers.due(step(Deed::Exit));
        }
        if process.has_more_to_say() && !process.could_exit()
            || scene.merges() && slot.container.is_wanted()
        {
            offers.fault(Fault::Crash, step(Deed::Crash));
        }
        if !stall::holds_up(outside, attempt) {
            offer_messages(outside, slot, scene, offers);
        }
    }
}

fn offer_messages(outside: &Outside, slot: &Slot, scene: Scene<'_>, offers: &mut Offers<'_>) {
    let (attempt, stage) = (slot.id, slot.process.stage);
    let step = |deed| Step { attempt, deed };
    let is_registered = slot.watches.registration == Registration::Registered;
    match (unseen_step(outside, slot, scene), stage) {
        (Some(Step { deed: Deed::Exit, .. }), Stage::SaidDone | Stage::SaidFailed) => {}
        (Some(step), _) => offers.due(step),
        (None, Stage::Working) if attempt.task.is_map() => offers.due(step(Deed::FinishWork)),
        (None, Stage::Working) => offer_shuffle(&outside.view, slot, is_registered, offers),
        (None, Stage::Closing) => offers.due(step(Deed::SayDone)),
        _ => {}
    }
    if matches!(stage, Stage::Working | Stage::Asking | Stage::Closing) {
        offers.fault(Fault::TaskError, step(Deed::SayFailed));
        if is_registered && scene.model.slack.needs_plain_updates {
            offers.optional_that_may_stall(step(Deed::ReportStatus));
        }
    }
    // A merged search commits at once, where the process might have gone on asking.
    let might_be_asking =
        scene.merges() && stage == Stage::Closing && scene.model.commits(attempt.task);
    if matches!(stage, Stage::Asking | Stage::SaidDone) || might_be_asking {
        offers.fault(Fault::RpcRetry, step(Deed::Repeat));
    }
}

/// A reduce polls whenever it likes, so it may act on an out-of-date view of the maps.
fn offer_shuffle(view: &View, slot: &Slot, is_registered: bool, offers: &mut Offers<'_>) {
    let step = |deed| Step { attempt: slot.id, deed };
    let stale = &slot.process.stale;
    let is_settled = |map: TaskId| view[map].output != Output::Awaited;
    if view.maps().all(is_settled) {
        offers.due(step(Deed::FinishWork));
    } else if view.maps().all(|map| is_settled(map) || stale.iter().any(|old| old.task == map)) {
        offers.optional(step(Deed::FinishWork));
    }
    if is_registered && offers.allows(Fault::FetchFail) {
        for map in
            view.maps().filter_map(|map| view.ready_attempt(map)).chain(stale.iter().copied())
        {
            offers.fault_that_may_stall(Fault::FetchFail, step(Deed::FailToFetch(map)));
        }
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, scene: Scene<'_>, sent: &mut Sent) {
    let Step { attempt: id, deed } = step;
    let slot = outside.slot(id);
    let process = &mut slot.process;
    match deed {
        Deed::FetchWork => process.advance(Stage::Working),
        Deed::ReportStatus => sent.attempt(id, status(Phase::Starting, Vec::new())),
        Deed::FailToFetch(map) => sent.attempt(id, status(Phase::Shuffle, vec![map])),
        Deed::FinishWork if !scene.model.commits(id.task) => process.advance(Stage::Closing),
        Deed::FinishWork => {
            process.advance(Stage::Asking);
            sent.attempt(id, AttemptEvent::CommitPending);
            for map in outside.view.maps().filter(|_| !id.task.is_map()) {
                let known = &mut outside.view[map];
                known.was_skipped |= known.output == Output::GivenUp;
            }
        }
        Deed::Commit => {
            process.advance(Stage::Closing);
            outside.view[id.task].is_committed = true;
        }
        Deed::SayDone => {
            process.advance(Stage::SaidDone);
            sent.attempt(id, AttemptEvent::Done);
        }
        Deed::Repeat if process.stage == Stage::SaidDone => sent.attempt(id, AttemptEvent::Done),
        Deed::Repeat => sent.attempt(id, AttemptEvent::CommitPending),
        Deed::SayFailed => {
            process.advance(Stage::SaidFailed);
            sent.attempt_with_reason(id, AttemptEvent::Failmsg(Retry::Allowed));
        }
        Deed::Crash if scene.merges() => {
            launcher::begin_launch(slot);
            allocator::report_exit(outside, id, sent);
        }
        Deed::Crash | Deed::Exit => process.exit(),
    }
}

pub(super) fn status(phase: Phase, fetch_failures: Vec<AttemptId>) -> AttemptEvent {
    AttemptEvent::Update(Box::new(Status { phase, fetch_failures, ..Status::default() }))
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.attempt;
        match self.deed {
            Deed::FetchWork => write!(f, "{id} fetches its work"),
            Deed::ReportStatus => write!(f, "{id} reports its status"),
            Deed::FailToFetch(map) => write!(f, "{id} cannot fetch the output of {map}"),
            Deed::FinishWork => write!(f, "{id} finishes its work"),
            Deed::Commit => write!(f, "{id} commits its output"),
            Deed::SayDone => write!(f, "{id} says that it is done"),
            Deed::Repeat => write!(f, "{id} repeats its last message"),
            Deed::SayFailed => write!(f, "{id} reports an error"),
            Deed::Crash => write!(f, "the process of {id} crashes"),
            Deed::Exit => write!(f, "the process of {id} exits"),
        }
    }
}
