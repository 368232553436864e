//! Ways to search fewer states and find the same, and what they need to know of the tables.

use std::marker::PhantomData;

use sprag_fsm::{Event as _, EventKind, KindOf, Lifecycle, State, Table};

use crate::attempt::data::AttemptData;
use crate::job::data::JobData;
use crate::task::data::TaskData;
use crate::{
    AttemptEventKind, AttemptId, AttemptState, Event, JobImpl, JobState, Phase, Tables, TaskId,
};

#[derive(Clone, Copy, Debug)]
pub(super) struct Reductions {
    /// Leave out events that their machine will ignore, and erase services that have no others.
    pub retire: bool,
    /// Keep outside events out of the queue: delay what the services see instead, and deliver
    /// their events at once. The machines get their events in the same orders.
    pub shift: bool,
    /// Fuse steps that no machine sees into those that one does, and forget what nothing will read.
    pub merge: bool,
}

impl Reductions {
    pub const ALL: Self = Self { retire: true, shift: true, merge: true };
}

/// What a table does with each event, in a state and in every state that can follow it.
pub(super) struct Outlook<L> {
    /// For each state, one bit for each kind of event that is ignored from there on.
    ignored: Vec<u32>,
    /// The same for events that are never invalid from there on.
    accepted: Vec<u32>,
    table: PhantomData<fn() -> L>,
}

impl<L: Lifecycle> Outlook<L> {
    fn of(table: &Table<L>) -> Self {
        let from_there_on = |holds: &dyn Fn(L::State, KindOf<L>) -> bool| {
            let kinds = |&state: &L::State| {
                let future = reachable(table, state);
                let kinds = table
                    .events()
                    .iter()
                    .filter(|&&kind| future.iter().all(|&later| holds(later, kind)));
                kinds.map(|kind| 1 << kind.index()).sum::<u32>()
            };
            table.states().iter().map(kinds).collect()
        };
        let has_row = |state, kind| !table.rows_for(state, kind).is_empty();
        let is_idle = |state, kind| {
            let mut rows = table.rows_for(state, kind).iter();
            has_row(state, kind) && rows.all(|row| row.hook().is_none() && row.targets() == [state])
        };
        Self {
            ignored: from_there_on(&is_idle),
            accepted: from_there_on(&has_row),
            table: PhantomData,
        }
    }

    pub fn ignores(&self, state: L::State, kinds: &[KindOf<L>]) -> bool {
        kinds.iter().all(|kind| self.ignored[state.index()] & 1 << kind.index() != 0)
    }

    pub fn accepts(&self, state: L::State, kind: KindOf<L>) -> bool {
        self.accepted[state.index()] & 1 << kind.index() != 0
    }
}

fn reachable<L: Lifecycle>(table: &Table<L>, start: L::State) -> Vec<L::State> {
    let mut states = vec![start];
    loop {
        let rows = table.rows().iter().filter(|row| states.contains(&row.from()));
        match rows.flat_map(|row| row.targets()).find(|target| !states.contains(target)) {
            Some(&new) => states.push(new),
            None => return states,
        }
    }
}

/// What the tables in use let a search leave out. Removing a row puts its event back.
pub(super) struct Slack {
    pub job: Outlook<JobData>,
    task: Outlook<TaskData>,
    pub attempt: Outlook<AttemptData>,
    /// Some state lacks a row for status reports that Hadoop has.
    pub needs_plain_updates: bool,
}

impl Slack {
    pub fn of(tables: &Tables) -> Self {
        let lacks_update = |tables: &Tables, state| {
            tables.attempt().rows_for(state, AttemptEventKind::Update).is_empty()
        };
        let is_removed = |&state: &AttemptState| {
            lacks_update(tables, state) && !lacks_update(&Tables::hadoop(), state)
        };
        Self {
            job: Outlook::of(tables.job()),
            task: Outlook::of(tables.task()),
            attempt: Outlook::of(tables.attempt()),
            needs_plain_updates: AttemptState::ALL.iter().any(is_removed),
        }
    }

    /// Whether `event` only adds to counters or diagnostics, and cannot be invalid.
    pub fn can_drop(&self, event: &Event) -> bool {
        event.is_bookkeeping()
            && match event {
                Event::Job(event) => self.job.accepts(JobState::New, event.kind()),
                _ => self.can_drop_diagnostics(),
            }
    }

    pub fn can_drop_diagnostics(&self) -> bool {
        self.attempt.accepts(AttemptState::New, AttemptEventKind::DiagnosticsUpdate)
    }

    /// Whether `event` will be ignored, whenever it arrives.
    pub fn is_moot(&self, event: &Event, job: &JobImpl) -> bool {
        match event {
            Event::Job(event) => self.job.ignores(job.state(), &[event.kind()]),
            Event::Task(id, event) => {
                job.task(*id).is_some_and(|task| self.task.ignores(task.state(), &[event.kind()]))
            }
            Event::Attempt(id, event) => job
                .attempt(*id)
                .is_some_and(|attempt| self.attempt.ignores(attempt.state(), &[event.kind()])),
        }
    }
}

/// Erases what is kept only for people to read, so that runs which differ only there meet again.
pub(super) fn forget_history(job: &mut JobImpl) {
    job.mark_unregistered();
    job.data.history = Default::default();
}

/// The same for a task's attempts. Of a dead one that no hook `will_read`, little is left.
pub(super) fn forget_attempts(
    job: &mut JobImpl,
    task: TaskId,
    will_read: impl Fn(AttemptId) -> bool,
) {
    let is_uber = job.is_uber();
    // The phase only feeds the count of shuffling reduces.
    let rules = &job.data.plan.rules;
    let phase_matters = rules.reduces > 1 || !rules.output_is_lost(u32::MAX, 0);
    job.data.tasks.update(task, |task| {
        for entry in &mut task.data_mut().attempts {
            let is_dead =
                matches!(entry.attempt.state(), AttemptState::Failed | AttemptState::Killed);
            let attempt = &mut entry.attempt.data;
            attempt.history = Default::default();
            attempt.progress = Default::default();
            attempt.interrupted &= is_uber;
            if !phase_matters {
                attempt.phase = Phase::Starting;
            }
            if is_dead && entry.ended && !will_read(attempt.id) {
                let AttemptData { id, phase, interrupted, .. } = *attempt;
                *attempt = AttemptData { phase, interrupted, ..AttemptData::new(id) };
            }
        }
    });
}
