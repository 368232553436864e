//! An `on_restore` that changes the queue, the timers or the table.

use std::time::Duration;

use sprag_check::Fault;
use sprag_dispatcher::{PendingTimer, Snapshot};
use sprag_fsm::{Table, table};

use crate::handler::{
    Message, TestHandler, TestSystem, create_system, list_final_logs, log_command, log_event,
    start_timer,
};
use crate::job::{self, JOB, Job, JobEvent, JobState, create_jobs, has_failed_job};
use crate::support::{assert_finding, assert_has_step};

/// Returns the final logs with one crash, whose restore applies `edit`.
#[track_caller]
fn list_restored_logs(system: TestSystem, edit: fn(&mut Snapshot<TestHandler>)) -> Vec<String> {
    list_final_logs(system.faults(1, [Fault::Crash]).on_restore(move |mut snapshot| {
        edit(&mut snapshot);
        snapshot
    }))
}

fn create_one_sender() -> TestSystem {
    create_system(log_event).must_send("client", ["a", "b"])
}

fn create_two_senders() -> TestSystem {
    create_system(log_event).must_send("one", ["a"]).must_send("other", ["b"])
}

#[test]
fn an_inserted_event_is_delivered_at_its_index() {
    let logs = list_restored_logs(create_one_sender(), |snapshot| {
        if snapshot.queue.len() == 2 {
            snapshot.queue.insert(1, "x");
            snapshot.queue.insert(0, "(");
            snapshot.queue.push(")");
        }
    });
    assert_eq!(logs, ["(axb)", "ab"]);
}

#[test]
fn an_inserted_event_precedes_the_events_that_are_sent_later() {
    let logs = list_restored_logs(create_one_sender(), |snapshot| {
        if snapshot.handler.data.log.is_empty() && snapshot.queue.is_empty() {
            snapshot.queue.push("x");
        }
    });
    assert_eq!(logs, ["ab", "xab"]);
}

#[test]
fn a_removed_event_is_never_delivered() {
    assert_eq!(
        list_restored_logs(create_one_sender(), |it| it.queue.clear()),
        ["", "a", "ab", "b"]
    );
    let logs = list_restored_logs(create_one_sender(), |it| it.queue.retain(|&event| event != "a"));
    assert_eq!(logs, ["ab", "b"]);
}

#[test]
fn a_reversed_queue_is_delivered_in_reverse() {
    assert_eq!(list_restored_logs(create_one_sender(), |it| it.queue.reverse()), ["ab", "ba"]);
}

/// The real queue is `[a, b]` or `[b, a]`, so either event can be the one that remains.
#[test]
fn on_restore_receives_each_order_of_two_senders() {
    let logs = list_restored_logs(create_two_senders(), |snapshot| snapshot.queue.truncate(1));
    assert_eq!(logs, ["a", "ab", "b", "ba"]);
}

#[test]
fn a_sorted_queue_of_two_senders_is_delivered_in_sorted_order() {
    let logs = list_restored_logs(create_two_senders(), |snapshot| {
        if snapshot.queue.len() == 2 {
            snapshot.queue.sort_by(|left, right| right.cmp(left));
            snapshot.handler.data.log += "descending:";
        }
    });
    assert_eq!(logs, ["ab", "ba", "descending:ba"]);
}

#[test]
fn on_restore_can_add_and_remove_commands() {
    let create_issuer = || {
        let system = create_system(log_event).must_send("client", ["?"]);
        system.service("store", |_| true, log_command).idempotent("store")
    };
    let logs = list_restored_logs(create_issuer(), |snapshot| snapshot.inboxes.clear());
    assert_eq!(logs, ["?", "?/p"]);
    let logs = list_restored_logs(create_issuer(), |snapshot| {
        snapshot.commands.extend(snapshot.inboxes.is_empty().then_some("q"));
    });
    assert_eq!(logs, ["?/p", "?/pp", "?/pq", "?/qp"]);
}

/// Starts the timer `a` with 10 s and the timer `b` with 20 s.
fn create_two_timers() -> TestSystem {
    let system = create_system(|data, event, out| match event {
        "start" => [("a", 10), ("b", 20)].into_iter().for_each(|it| start_timer(out, it.0, it.1)),
        _ => data.log.push_str(event),
    });
    system.must_send("client", ["start"])
}

fn shift_timer(snapshot: &mut Snapshot<TestHandler>, key: Message, seconds: i64) {
    for timer in snapshot.timers.iter_mut().filter(|timer| timer.key == key) {
        let offset = Duration::from_secs(seconds.unsigned_abs());
        timer.due = if seconds < 0 { timer.due - offset } else { timer.due + offset };
    }
}

fn restart_timer(snapshot: &mut Snapshot<TestHandler>, key: Message, seconds: u64) {
    for timer in snapshot.timers.iter_mut().filter(|timer| timer.key == key) {
        timer.due = snapshot.now + Duration::from_secs(seconds);
    }
}

