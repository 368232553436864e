//! Fairness to timers and actors, and `eventually_always`.

use sprag_check::{Report, Verdict};

use crate::handler::{
    Hook, TestSystem, create_checker, create_system, get_count, get_log, start_timer,
};
use crate::support::assert_finding;

fn check_timeout(system: TestSystem) -> Report<TestSystem> {
    create_checker(system).eventually("a timeout", |state| get_log(state) == "timeout").check()
}

#[test]
fn a_timer_that_is_restarted_infinitely_often_need_not_fire() {
    let create_watchdog = || {
        let system = create_system(|data, event, out| match event {
            "heartbeat" => start_timer(out, "timeout", 10),
            _ => data.log = event.to_owned(),
        });
        system.must_send("start", ["heartbeat"]).run_to_idle()
    };
    check_timeout(create_watchdog()).assert_passed();
    let report =
        check_timeout(create_watchdog().may("worker", |_, _| true, |_, it| it.send("heartbeat")));
    assert!(report.findings[0].trace.as_ref().unwrap().cycle_start.is_some(), "{report}");
}

#[test]
fn a_timer_that_follow_ups_restart_need_not_fire() {
    let system = create_system(|data, event, out| match event {
        "heartbeat" => {
            out.cancel_timer("timeout");
            out.send("restart");
        }
        "restart" => start_timer(out, "timeout", 10),
        _ => data.log = event.to_owned(),
    });
    let system = system.must("worker", |_, _| true, |_, turn| turn.send("heartbeat")).run_to_idle();
    assert_finding(&check_timeout(system), "eventually", "a timeout");
}

/// A timer toggles the handler's count. `waiter` is enabled while that is `enabling_count`.
fn create_toggling(enabling_count: u8) -> TestSystem {
    let system = create_system(|data, _, out| {
        data.count ^= 1;
        start_timer(out, "toggle", 1);
    });
    system.must_send("start", ["toggle"]).must(
        "waiter",
        move |world, handler| world.count == 0 && handler.data.count == enabling_count,
        |world, _| world.count = 1,
    )
}

#[test]
fn only_a_strongly_fair_actor_acts_when_its_guard_toggles() {
    let create_waiting =
        |system| create_checker(system).eventually("acts", |state| state.world().count == 1);
    let weak = create_waiting(create_toggling(1));
    assert_finding(&weak.check(), "eventually", "acts");
    assert_finding(&weak.max_depth(100).walk(200, 0), "eventually", "acts");
    let strong = create_waiting(create_toggling(1).strongly_fair("waiter"));
    strong.check().assert_passed();
    strong.max_depth(100).walk(200, 0).assert_no_findings();
    let never_enabled = create_waiting(create_toggling(2).strongly_fair("waiter"));
    assert_finding(&never_enabled.check(), "eventually", "acts");
}

#[test]
fn strong_fairness_does_not_apply_to_the_choices_of_an_actor() {
    let system = create_system(|_, _, _| {}).must(
        "chooser",
        |world, _| world.count == 0,
        |world, turn| world.count = turn.choose([0, 1]),
    );
    let checker = create_checker(system.strongly_fair("chooser"));
    let report = checker.eventually("chooses 1", |state| state.world().count == 1).check();
    assert_finding(&report, "eventually", "chooses 1");
}

#[test]
fn a_pass_names_the_strongly_fair_actor_as_an_assumption() {
    let checker = create_checker(create_toggling(1).strongly_fair("waiter"));
    let report = checker.eventually("acts", |state| state.world().count == 1).check();
    assert!(report.assumptions.iter().any(|it| it.contains("`waiter`")), "{report}");
}

#[test]
#[should_panic = "no actor that `must` added is called `start`"]
fn strongly_fair_rejects_a_scripted_client() {
    let _ = create_toggling(1).strongly_fair("start");
}

#[test]
fn eventually_always_fails_while_the_goal_toggles() {
    let create_toggler = |hook: Hook| create_checker(create_system(hook).must_send("start", ["t"]));
    let toggle_count: Hook = |data, _, out| {
        data.count ^= 1;
        start_timer(out, "t", 1);
    };
    let checker = create_toggler(toggle_count).leads_to("set", |_| true, |it| get_count(it) == 1);
    checker.check().assert_passed();
    let checker = create_toggler(toggle_count).eventually_always("set", |it| get_count(it) == 1);
    assert_finding(&checker.check(), "eventually", "set");
    assert_eq!(checker.max_depth(50).walk(5, 0).verdict(), Verdict::Failed);

    let converging = create_toggler(|data, _, out| {
        data.count = (data.count + 1).min(5);
        start_timer(out, "t", 1);
    });
    converging.eventually_always("odd", |state| get_count(state) % 2 == 1).check().assert_passed();
}

/// The first delivery of `again` begins a round, so the state before it does not recur.
#[test]
fn a_replay_repeats_a_cycle_that_its_saved_steps_do_not_close() {
    let system = create_system(|_, event, out| out.send(event)).must_send("client", ["again"]);
    let saved = r#"{ "format": 1, "initial": 0, "steps": [
        { "text": "client sends \"again\"", "choice": 0 },
        { "text": "deliver \"again\"", "choice": 0 }
    ] }"#;
    let checker = create_checker(system).eventually("never", |_| false);
    assert_finding(&checker.replay(&saved.parse().unwrap()).unwrap(), "eventually", "never");
}
