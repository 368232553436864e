//! The order of one-shot timers, their lag, and hooks that read the clock.

use std::time::Duration;

use sprag_check::{Bound, Fault, Report, System, Verdict};
use sprag_dispatcher::{Simulator, Snapshot};
use sprag_fsm::table;

use crate::handler::{
    Data, HookOutbox, Message, TestHandler, TestSystem, World, create_checker, create_system,
    get_count, get_log, list_final_logs, start_timer,
};
use crate::job::{self, JOB, Job, JobEvent, JobState, count_ping, create_jobs, has_failed_job};
use crate::support::{assert_finding, assert_has_step, list_steps};

const SECOND: Duration = Duration::from_secs(1);
const DOWNTIME: Duration = Duration::from_hours(1);

/// A lease of 60 s. `renew` follows `acquire` after 1 s, and `confirm` 1 s after that.
fn handle_lease_event(data: &mut Data, event: Message, out: &mut HookOutbox) {
    match event {
        "acquire" => {
            start_timer(out, "expire", 60);
            start_timer(out, "renew", 1);
        }
        "renew" => start_timer(out, "confirm", 1),
        "confirm" => out.cancel_timer("expire"),
        "poll" => start_timer(out, "poll", 0),
        "acquire and poll" => {
            start_timer(out, "expire", 60);
            start_timer(out, "poll", 0);
        }
        _ => {
            data.log.push_str(event);
            out.stop();
        }
    }
}

fn create_lease() -> TestSystem {
    create_system(handle_lease_event).must_send("holder", ["acquire"])
}

fn check_lease(system: TestSystem) -> Report<TestSystem> {
    create_checker(system).always("never expires", |state| get_log(state) != "expire").check()
}

#[test]
fn a_stalled_dispatcher_expires_the_lease_unless_max_timer_lag_excludes_it() {
    assert_finding(&check_lease(create_lease()), "always", "never expires");
    check_lease(create_lease().max_timer_lag(SECOND)).assert_passed();
}

/// If `renew` fires at 59 s, `confirm` is due at 60 s, and `expire` was started first.
#[test]
fn max_timer_lag_is_exact() {
    let check_lag = |lag| check_lease(create_lease().max_timer_lag(lag));
    check_lag(58 * SECOND - Duration::from_nanos(1)).assert_passed();
    assert_finding(&check_lag(58 * SECOND), "always", "never expires");
}

#[test]
#[should_panic = "`lag` must be greater than zero"]
fn a_max_timer_lag_of_zero_is_rejected() {
    let _ = create_lease().max_timer_lag(Duration::ZERO);
}

#[test]
fn max_timer_lag_does_not_bound_the_delay_of_a_client() {
    let system =
        create_system(handle_lease_event).must_send("holder", ["acquire and poll", "confirm"]);
    assert_finding(&check_lease(system.max_timer_lag(SECOND)), "always", "never expires");
}

#[test]
fn time_passes_while_a_zero_duration_timer_repeats() {
    let create_polling =
        || create_system(handle_lease_event).must_send("holder", ["acquire and poll"]);
    for system in [create_polling(), create_polling().max_timer_lag(SECOND)] {
        assert_finding(&check_lease(system), "always", "never expires");
    }
    let checker = create_checker(create_polling());
    checker.eventually("expires", |state| get_log(state) == "expire").check().assert_passed();
}

#[test]
fn timers_become_due_during_downtime() {
    for fault in [Fault::Crash, Fault::Rollback] {
        let report = check_lease(create_lease().max_timer_lag(SECOND).faults(1, [fault]));
        assert_finding(&report, "always", "never expires");
    }
}

#[test]
fn on_restore_can_add_downtime() {
    let system = create_lease().max_timer_lag(SECOND).faults(1, [Fault::Crash]);
    let report = check_lease(system.on_restore(|mut snapshot| {
        snapshot.now += DOWNTIME;
        snapshot
    }));
    assert_finding(&report, "always", "never expires");
    assert_has_step(&report, "[fault] crash and restore");
}

#[test]
fn a_lease_that_is_acquired_again_after_a_restore_survives_downtime() {
    let system = create_lease().max_timer_lag(SECOND).faults(1, [Fault::Crash]);
    let system = system.on_restore(|mut snapshot| {
        snapshot.queue.extend((!snapshot.timers.is_empty()).then_some("acquire"));
        snapshot
    });
    check_lease(system).assert_passed();
}

type Restore = fn(&mut Snapshot<TestHandler>);

fn create_restoring(restore: Restore) -> TestSystem {
    let system = create_system(|_, event, out| {
        if event == "start" {
            start_timer(out, "expire", 30);
        }
    });
    system.must_send("client", ["start"]).faults(1, [Fault::Crash]).on_restore(
        move |mut snapshot| {
            restore(&mut snapshot);
            snapshot
        },
    )
}

#[test]
fn a_restore_that_depends_on_the_time_makes_a_check_incomplete() {
    let restores: [Restore; 4] = [
        |it| it.timers.retain(|timer| timer.due <= it.now || timer.due > it.now + 5 * SECOND),
        |it| it.timers.retain(|timer| timer.due + 60 * SECOND > it.now),
        |it| it.timers.iter_mut().for_each(|timer| timer.due = timer.due.max(it.now + 5 * SECOND)),
        |it| it.handler.data.count = u8::from(it.now > 3600 * SECOND),
    ];
    for (index, restore) in restores.into_iter().enumerate() {
        let report = create_checker(create_restoring(restore)).check();
        assert_eq!(report.verdict(), Verdict::Incomplete, "restore {index}: {report}");
        assert!(report.bounds[0].bound.to_string().contains("`on_restore` reads"), "{report}");
        create_checker(create_restoring(restore).clock_decides_nothing()).check().assert_passed();
    }
}

