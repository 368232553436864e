//! The services around a job, as far as the job can tell: what each may send, and when.
//!
//! There is no clock. A step that is possible may come at any moment, even while the job has
//! events queued. Each service has a `Step`, and three functions: `offer` lists the steps that it
//! can take, `take` takes one, and `obey` receives a command.

mod allocator;
mod client;
mod committer;
mod launcher;
mod master;
mod process;
mod slot;
mod speculator;
mod stall;
mod timers;
mod uber;

use std::fmt;

use super::action::Offers;
use super::model::JobModel;
use super::view::{Signal, View};
use crate::cloning::clone_by_fields;
use crate::{AttemptEvent, AttemptEventKind, AttemptId, Command, Event, JobEvent, JobImpl};
use slot::Slot;

pub(super) use master::Step as MasterStep;

/// The state of all the services.
#[derive(Debug, Hash)]
pub(super) struct Outside {
    /// How many more faults may happen.
    pub budget: u8,
    pub view: View,
    pub committer: committer::Committer,
    master: master::Master,
    allocator: allocator::Allocator,
    uber: uber::Runner,
    is_fail_wait_armed: bool,
    /// Sorted. An attempt that no service has work for has none.
    slots: Vec<Slot>,
    /// Events that have been decided on and not yet sent.
    stalled: Vec<Event>,
}

clone_by_fields!(Outside {
    budget,
    view,
    committer,
    master,
    allocator,
    uber,
    is_fail_wait_armed,
    slots,
    stalled
});

/// What a service may consult besides the state of the services.
#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub model: &'a JobModel,
    job: &'a JobImpl,
}

impl<'a> Scene<'a> {
    pub fn new(model: &'a JobModel, job: &'a JobImpl) -> Self {
        Self { model, job }
    }

    fn merges(self) -> bool {
        self.model.reductions.merge
    }

    /// Whether the search may leave out these events, since the attempt ignores them from now on.
    fn may_skip(self, id: AttemptId, kinds: &[AttemptEventKind]) -> bool {
        self.model.reductions.retire
            && self
                .job
                .attempt(id)
                .is_some_and(|attempt| self.model.slack.attempt.ignores(attempt.state(), kinds))
    }
}

macro_rules! steps {
    ($($service:ident($module:ident)),+) => {
        /// A step of one of the services. It prints in words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Step {
            $($service($module::Step)),+
        }

        $(impl From<$module::Step> for Step {
            fn from(step: $module::Step) -> Self {
                Self::$service(step)
            }
        })+

        impl fmt::Display for Step {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$service(step) => step.fmt(f)),+
                }
            }
        }

        impl Outside {
            /// Takes a step, and adds the events that it sends to `sent`.
            pub fn take(&mut self, step: Step, scene: Scene<'_>, sent: &mut Sent) {
                match step {
                    $(Step::$service(step) => $module::take(self, step, scene, sent)),+
                }
            }
        }
    };
}

steps!(
    Master(master),
    Allocator(allocator),
    Launcher(launcher),
    Process(process),
    Uber(uber),
    Committer(committer),
    Timer(timers),
    Speculator(speculator),
    Client(client),
    Stall(stall)
);

impl Step {
    /// A number for whoever takes it, so that a walk can make some actors slow. 0 is the dispatcher.
    pub fn actor(self, view: &View) -> u32 {
        match self {
            Self::Master(_) | Self::Speculator(_) | Self::Client(_) | Self::Timer(_) => 1,
            Self::Allocator(_) => 2,
            Self::Launcher(_) | Self::Uber(_) => 3,
            Self::Committer(_) => 4,
            Self::Stall(_) => 5,
            Self::Process(step) => 6 + view.position(step.attempt.task) as u32,
        }
    }
}

/// The events of one step, which reach the queue together.
#[derive(Default)]
pub(super) struct Sent(pub Vec<Event>);

impl Sent {
    fn job(&mut self, event: JobEvent) {
        self.0.push(Event::Job(event));
    }

    fn attempt(&mut self, id: AttemptId, event: AttemptEvent) {
        self.0.push(Event::Attempt(id, event));
    }

