//! Checks key by key: what a declaration gains, and that a wrong one cannot give a wrong verdict.

use std::collections::BTreeMap;
use std::time::Duration;

use sprag_check::{Bound, Checker, Decomposition, Fault, Report, Situation, System, Turn, Verdict};
use sprag_dispatcher::{Keyed, KeyedOutbox};
use sprag_fsm::{Event, State, table};

/// The key that every transfer reports to. Transfers have the keys from 1.
const MONITOR: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
enum Stage {
    New,
    Copying,
    Done,
}

#[derive(Clone, Debug, Hash, Event)]
enum Input {
    Start,
    Copied,
    Tick,
    Progress,
    Shutdown,
}

#[derive(Clone, Default, Hash)]
struct Transfer {
    reports_progress: bool,
}

table! {
    static TRANSFER: Table<Transfer>;
    type State = Stage;
    type Event = Input;
    type Context<'a> = KeyedOutbox<'a, u8, Input, ()>;
    initial New;
    final Done;
    timeout Copying after |data, _| data.reports_progress.then_some(Duration::from_secs(1)) => Tick;

    New     + Start    => Copying : cx.command(());
    Copying + Tick     => Copying : cx.send_to(MONITOR, Input::Progress);
    Copying + Copied   => Done;
    _       + Shutdown => stay    : cx.stop();
    _       + _        => ignore;
}

type Transfers = Keyed<u8, Transfer>;
/// The number of copies of each transfer.
type World = BTreeMap<u8, u8>;
type TransferSystem = System<Transfers, World>;
type ActorContext<'a> = Turn<'a, (u8, Input)>;

fn copy_file(world: &mut World, (key, ()): (u8, ()), turn: &mut ActorContext) {
    *world.entry(key).or_default() += 1;
    turn.answer((key, Input::Copied));
}

fn create_clients(transfer_count: u8, reports_progress: bool) -> TransferSystem {
    let transfers = Keyed::with(&TRANSFER, move |_| Transfer { reports_progress });
    let clients = System::new(transfers.keep_finished(), World::new());
    (1..=transfer_count)
        .fold(clients, |system, key| system.must_send("client", [(key, Input::Start)]))
}

fn create_system(transfer_count: u8) -> TransferSystem {
    create_clients(transfer_count, false).service("disk", |_| true, copy_file)
}

fn count_done(state: &Situation<Transfers, World>) -> usize {
    state.handler().iter().filter(|(_, stage, _)| *stage == Stage::Done).count()
}

fn create_checker(system: TransferSystem, transfer_count: u8) -> Checker<TransferSystem> {
    Checker::new(system)
        .always("copied at most once", |state| state.world().values().all(|&count| count == 1))
        .eventually("all are done", move |state| count_done(state) == usize::from(transfer_count))
}

#[track_caller]
fn assert_decomposed(report: &Report<TransferSystem>, expected: Verdict) {
    assert!(report.notes.is_empty() && report.verdict() == expected, "{report}");
}

/// Asserts that the whole system was searched for the given `cause`, with its own verdict.
#[track_caller]
fn assert_fallback(
    create_checker: impl Fn() -> Checker<TransferSystem>,
    decomposition: Decomposition<u8, Transfers, World>,
    cause: &str,
) {
    let (whole, report) =
        (create_checker().check(), create_checker().decompose(decomposition).check());
    assert!(report.to_string().contains(cause), "{report}");
    assert_eq!(
        report.to_string().replace(&format!("note: {}\n", report.notes[0]), ""),
        whole.to_string()
    );
}

#[test]
fn the_states_of_identical_keys_grow_polynomially() {
    let count_states = |count: u8, threads| {
        let system =
            create_system(count).faults(1, [Fault::Duplicate, Fault::Crash]).idempotent("disk");
        let decomposition = Decomposition::new().with_identical_keys(1..=count);
        let report =
            create_checker(system, count).threads(threads).decompose(decomposition).check();
        assert_decomposed(&report, Verdict::Failed);
        let system = create_system(count).faults(1, [Fault::Duplicate]);
        let decomposition = Decomposition::new().with_identical_keys(1..=count);
        let report =
            create_checker(system, count).threads(threads).decompose(decomposition).check();
        assert_decomposed(&report, Verdict::Passed);
        report.explored.states
    };
    assert_eq!(count_states(12, 1), count_states(12, 3));
    assert!(count_states(24, 2) < 8 * count_states(12, 2));
}

