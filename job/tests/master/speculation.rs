//! The speculator behind its gate.

use sprag_job::master::{Announcement, Order, Report};
use sprag_job::*;

use crate::rig::{Rig, UBER, m};

const MAP_ONLY: (&str, &str) = ("mapreduce.job.reduces", "0");

/// A job of two maps, whose second has made little progress long after the first has ended.
fn with_a_straggler(settings: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::start(2, settings);
    rig.wait(1);
    rig.succeed(m(0, 0));
    rig.wait(1);
    rig.progress(m(1, 0), 0.01);
    rig.wait(30);
    rig
}

#[test]
fn the_speculator_receives_no_event_in_an_uber_job() {
    let mut rig = with_a_straggler(&[UBER]);
    rig.finish();
    assert_eq!(rig.job().state(), JobState::Succeeded);
    assert_eq!(rig.master().speculator_events(), 0);
    assert!(!rig.launches.contains(&m(1, 1)));
    // The machines did send some, so it is the gate that kept them out.
    assert!(rig.master().trace().unwrap().unwrap().to_string().contains("> speculator"));
}

#[test]
fn the_speculator_receives_every_event_of_the_same_job_with_uber_off() {
    let mut rig = with_a_straggler(&[]);
    assert!(rig.announcements.contains(&Announcement::Speculating(TaskId::map(1))));
    rig.succeed(m(1, 1));
    rig.finish();
    assert_eq!(rig.job().state(), JobState::Succeeded);
    assert_eq!(rig.state(m(1, 0)), AttemptState::Killed);

    let sent = rig.master().trace().unwrap().unwrap().to_string().matches("> speculator").count();
    let job_create = 1;
    assert_eq!(rig.master().speculator_events(), sent as u64 + job_create);
}

#[test]
fn a_kind_that_is_switched_off_is_not_speculated() {
    let maps_off = ("mapreduce.map.speculative", "false");
    let rig = with_a_straggler(&[maps_off]);
    assert!(rig.master().speculator_events() > 0);
    assert_eq!(rig.job().task(TaskId::map(1)).unwrap().attempts().len(), 1);

    let rig = with_a_straggler(&[maps_off, ("mapreduce.reduce.speculative", "false")]);
    assert_eq!(rig.master().speculator_events(), 0);
}

#[test]
fn only_the_first_attempt_to_ask_may_commit() {
    let mut rig = with_a_straggler(&[MAP_ONLY]);
    rig.post(m(1, 1), Report::CommitPending);
    rig.report(m(1, 0), Report::CommitPending);
    assert_eq!(rig.orders.clone().into_iter().collect::<Vec<_>>(), [(m(1, 1), Order::Commit)]);
    assert_eq!(rig.state(m(1, 0)), AttemptState::Killed);
}
