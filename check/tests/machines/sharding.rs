//! The orders of a sharded dispatcher. The first letter of an event is its key.

use sprag_check::Fault;
use sprag_fsm::{Table, table};

use crate::handler::{
    Data, HookOutbox, Message, TestSystem, create_system, echo_command, list_final_logs,
    log_command, start_timer,
};
use crate::job::{self, JOB, Job, JobEvent, create_jobs};
use crate::support::assert_finding;

/// Logs the events that end in a digit.
fn handle_event(data: &mut Data, event: Message, out: &mut HookOutbox) {
    match event {
        "a:send" => ["a1", "b1", "a2", "b2"].into_iter().for_each(|it| out.send(it)),
        "a:timers" => {
            [("a1", 10), ("a2", 20)].into_iter().for_each(|it| start_timer(out, it.0, it.1))
        }
        "a:chain" => {
            start_timer(out, "a1", 10);
            out.send("b:timer");
        }
        "b:timer" => start_timer(out, "b1", 20),
        "a:follow-up" => {
            start_timer(out, "a2", 0);
            out.send("a1");
        }
        "a:command" => out.command("a1"),
        "b:command" => out.command("b1"),
        _ => data.log.push_str(event),
    }
}

fn create_client(script: &[Message]) -> TestSystem {
    create_system(handle_event).must_send("client", script.to_vec())
}

#[test]
fn a_sender_keeps_its_order_only_for_one_key() {
    let script = ["a1", "b1", "a2"];
    assert_eq!(list_final_logs(create_client(&script)), ["a1b1a2"]);
    assert_eq!(list_final_logs(create_client(&script).sharded()), ["a1a2b1", "a1b1a2", "b1a1a2"]);
}

#[test]
fn follow_ups_keep_their_order_only_for_one_key() {
    assert_eq!(list_final_logs(create_client(&["a:send"])), ["a1b1a2b2"]);
    assert_eq!(
        list_final_logs(create_client(&["a:send"]).sharded()),
        ["a1a2b1b2", "a1b1a2b2", "a1b1b2a2", "b1a1a2b2", "b1a1b2a2", "b1b2a1a2"]
    );
}

#[test]
fn timers_keep_their_order_only_for_one_key() {
    assert_eq!(list_final_logs(create_client(&["a:timers"]).sharded()), ["a1a2"]);
    assert_eq!(list_final_logs(create_client(&["a:follow-up"]).sharded()), ["a1a2"]);
    assert_eq!(list_final_logs(create_client(&["a:chain"])), ["a1b1"]);
    assert_eq!(list_final_logs(create_client(&["a:chain"]).sharded()), ["a1b1", "b1a1"]);
}

#[test]
fn max_timer_lag_orders_the_timers_of_different_shards() {
    let list_logs = |seconds| {
        let lag = std::time::Duration::from_secs(seconds);
        list_final_logs(create_client(&["a:chain"]).sharded().max_timer_lag(lag))
    };
    assert_eq!(list_logs(9), ["a1b1"]);
    assert_eq!(list_logs(11), ["a1b1", "b1a1"]);
}

#[test]
fn the_commands_and_responses_of_two_shards_have_any_order() {
    let create_issuer = || create_client(&["a:command", "b:command"]).sharded();
    let system = create_issuer().service("store", |_| true, log_command);
    assert_eq!(list_final_logs(system), ["/a1b1", "/b1a1"]);
    let system = create_issuer().service("echo", |_| true, echo_command);
    assert_eq!(list_final_logs(system), ["a1b1/a1b1", "a1b1/b1a1", "b1a1/a1b1", "b1a1/b1a1"]);
}

/// "Any number of shards" includes one.
#[test]
fn a_sharded_system_has_every_order_of_one_thread() {
    let scripts: [&[Message]; 4] = [
        &["a:send", "a3"],
        &["a:follow-up", "b1", "a3"],
        &["a:chain", "b2"],
        &["a:command", "a:follow-up", "b:command"],
    ];
    let faults = [Fault::Crash, Fault::Rollback, Fault::Duplicate, Fault::Delay, Fault::Reorder];
    for (script, fault) in scripts.into_iter().flat_map(|it| faults.map(|fault| (it, fault))) {
        let create_faulty =
            || create_client(script).service("echo", |_| true, echo_command).faults(1, [fault]);
        let sharded_logs = list_final_logs(create_faulty().sharded());
        let mut missing = list_final_logs(create_faulty());
        missing.retain(|log| !sharded_logs.contains(log));
        assert!(missing.is_empty(), "{script:?} with {fault:?}: {missing:?}");
    }
}

#[test]
fn a_crash_keeps_the_order_for_one_key() {
    for script in [&["a:send"][..], &["a1", "b1", "a2", "b2"], &["a:follow-up"]] {
        let create_sharded = || create_client(script).sharded();
        let crashing = create_sharded().faults(2, [Fault::Crash]);
        assert_eq!(list_final_logs(crashing), list_final_logs(create_sharded()));
    }
}

// Job 1 starts job 2. `Finish` to job 2 is invalid before that.
table! {
    static STARTS_NEXT: Table<Job> = JOB;
    name "job";
    replace Running + Ping => Succeeded : cx.send_to(2, JobEvent::Start(1));
    replace New + Cancel => Cancelled : cx.send_to(2, JobEvent::Finish(1));
}

table! {
    static DEFERS_FINISH: Table<Job> = STARTS_NEXT;
    name "job";
    New + Finish => defer;
}

#[test]
fn deferring_repairs_a_race_that_only_shards_have() {
    let create_racing = |table: &'static Table<Job>| {
        let script = [(1, JobEvent::Start(1)), (1, JobEvent::Ping), (3, JobEvent::Cancel)];
        job::create_system(create_jobs(table), &[], &[]).must_send("client", script)
    };
    job::create_checker(create_racing(&STARTS_NEXT)).check().assert_passed();
    let report = job::create_checker(create_racing(&STARTS_NEXT).sharded()).check();
    assert_finding(&report, "invalid", "job:New:Finish");
    job::create_checker(create_racing(&DEFERS_FINISH).sharded()).check().assert_passed();
}
