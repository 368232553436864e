//! Long queues of deferred events: their order, their cost and their observable form.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::{Deserialize, Serialize};
use sprag_fsm::{Context, Deferred, Event, Machine, Observation, Rule, State, Table, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    Idle,
    Busy,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Event, Serialize, Deserialize)]
enum Input {
    Submit(u32),
    /// Deferred in every state.
    Archive,
    /// Deferred by a guard until `Worker::handled` has this many entries.
    Report(usize),
    Clear,
    Panic,
    Done,
}

/// An `Input` that counts the calls of `kind`, which every search of the queue makes.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
struct CountedInput(Input);

thread_local! {
    static KIND_CALL_COUNT: Cell<usize> = const { Cell::new(0) };
}

impl Event for CountedInput {
    type Kind = InputKind;

    fn kind(&self) -> InputKind {
        KIND_CALL_COUNT.set(KIND_CALL_COUNT.get() + 1);
        self.0.kind()
    }
}

#[derive(Default)]
struct Worker {
    deferred: Deferred<CountedInput>,
    handled: Vec<Input>,
}

#[derive(Default)]
struct StepCounter {
    step_count: usize,
    /// The value of `step_count` at each call of `commit`.
    commits: Vec<usize>,
}

impl Context for StepCounter {
    type Mark = ();

    fn mark(&self) {}

    fn roll_back(&mut self, (): ()) {}

    fn commit(&mut self) {
        self.commits.push(self.step_count);
    }

    fn observe(&mut self, _: impl FnOnce() -> Observation) {
        self.step_count += 1;
    }
}

table! {
    static BASE: Table<Worker>;
    type State = Stage;
    type Event = CountedInput;
    type Context<'a> = StepCounter;
    initial Busy;
    defer into deferred limit 100_000;

    Busy + Done  => Idle;
    Idle + Done  => ignore;
    Idle + Clear => stay : clear_queue;
    Idle + Panic => stay : raise_panic;
    _    + _     => defer;
}

/// `table!` binds payloads only of an enum, so these rows use closures.
static WORKER: Table<Worker> = Table::lazy(|| {
    let create_rule = |kind| {
        Rule::<Worker>::new([Stage::Idle], [kind])
            .hook("record", |worker, _, event| worker.handled.push(event.0))
    };
    let report = create_rule(InputKind::Report).stay().guard(
        "is_due",
        |worker, _, event| matches!(event.0, Input::Report(count) if count <= worker.handled.len()),
    );
    BASE.to_factory().rule(create_rule(InputKind::Submit).to(Stage::Busy)).rule(report)
});

fn clear_queue(worker: &mut Worker, _: &mut StepCounter) {
    drop(worker.deferred.drain());
}

fn raise_panic(_: &mut Worker, _: &mut StepCounter) {
    panic!("the hook for `Panic` ran");
}

fn run_worker(events: impl IntoIterator<Item = Input>) -> (Machine<Worker>, StepCounter) {
    let mut counter = StepCounter::default();
    let mut worker = Machine::start(&WORKER, Worker::default(), &mut counter);
    for event in events {
        worker.step(CountedInput(event), &mut counter).unwrap();
    }
    (worker, counter)
}

fn list_deferred(worker: &Machine<Worker>) -> Vec<Input> {
    worker.data().deferred.iter().map(|event| event.0).collect()
}

#[test]
fn a_backlog_takes_linear_steps_and_queue_reads() {
    const LENGTH: u32 = 2000;
    let submits = || (0..LENGTH).map(Input::Submit);
    let archives = || (0..LENGTH).map(|_| Input::Archive);
    let backlogs: [Vec<_>; 4] = [
        submits().collect(),
        archives().chain(submits()).collect(),
        submits().flat_map(|submit| [Input::Archive, submit]).collect(),
        [Input::Report(usize::MAX)].into_iter().chain(archives()).chain(submits()).collect(),
    ];
    for backlog in backlogs {
        let event_count = backlog.len() + LENGTH as usize;
        KIND_CALL_COUNT.set(0);

        let (worker, counter) =
            run_worker(backlog.into_iter().chain(submits().map(|_| Input::Done)));

        assert_eq!(worker.data().handled, Vec::from_iter(submits()));
        assert!(counter.step_count <= 2 * event_count, "{} steps", counter.step_count);
        assert!(KIND_CALL_COUNT.get() <= 25 * event_count, "{} reads", KIND_CALL_COUNT.get());
    }
}

#[test]
fn commit_precedes_each_deferred_event_that_is_offered() {
    let (_, counter) =
        run_worker([Input::Report(0), Input::Archive, Input::Submit(1), Input::Done]);

    assert_eq!((counter.commits, counter.step_count), (vec![4, 5], 6));
}

#[test]
fn a_hook_can_drain_the_queue_during_a_replay() {
    let backlog = [[Input::Archive; 40], [Input::Clear; 40], [Input::Submit(1); 40]].concat();

    let (worker, _) = run_worker(backlog.into_iter().chain([Input::Done, Input::Archive]));

    assert_eq!((worker.state(), list_deferred(&worker)), (Stage::Idle, vec![Input::Archive]));
}

#[test]
fn a_panic_during_a_replay_keeps_the_other_events_in_order() {
    let (mut worker, mut counter) = run_worker([Input::Report(9), Input::Panic, Input::Submit(1)]);

    let step = AssertUnwindSafe(|| worker.step(CountedInput(Input::Done), &mut counter));

    assert!(catch_unwind(step).is_err());
    assert_eq!(list_deferred(&worker), [Input::Report(9), Input::Submit(1)]);
}

#[test]
fn equality_hash_and_stored_form_depend_only_on_the_events() {
    let (replayed, _) =
        run_worker([Input::Archive, Input::Submit(1), Input::Submit(2), Input::Done]);
    let (fresh, _) = run_worker([Input::Archive, Input::Submit(2)]);
    let (replayed, fresh) = (&replayed.data().deferred, &fresh.data().deferred);

    let hasher = RandomState::new();
    assert_eq!(replayed, fresh);
    assert_eq!(hasher.hash_one(replayed), hasher.hash_one(fresh));
    assert_eq!(serde_json::to_string(replayed).unwrap(), r#"["Archive",{"Submit":2}]"#);
}

/// The handled and the deferred events of a worker that rescans a plain list.
fn run_reference(events: &[Input]) -> (Vec<Input>, Vec<Input>) {
    let (mut handled, mut deferred, mut is_idle) = (Vec::new(), Vec::new(), false);
    for &event in events {
        let mut offered = vec![event];
        if event == Input::Done {
            offered = if is_idle { Vec::new() } else { std::mem::take(&mut deferred) };
            is_idle = true;
        }
        for event in offered {
            match event {
                Input::Report(count) if is_idle && count <= handled.len() => handled.push(event),
                Input::Submit(_) if is_idle => {
                    handled.push(event);
                    is_idle = false;
                }
                _ => deferred.push(event),
            }
        }
    }
    (handled, deferred)
}

fn generate_input() -> impl Strategy<Value = Input> {
    prop_oneof![
        1 => Just(Input::Archive),
        2 => Just(Input::Done),
        3 => any::<u32>().prop_map(Input::Submit),
        3 => (0..150_usize).prop_map(Input::Report),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_long_queue_agrees_with_a_plain_list(events in vec(generate_input(), 0..600)) {
        let (worker, _) = run_worker(events.iter().copied());
        let actual = (worker.data().handled.clone(), list_deferred(&worker));
        prop_assert_eq!(actual, run_reference(&events));
    }
}
