//! Fingerprints of systems, the audit of `Hash`, and `compare_states`.

use std::time::Duration;

use sprag_check::{Checker, Fault, System};
use sprag_dispatcher::{Keyed, KeyedOutbox};
use sprag_fsm::{Event, State, table};

use crate::handler::{TestSystem, create_checker, create_system, get_log};
use crate::job::{self, JOB_WITH_COMMAND, Job, JobEvent, Jobs};
use crate::support::assert_finding;

/// Adjacent strings and adjacent byte slices.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Fields(String, String, Vec<u8>, Box<[u8]>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum RecordState {
    New,
    Stored,
}

#[derive(Clone, Debug, Hash, Event)]
enum RecordEvent {
    Store(Fields),
}

table! {
    static RECORD: Table<Fields>;
    type State = RecordState;
    type Event = RecordEvent;
    type Context<'a> = KeyedOutbox<'a, Fields, RecordEvent, ()>;

    initial New;

    New + Store(fields) => Stored : store_fields;
}

fn store_fields(data: &mut Fields, _: &mut KeyedOutbox<Fields, RecordEvent, ()>, fields: Fields) {
    *data = fields;
}

/// Returns distinct values, many of which have equal concatenations or differ in trailing zeros.
fn list_field_values() -> Vec<Fields> {
    let texts =
        ["", "1", "b", "11", "1b", "\0", "\0\0", "11111111", "111111111", "1111111111111111"];
    let pairs = texts.into_iter().flat_map(|left| texts.map(|right| (left, right)));
    let pairs = pairs.filter(|&pair| pair != ("", ""));
    let create_values = |(left, right): (&str, &str)| {
        [
            Fields(left.into(), right.into(), Vec::new(), Box::default()),
            Fields(String::new(), String::new(), left.into(), right.as_bytes().into()),
        ]
    };
    pairs.flat_map(create_values).collect()
}

#[test]
fn fingerprints_keep_string_and_slice_boundaries_in_keys_and_data() {
    let values = list_field_values();
    let in_keys = values.iter().map(|it| (it.clone(), RecordEvent::Store(Fields::default())));
    let in_data = values.iter().map(|it| (Fields::default(), RecordEvent::Store(it.clone())));
    let events = Vec::from_iter(in_keys.chain(in_data));
    let event_count = events.len() as u64;
    let system = System::new(Keyed::new(&RECORD), false).ends_when(|_| true).must(
        "client",
        |has_sent, _| !has_sent,
        move |has_sent, turn| {
            *has_sent = true;
            let event = turn.choose(&events).clone();
            turn.send(event);
        },
    );
    let report = Checker::new(system).check();
    report.assert_passed();
    // The initial state, and each event before and after its delivery.
    assert_eq!(report.explored.states, 1 + 2 * event_count);
}

/// The client chooses an amount, which only the unhashed field holds until `delay` more events have
/// been delivered. Each of `other_client_count` clients multiplies the number of states.
fn create_account(delay: usize, other_client_count: usize) -> Checker<TestSystem> {
    let system = create_system(|data, event, _| match event {
        "10" | "200" => data.unhashed = event.parse().unwrap(),
        "withdraw" if data.unhashed > 100 => data.log.push_str("overdrawn"),
        _ => {}
    });
    let system = system.must(
        "client",
        move |world, _| usize::from(world.count) < delay + 2,
        move |world, turn| {
            let event = match usize::from(world.count) {
                0 => turn.choose(["10", "200"]),
                index if index <= delay => "no-op",
                _ => "withdraw",
            };
            world.count += 1;
            turn.send(event);
        },
    );
    let system = (0..other_client_count).fold(system, |it, _| it.must_send("other", ["no-op"; 3]));
    create_checker(system.run_to_idle()).always("not overdrawn", |state| get_log(state).is_empty())
}

#[test]
fn an_unhashed_field_that_the_next_step_reads_fails_the_audit() {
    assert_finding(&create_account(0, 0).check(), "audit", "hash");
}

#[test]
fn an_unhashed_field_that_a_later_step_reads_is_detected() {
    for (other_client_count, scope) in [(0, "(audit of every state)"), (5, "(audit of a sample)")] {
        let report = create_account(5, other_client_count).check();
        assert_finding(&report, "audit", "hash");
        assert!(report.to_string().contains(scope), "{report}");
    }
}

#[test]
fn compare_states_finds_the_violation_through_an_unhashed_field() {
    for (delay, other_client_count) in [(0, 0), (5, 0), (5, 5)] {
        let report = create_account(delay, other_client_count).compare_states().check();
        assert_finding(&report, "always", "not overdrawn");
        assert_eq!(report.findings[0].trace.as_ref().unwrap().steps.len(), delay + 2);
    }
}

table! {
    static TIMED_JOB: Table<Job> = JOB_WITH_COMMAND;
    timeout Running after Duration::from_secs(30) => Timeout;
    Failed + Finish => ignore;
}

#[test]
fn compare_states_counts_the_same_states_as_fingerprints() {
    for fault in [Fault::Duplicate, Fault::LateTimer, Fault::Crash, Fault::Rollback] {
        let create_faulty = || {
            let system = job::create_system(Jobs::new(&TIMED_JOB), &[1, 2], &[JobEvent::Start(1)]);
            job::create_checker(system.tolerate(|_| true).faults(1, [fault]))
        };
        let (hashed, exact) = (create_faulty().check(), create_faulty().compare_states().check());
        exact.assert_passed();
        assert_eq!(exact.explored.states, hashed.explored.states, "{fault:?}");
    }
}
