//! For each fault on events, timers and the process, a bug that no other kind of fault exposes.

use sprag_check::Fault;

use crate::handler::{
    Data, Hook, HookOutbox, Message, SystemState, TestSystem, create_checker, create_system,
    get_count, get_log, start_timer,
};
use crate::support::list_steps;

const ALL_FAULTS: [Fault; 13] = [
    Fault::Drop,
    Fault::Duplicate,
    Fault::Delay,
    Fault::Reorder,
    Fault::Stray,
    Fault::FailingHook,
    Fault::EarlyTimer,
    Fault::LateTimer,
    Fault::Crash,
    Fault::Rollback,
    Fault::DropCommand,
    Fault::DuplicateCommand,
    Fault::ReorderCommand,
];

/// Creates a system whose stray event has no effect, whose restore changes nothing, and whose
/// failed hooks are retried.
fn create_tolerant_system(hook: Hook) -> TestSystem {
    create_system(hook).strays(["no-op"]).on_restore(|snapshot| snapshot).on_hook_failure(Some)
}

/// Asserts that a search violates `is_valid` with `fault`, and with no other kind except
/// `equivalent_faults`. Walks must shrink to the same length, and a simulation must reproduce it.
#[track_caller]
fn assert_exposed_by(
    fault: Fault,
    equivalent_faults: &[Fault],
    create_buggy: impl Fn() -> TestSystem,
    is_valid: fn(&SystemState) -> bool,
    expected_steps: &[&str],
) {
    let create_faulty = |kinds: Vec<Fault>| {
        create_checker(create_buggy().faults(1, kinds)).always("valid", is_valid)
    };
    let others =
        ALL_FAULTS.into_iter().filter(|it| *it != fault && !equivalent_faults.contains(it));
    create_faulty(others.collect()).check().assert_passed();

    let checker = create_faulty(vec![fault]);
    assert_eq!(list_steps(&checker.check()), expected_steps);

    let walk_report = checker.walk(500, 0);
    assert_eq!(list_steps(&walk_report).len(), expected_steps.len(), "{walk_report}");

    let mut simulation = checker.model().simulate();
    for action in walk_report.findings[0].trace.as_ref().unwrap().actions() {
        assert!(is_valid(simulation.situation()));
        simulation.take(action).unwrap();
    }
    assert!(!is_valid(simulation.situation()));
}

fn log_first_occurrence(data: &mut Data, event: Message, _: &mut HookOutbox) {
    if event != "no-op" && !data.log.contains(event) {
        data.log.push_str(event);
    }
}

