//! Timers that repeat at a fixed rate.

use std::time::Duration;

use sprag_check::Fault;
use sprag_fsm::table;

use crate::handler::{
    TestSystem, create_checker, create_system, get_count, list_final_logs, start_timer,
};
use crate::job::{self, JOB, Job, JobEvent, JobState, create_jobs};
use crate::support::assert_finding;

const SECOND: Duration = Duration::from_secs(1);

/// Logs `t` every 10 s, until `!` cancels it at 31 s. `start` selects the kind of timer.
fn create_ticker(start: &'static str) -> TestSystem {
    let system = create_system(|data, event, out| match event {
        "periodic" => {
            out.start_periodic_timer("t", 10 * SECOND, "t");
            start_timer(out, "!", 31);
        }
        "one-shot" => {
            out.start_timer("t", 10 * SECOND, "restart");
            start_timer(out, "!", 31);
        }
        "restart" => {
            data.log.push('t');
            out.start_timer("t", 10 * SECOND, "restart");
        }
        "t" => data.log.push('t'),
        _ => {
            data.log.push('!');
            out.cancel_timer("t");
        }
    });
    system.must_send("client", [start])
}

#[test]
fn a_periodic_timer_does_not_drift_but_a_restarted_one_does() {
    assert_eq!(list_final_logs(create_ticker("periodic").max_timer_lag(SECOND)), ["ttt!"]);
    assert_eq!(list_final_logs(create_ticker("one-shot").max_timer_lag(SECOND)), ["tt!", "ttt!"]);
}

#[test]
fn a_stall_or_a_crash_skips_periods_and_adds_none() {
    let expected = ["t!", "tt!", "ttt!"];
    assert_eq!(list_final_logs(create_ticker("periodic")), expected);
    let crashing = create_ticker("periodic").max_timer_lag(SECOND).faults(1, [Fault::Crash]);
    assert_eq!(list_final_logs(crashing), expected);
}

/// A tick that is at most 2 s late cannot miss the next deadline, 10 s later.
#[test]
fn a_lag_that_is_shorter_than_the_period_skips_nothing() {
    assert_eq!(list_final_logs(create_ticker("periodic").max_timer_lag(2 * SECOND)), ["ttt!"]);
}

/// After a stall the deadlines are still multiples of 10 s, so none is between 21 s and 29 s.
#[test]
fn a_stall_does_not_change_the_phase() {
    let system = create_system(|data, event, out| {
        match event {
            "start" => {
                out.start_periodic_timer("t", 10 * SECOND, "t");
                start_timer(out, "(", 21);
                return start_timer(out, ")", 29);
            }
            ")" => out.cancel_timer("t"),
            _ => {}
        }
        data.log.push_str(event);
    });
    assert_eq!(list_final_logs(system.must_send("client", ["start"])), ["t()", "tt()"]);
}

#[test]
fn two_periodic_timers_have_finitely_many_states_and_both_keep_firing() {
    let variants: [fn(TestSystem) -> TestSystem; 4] = [
        |system| system,
        |system| system.max_timer_lag(SECOND),
        |system| system.faults(1, [Fault::Crash]),
        |system| system.sharded(),
    ];
    for configure in variants {
        let system = create_system(|data, event, out| match event {
            "a" => {
                out.start_periodic_timer("a2", 2 * SECOND, "a2");
                out.start_periodic_timer("a3", 3 * SECOND, "a3");
            }
            _ => data.count = event[1..].parse().unwrap(),
        });
        create_checker(configure(system.must_send("client", ["a"])))
            .leads_to("2 fires", |_| true, |state| get_count(state) == 2)
            .leads_to("3 fires", |_| true, |state| get_count(state) == 3)
            .check()
            .assert_passed();
    }
}

#[test]
fn a_periodic_timer_resumes_after_an_early_or_a_late_tick() {
    for fault in [Fault::EarlyTimer, Fault::LateTimer, Fault::FailingHook] {
        let system = create_system(|data, event, out| match event {
            "t" => data.count = (data.count + 1).min(3),
            _ => out.start_periodic_timer("t", SECOND, "t"),
        });
        let system = system.must_send("client", ["start"]).on_hook_failure(Some).faults(1, [fault]);
        let checker = create_checker(system).eventually("3 ticks", |state| get_count(state) == 3);
        checker.check().assert_passed();
    }
}

table! {
    static POLLING_JOB: Table<Job> = JOB;
    name "job";
    timeout Running every SECOND => Ping;
    replace Running + Ping => stay : toggle_ping_count;
}

fn toggle_ping_count(job: &mut Job, _: &mut job::HookOutbox) {
    job.ping_count ^= 1;
}

/// A `Ping` after `Finish` would be an invalid event.
#[test]
fn a_periodic_state_timeout_ends_with_its_state_and_starves_no_client() {
    let script = [JobEvent::Start(1), JobEvent::Finish(1)];
    job::create_checker(job::create_system(create_jobs(&POLLING_JOB), &[1], &script))
        .sometimes("a ping", |state| state.handler().data(&1).is_some_and(|it| it.ping_count == 1))
        .eventually("finishes", |state| state.handler().state(&1) == Some(JobState::Succeeded))
        .check()
        .assert_passed();
}

#[test]
fn a_timer_that_is_several_periods_late_catches_up_before_its_follow_ups() {
    let check_lag = |lag| {
        let system = create_system(|data, event, out| match event {
            "start" => out.start_periodic_timer("tick", SECOND / 4, "tick"),
            "tick" => {
                data.count += 1;
                out.send("done");
            }
            _ => data.count -= 1,
        });
        let system = system.must_send("client", ["start"]).max_timer_lag(lag);
        create_checker(system).always("one at a time", |state| get_count(state) <= 1).check()
    };
    assert_finding(&check_lag(SECOND), "always", "one at a time");
    check_lag(SECOND / 10).assert_passed();
}