#[test]
fn a_finding_is_a_run_of_the_whole_system() {
    for (fault, kind, text) in [
        (Fault::DuplicateCommand, "always", "disk receives a copy of"),
        (Fault::DropCommand, "deadlock", "disk loses"),
        (Fault::Rollback, "deadlock", "the last snapshot is taken"),
    ] {
        let create_whole = || {
            let checker = Checker::new(create_system(6).faults(1, [fault]));
            checker.always("copied at most once", |it| it.world().values().all(|&count| count == 1))
        };
        let report =
            create_whole().decompose(Decomposition::new().with_identical_keys(1..=6)).check();
        assert_decomposed(&report, Verdict::Failed);
        let trace = report.findings[0].trace.as_ref().unwrap();
        assert!(trace.faults().next().unwrap().text.contains(text), "{report}");
        assert_eq!(create_whole().replay(&trace.save()).unwrap().findings[0].kind, kind);
    }
}

#[test]
fn an_unreachable_example_fails_and_a_reachable_one_has_a_trace() {
    let report = Checker::new(create_system(5))
        .sometimes("five are done", |state| count_done(state) == 5)
        .sometimes("six are done", |state| count_done(state) == 6)
        .decompose(Decomposition::new().with_identical_keys(1..=5))
        .check();
    assert_decomposed(&report, Verdict::Failed);
    assert_eq!(Vec::from_iter(report.findings.iter().map(|it| &*it.place)), ["six are done"]);
    assert_eq!(count_done(&report.examples[0].trace.last), 5);
}

#[test]
fn a_finding_that_only_the_parts_allow_is_not_shown() {
    let create_checker = || {
        let script = [(1, Input::Start), (2, Input::Start)];
        let system = create_system(0).must_send("client", script);
        Checker::new(system)
            .always("in order", |it| it.world().contains_key(&1) || it.world().is_empty())
    };
    create_checker().check().assert_passed();
    assert_fallback(
        create_checker,
        Decomposition::new(),
        "allow `always: in order`, which no walk",
    );
}

#[test]
fn unlimited_progress_reports_need_a_bound_between_keys() {
    let create_reporting = |count| {
        let system = create_clients(count, true).service("disk", |_| true, copy_file);
        create_checker(system.max_copies(1), count)
    };
    assert_fallback(
        || create_reporting(1),
        Decomposition::new(),
        "`Decomposition::with_max_copies`",
    );
    let decomposition = Decomposition::new().with_identical_keys(1..=4).with_max_copies(1);
    let report = create_reporting(4).decompose(decomposition).check();
    assert_decomposed(&report, Verdict::Passed);
    assert!(report.to_string().contains("at most 1 of each event wait between keys"), "{report}");
}

#[test]
fn a_fair_cycle_of_visible_steps_violates_liveness() {
    let system = create_clients(3, true).service("disk", |_| true, copy_file).max_copies(1);
    let decomposition = Decomposition::new().with_identical_keys(1..=3).with_max_copies(1);
    let checker = create_checker(system.faults(1, [Fault::DropCommand]), 3);
    let report = checker.decompose(decomposition).check();
    assert_decomposed(&report, Verdict::Failed);
    assert_eq!(report.findings[0].place, "all are done");
    assert!(report.findings[0].trace.as_ref().unwrap().cycle_start.is_some(), "{report}");
}

#[test]
fn an_actor_acts_in_the_part_of_its_key() {
    let create_checker = |is_fair: bool| {
        let is_copying = |world: &World, it: &Transfers| world.is_empty() && it.state(&1).is_some();
        let copy = |world: &mut World, turn: &mut ActorContext| copy_file(world, (1, ()), turn);
        let system = create_clients(1, false).service("log", |_| true, |_, _, _| {});
        create_checker(
            if is_fair {
                system.must("disk", is_copying, copy)
            } else {
                system.may("disk", is_copying, copy)
            },
            1,
        )
    };
    let check = |is_fair| {
        create_checker(is_fair).decompose(Decomposition::new().with_actor("disk", 1)).check()
    };
    assert_decomposed(&check(true), Verdict::Passed);
    assert_decomposed(&check(false), Verdict::Failed);
    assert_fallback(|| create_checker(true), Decomposition::new(), "the actor `disk` has no key");
}

