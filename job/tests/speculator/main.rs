//! The speculator beside a real job, on a virtual clock. Times are in seconds.

mod world;

use std::time::Duration;

use sprag_job::TaskId;
use world::World;

const fn map(index: u32) -> TaskId {
    TaskId::map(index)
}

/// A job whose maps all started at 0, and whose first map succeeded at 10.
fn one_map_done(maps: u32, settings: &[(&str, &str)]) -> World {
    let mut world = World::new(maps, 0, settings);
    world.launch((0..maps).map(map));
    world.at(10).succeed(map(0));
    world
}

#[test]
fn the_task_with_the_most_to_save_is_picked() {
    let mut world = one_map_done(4, &[]);
    // These would end at 40, 100 and 12.5, and a new attempt at 20.
    world.report(map(1), 0.25).report(map(2), 0.1).report(map(3), 0.8);
    assert_eq!(world.scan(), [map(2)]);
    world.launch([map(2)]);
    assert_eq!(world.scan(), [map(1)]);
    world.launch([map(1)]);
    assert_eq!(world.scan(), []);
}

#[test]
fn a_new_attempt_must_end_strictly_sooner() {
    assert_eq!(one_map_done(2, &[]).report(map(1), 0.5).scan(), []);
    assert_eq!(one_map_done(2, &[]).report(map(1), 0.499).scan(), [map(1)]);
}

#[test]
fn the_next_scan_is_later_after_a_speculation() {
    let mut world = one_map_done(2, &[]);
    assert_eq!(world.full_scan().next_in, Duration::from_secs(1));
    assert_eq!(world.report(map(1), 0.1).full_scan().next_in, Duration::from_secs(15));

    let eager = [("mapreduce.job.speculative.retry-after-no-speculate", "0")];
    assert!(one_map_done(2, &eager).full_scan().next_in > Duration::ZERO);
}

#[test]
fn nothing_is_judged_until_a_twentieth_has_completed() {
    let mut world = World::new(21, 0, &[]);
    world.launch((0..21).map(map)).at(10).report(map(20), 0.01);
    assert_eq!(world.scan(), []);
    assert_eq!(world.succeed(map(0)).scan(), []);
    assert_eq!(world.succeed(map(1)).scan(), [map(20)]);
}

#[test]
fn nothing_is_picked_while_an_attempt_waits_for_a_container() {
    let mut world = World::new(3, 0, &[]);
    world.launch([map(0), map(1)]).at(10).succeed(map(0)).report(map(1), 0.1);
    assert_eq!(world.scan(), []);
    assert_eq!(world.launch([map(2)]).scan(), [map(1)]);
}

#[test]
fn maps_and_reduces_are_judged_apart() {
    let tasks = [map(0), map(1), TaskId::reduce(0), TaskId::reduce(1)];
    let mut world = World::new(2, 2, &[]);
    world.launch(tasks).at(10).report(tasks[1], 0.1).report(tasks[3], 0.1).succeed(tasks[0]);
    assert_eq!(world.clone().scan(), [tasks[1]]);
    assert_eq!(world.succeed(tasks[2]).scan(), [tasks[1], tasks[3]]);
}

#[test]
fn the_cap_is_the_largest_of_its_three_parts() {
    let speculated = |settings: &[(&str, &str)]| {
        let mut world = World::new(100, 0, settings);
        world.launch((0..100).map(map)).at(10);
        for index in 0..50 {
            world.succeed(map(index)).report(map(50 + index), 0.1);
        }
        let next = || {
            world.scan().pop().inspect(|&task| {
                world.launch([task]);
            })
        };
        std::iter::from_fn(next).count()
    };
    let minimum = ("mapreduce.job.speculative.minimum-allowed-tasks", "0");
    let of_all = ("mapreduce.job.speculative.speculative-cap-total-tasks", "0.25");
    assert_eq!(speculated(&[]), 10);
    assert_eq!(speculated(&[minimum]), 5, "a tenth of the 50 that run");
    assert_eq!(speculated(&[of_all]), 25);
}

#[test]
fn a_silent_attempt_is_estimated_after_nine_seconds_and_picked_by_the_scan_after() {
    let mut world = one_map_done(2, &[]);
    assert_eq!(world.scan(), []);
    assert_eq!(world.at(19).scan(), []);
    assert_eq!(world.scan(), [], "nine seconds are not more than nine");
    assert_eq!(world.at(20).scan(), []);
    assert_eq!(world.scan(), [map(1)]);
}

/// Hadoop never replaces such an attempt.
#[test]
fn an_attempt_that_hangs_at_full_progress_is_picked() {
    let mut world = one_map_done(2, &[]);
    for second in 10..=32 {
        assert_eq!(world.at(second).report(map(1), 1.0).scan(), [], "at {second}");
    }
    assert_eq!(world.at(33).scan(), [map(1)]);
}

#[test]
fn an_attempt_that_is_nearly_done_and_still_moves_is_left_alone() {
    let mut world = one_map_done(2, &[]);
    for second in 10..90 {
        assert_eq!(world.at(second).report(map(1), 0.95 + second as f32 / 2000.0).scan(), []);
    }
}

#[test]
fn a_map_that_is_run_again_gives_one_sample_of_its_time() {
    let mut world = one_map_done(2, &[("mapreduce.job.reduces", "1")]);
    world.lose_output(map(0)).launch([map(0)]).at(100).succeed(map(0));
    // Map 1 would end at 125. A new attempt ends at 110 by one sample, and at 150 by both.
    assert_eq!(world.report(map(1), 0.8).scan(), [map(1)]);
}

#[test]
fn the_straggler_is_found_among_fifty_thousand_tasks() {
    const MAPS: u32 = 50_000;
    let mut world = World::new(MAPS, 0, &[]);
    world.launch((0..MAPS).map(map)).at(10);
    for index in 0..MAPS / 10 {
        world.succeed(map(index));
    }
    assert_eq!(world.report(map(43_210), 0.1).scan(), [map(43_210)]);
}
