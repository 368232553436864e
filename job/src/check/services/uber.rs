//! An uber job's allocator, and its launcher: one thread reads requests, and one runs the tasks.

use std::fmt;

use super::timers::Registration;
use super::{Outside, Scene, Sent, process};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{
    AllocatorCommand, AttemptEvent, AttemptId, Command, Container, Counters, Event, JobEvent,
    LauncherCommand, NodeId, Phase, Retry,
};

#[derive(Clone, Debug, Default, Hash)]
pub(super) struct Runner {
    inbox: Vec<LauncherCommand>,
    waiting: Vec<AttemptId>,
    running: Option<Run>,
    /// One bit for each map that has returned normally, killed or not.
    maps_run: u32,
    /// How many times one has. This is what Hadoop goes by.
    map_runs: u32,
}

#[derive(Clone, Copy, Debug, Hash)]
struct Run {
    id: AttemptId,
    stage: Stage,
    is_interrupted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    /// A reduce before the maps are done, or a map after. It throws.
    OutOfTurn,
    Working,
    /// For permission to commit. An interrupt does not end this.
    Asking,
    Closing,
    Ending,
}

impl Runner {
    pub fn keeps_in_contact(&self, id: AttemptId) -> bool {
        self.running.is_some_and(|run| run.id == id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    ReadRequest,
    Start(AttemptId),
    ReportStatus(AttemptId),
    Advance(AttemptId),
    Throw(AttemptId),
    SayFailed(AttemptId),
    FallSilent(AttemptId),
    BeRejected,
    LoseResourceManager,
}

pub(super) fn assign(command: Command) -> Option<[Event; 2]> {
    let Command::Allocator(AllocatorCommand::Request(id, _)) = command else { return None };
    let own = Container { node: NodeId(0), size: None };
    Some([
        Event::Job(JobEvent::CounterUpdate(Counters::default())),
        Event::Attempt(id, AttemptEvent::Assigned(own)),
    ])
}

pub(super) fn obey(outside: &mut Outside, command: LauncherCommand) {
    if !matches!(command, LauncherCommand::Completed(_)) {
        outside.uber.inbox.push(command);
    }
}

pub(super) fn offer(outside: &Outside, scene: Scene<'_>, offers: &mut Offers<'_>) {
    let runner = &outside.uber;
    if !runner.inbox.is_empty() {
        offers.due(Step::ReadRequest);
    }
    match (runner.running, runner.waiting.first()) {
        (Some(run), _) => offer_run(outside, run, scene, offers),
        (None, Some(&id)) => offers.due(Step::Start(id)),
        (None, None) => {}
    }
    if !outside.allocator.is_cut_off() {
        offers.fault(Fault::RmLost, Step::BeRejected);
        offers.fault(Fault::RmLost, Step::LoseResourceManager);
    }
}

fn offer_run(outside: &Outside, run: Run, scene: Scene<'_>, offers: &mut Offers<'_>) {
    let Run { id, stage, is_interrupted } = run;
    match stage {
        Stage::OutOfTurn => return offers.due(Step::Throw(id)),
        Stage::Ending => return offers.due(Step::Advance(id)),
        Stage::Asking if !outside.view.can_commit(id) => {}
        Stage::Working | Stage::Asking | Stage::Closing => offers.due(Step::Advance(id)),
    }
    for failure in [Step::Throw(id), Step::SayFailed(id)] {
        if is_interrupted && stage != Stage::Asking {
            offers.optional(failure);
        } else {
            offers.fault(Fault::TaskError, failure);
        }
    }
    if is_interrupted && stage != Stage::Asking {
        offers.optional(Step::FallSilent(id));
    }
    let is_registered =
        |slot: &super::Slot| slot.id == id && slot.watches.registration == Registration::Registered;
    if scene.model.slack.needs_plain_updates && outside.slots.iter().any(is_registered) {
        offers.optional(Step::ReportStatus(id));
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, scene: Scene<'_>, sent: &mut Sent) {
    let runner = &mut outside.uber;
    match step {
        Step::ReadRequest => match runner.inbox.remove(0) {
            LauncherCommand::Launch(id) => runner.waiting.push(id),
            LauncherCommand::Cleanup(id) | LauncherCommand::Completed(id) => {
                runner.waiting.retain(|&waiting| waiting != id);
                runner.running.iter_mut().for_each(|run| run.is_interrupted |= run.id == id);
                sent.attempt(id, AttemptEvent::ContainerCleaned);
            }
        },
        Step::Start(id) => {
            runner.waiting.remove(0);
            let maps_are_done = runner.map_runs >= scene.model.maps;
            let stage =
                if id.task.is_map() == maps_are_done { Stage::OutOfTurn } else { Stage::Working };
            runner.running = Some(Run { id, stage, is_interrupted: false });
            sent.attempt(id, AttemptEvent::ContainerLaunched);
            sent.job(JobEvent::CounterUpdate(Counters::default()));
            for map in outside.view.maps().filter(|_| stage == Stage::Working && !id.task.is_map())
            {
                outside.view[map].was_skipped |= runner.maps_run & 1 << map.index == 0;
            }
        }
        Step::ReportStatus(id) => sent.attempt(id, process::status(Phase::Starting, Vec::new())),
        Step::Advance(id) => advance(outside, id, scene, sent),
        Step::Throw(id) | Step::SayFailed(id) => {
            runner.running = None;
            sent.attempt(id, AttemptEvent::DiagnosticsUpdate(String::new()));
            if step == Step::SayFailed(id) {
                sent.attempt(id, AttemptEvent::Failmsg(Retry::Allowed));
            }
            sent.job(JobEvent::CounterUpdate(Counters::default()));
            sent.attempt(id, AttemptEvent::ContainerCompleted);
        }
        Step::FallSilent(_) => runner.running = None,
        Step::BeRejected | Step::LoseResourceManager => {
            outside.allocator.cut_off();
            sent.job(if step == Step::BeRejected {
                JobEvent::AmReboot
            } else {
                JobEvent::InternalError
            });
        }
    }
}

fn advance(outside: &mut Outside, id: AttemptId, scene: Scene<'_>, sent: &mut Sent) {
    let runner = &mut outside.uber;
    let Some(run) = &mut runner.running else { return };
    match run.stage {
        Stage::Working if scene.model.commits(id.task) => {
            run.stage = Stage::Asking;
            sent.attempt(id, AttemptEvent::CommitPending);
        }
        Stage::Asking => {
            run.stage = Stage::Closing;
            outside.view[id.task].is_committed = true;
        }
        Stage::Working | Stage::Closing => {
            run.stage = Stage::Ending;
            sent.attempt(id, AttemptEvent::Done);
        }
        Stage::Ending | Stage::OutOfTurn => {
            runner.running = None;
            if id.task.is_map() {
                runner.maps_run |= 1 << id.task.index;
                runner.map_runs += 1;
            }
            sent.attempt(id, AttemptEvent::ContainerCompleted);
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ReadRequest => f.write_str("the local launcher reads a request"),
            Self::Start(id) => write!(f, "the runner starts {id}"),
            Self::ReportStatus(id) => write!(f, "{id} reports its status"),
            Self::Advance(id) => write!(f, "{id} goes on"),
            Self::Throw(id) => write!(f, "{id} throws an exception"),
            Self::SayFailed(id) => write!(f, "{id} reports a fatal error"),
            Self::FallSilent(id) => write!(f, "{id} stops at the interrupt"),
            Self::BeRejected => f.write_str("the resource manager gives up on the master"),
            Self::LoseResourceManager => f.write_str("the resource manager cannot be reached"),
        }
    }
}
