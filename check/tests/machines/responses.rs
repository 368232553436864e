//! Responses to a machine that has finished, has expired or has been replaced.

use sprag_check::{Checker, Fault, Report, System};
use sprag_dispatcher::{Handler, InDoubt, OutboxOf};
use sprag_fsm::table;

use crate::job::{
    Command, HookOutbox, JOB_WITH_COMMAND, Job, JobEvent, JobSystem, Jobs, World, add_clients,
    create_checker, create_jobs, create_system, perform_command,
};
use crate::support::{assert_finding, assert_has_step};

table! {
    static RELEASES_WHEN_NEW: Table<Job> = JOB_WITH_COMMAND;
    name "job";
    replace Running + Finish => Succeeded : cx.command(Command::Release);
    New + Finish => Cancelled : cx.command(Command::Release);
}

table! {
    static RELEASES_WHEN_CANCELLED: Table<Job> = RELEASES_WHEN_NEW;
    name "job";
    Cancelled + Finish => stay : cx.command(Command::Release);
    Succeeded + Cancel => ignore;
}

table! {
    static CANCELS_COMMAND: Table<Job> = RELEASES_WHEN_CANCELLED;
    name "job";
    replace Running + Cancel => Cancelled : cx.cancel_commands(|_| true);
}

fn create_cancelled(jobs: Jobs) -> JobSystem {
    create_system(jobs, &[1], &[JobEvent::Start(1), JobEvent::Cancel])
}

fn check_release(system: JobSystem) -> Report<JobSystem> {
    create_checker(system).eventually_always("released", |state| state.world().is_empty()).check()
}

#[test]
fn a_response_does_not_create_a_machine_for_its_own_key() {
    let report = check_release(create_cancelled(Jobs::new(&RELEASES_WHEN_NEW)).assume_no_expiry());
    assert_finding(&report, "eventually", "released");
    assert!(report.to_string().contains("Finish(1)): dropped, as its machine is gone"), "{report}");
}

#[test]
fn a_response_reaches_a_retained_machine_until_it_expires() {
    let create_retaining = || create_cancelled(Jobs::new(&RELEASES_WHEN_CANCELLED));
    let report = check_release(create_retaining());
    assert_finding(&report, "eventually", "released");
    assert_has_step(&report, "the finished job 1 expires");
    check_release(create_retaining().assume_no_expiry()).assert_passed();
    check_release(create_cancelled(create_jobs(&RELEASES_WHEN_CANCELLED))).assert_passed();
}

#[test]
fn assume_no_expiry_holds_across_a_crash() {
    let system = create_cancelled(Jobs::new(&RELEASES_WHEN_CANCELLED)).assume_no_expiry();
    let system =
        system.idempotent("worker").faults(1, [Fault::Crash]).on_restore(|mut snapshot| {
            snapshot.now += std::time::Duration::from_hours(1);
            snapshot
        });
    check_release(system).assert_passed();
}

#[test]
fn the_response_to_a_cancelled_command_is_dropped() {
    let report = check_release(create_cancelled(Jobs::new(&CANCELS_COMMAND)).assume_no_expiry());
    assert_finding(&report, "eventually", "released");
}

table! {
    static DEDUPLICATES_START: Table<Job> = JOB_WITH_COMMAND;
    name "job";
    Running | Succeeded + Start => ignore;
}

#[test]
fn a_repeated_request_starts_a_second_machine_after_the_first_expires() {
    let create_repeating = || {
        create_system(
            Jobs::new(&DEDUPLICATES_START),
            &[1],
            &[JobEvent::Start(1), JobEvent::Start(1)],
        )
    };
    let check = |system| {
        create_checker(system).always("runs once", |it| it.world().get(&1) != Some(&2)).check()
    };
    let report = check(create_repeating());
    assert_finding(&report, "always", "runs once");
    assert_has_step(&report, "the finished job 1 expires");
    check(create_repeating().assume_no_expiry()).assert_passed();
}

// No final state has a row, so `Cancel` frees the key for the next `Start`.
table! {
    static REJECTS_STALE: Table<Job> = JOB_WITH_COMMAND;
    name "job";
    replace Running + Finish(attempt) => Succeeded : assert_current;
    New + Finish | Ping => ignore;
}

fn assert_current(job: &mut Job, _: &mut HookOutbox, attempt: u8) {
    assert!(job.attempt == attempt, "stale response");
}

const RESTART_SCRIPT: [JobEvent; 3] = [JobEvent::Start(1), JobEvent::Cancel, JobEvent::Start(2)];

fn create_restarting(keys: &[u32]) -> JobSystem {
    create_system(Jobs::new(&REJECTS_STALE), keys, &RESTART_SCRIPT).idempotent("worker")
}

