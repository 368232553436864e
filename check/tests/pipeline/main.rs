//! A CI scheduler with leases, retries and unbounded resends, checked under faults.

mod model;
mod scheduler;

use sprag_check::{Bound, Checker, Fault, Report, Verdict};

use crate::model::{Options, SchedulerSystem, create_checker, create_system, terminate_workers};
use crate::scheduler::{JOB_NO_LEASE, JOB_NO_RESEND, JOB_STALE_CRASH, JOB_UNBOUNDED_RESEND, Key};

const ONE_JOB: Options = Options { job_count: 1, has_heartbeats: true, can_hang: true };
const NO_HEARTBEATS: Options = Options { has_heartbeats: false, ..ONE_JOB };
/// Walks ignore `max_copies`, so their inboxes, and the cost of a step, grow with their length.
const MAX_DEPTH: usize = 100;

/// Prints the size and the duration of the search, which `--nocapture` shows.
fn run_check(checker: Checker<SchedulerSystem>) -> Report<SchedulerSystem> {
    let report = checker.check();
    println!("{:?}, {} walks", report.explored, report.fallback_walk_count);
    report
}

#[track_caller]
fn assert_finding(report: &Report<SchedulerSystem>, kind: &str, location: &str) {
    let findings = Vec::from_iter(report.findings.iter().map(|it| (it.kind, &*it.place)));
    assert_eq!(findings, [(kind, location)], "{report}");
}

fn list_fault_texts(report: &Report<SchedulerSystem>) -> Vec<&str> {
    report.findings[0].trace.as_ref().unwrap().faults().map(|step| &*step.text).collect()
}

#[test]
fn unbounded_resends_pass_with_two_dropped_events() {
    let system = create_system(&JOB_UNBOUNDED_RESEND, ONE_JOB).faults(2, [Fault::Drop]);
    let report = run_check(create_checker(system.max_copies(1)));
    report.assert_passed();
    assert!(report.unfired_faults.is_empty(), "{report}");
    assert!(
        report
            .to_string()
            .contains("assumes: an inbox bound: senders and timers keep at most 1 of"),
        "{report}"
    );
}

#[test]
fn unbounded_resends_pass_with_two_dropped_events_or_commands() {
    let system =
        create_system(&JOB_UNBOUNDED_RESEND, ONE_JOB).faults(2, [Fault::Drop, Fault::DropCommand]);
    let report = run_check(create_checker(system.max_copies(1)));
    report.assert_passed();
    assert!(report.unfired_faults.is_empty(), "{report}");
}

#[test]
fn unbounded_resends_are_incomplete_without_an_inbox_bound() {
    let checker = create_checker(create_system(&JOB_UNBOUNDED_RESEND, ONE_JOB));
    let report = run_check(checker.max_states(50_000).max_depth(MAX_DEPTH));
    assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
    assert_eq!(report.bounds[0].bound, Bound::States(50_000));
}

#[test]
fn a_kill_that_is_never_resent_deadlocks_after_one_drop() {
    let create_bounded = || create_system(&JOB_NO_RESEND, ONE_JOB).max_copies(1);
    run_check(create_checker(create_bounded())).assert_passed();
    for (fault, expected) in [
        (Fault::Drop, "(Job(0), Job(Killed { attempt: 1 })) is lost"),
        (Fault::DropCommand, "executor loses (Job(0), Kill { attempt: 1 })"),
    ] {
        let report = run_check(create_checker(create_bounded().faults(1, [fault])));
        assert_finding(&report, "deadlock", "");
        assert_eq!(list_fault_texts(&report), [expected]);
        assert_eq!(
            report.findings[0].detail,
            "job Job(0) is in Fencing, pipeline Pipeline is in Running"
        );
    }
}

fn check_launch_count(system: SchedulerSystem) -> Report<SchedulerSystem> {
    run_check(create_checker(system).always("attempt 1 is launched exactly once", |state| {
        state.world().get(&(Key::Job(0), 1)).is_none_or(|process| process.launch_count == 1)
    }))
}

#[test]
fn only_a_duplicate_command_launches_an_attempt_twice() {
    let create_faulty =
        |fault| create_system(&JOB_UNBOUNDED_RESEND, NO_HEARTBEATS).faults(1, [fault]);
    check_launch_count(create_faulty(Fault::Duplicate).max_copies(1)).assert_passed();
    let report = check_launch_count(create_faulty(Fault::DuplicateCommand).max_copies(1));
    assert_finding(&report, "always", "attempt 1 is launched exactly once");
    assert_eq!(
        list_fault_texts(&report),
        ["executor receives a copy of (Job(0), Launch { attempt: 1 })"]
    );
}

#[test]
fn walks_after_max_states_find_the_stale_crash_with_four_jobs() {
    let check_table = |table| {
        let system = create_system(table, Options { job_count: 4, ..ONE_JOB });
        run_check(create_checker(system.max_copies(1)).max_states(1000).max_depth(MAX_DEPTH))
    };
    let report = check_table(&JOB_STALE_CRASH);
    assert_finding(&report, "always", "no process after the pipeline is final");
    assert_eq!(report.bounds[0].bound, Bound::States(1000));
    assert!(report.fallback_walk_count > 0);
    let repaired = check_table(&JOB_UNBOUNDED_RESEND);
    assert_eq!(repaired.verdict(), Verdict::Incomplete, "{repaired}");
}

#[test]
fn only_a_lease_detects_the_workers_that_a_crash_terminates() {
    let create_crashing = |table| {
        let system = create_system(table, Options { can_hang: false, ..NO_HEARTBEATS });
        system.idempotent("executor").faults(1, [Fault::Crash]).max_copies(1)
    };
    run_check(create_checker(create_crashing(&JOB_NO_LEASE))).assert_passed();

    let check_table =
        |table| run_check(create_checker(create_crashing(table).on_crash(terminate_workers)));
    let report = check_table(&JOB_NO_LEASE);
    assert_finding(&report, "deadlock", "");
    assert_eq!(list_fault_texts(&report), ["crash and restore"]);
    assert_eq!(
        report.findings[0].detail,
        "job Job(0) is in Running, pipeline Pipeline is in Running"
    );
    check_table(&JOB_UNBOUNDED_RESEND).assert_passed();
}