    /// Sends a diagnostic, and then the event that it explains.
    fn job_with_reason(&mut self, event: JobEvent) {
        self.job(JobEvent::DiagnosticUpdate(String::new()));
        self.job(event);
    }

    fn attempt_with_reason(&mut self, id: AttemptId, event: AttemptEvent) {
        self.attempt(id, AttemptEvent::DiagnosticsUpdate(String::new()));
        self.attempt(id, event);
    }
}

impl Outside {
    pub fn new(maps: u32, reduces: u32, budget: u8) -> Self {
        Self {
            budget,
            view: View::new(maps, reduces),
            committer: Default::default(),
            master: Default::default(),
            allocator: Default::default(),
            uber: Default::default(),
            is_fail_wait_armed: false,
            slots: Vec::new(),
            stalled: Vec::new(),
        }
    }

    pub fn offer(&self, scene: Scene<'_>, offers: &mut Offers<'_>) {
        master::offer(self, offers);
        if !self.master.is_up() {
            return;
        }
        if scene.model.is_uber {
            uber::offer(self, scene, offers);
        } else {
            allocator::offer(self, scene, offers);
            launcher::offer(self, scene, offers);
            process::offer(self, scene, offers);
        }
        committer::offer(self, offers);
        speculator::offer(self, offers);
        client::offer(self, scene, offers);
        stall::offer(self, offers);
        // Last, because a timer is due only when nothing else is.
        timers::offer(self, offers);
    }

    /// Learns of something that a hook did.
    pub fn see(&mut self, signal: Signal, scene: Scene<'_>) {
        match signal {
            Signal::Job(job) => self.view.see_job(job),
            Signal::Task(id, task) => self.view[id].task = task,
            Signal::Completion(completion) => process::hear(self, completion),
            Signal::Command(command) => match command {
                Command::Launcher(command) if scene.model.is_uber => uber::obey(self, command),
                Command::Allocator(command) => allocator::obey(self, command),
                Command::Launcher(command) => launcher::obey(self, command),
                Command::Committer(command) => committer::obey(self, command),
                Command::Listener(command) => timers::obey_listener(self, command),
                Command::Finishing(watch, id) => timers::watch_exit(self, id, watch),
                Command::FailWait(watch) => timers::watch_failure(self, watch),
                Command::JobFinished => master::obey_finish(self),
                Command::Speculator(_) | Command::Recovery(_) => {}
            },
        }
    }

    /// The uber allocator answers at once.
    pub fn local_answer(command: Command) -> Option<[Event; 2]> {
        uber::assign(command)
    }

    pub fn stall(&mut self, sent: Sent) {
        self.stalled.extend(sent.0);
    }

    /// Applies the reductions to the services' state.
    pub fn settle(&mut self, scene: Scene<'_>) {
        if scene.merges() {
            if self.budget == 0 {
                self.view.forget_what_only_faults_read();
                self.allocator.forget_what_only_faults_read();
            }
            while let Some(step) = self.unseen_step(scene) {
                self.take(step, scene, &mut Sent::default());
            }
        }
        if scene.model.reductions.retire {
            self.slots.iter_mut().for_each(|slot| slot.retire(scene));
            self.slots.retain(|slot| !slot.is_idle());
        }
    }

    /// A step that sends nothing and takes no possibility away, so that it may as well happen now.
    fn unseen_step(&self, scene: Scene<'_>) -> Option<Step> {
        self.slots.iter().find_map(|slot| {
            let allocator = allocator::unseen_step(self, slot).map(Step::from);
            allocator
                .or_else(|| launcher::unseen_step(slot).map(Step::from))
                .or_else(|| process::unseen_step(self, slot, scene).map(Step::from))
        })
    }

    fn slot(&mut self, id: AttemptId) -> &mut Slot {
        let at = self.slots.binary_search_by_key(&id, |slot| slot.id).unwrap_or_else(|at| {
            self.slots.insert(at, Slot::new(id));
            at
        });
        &mut self.slots[at]
    }
}