#[test]
fn a_drop_exposes_a_request_that_is_never_resent() {
    let create_buggy = || {
        create_tolerant_system(log_first_occurrence).must(
            "client",
            |world, _| world.count == 0,
            |world, turn| {
                world.count += 1;
                turn.send("save");
            },
        )
    };
    let is_valid = |state: &SystemState| {
        state.world().count == 0 || !state.is_idle() || get_log(state) == "save"
    };
    let steps = [r#"client sends "save""#, r#"[fault] "save" is lost"#];
    // A rollback also loses the events since its snapshot.
    assert_exposed_by(Fault::Drop, &[Fault::Rollback], create_buggy, is_valid, &steps);
}

#[test]
fn a_duplicate_exposes_a_hook_that_is_not_idempotent() {
    let create_buggy = || {
        create_tolerant_system(|data, event, _| data.count += u8::from(event == "pay"))
            .must_send("client", ["pay"])
    };
    let steps = [
        r#"client sends "pay""#,
        r#"[fault] deliver "pay", with a copy still to come"#,
        r#""pay" arrives at last"#,
        r#"deliver "pay""#,
    ];
    assert_exposed_by(Fault::Duplicate, &[], create_buggy, |state| get_count(state) < 2, &steps);
}

#[test]
fn a_reorder_exposes_a_dependence_on_the_order_of_one_sender() {
    let create_buggy = || {
        let system = create_tolerant_system(log_first_occurrence);
        system.must_send("client", ["v1", "v2"]).on_hook_failure(|_| None)
    };
    let steps = [
        r#"client sends "v1""#,
        r#"client sends "v2""#,
        r#"[fault] deliver "v2" ahead of "v1""#,
        r#"deliver "v1""#,
    ];
    assert_exposed_by(Fault::Reorder, &[], create_buggy, |state| get_log(state) != "v2v1", &steps);
}

#[test]
fn a_stray_exposes_a_response_that_is_accepted_without_a_request() {
    let create_buggy = || {
        let system = create_tolerant_system(log_first_occurrence);
        system.must_send("client", ["hello"]).strays(["approved"])
    };
    let steps = [r#"[fault] a stray "approved" arrives"#, r#"deliver "approved""#];
    let is_valid = |state: &SystemState| !get_log(state).contains("approved");
    assert_exposed_by(Fault::Stray, &[], create_buggy, is_valid, &steps);
}

#[test]
fn a_failing_hook_exposes_a_transfer_in_two_steps() {
    let create_buggy = || {
        let system = create_tolerant_system(|data, event, out| match event {
            "debit" => {
                data.count += 1;
                out.send("credit");
            }
            "credit" => data.count -= 1,
            _ => {}
        });
        system.must_send("client", ["debit"]).on_hook_failure(|_| None)
    };
    let steps =
        [r#"client sends "debit""#, r#"deliver "debit""#, r#"[fault] the hook for "credit" fails"#];
    let is_valid = |state: &SystemState| !state.is_idle() || get_count(state) == 0;
    assert_exposed_by(Fault::FailingHook, &[], create_buggy, is_valid, &steps);
}

#[test]
fn an_early_timer_exposes_a_deadline_that_is_never_checked() {
    let create_buggy = || {
        let system = create_tolerant_system(|data, event, out| match event {
            "lease" => start_timer(out, "expire", 60),
            "expire" if out.now().as_secs() < 60 => data.log.push_str("early"),
            _ => {}
        });
        // Without this fault the hook reads the clock only when it is due, at 60 s or later.
        system.must_send("client", ["lease"]).clock_decides_nothing()
    };
    let steps = [
        r#"client sends "lease""#,
        r#"deliver "lease""#,
        r#"[fault] a timer fires "expire" early"#,
    ];
    assert_exposed_by(Fault::EarlyTimer, &[], create_buggy, |it| get_log(it) != "early", &steps);
}

#[test]
fn a_late_timer_exposes_a_dependence_on_cancel_timer() {
    let create_buggy = || {
        let system = create_tolerant_system(|data, event, out| match (event, &*data.log) {
            ("start", "") => start_timer(out, "timeout", 60),
            ("done", _) => {
                data.log = "done".to_owned();
                out.cancel_timer("timeout");
            }
            ("timeout", "done") => data.log = "failed".to_owned(),
            _ => {}
        });
        // A timeout that is retried is late too.
        system.must_send("client", ["start", "done"]).on_hook_failure(|_| None)
    };
    let steps = [
        r#"client sends "start""#,
        r#"deliver "start""#,
        r#"client sends "done""#,
        r#"[fault] a timer is due, but its "timeout" is late"#,
        r#"deliver "done""#,
        r#""timeout" arrives at last"#,
        r#"deliver "timeout""#,
    ];
    assert_exposed_by(Fault::LateTimer, &[], create_buggy, |it| get_log(it) != "failed", &steps);
}

#[test]
fn a_crash_exposes_a_timer_that_is_not_saved() {
    let create_buggy = || {
        let system = create_tolerant_system(|data, event, out| match event {
            "start" => {
                data.log = "waiting".to_owned();
                start_timer(out, "timeout", 60);
            }
            "timeout" => data.log.clear(),
            _ => {}
        });
        system.must_send("client", ["start"]).on_restore(|mut snapshot| {
            snapshot.timers.clear();
            snapshot
        })
    };
    let is_valid = |state: &SystemState| {
        get_log(state) != "waiting" || !state.is_idle() || state.simulator().timers().len() > 0
    };
    let steps = [r#"client sends "start""#, r#"deliver "start""#, "[fault] crash and restore"];
    // A rollback restores through the same code.
    assert_exposed_by(Fault::Crash, &[Fault::Rollback], create_buggy, is_valid, &steps);
}

#[test]
fn a_rollback_exposes_a_command_that_is_not_idempotent() {
    let create_buggy = || {
        let system = create_tolerant_system(|data, event, out| {
            if event == "order" && std::mem::replace(&mut data.count, 1) == 0 {
                out.command("charge");
            }
        });
        let system = system.must_send("client", ["order"]);
        system.service("bank", |_| true, |world, _, _| world.count += 1)
    };
    let steps = [
        r#"client sends "order""#,
        r#"deliver "order""#,
        "[fault] the last snapshot is taken",
        r#"bank performs "charge""#,
        "[fault] crash, and restore the last snapshot",
        r#"bank performs "charge""#,
    ];
    let is_valid = |state: &SystemState| state.world().count < 2;
    assert_exposed_by(Fault::Rollback, &[Fault::DuplicateCommand], create_buggy, is_valid, &steps);
}

#[test]
fn the_budget_is_shared_and_exact() {
    let check_budget = |budget| {
        let system = create_system(|data, _, _| data.count += 1).must_send("client", ["a"]);
        let system = system.strays(["b"]).faults(budget, [Fault::Stray, Fault::Duplicate]);
        create_checker(system.run_to_idle()).always("at most 3", |it| get_count(it) <= 3).check()
    };
    check_budget(2).assert_passed();
    assert_eq!(check_budget(3).findings[0].trace.as_ref().unwrap().faults().count(), 3);
}

#[test]
#[should_panic = "Fault::Stray needs System::strays"]
fn a_stray_fault_without_stray_events_is_rejected() {
    let _ = create_checker(create_system(log_first_occurrence).faults(1, [Fault::Stray])).check();
}
