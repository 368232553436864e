//! The audit of `identical_keys`.

use std::time::Duration;

use sprag_check::{Checker, Fault, Verdict};
use sprag_fsm::table;

use crate::job::{
    HookOutbox, JOB, JOB_WITH_COMMAND, Job, JobEvent, JobState, JobSystem, Jobs, World,
    add_clients, create_checker, create_jobs, create_system, has_failed_job,
};
use crate::support::assert_finding;

const SCRIPT: [JobEvent; 2] = [JobEvent::Start(1), JobEvent::Finish(1)];

/// Asserts for each key as `special_key` that a job fails, with and without the symmetry.
#[track_caller]
fn assert_finds_asymmetry(create_asymmetric: impl Fn(&[u32], u32) -> JobSystem) {
    for keys in [&[1, 2][..], &[1, 2, 3]] {
        for &special_key in keys {
            let create_failing = || {
                create_checker(create_asymmetric(keys, special_key))
                    .always("no failure", |state| !has_failed_job(state))
            };
            assert_finding(&create_failing().check(), "always", "no failure");
            let report = create_failing().identical_keys(keys.to_vec()).check();
            assert_eq!(report.verdict(), Verdict::Failed, "key {special_key}: {report}");
            // Whether the search or the audit is first depends on which key represents the others.
            let finding = (report.findings[0].kind, &*report.findings[0].place);
            assert!(
                matches!(finding, ("always", "no failure") | ("audit", "symmetry")),
                "{report}"
            );
        }
    }
}

#[test]
fn an_asymmetric_property_is_detected() {
    for (first, second) in [(1, 2), (2, 1)] {
        let create_asymmetric = || {
            create_checker(create_system(create_jobs(&JOB), &[1, 2], &SCRIPT)).always(
                "start order",
                move |it| {
                    it.handler().state(&first).is_some() || it.handler().state(&second).is_none()
                },
            )
        };
        assert_finding(&create_asymmetric().check(), "always", "start order");
        let expected = if first == 1 { ("audit", "symmetry") } else { ("always", "start order") };
        assert_finding(&create_asymmetric().identical_keys([1, 2]).check(), expected.0, expected.1);
    }
}

// The attempt number names the special key.
table! {
    static ASYMMETRIC_JOB: Table<Job> = JOB;
    replace Running + Finish => Succeeded | Failed : fail_special_key;
}

fn fail_special_key(job: &mut Job, out: &mut HookOutbox) -> JobState {
    if *out.key() == u32::from(job.attempt) { JobState::Failed } else { JobState::Succeeded }
}

#[test]
fn an_asymmetric_hook_is_detected() {
    assert_finds_asymmetry(|keys, special_key| {
        let script = [JobEvent::Start(special_key as u8), JobEvent::Finish(1)];
        create_system(create_jobs(&ASYMMETRIC_JOB), keys, &script)
    });
}

/// The failure needs the special job to start while every other job is running.
#[test]
fn an_asymmetric_actor_is_detected() {
    assert_finds_asymmetry(|keys, special_key| {
        let job_count = keys.len();
        create_system(create_jobs(&JOB), keys, &SCRIPT).tolerate(|_| true).may(
            "monitor",
            move |world, jobs| {
                let running = jobs.iter().filter(|&(_, state, _)| state == JobState::Running);
                world.is_empty()
                    && jobs.state(&special_key).is_none()
                    && running.count() == job_count - 1
            },
            move |world, turn| {
                world.insert(special_key, 1);
                turn.send((special_key, JobEvent::Timeout));
            },
        )
    });
}

#[test]
fn an_asymmetric_service_is_detected() {
    assert_finds_asymmetry(|keys, special_key| {
        let system = JobSystem::new(create_jobs(&JOB_WITH_COMMAND), World::new());
        add_clients(system, keys, &SCRIPT[..1]).unordered_service(
            "pool",
            |_| true,
            move |world, (key, _), turn| {
                let is_failure = key == special_key && world.len() == 1;
                world.insert(key, 1);
                turn.send((key, if is_failure { JobEvent::Timeout } else { JobEvent::Finish(1) }));
            },
        )
    });
}

table! {
    static TIMED_JOB: Table<Job> = JOB_WITH_COMMAND;
    timeout Running after Duration::from_secs(30) => Timeout;
    Failed + Finish => ignore;
}

#[track_caller]
fn assert_passes_with_fewer_states(create_symmetric: impl Fn() -> Checker<JobSystem>) {
    let (full, reduced) =
        (create_symmetric().check(), create_symmetric().identical_keys([1, 2]).check());
    full.assert_passed();
    reduced.assert_passed();
    assert!(reduced.explored.states < full.explored.states, "{reduced}{full}");
}

#[test]
fn symmetric_timers_and_retained_machines_pass_the_audit_under_each_fault() {
    for fault in [
        Fault::Drop,
        Fault::Delay,
        Fault::Duplicate,
        Fault::LateTimer,
        Fault::Crash,
        Fault::Rollback,
        Fault::DuplicateCommand,
        Fault::ReorderCommand,
    ] {
        for configure in [|it| it, JobSystem::sharded] {
            assert_passes_with_fewer_states(|| {
                let system = create_system(Jobs::new(&TIMED_JOB), &[1, 2], &SCRIPT[..1]);
                create_checker(configure(system).tolerate(|_| true).faults(1, [fault]))
            });
        }
    }
}

#[test]
fn an_actor_for_each_key_passes_the_audit() {
    assert_passes_with_fewer_states(|| {
        let system = create_system(create_jobs(&JOB), &[1, 2], &SCRIPT[..1]);
        create_checker([1, 2].into_iter().fold(system, |system, key| {
            system.must(
                "process",
                move |world, jobs| jobs.state(&key).is_some() && !world.contains_key(&key),
                move |world, turn| {
                    world.insert(key, 1);
                    turn.send((key, JobEvent::Finish(1)));
                },
            )
        }))
    });
}