#[test]
fn a_restore_that_shifts_restarts_or_drops_overdue_timers_can_pass() {
    let restores: [Restore; 4] = [
        |it| it.now += DOWNTIME,
        |it| it.timers.iter_mut().for_each(|timer| timer.due += DOWNTIME),
        |it| it.timers.iter_mut().for_each(|timer| timer.due = it.now + 30 * SECOND),
        |it| it.timers.retain(|timer| timer.due > it.now),
    ];
    for restore in restores {
        create_checker(create_restoring(restore)).check().assert_passed();
    }
}

#[test]
fn resume_fires_overdue_timers_in_deadline_order() {
    let mut simulator = Simulator::new(TestHandler::new(|data, event, out| match event {
        "start" => [("b", 60), ("a", 1)].into_iter().for_each(|it| start_timer(out, it.0, it.1)),
        _ => data.log.push_str(event),
    }));
    simulator.deliver("start").unwrap();
    simulator.set_now(DOWNTIME);
    assert_eq!(list_final_logs(System::resume(simulator, World::default())), ["ab"]);
}

#[test]
fn a_follow_up_precedes_a_timer_of_the_same_step() {
    for event in ["in 0 s", "in 30 s"] {
        let system = create_system(|data, event, out| match event {
            "f" | "t" => data.log.push_str(event),
            _ => {
                start_timer(out, "t", if event == "in 0 s" { 0 } else { 30 });
                out.send("f");
            }
        });
        assert_eq!(list_final_logs(system.must_send("client", [event])), ["ft"]);
    }
}

#[test]
fn a_repeating_timer_has_few_states_unless_the_handler_reads_the_clock() {
    let system = create_system(|_, _, out| start_timer(out, "tick", 1));
    create_checker(system.must_send("start", ["tick"])).max_states(10).check().assert_passed();

    let system = create_system(|data, _, out| {
        data.count = u8::from(out.now().as_secs() >= 20);
        start_timer(out, "tick", 1);
    });
    let checker = create_checker(system.must_send("start", ["tick"]));
    let report = checker.always("before 20 s", |state| get_count(state) == 0).check();
    assert_eq!((report.verdict(), list_steps(&report).len()), (Verdict::Failed, 2 + 20));
}

#[test]
fn a_hook_that_reads_the_clock_passes_only_under_an_assumption() {
    let create_reader = || {
        create_system(|data, _, out| data.count = u8::from(out.now().as_secs() > 3600))
            .must_send("client", ["cancel"])
    };
    let check = |system| create_checker(system).always("in time", |it| get_count(it) == 0).check();
    let report = check(create_reader());
    assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
    assert_eq!(report.bounds[0].trace.as_ref().unwrap().steps.len(), 2);
    check(create_reader().clock_decides_nothing()).assert_passed();
}

table! {
    static PINNABLE_JOB: Table<Job> = JOB;
    name "job";
    timeout Running after |job, _| get_timeout(job) => Timeout;
    replace Running + Ping => Running : count_ping;
    Failed + _ => ignore;
}

/// A ping disables the timeout.
fn get_timeout(job: &Job) -> Duration {
    if job.ping_count > 0 { Duration::MAX } else { 600 * SECOND }
}

#[test]
fn a_timeout_of_duration_max_never_fires() {
    let script = [JobEvent::Start(1), JobEvent::Ping, JobEvent::Finish(1)];
    job::create_checker(job::create_system(create_jobs(&PINNABLE_JOB), &[1], &script))
        .sometimes("a timeout", has_failed_job)
        .always("no timeout after a ping", |state| {
            !has_failed_job(state) || state.handler().data(&1).unwrap().ping_count == 0
        })
        .check()
        .assert_passed();
}

#[test]
fn a_timeout_of_duration_max_does_not_ensure_progress() {
    let mut simulator = Simulator::new(create_jobs(&PINNABLE_JOB));
    simulator.deliver((1, JobEvent::Start(1))).unwrap();
    simulator.deliver((1, JobEvent::Ping)).unwrap();
    let report = job::create_checker(System::resume(simulator, job::World::new()))
        .eventually("leaves Running", |state| state.handler().state(&1) != Some(JobState::Running))
        .keep_going()
        .check();
    let findings = Vec::from_iter(report.findings.iter().map(|it| (it.kind, &*it.detail)));
    let detail = "job 1 is in Running";
    assert_eq!(findings, [("deadlock", detail), ("eventually", detail)]);
}

table! {
    static RESTARTING_JOB: Table<Job> = JOB;
    timeout Running after 30 * SECOND => Ping;
    replace Running + Ping => Running : count_ping;
}

#[test]
fn max_time_ends_a_search_with_many_pending_timers() {
    let mut simulator = Simulator::new(create_jobs(&RESTARTING_JOB));
    (0..1500).for_each(|key| simulator.deliver((key, JobEvent::Start(1))).unwrap());
    let checker = job::create_checker(System::resume(simulator, job::World::new()));
    let report = checker.max_time(SECOND / 5).max_memory(4 << 30).check();
    assert_eq!(report.verdict(), Verdict::Incomplete);
    assert_eq!(report.bounds[0].bound, Bound::Time(SECOND / 5));
}
