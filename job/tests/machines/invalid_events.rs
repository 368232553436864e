//! Every event that has no row, sent to a machine that really got into that state.

use std::collections::{BTreeSet, VecDeque};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use sprag_fsm::{EventKind, State};
use sprag_job::*;

use crate::{CONTAINER, M0, R0, Run, input};

/// One event of each kind for the job, for the attempt's task and for the attempt.
fn samples(id: AttemptId) -> Vec<Event> {
    use {AttemptEvent as A, JobEvent as J, TaskEvent as T};
    let past = AttemptRecord::new(7, Some(Outcome::Succeeded), NodeId(1));
    let record = TaskRecord { outcome: Outcome::Succeeded, attempts: vec![past.clone()] };
    let job = [
        input(1),
        J::InitFailed,
        J::Start(None),
        J::SetupCompleted,
        J::SetupFailed("no".into()),
        J::TaskCompleted(id.task, Outcome::Failed),
        J::TaskAttemptCompleted(id, CompletionStatus::Succeeded),
        J::MapTaskRescheduled(id.task),
        J::TaskAttemptFetchFailure(vec![id]),
        J::UpdatedNodes(vec![CONTAINER.node]),
        J::Completed,
        J::CommitCompleted,
        J::CommitFailed("no".into()),
        J::AbortCompleted,
        J::FailWaitTimedout,
        J::Kill,
        J::AmReboot,
        J::CounterUpdate(Counters::default()),
        J::DiagnosticUpdate("so".into()),
        J::InternalError,
    ];
    let task = [
        T::Schedule,
        T::Recover(Box::new(record)),
        T::AddSpecAttempt,
        T::AttemptLaunched(id),
        T::AttemptCommitPending(id),
        T::AttemptSucceeded(id),
        T::AttemptFailed(id, Retry::Pointless),
        T::AttemptKilled(id, Urgency::Rerun),
        T::Kill,
    ];
    let attempt = [
        A::Schedule,
        A::Reschedule,
        A::Recover(Box::new(past)),
        A::Assigned(CONTAINER),
        A::ContainerLaunched,
        A::ContainerLaunchFailed,
        A::Update(Box::default()),
        A::CommitPending,
        A::Done,
        A::Failmsg(Retry::Allowed),
        A::FailmsgByClient,
        A::TimedOut,
        A::Kill(Kill::default()),
        A::Preempted,
        A::ContainerCompleted,
        A::ContainerCleaned,
        A::CleanupDone,
        A::TooManyFetchFailure,
        A::DiagnosticsUpdate("so".into()),
    ];
    assert_eq!(
        [job.len(), task.len(), attempt.len()],
        [JobEventKind::ALL.len(), TaskEventKind::ALL.len(), AttemptEventKind::ALL.len()]
    );
    let task = task.map(|event| Event::Task(id.task, event));
    job.map(Event::Job)
        .into_iter()
        .chain(task)
        .chain(attempt.map(|event| Event::Attempt(id, event)))
        .collect()
}

fn state_of(job: &JobImpl, entity: Entity) -> Option<&'static str> {
    match entity {
        Entity::Job => Some(job.state().name()),
        Entity::Task(id) => job.task(id).map(|task| task.state().name()),
        Entity::Attempt(id) => job.attempt(id).map(|attempt| attempt.state().name()),
    }
}

/// What an invalid event must leave behind: the job with the diagnostic, and the error on its way.
fn assert_reaction(before: &JobImpl, event: &Event) {
    let (id, name) = (before.id(), event.name());
    let machine = match event.target() {
        Entity::Job => format!("Job {id}"),
        Entity::Task(task) => format!("Task {}", id.task_name(task)),
        Entity::Attempt(attempt) => format!("TaskAttempt {}", id.attempt_name(attempt)),
    };
    let diagnostic =
        Event::Job(JobEvent::DiagnosticUpdate(format!("Invalid event {name} on {machine}")));
    let (mut job, mut out) = (before.clone(), JobOutbox::default());
    assert_eq!(job.deliver(event.clone(), &mut out).unwrap().to, None);
    assert_eq!(out.drain_commands().count(), 0);

    let raised: Vec<_> = out.drain_events().collect();
    if event.target() != Entity::Job {
        assert_eq!(raised, [diagnostic, Event::Job(JobEvent::InternalError)]);
        return assert_eq!(&job, before);
    }
    assert_eq!(raised, [Event::Job(JobEvent::InternalError)]);
    let (added, older) = job.diagnostics().split_last().unwrap();
    assert_eq!(
        (Event::Job(JobEvent::DiagnosticUpdate(added.clone())), older),
        (diagnostic.clone(), before.diagnostics())
    );
    // These two states ignore the event that adds a diagnostic, so there is no twin to compare with.
    if !matches!(before.state(), JobState::Error | JobState::Reboot) {
        let mut twin = before.clone();
        twin.deliver(diagnostic, &mut out).unwrap();
        assert_eq!(job, twin);
    }
    assert_eq!(
        (job.state(), job.tasks(TaskKind::Map)),
        (before.state(), before.tasks(TaskKind::Map))
    );
}

