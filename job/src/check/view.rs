//! What the services can see of the machines.
//!
//! They see it late, through signals that travel in the queue behind the events of the same hook.

use std::ops::{Index, IndexMut};

use crate::cloning::clone_by_fields;
use crate::{
    AttemptId, AttemptState, Command, Completion, CompletionStatus, ExternalAttemptState, JobImpl,
    JobState, Task, TaskId, TaskKind,
};

/// Something that a hook did, other than send an event.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) enum Signal {
    Command(Command),
    Completion(Completion),
    Job(JobView),
    Task(TaskId, TaskView),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct JobView {
    pub is_inited: bool,
    pub has_started: bool,
    pub reduces_may_start: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct TaskView {
    pub attempts: u8,
    /// The number of the attempt that may commit.
    pub committing: Option<u8>,
    pub may_be_speculated: bool,
}

/// A map's output, as a reduce that asks now is told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Output {
    #[default]
    Awaited,
    /// From the attempt with this number.
    Ready(u8),
    GivenUp,
}

/// All that is known outside of one task.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct Known {
    pub task: TaskView,
    pub output: Output,
    /// A process has committed the task's output.
    pub is_committed: bool,
    /// A reduce has done its work without this map's output.
    pub was_skipped: bool,
}

#[derive(Debug, Hash)]
pub(super) struct View {
    pub job: JobView,
    maps: u8,
    /// Maps, then reduces.
    tasks: Vec<Known>,
}

clone_by_fields!(View { job, maps, tasks });

impl JobView {
    pub fn of(job: &JobImpl, slow_start: f32) -> Self {
        let maps_needed = (slow_start * job.tasks(TaskKind::Map).len() as f32).ceil();
        let is_reached = job.state() != JobState::New
            && job.tally(TaskKind::Map).completed() as f32 >= maps_needed;
        Self {
            is_inited: job.state() == JobState::Inited,
            has_started: job.state() == JobState::Setup,
            reduces_may_start: is_reached,
        }
    }
}

impl TaskView {
    /// The part that only faults read stays empty unless `faults_may_come`.
    pub fn of(task: &Task, job: &JobImpl, faults_may_come: bool) -> Self {
        let committing = task.data.committing.map(|attempt| attempt.number as u8);
        if !faults_may_come {
            return Self { committing, ..Self::default() };
        }
        Self {
            attempts: task.attempts().len() as u8,
            committing,
            may_be_speculated: may_be_speculated(task, job),
        }
    }
}

/// The speculator's conditions, less those about time. The task's own state is not among them.
fn may_be_speculated(task: &Task, job: &JobImpl) -> bool {
    use ExternalAttemptState::{Running, Starting};
    let kind = task.id().kind;
    let (peers, completed) = (job.tasks(kind), job.tally(kind).completed());
    let mut alive =
        task.attempts().filter(|attempt| matches!(attempt.external_state(), Starting | Running));
    job.data.plan.rules.speculative[kind]
        && completed >= 1
        && completed as usize * 20 >= peers.len()
        && alive.next().is_some_and(|attempt| attempt.state() == AttemptState::Running)
        && alive.next().is_none()
        && peers
            .iter()
            .flat_map(Task::attempts)
            .all(|attempt| attempt.state() != AttemptState::Unassigned)
}

impl View {
    pub fn new(maps: u32, reduces: u32) -> Self {
        Self {
            job: JobView::default(),
            maps: maps as u8,
            tasks: vec![Known::default(); (maps + reduces) as usize],
        }
    }

    pub fn maps(&self) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.maps.into()).map(TaskId::map)
    }

    pub fn tasks(&self) -> impl Iterator<Item = TaskId> + use<> {
        let reduces = self.tasks.len() as u32 - u32::from(self.maps);
        self.maps().chain((0..reduces).map(TaskId::reduce))
    }

    /// The task's place among all tasks.
    pub fn position(&self, task: TaskId) -> usize {
        task.index as usize + if task.is_map() { 0 } else { self.maps.into() }
    }

    /// A start, once seen, is never taken back.
    pub fn see_job(&mut self, now: JobView) {
        self.job.is_inited = now.is_inited;
        self.job.has_started |= now.has_started;
        self.job.reduces_may_start |= now.reduces_may_start;
    }

    pub fn can_commit(&self, attempt: AttemptId) -> bool {
        self[attempt.task].task.committing == Some(attempt.number as u8)
    }

    /// The attempt whose output a reduce would be sent to.
    pub fn ready_attempt(&self, map: TaskId) -> Option<AttemptId> {
        match self[map].output {
            Output::Ready(number) => Some(map.attempt(number.into())),
            Output::Awaited | Output::GivenUp => None,
        }
    }

    /// Takes in news of a map's attempt, and returns the success that it makes obsolete.
    pub fn announce(&mut self, Completion { attempt, status }: Completion) -> Option<AttemptId> {
        let obsolete = self.ready_attempt(attempt.task);
        let output = &mut self[attempt.task].output;
        *output = match status {
            _ if *output == Output::GivenUp => Output::GivenUp,
            CompletionStatus::Succeeded => Output::Ready(attempt.number as u8),
            CompletionStatus::TipFailed => Output::GivenUp,
            _ => Output::Awaited,
        };
        obsolete
    }

    pub fn forget_what_only_faults_read(&mut self) {
        for known in &mut self.tasks {
            known.task = TaskView { committing: known.task.committing, ..TaskView::default() };
        }
    }
}

impl Index<TaskId> for View {
    type Output = Known;

    fn index(&self, task: TaskId) -> &Known {
        &self.tasks[self.position(task)]
    }
}

impl IndexMut<TaskId> for View {
    fn index_mut(&mut self, task: TaskId) -> &mut Known {
        let position = self.position(task);
        &mut self.tasks[position]
    }
}
