//! The text of a report, its assumptions and its unfired faults.

use std::time::Duration;

use sprag_check::{Fault, System};
use sprag_dispatcher::Simulator;
use sprag_fsm::{Table, table};

use crate::handler::{self, TestSystem, get_log, log_command, log_event};
use crate::job::{
    JOB, JOB_WITH_COMMAND, Job, JobEvent, JobState, Jobs, World, create_checker, create_jobs,
    create_system,
};
use crate::support::assert_finding;

#[test]
fn a_report_shows_the_changes_of_each_step_and_the_last_state() {
    let system = create_system(create_jobs(&JOB_WITH_COMMAND), &[7], &[JobEvent::Start(1)]);
    let report = create_checker(system.show_world())
        .always("not succeeded", |state| state.handler().state(&7) != Some(JobState::Succeeded))
        .check();
    let expected = "always: not succeeded
  1. client sends (7, Start(1))
  2. deliver (7, Start(1)): job New => Running, command (7, Run(1))
       job 7 = Running, Job { attempt: 1, ping_count: 0, deferred: Deferred([]) }
  3. worker performs (7, Run(1)) and sends (7, Finish(1))
       world = {7: 1}
  4. deliver (7, Finish(1)): job Running => Succeeded
       job 7 = Succeeded, Job { attempt: 1, ping_count: 0, deferred: Deferred([]) }
     at the end:
       job 7 = Succeeded, Job { attempt: 1, ping_count: 0, deferred: Deferred([]) }
       world = {7: 1}
";
    assert_eq!(format!("{:#}", report.findings[0]), expected);
    assert!(report.to_string().ends_with(expected), "{report}");
    assert_eq!(report.findings[0].to_string().lines().count(), 1 + 4);
}

#[test]
fn a_report_shows_a_removed_machine_and_how_to_print_the_world() {
    let system = create_system(Jobs::new(&JOB), &[7], &[JobEvent::Start(1), JobEvent::Cancel]);
    let text = create_checker(system.ends_when(|_| false)).check().to_string();
    let expected = "job Running => Cancelled
       job 7 = (removed)
     at the end:
       world = (`System::show_world` prints it)
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn show_handler_prints_a_handler_without_tables() {
    let system = handler::create_system(log_event).must_send("client", ["a"]).show_handler();
    let report =
        handler::create_checker(system).always("empty", |it| get_log(it).is_empty()).check();
    let (name, value) = &report.findings[0].trace.as_ref().unwrap().last_parts[0];
    assert_eq!(name, "handler");
    assert!(value.contains(r#"log: "a""#), "{value}");
}

fn describe_deadlock(running_keys: impl Iterator<Item = u32>) -> String {
    let mut simulator = Simulator::new(create_jobs(&JOB));
    simulator.deliver((0, JobEvent::Start(1))).unwrap();
    simulator.deliver((0, JobEvent::Finish(1))).unwrap();
    running_keys.for_each(|key| simulator.deliver((key, JobEvent::Start(1))).unwrap());
    let report = create_checker(System::resume(simulator, World::new())).check();
    assert_finding(&report, "deadlock", "");
    report.findings[0].to_string()
}

#[test]
fn a_deadlock_names_up_to_ten_unfinished_machines() {
    let expected = "deadlock: job 4711 is in Running\n     in the initial state\n";
    assert_eq!(describe_deadlock([4711].into_iter()), expected);
    let text = describe_deadlock(10..23);
    assert!(text.contains("job 19 is in Running, and 3 more\n"), "{text}");
}

table! {
    static IGNORES_PING: Table<Job> = JOB;
    name "job";
    replace Running + Ping => ignore;
}

table! {
    static DEFERS_PING: Table<Job> = JOB;
    name "job";
    replace Running + Ping => defer;
}

table! {
    static REENTERS_ON_PING: Table<Job> = JOB;
    name "job";
    replace Running + Ping => Running;
}

#[test]
fn a_step_distinguishes_ignore_defer_stay_and_reentry() {
    let describe_ping = |table: &'static Table<Job>| {
        let system = create_system(create_jobs(table), &[1], &[JobEvent::Start(1), JobEvent::Ping]);
        let mut report = create_checker(system).check();
        report.findings.remove(0).trace.unwrap().steps.pop().unwrap().effect
    };
    assert_eq!(describe_ping(&IGNORES_PING), "job ignores Ping in Running");
    assert_eq!(describe_ping(&DEFERS_PING), "job defers Ping in Running");
    assert_eq!(describe_ping(&JOB), "job stays in Running");
    assert_eq!(describe_ping(&REENTERS_ON_PING), "job Running => Running");
}

fn create_client() -> TestSystem {
    handler::create_system(log_event).must_send("client", ["?"])
}

#[test]
fn a_pass_lists_the_default_assumptions() {
    let system = create_client().unordered_service("pool", |_| true, log_command);
    let report = handler::create_checker(system).check();
    let expected = [
        "one dispatcher thread, not shards; a sender's events keep their order",
        "no faults",
        "steps are deterministic, and equal hashes behave alike (audit of every state)",
    ];
    assert_eq!(report.assumptions, expected);
    assert!(report.to_string().ends_with(&expected.map(|it| format!("assumes: {it}\n")).concat()));
}

#[test]
fn each_option_adds_its_assumption() {
    let system = create_client()
        .service("store", |_| true, log_command)
        .sharded()
        .run_to_idle()
        .max_timer_lag(Duration::from_millis(5))
        .clock_decides_nothing()
        .max_copies(2)
        .assume_no_expiry()
        .faults(3, [Fault::FailingHook])
        .service_faults("store", [Fault::DropCommand]);
    let checker = handler::create_checker(system).eventually("true", |_| true).compare_states();
    assert_eq!(
        checker.check().assumptions,
        [
            "any number of shards; order holds only for each sender and key",
            "commands are performed in order by `store`",
            "an event and its follow-ups are delivered in the step that sends it (`run_to_idle`)",
            "timers fire at most 5ms late",
            "no hook acts on the time that it reads",
            "an inbox bound: senders and timers keep at most 2 of each message waiting",
            "finished machines never expire",
            "a budget of 3 for the faults FailingHook, DropCommand at `store`",
            "an injected failure precedes every change that its hook makes",
            "runs are fair to every actor that has to step",
            "steps are deterministic, and equal states behave alike (audit of every state)",
        ]
    );
}

#[test]
fn searches_and_walks_list_the_faults_that_never_fired() {
    let system = create_client()
        .service("store", |_| true, log_command)
        .service("unused", |_| false, log_command)
        .faults(1, [Fault::Drop, Fault::Reorder, Fault::LateTimer, Fault::Crash, Fault::Rollback])
        .service_faults("store", [Fault::DropCommand])
        .service_faults("unused", [Fault::DropCommand]);
    let checker = handler::create_checker(system);
    for report in [checker.check(), checker.walk(500, 0)] {
        assert_eq!(report.unfired_faults, ["Reorder", "LateTimer", "DropCommand at `unused`"]);
        assert!(report.to_string().contains("\nfault never fired: LateTimer\n"), "{report}");
    }
}

#[test]
fn a_trace_with_one_crash_has_one_fault() {
    let system = create_system(Jobs::new(&JOB_WITH_COMMAND), &[1], &[JobEvent::Start(1)]);
    let report = create_checker(system.faults(1, [Fault::Crash])).check();
    assert_eq!(report.findings[0].trace.as_ref().unwrap().faults().count(), 1, "{report}");
}