#[test]
fn a_service_that_couples_keys_is_detected() {
    type Perform = fn(&mut World, (u8, ()), &mut ActorContext);
    let cases: [(Perform, _); 3] = [
        (
            |world, (key, ()), turn| {
                world.insert(MONITOR, key);
                turn.answer((key, Input::Copied));
            },
            "changes data that is not kept under that key",
        ),
        (|_, (key, ()), turn| turn.answer((3 - key, Input::Copied)), "to another"),
        (
            |world, (key, ()), turn| {
                world.insert(key, world.len() as u8 + 1);
                turn.answer((key, Input::Copied));
            },
            "reaches a state that alone it does not",
        ),
    ];
    for (perform, cause) in cases {
        let create_coupled =
            || create_checker(create_clients(2, false).service("disk", |_| true, perform), 2);
        assert_fallback(create_coupled, Decomposition::new(), cause);
    }
}

#[test]
fn keys_that_are_not_identical_are_detected() {
    let decompose = || Decomposition::new().with_identical_keys([1, 2]);
    let create_special = || {
        let copy = |world: &mut World, command: (u8, ()), turn: &mut ActorContext| {
            (0..command.0).for_each(|_| copy_file(world, command, turn));
        };
        create_checker(create_clients(2, false).service("disk", |_| true, copy), 2)
    };
    assert_fallback(create_special, decompose(), "2 is declared identical to 1");
    assert_fallback(|| create_checker(create_system(1), 1), decompose(), "can take other steps");

    let create_biased =
        || Checker::new(create_system(2)).always("1 is not first", |it| it.world().keys().ne([&1]));
    assert_fallback(create_biased, decompose(), "distinguishes identical keys");
    let repeated = Decomposition::new().with_identical_keys([1, 1]);
    assert_fallback(create_biased, repeated, "1 is given twice");
}

#[test]
fn a_property_that_reads_more_than_the_views_is_detected() {
    let create_checker =
        || Checker::new(create_system(2)).always("no copy", |it| it.world().is_empty());
    let decomposition = Decomposition::new().with_view(|_, _, _| ());
    let is_first_done =
        |state: &Situation<Transfers, World>| state.handler().state(&1) == Some(Stage::Done);
    assert_fallback(
        || {
            Checker::new(create_system(2))
                .always("copied last", move |it| is_first_done(it) || !it.world().contains_key(&1))
        },
        decomposition,
        "a property reads more than the views",
    );
    assert_fallback(
        || create_checker().always("idle", Situation::is_idle),
        Decomposition::new(),
        "reads more than `handler()` and `world()`",
    );
}

#[test]
fn features_that_affect_every_key_are_refused() {
    type Edit = fn(TransferSystem) -> TransferSystem;
    let cases: [(Edit, _); 4] = [
        (System::run_to_idle, "`run_to_idle`"),
        (|it| it.faults(1, [Fault::Crash]).on_restore(|snapshot| snapshot), "`on_restore`"),
        (|it| it.perform_when("disk", |_, _, command| command.0 == 2), "ordered service `disk`"),
        (|it| it.may_send("admin", [(1, Input::Shutdown)]), "stops the dispatcher"),
    ];
    for (edit, cause) in cases {
        assert_fallback(|| create_checker(edit(create_system(2)), 2), Decomposition::new(), cause);
    }
}

#[test]
fn a_limit_makes_the_check_incomplete() {
    for max_states in [3, 100] {
        let checker = create_checker(create_system(6), 6).max_states(max_states);
        let report = checker.decompose(Decomposition::new()).check();
        assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
        assert_eq!(report.bounds[0].bound, Bound::States(max_states));
        assert!(report.notes[0].contains("separately reached the limit"), "{report}");
    }
}