#[test]
fn a_shifted_timer_changes_the_order_only_if_it_passes_another() {
    assert_eq!(list_restored_logs(create_two_timers(), |_| {}), ["ab"]);
    assert_eq!(list_restored_logs(create_two_timers(), |it| shift_timer(it, "a", 9)), ["ab"]);
    assert_eq!(list_restored_logs(create_two_timers(), |it| shift_timer(it, "b", -9)), ["ab"]);
    let expected = ["ab", "ba"];
    assert_eq!(list_restored_logs(create_two_timers(), |it| shift_timer(it, "a", 11)), expected);
    assert_eq!(list_restored_logs(create_two_timers(), |it| shift_timer(it, "b", -11)), expected);
}

#[test]
fn a_restarted_timer_counts_from_any_time_of_the_crash() {
    let expected = ["ab", "ba"];
    assert_eq!(list_restored_logs(create_two_timers(), |it| restart_timer(it, "a", 10)), expected);
    assert_eq!(list_restored_logs(create_two_timers(), |it| restart_timer(it, "b", 9)), expected);
    assert_eq!(list_restored_logs(create_two_timers(), |it| restart_timer(it, "b", 11)), ["ab"]);
    let logs = list_restored_logs(create_two_timers(), |snapshot| {
        restart_timer(snapshot, "a", 10);
        restart_timer(snapshot, "b", 20);
    });
    assert_eq!(logs, ["ab"]);
}

/// A crash at 18 s moves `a` to 23 s, which is after `b`.
#[test]
fn a_grace_period_for_a_timer_that_is_nearly_due_changes_the_order() {
    // It depends on the time that `a` has left, so the check is otherwise incomplete.
    let logs = list_restored_logs(create_two_timers().clock_decides_nothing(), |snapshot| {
        for timer in snapshot.timers.iter_mut().filter(|timer| timer.key == "a") {
            timer.due = timer.due.max(snapshot.now + Duration::from_secs(5));
        }
    });
    assert_eq!(logs, ["ab", "ba"]);
}

/// A crash after 10 s finds `a` overdue.
#[test]
fn on_restore_can_receive_an_overdue_timer() {
    let logs = list_restored_logs(create_two_timers(), |snapshot| {
        snapshot.timers.retain(|timer| timer.key != "a" || timer.due > snapshot.now);
    });
    assert_eq!(logs, ["ab", "b"]);
}

#[test]
fn on_restore_can_add_a_timer_or_change_its_event() {
    let logs = list_restored_logs(create_two_timers(), |snapshot| {
        let due = snapshot.now + Duration::from_secs(15);
        if snapshot.timers.len() == 2 {
            snapshot.timers.push(PendingTimer { key: "x", due, event: "x", period: None });
        }
    });
    assert_eq!(logs, ["ab", "abx", "axb"]);
    let logs = list_restored_logs(create_two_timers(), |snapshot| {
        snapshot.timers.iter_mut().for_each(|timer| timer.event = "x");
    });
    assert_eq!(logs, ["ab", "ax", "xx"]);
}

table! {
    static FAILING_JOB: Table<Job> = JOB;
    name "job";
    replace Running + Finish => Succeeded | Failed : fail_job;
}

fn fail_job(_: &mut Job, _: &mut job::HookOutbox) -> JobState {
    JobState::Failed
}

#[test]
fn a_search_continues_with_the_table_that_on_restore_loads() {
    let check_table = |table: &'static Table<Job>, thread_count| {
        let script = [JobEvent::Start(1), JobEvent::Finish(1)];
        let system = job::create_system(create_jobs(&JOB), &[1], &script);
        let system = system.faults(1, [Fault::Crash]).on_restore(move |snapshot| {
            Snapshot::from_bytes(&snapshot.to_bytes().unwrap(), create_jobs(table)).unwrap()
        });
        let checker = job::create_checker(system).threads(thread_count);
        checker.always("no failure", |state| !has_failed_job(state)).check()
    };
    for thread_count in [1, 2] {
        assert_finding(&check_table(&FAILING_JOB, thread_count), "always", "no failure");
        check_table(&JOB, thread_count).assert_passed();
    }
}

#[test]
fn restore_from_bytes_loses_a_field_that_serde_skips() {
    let create_crashing = || {
        let script = [JobEvent::Start(1), JobEvent::Ping, JobEvent::Finish(1)];
        job::create_system(create_jobs(&JOB), &[1], &script).faults(1, [Fault::Crash])
    };
    let check = |system| {
        let is_counted = |state: &job::SystemState| {
            state.handler().data(&1).is_some_and(|job| job.ping_count == 1)
        };
        job::create_checker(system).eventually_always("counted", is_counted).check()
    };
    check(create_crashing()).assert_passed();
    let report = check(create_crashing().restore_from_bytes());
    assert_finding(&report, "eventually", "counted");
    assert_has_step(&report, "[fault] crash and restore");
}
