//! Who gets a container, and when.

use sprag_job::master::{Cluster, Order, Report};
use sprag_job::*;

use crate::rig::{Rig, TWO_CORES, UBER, m, r};

const SLOW_START: &str = "mapreduce.job.reduce.slowstart.completedmaps";
const VCORES: &str = "yarn.nodemanager.resource.cpu-vcores";
const MEMORY: &str = "yarn.nodemanager.resource.memory-mb";

#[test]
fn an_uber_job_runs_its_maps_and_then_its_reduce_one_at_a_time() {
    let mut rig = Rig::start(3, &[UBER]);
    for id in [m(0, 0), m(1, 0), m(2, 0), r(0, 0)] {
        assert_eq!(rig.alive(), [id]);
        rig.succeed(id);
    }
    assert_eq!(rig.job().external_state(), ExternalJobState::Succeeded);
    assert_eq!(rig.master().containers(), 0);
    assert_eq!(rig.counter(Counter::TotalLaunchedUbertasks), Some(4));
    assert_eq!(rig.counter(Counter::OtherLocalMaps), Some(3));
}

#[test]
fn a_failure_ends_an_uber_job_before_its_next_task_starts() {
    let mut rig = Rig::start(3, &[UBER]);
    rig.post(m(0, 0), Report::Failed("boom".into()));
    rig.exit(m(0, 0));
    assert_eq!(rig.launches, [m(0, 0)]);
    assert_eq!(rig.job().external_state(), ExternalJobState::Failed);
    assert_eq!(rig.counter(Counter::NumFailedUbertasks), Some(1));
}

#[test]
fn cores_memory_and_the_running_limit_each_bound_what_runs_at_once() {
    let at_once = |settings: &[_]| Rig::start(20, settings).alive.len();
    assert_eq!(at_once(&[]), 2);
    assert_eq!(at_once(&[(VCORES, "7")]), 7);
    assert_eq!(at_once(&[(VCORES, "7"), ("mapreduce.map.cpu.vcores", "2")]), 3);
    assert_eq!(at_once(&[(VCORES, "7"), ("mapreduce.map.memory.mb", "4g")]), 4);
    assert_eq!(at_once(&[(VCORES, "7"), (MEMORY, "5500")]), 5);
    assert_eq!(at_once(&[(VCORES, "7"), ("mapreduce.job.running.map.limit", "6")]), 6);
}

#[test]
fn a_usual_container_runs_alone_on_a_machine_that_is_too_small_for_it() {
    let mut rig = Rig::start(2, &[("mapreduce.map.cpu.vcores", "4")]);
    assert_eq!(rig.alive(), [m(0, 0)]);
    rig.finish();
    assert_eq!(rig.job().state(), JobState::Succeeded);
}

#[test]
fn a_container_that_can_never_fit_kills_the_job_before_any_work() {
    let rig = Rig::start(2, &[("mapreduce.reduce.memory.mb", "20000")]);
    assert_eq!(rig.job().external_state(), ExternalJobState::Killed);
    assert!(rig.launches.is_empty());
    assert!(rig.job().diagnostics()[0].contains("Lower mapreduce.reduce.memory.mb"));
}

#[test]
fn a_reduce_starts_once_slow_start_is_reached_and_reads_once_the_maps_end() {
    let mut rig = Rig::start(4, &[(VCORES, "8"), (SLOW_START, "0.5")]);
    rig.succeed(m(0, 0));
    assert!(!rig.alive.contains(&r(0, 0)));
    rig.succeed(m(1, 0));
    assert!(rig.alive.contains(&r(0, 0)));

    rig.succeed(m(3, 0));
    assert!(rig.orders.is_empty());
    rig.succeed(m(2, 0));
    assert_eq!(rig.orders[&r(0, 0)], Order::Reduce([m(0, 0), m(1, 0), m(2, 0), m(3, 0)].into()));
}

#[test]
fn a_reduce_takes_no_room_that_a_waiting_map_could_use() {
    let mut rig = Rig::start(5, &[(SLOW_START, "0")]);
    rig.finish();
    assert_eq!(rig.launches, [m(0, 0), m(1, 0), m(2, 0), m(3, 0), m(4, 0), r(0, 0)]);
}

#[test]
fn a_retried_map_goes_before_maps_that_have_not_run() {
    let mut rig = Rig::start(4, &[]);
    rig.exit(m(1, 0));
    assert_eq!(rig.alive(), [m(0, 0), m(1, 1)]);
}

#[test]
fn a_retry_waits_for_the_failed_container_rather_than_preempt_a_reduce() {
    let mut rig = Rig::start(2, &[]);
    rig.succeed(m(0, 0));
    rig.report(m(1, 0), Report::Failed("boom".into()));
    rig.exit(m(1, 0));
    assert_eq!(rig.alive(), [m(1, 1), r(0, 0)]);
}

#[test]
fn reduces_that_fill_the_cluster_give_way_to_the_map_that_they_wait_for() {
    let mut rig = Rig::start(1, &[("mapreduce.job.reduces", "2")]);
    rig.succeed(m(0, 0));
    assert_eq!(rig.alive(), [r(0, 0), r(1, 0)]);

    for _ in 0..3 {
        assert_eq!(rig.state(m(0, 0)), AttemptState::Succeeded);
        assert_eq!(rig.orders.remove(&r(0, 0)), Some(Order::Reduce([m(0, 0)].into())));
        rig.report(r(0, 0), Report::MapOutputsLost(vec![m(0, 0)], "it is gone".into()));
    }
    assert_eq!(rig.state(m(0, 0)), AttemptState::Failed);
    assert_eq!(rig.state(r(0, 0)), AttemptState::Killed);
    assert_eq!(rig.alive(), [m(0, 1), r(1, 0)]);

    rig.finish();
    assert_eq!(rig.job().state(), JobState::Succeeded);
}

#[test]
fn behind_another_scheduler_no_reduce_holds_room_while_a_map_is_queued() {
    let capacity = Resources { vcores: 64, ..TWO_CORES.capacity };
    let mut rig = Rig::new(2, &[], Cluster { capacity, has_queue: true });
    rig.settle();
    rig.succeed(m(0, 0));
    rig.is_prompt = false;

    rig.exit(m(1, 0));
    assert!(rig.doomed.contains(&r(0, 0)));
    rig.exit(r(0, 0));
    assert_eq!(rig.alive(), [m(1, 1)]);
    rig.report(m(1, 1), Report::Launched);
    assert_eq!(rig.alive(), [m(1, 1), r(0, 1)]);
}

#[test]
fn a_reduce_goes_on_without_maps_that_were_allowed_to_fail() {
    let allowance = ("mapreduce.map.failures.maxpercent", "50");
    let mut rig = Rig::start(2, &[allowance, ("mapreduce.map.maxattempts", "1")]);
    rig.exit(m(0, 0));
    rig.succeed(m(1, 0));
    assert_eq!(rig.orders[&r(0, 0)], Order::Reduce([m(1, 0)].into()));
}