#[test]
fn an_invalid_event_adds_a_diagnostic_raises_an_error_and_changes_nothing_else() {
    for tables in [Tables::hadoop(), Tables::repaired()] {
        let rows = |machine| {
            tables.rows(machine).into_iter().map(move |row| (machine, row.from, row.event))
        };
        let valid: BTreeSet<_> = MachineKind::ALL.into_iter().flat_map(rows).collect();
        let mut events = samples(M0);
        events.push(Event::Job(JobEvent::TaskCompleted(M0.task, Outcome::Succeeded)));
        let mut refused = BTreeSet::new();
        let mut seen = BTreeSet::new();
        let mut waiting = VecDeque::from([Run::new(0, tables.clone()).job().clone()]);
        // Valid events lead from the new job to every state of all three machines.
        while let Some(job) = waiting.pop_front() {
            for event in &events {
                let Some(state) = state_of(&job, event.target()) else { continue };
                let pair = (event.target().kind(), state, event.name());
                if !valid.contains(&pair) {
                    assert_reaction(&job, event);
                    refused.insert(pair);
                    continue;
                }
                let mut next = job.clone();
                let is_delivered = next.deliver(event.clone(), &mut JobOutbox::default()).is_ok();
                let states = [Entity::Job, Entity::Task(M0.task), Entity::Attempt(M0)]
                    .map(|it| state_of(&next, it));
                if is_delivered
                    && seen.insert((states, next.tally(TaskKind::Map).completed().clamp(-1, 1)))
                {
                    waiting.push_back(next);
                }
            }
        }
        let all_pairs = JobState::ALL.len() * JobEventKind::ALL.len()
            + TaskState::ALL.len() * TaskEventKind::ALL.len()
            + AttemptState::ALL.len() * AttemptEventKind::ALL.len();
        let states =
            BTreeSet::from_iter(refused.iter().map(|&(machine, state, _)| (machine, state)));
        assert_eq!(refused.len(), all_pairs - valid.len(), "reached only {states:?}");
    }
}

#[test]
fn an_event_that_names_nothing_is_an_error_and_changes_nothing() {
    let before = Run::running(1, 1).job().clone();
    let ghost = TaskId::map(0).attempt(9);
    for (event, error) in [
        (Event::Attempt(ghost, AttemptEvent::Done), DeliveryError::NoSuch(Entity::Attempt(ghost))),
        (
            Event::Task(TaskId::reduce(1), TaskEvent::Kill),
            DeliveryError::NoSuch(Entity::Task(TaskId::reduce(1))),
        ),
        (
            Event::Job(JobEvent::TaskAttemptFetchFailure(vec![M0, ghost])),
            DeliveryError::NoSuch(Entity::Attempt(ghost)),
        ),
        (
            Event::Task(M0.task, TaskEvent::AttemptKilled(R0, Urgency::Normal)),
            DeliveryError::ForeignAttempt { task: M0.task, attempt: R0 },
        ),
    ] {
        let mut job = before.clone();
        assert_eq!(job.deliver(event, &mut JobOutbox::default()), Err(error));
        assert_eq!(job, before);
    }
}

#[test]
fn a_fetch_failure_of_a_reduce_is_an_error_where_hadoop_throws() {
    let mut run = Run::new(1, Tables::hadoop());
    run.tell_job([input(1), JobEvent::Start(None), JobEvent::SetupCompleted]);
    run.launch(R0);
    run.tell_attempt(R0, [AttemptEvent::Done, AttemptEvent::ContainerCompleted]);
    let blamed = run.0.deliver(Event::Attempt(R0, AttemptEvent::TooManyFetchFailure));
    assert_eq!(blamed, Err(DeliveryError::FetchFailureOfReduce(R0)));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

    /// Most events here are out of place. Errors are kept from the job, so that it lives on.
    #[test]
    fn no_sequence_of_events_panics(
        is_repaired: bool,
        choices in prop::collection::vec((any::<Index>(), any::<bool>()), 0..400),
    ) {
        let mut run = Run::new(1, if is_repaired { Tables::repaired() } else { Tables::hadoop() });
        run.tell_job([input(1), JobEvent::Start(None), JobEvent::SetupCompleted]);
        let mut job = run.job().clone();
        let events: Vec<_> = [M0, R0, M0.task.attempt(1), R0.task.attempt(1)].into_iter().flat_map(samples).collect();
        let (mut queue, mut out) = (VecDeque::new(), JobOutbox::default());
        for (choice, is_follow_up) in choices {
            let event = queue.pop_front_if(|_| is_follow_up).unwrap_or_else(|| choice.get(&events).clone());
            let before = job.clone();
            if job.deliver(event, &mut out).is_err() {
                prop_assert_eq!(&job, &before);
            }
            queue.extend(out.drain_events().filter(|event| *event != Event::Job(JobEvent::InternalError)));
            prop_assert!((0.0..=1.0).contains(&job.progress()));
        }
    }
}
