//! The queue, the actors and the built-in properties of a system.

use std::collections::HashSet;

use sprag_check::{Bound, Fault, System};
use sprag_dispatcher::Simulator;
use sprag_fsm::table;

use crate::handler::{
    Data, HookOutbox, Message, create_checker, create_system, get_log, list_final_logs, start_timer,
};
use crate::job::{self, JOB, Job, JobEvent};
use crate::support::{assert_finding, list_steps};

/// Logs each event. `x` has the follow-ups `1` and `2`, `?` issues two commands, and `.` stops.
fn handle_event(data: &mut Data, event: Message, out: &mut HookOutbox) {
    data.log.push_str(event);
    match event {
        "x" => ["1", "2"].into_iter().for_each(|event| out.send(event)),
        "?" => ["p", "q"].into_iter().for_each(|command| out.command(command)),
        "." => {
            start_timer(out, "never", 1);
            out.stop();
        }
        _ => {}
    }
}

#[test]
fn an_external_event_is_delivered_before_or_after_follow_ups_but_not_between_them() {
    let create_clients =
        || create_system(handle_event).must_send("one", ["x"]).must_send("other", ["y"]);
    assert_eq!(list_final_logs(create_clients()), ["x12y", "xy12", "yx12"]);
    assert_eq!(list_final_logs(create_clients().run_to_idle()), ["x12y", "yx12"]);
}

#[test]
fn only_an_optional_client_may_stop_early() {
    let script = ["a", "b"];
    assert_eq!(list_final_logs(create_system(handle_event).must_send("client", script)), ["ab"]);
    let system = create_system(handle_event).may_send("client", script);
    assert_eq!(list_final_logs(system), ["", "a", "ab"]);
}

#[test]
fn only_an_unordered_service_may_change_the_order() {
    let create_client = || create_system(handle_event).must_send("client", ["?"]);
    let ordered = create_client().service("echo", |_| true, |_, it, turn| turn.send(it));
    assert_eq!(list_final_logs(ordered), ["?pq"]);
    let unordered =
        create_client().unordered_service("echo", |_| true, |_, it, turn| turn.send(it));
    assert_eq!(list_final_logs(unordered), ["?pq", "?qp"]);
}

/// One worker releases a lock before the other acquires it, and each sends an event.
#[test]
fn events_of_two_senders_arrive_in_either_order() {
    let system = [(0, "release,"), (1, "acquire,")].into_iter().fold(
        create_system(handle_event),
        |system, (stage, event)| {
            system.must(
                "worker",
                move |world, _| world.count == stage,
                move |world, turn| {
                    world.count += 1;
                    turn.send(event);
                },
            )
        },
    );
    assert_eq!(list_final_logs(system), ["acquire,release,", "release,acquire,"]);
}

#[test]
fn a_client_event_can_arrive_between_two_events_of_one_turn() {
    let system = create_system(handle_event).must_send("client", ["?", "y"]).service(
        "download",
        |_| true,
        |_, command, turn| {
            if command == "p" {
                turn.send("(");
                turn.send(")");
            }
        },
    );
    assert_eq!(list_final_logs(system), ["?()y", "?(y)", "?y()"]);
}

#[test]
fn every_combination_of_choices_is_tried() {
    let system = create_system(handle_event).must_send("client", ["?"]);
    let system = system.service("sink", |_| true, |_, _, _| {}).service(
        "chooser",
        |&command| command == "p",
        |_, _, turn| {
            let first = turn.choose(["a", "b", "c"]);
            turn.send(first);
            if first != "b" {
                let second = turn.choose(["d", "e"]);
                turn.send(second);
            }
        },
    );
    assert_eq!(list_final_logs(system), ["?ad", "?ae", "?b", "?cd", "?ce"]);
}

#[test]
fn unbounded_choices_are_rejected() {
    let system = create_system(handle_event);
    let system = system.may("chooser", |_, _| true, |_, turn| while turn.choose([true, false]) {});
    let report = create_checker(system).check();
    assert!(report.findings[0].detail.contains("over 65536 outcomes"), "{report}");
}

#[test]
fn a_stop_rejects_senders_and_timers_but_drains_the_queue() {
    let system = create_system(handle_event).must_send("client", [".", "a"]);
    assert_eq!(list_final_logs(system), [".", ".a"]);
}