#[track_caller]
fn assert_delivers_stale_response(system: JobSystem) {
    let report = create_checker(system).check();
    let findings = Vec::from_iter(report.findings.iter().map(|it| (it.kind, &*it.detail)));
    assert_eq!(findings, [("panic", "stale response")], "{report}");
}

#[test]
fn a_stale_response_does_not_reach_a_later_machine_under_any_fault() {
    create_checker(create_restarting(&[1])).check().assert_passed();
    create_checker(create_restarting(&[1]).sharded()).check().assert_passed();
    create_checker(create_restarting(&[1, 2])).identical_keys([1, 2]).check().assert_passed();
    for fault in [Fault::Crash, Fault::Delay, Fault::DuplicateCommand, Fault::ReorderCommand] {
        create_checker(create_restarting(&[1]).faults(2, [fault])).check().assert_passed();
    }
    let system = create_restarting(&[1]).faults(2, [Fault::Crash]).restore_from_bytes();
    create_checker(system).check().assert_passed();
}

#[test]
fn a_stale_response_from_on_in_doubt_does_not_reach_a_later_machine() {
    let system = create_system(Jobs::new(&REJECTS_STALE), &[1], &RESTART_SCRIPT);
    let system =
        system.faults(2, [Fault::Crash]).on_in_doubt(|unfinished| match unfinished.command {
            (key, Command::Run(attempt)) => InDoubt::Respond((key, JobEvent::Finish(attempt))),
            _ => InDoubt::Discard,
        });
    create_checker(system).check().assert_passed();
}

#[test]
fn a_stale_event_of_a_client_reaches_a_later_machine() {
    assert_delivers_stale_response(add_clients(
        create_restarting(&[1]),
        &[1],
        &[JobEvent::Finish(1)],
    ));
}

#[test]
fn a_response_is_bound_to_its_machine_also_in_an_unordered_service() {
    let system =
        add_clients(JobSystem::new(Jobs::new(&REJECTS_STALE), World::new()), &[1], &RESTART_SCRIPT);
    let system = system.unordered_service("pool", |_| true, perform_command);
    create_checker(system).check().assert_passed();
}

/// A snapshot discards its `issuers` if the length of `queue` changes.
#[test]
fn on_restore_keeps_responses_bound_only_through_set_queue() {
    let create_crashing = || create_restarting(&[1]).faults(1, [Fault::Crash]);
    assert_delivers_stale_response(create_crashing().on_restore(|mut snapshot| {
        snapshot.queue.push((9, JobEvent::Ping));
        snapshot
    }));
    let repaired = create_crashing().on_restore(|mut snapshot| {
        let queue = [((9, JobEvent::Ping), None)].into_iter().chain(snapshot.drain_queue());
        snapshot.set_queue(queue.collect());
        snapshot
    });
    create_checker(repaired).check().assert_passed();
}

#[test]
fn a_response_that_is_dropped_has_no_hook_that_could_fail() {
    table! {
        static FINISHES_AT_ONCE: Table<Job> = JOB_WITH_COMMAND;
        replace Running + Cancel => Cancelled : cx.command(Command::Run(2));
    }
    let system = create_system(Jobs::new(&FINISHES_AT_ONCE), &[1], &[JobEvent::Start(1)])
        .must(
            "admin",
            |world, jobs| world.is_empty() && jobs.len() == 1,
            |world, turn| {
                world.insert(0, 0);
                turn.send((1, JobEvent::Cancel));
            },
        )
        .faults(1, [Fault::FailingHook])
        .on_hook_failure(|event| matches!(event.1, JobEvent::Finish(2)).then_some(event));
    create_checker(system.ends_when(|_| true)).check().assert_passed();
}

/// Forwards nothing but events.
#[derive(Clone, Hash)]
struct Wrapper(Jobs);

impl Handler for Wrapper {
    type Event = <Jobs as Handler>::Event;
    type Command = <Jobs as Handler>::Command;
    type Timer = <Jobs as Handler>::Timer;
    type Error = <Jobs as Handler>::Error;

    fn handle(&mut self, event: Self::Event, out: &mut OutboxOf<Self>) -> Result<(), Self::Error> {
        self.0.handle(event, out)
    }
}

#[test]
fn a_handler_that_hides_a_retained_machine_makes_the_check_incomplete() {
    let create_wrapped = || {
        System::new(Wrapper(Jobs::new(&RELEASES_WHEN_CANCELLED)), ())
            .must_send("client", [(1, JobEvent::Start(1)), (1, JobEvent::Cancel)])
            .service("worker", |_| true, |(), _, _| {})
            .ends_when(|_| true)
    };
    let report = Checker::new(create_wrapped()).check().to_string();
    assert!(report.starts_with("incomplete") && report.contains("visit_machines"), "{report}");
    Checker::new(create_wrapped().assume_no_expiry()).check().assert_passed();
}
