//! `max_copies`.

use sprag_check::{Bound, Fault, Verdict};

use crate::handler::{
    TestSystem, create_checker, create_system, get_count, list_final_logs, log_command, log_event,
    start_timer,
};
use crate::support::assert_finding;

/// Resends `write` until `ack` arrives, and counts up to 4 acknowledgements.
fn create_resender(response: &'static str) -> TestSystem {
    let system = create_system(|data, event, out| match event {
        "send" => {
            out.command("write");
            start_timer(out, "send", 1);
        }
        "ack" => {
            data.count = (data.count + 1).min(4);
            out.cancel_timer("send");
        }
        _ => {}
    });
    system.must_send("client", ["send"]).service(
        "store",
        |_| true,
        move |_, _, it| it.send(response),
    )
}

#[test]
fn unbounded_resends_pass_only_with_an_inbox_bound() {
    let create_live = |system| create_checker(system).eventually("ack", |it| get_count(it) > 0);
    let report = create_live(create_resender("ack")).max_states(1000).check();
    assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
    assert_eq!(report.bounds[0].bound, Bound::States(1000));
    for copy_count in 1..=3 {
        create_live(create_resender("ack").max_copies(copy_count)).check().assert_passed();
    }
}

#[test]
fn a_cycle_of_resends_within_the_bound_is_found() {
    let checker = create_checker(create_resender("nack").max_copies(1));
    let report = checker.eventually("ack", |state| get_count(state) > 0).check();
    assert_finding(&report, "eventually", "ack");
    assert!(report.findings[0].trace.as_ref().unwrap().cycle_start.is_some());
}

/// One waiting command and one waiting response give at most two acknowledgements.
#[test]
fn a_bug_that_needs_more_copies_is_found_by_a_larger_bound_or_by_walks() {
    let create_bounded = |copy_count| {
        create_checker(create_resender("ack").max_copies(copy_count))
            .always("at most 2", |state| get_count(state) <= 2)
    };
    create_bounded(1).check().assert_passed();
    assert_finding(&create_bounded(2).check(), "always", "at most 2");
    assert_finding(&create_bounded(1).walk(200, 0), "always", "at most 2");
}

#[test]
fn copies_that_one_step_adds_may_exceed_the_bound() {
    let system = create_system(|_, _, out| (0..3).for_each(|_| out.command("p")));
    let system = system.must_send("client", ["?"]).service("store", |_| true, log_command);
    assert_eq!(list_final_logs(system.max_copies(1)), ["/ppp"]);
}

#[test]
fn a_script_with_equal_events_runs_to_its_end() {
    let system = create_system(log_event).must_send("client", ["a", "a", "a"]);
    assert_eq!(list_final_logs(system.max_copies(1)), ["aaa"]);
}

#[test]
fn a_bound_of_one_does_not_disable_duplicate_faults() {
    let list_logs = |fault| {
        let system = create_system(log_event).must_send("client", ["?"]).max_copies(1);
        list_final_logs(system.service("store", |_| true, log_command).faults(1, [fault]))
    };
    assert_eq!(list_logs(Fault::Duplicate), ["?/p", "??/pp"]);
    assert_eq!(list_logs(Fault::DuplicateCommand), ["?/p", "?/pp"]);
}

#[test]
fn a_bound_of_one_does_not_disable_duplicates_in_an_unordered_service() {
    let system = create_system(log_event).must_send("client", ["?"]).max_copies(1);
    let system = system.unordered_service("pool", |_| true, log_command);
    assert_eq!(list_final_logs(system.faults(1, [Fault::DuplicateCommand])), ["?/p", "?/pp"]);
}

/// Each response issues two commands, so no run ends and every run exceeds any bound.
#[test]
fn liveness_does_not_pass_when_every_run_exceeds_the_bound() {
    let system = create_system(|_, _, out| (0..2).for_each(|_| out.command("retry")))
        .must_send("client", ["start"])
        .service("store", |_| true, |_, _, turn| turn.send("error"));
    let report = create_checker(system.max_copies(2)).eventually("false", |_| false).check();
    assert_ne!(report.verdict(), Verdict::Passed, "{report}");
}

#[test]
#[should_panic = "`copy_count` must be at least 1"]
fn a_bound_of_zero_is_rejected() {
    let _ = create_resender("ack").max_copies(0);
}

#[test]
fn the_bound_never_holds_back_follow_ups_or_services() {
    let system = create_system(|data, event, out| match event {
        "start" => (0..3).for_each(|_| out.send("request")),
        "request" => out.command("write"),
        _ => data.log.push_str(event),
    });
    let system = system.must_send("client", ["start"]).max_copies(1);
    assert_eq!(
        list_final_logs(system.service("store", |_| true, |_, _, it| it.send("a"))),
        ["aaa"]
    );
}