#[test]
fn a_command_without_a_service_is_a_finding() {
    let report = create_checker(create_system(handle_event).must_send("client", ["?"])).check();
    assert_finding(&report, "unserved", r#""p""#);
}

#[test]
#[should_panic = "two services are called `bank`"]
fn two_services_with_one_name_are_rejected() {
    let system = create_system(handle_event);
    let _ = (0..2).fold(system, |it, _| it.service("bank", |_| true, |_, _, _| {}));
}

#[test]
fn a_state_without_fair_steps_is_a_deadlock_unless_it_is_an_end() {
    let system = create_system(handle_event).may_send("client", ["a"]);
    let report = create_checker(system.ends_when(|state| get_log(state) == "a")).check();
    assert_finding(&report, "deadlock", "");
}

#[test]
fn a_panic_in_a_hook_is_reported_with_its_trace() {
    let system =
        create_system(|data, _, _| data.count = data.count.checked_sub(1).expect("count > 0"));
    let report = create_checker(system.must_send("client", ["take"])).check();
    assert_eq!((report.findings[0].kind, &*report.findings[0].detail), ("panic", "count > 0"));
    assert_eq!(list_steps(&report), [r#"client sends "take""#, r#"deliver "take""#]);
}

#[test]
fn a_hook_that_iterates_over_a_hash_set_is_not_deterministic() {
    let system = create_system(|data, _, _| data.log.extend(('a'..='z').collect::<HashSet<_>>()));
    let report = create_checker(system.must_send("client", ["go"])).check();
    assert_finding(&report, "nondeterminism", "");
}

#[test]
fn infinite_follow_ups_are_a_cycle_or_a_bound() {
    let create_looping = || create_system(|_, it, out| out.send(it)).must_send("client", ["again"]);
    let checker = create_checker(create_looping()).leads_to(
        "idle",
        |state| !state.is_idle(),
        |state| state.is_idle(),
    );
    assert_eq!(checker.check().findings[0].trace.as_ref().unwrap().cycle_start, Some(2));
    let report = create_checker(create_looping().run_to_idle()).check();
    assert_eq!(report.bounds[0].bound, Bound::Model("deliveries in one step".to_owned()));
}

#[test]
fn faults_apply_to_events_that_were_queued_before_resume() {
    let create_resumed = || {
        let mut simulator = Simulator::new(job::create_jobs(&JOB));
        simulator.send((1, JobEvent::Start(1)));
        simulator.send((1, JobEvent::Finish(1)));
        System::resume(simulator, job::World::new())
    };
    job::create_checker(create_resumed()).check().assert_passed();
    let report = job::create_checker(create_resumed().faults(1, [Fault::Duplicate])).check();
    assert_finding(&report, "invalid", "job:Succeeded:Finish");
}

table! {
    static JOB_WITH_FAILING_HOOK: Table<Job> = JOB;
    name "job";
    replace New + Start => Running : fail_hook;
}

fn fail_hook(_: &mut Job, _: &mut job::HookOutbox) -> Result<(), &'static str> {
    Err("no capacity")
}

#[test]
fn a_hook_that_fails_is_an_error_unless_it_is_tolerated() {
    let create_failing = || {
        job::create_system(job::create_jobs(&JOB_WITH_FAILING_HOOK), &[1], &[JobEvent::Start(1)])
    };
    assert_finding(&job::create_checker(create_failing()).check(), "error", "job:New:Start");
    let tolerant = create_failing().tolerate(|error| error.to_string().contains("no capacity"));
    job::create_checker(tolerant).check().assert_passed();
}

#[test]
fn a_guarded_service_waits_for_its_condition() {
    let create_guarded = || {
        let system = create_system(crate::handler::log_event)
            .must_send("client", ["?"])
            .may_send("admin", ["!"]);
        let system = system.service("store", |_| true, crate::handler::log_command);
        system.perform_when("store", |_, handler, _| handler.data.log.contains('!'))
    };
    assert_eq!(list_final_logs(create_guarded()), ["!?/p", "?", "?!/p"]);
    let report = create_checker(create_guarded().ends_when(|state| state.is_idle())).check();
    assert_finding(&report, "deadlock", "");
}
