//! The `job` suite: large simulated jobs, and the check of a small one. It has no peer.

mod machines;
mod master;

use harness::{Harness, peak_bytes, timed};
use sprag_job::check::{JobCheck, Verdict};
use sprag_job::settings::Settings;
use sprag_job::{Input, JobId, JobImpl, JobState, Tables};

const SIZES: [u32; 2] = [10_000, 100_000];
const REDUCES: u32 = 10;
const ROUNDS: usize = 7;

/// Takes a job of this many maps towards this end, and returns the state that it reached.
type Simulation = fn(u32, JobState) -> JobState;

/// Runs the cases that were asked for.
pub fn run(harness: &Harness) {
    // The peak of the whole process never falls, so these go from small to large.
    simulate(harness, "machines", machines::simulate);
    simulate(harness, "master", master::simulate);
    check(harness);
}

fn simulate(harness: &Harness, case: &str, simulation: Simulation) {
    if !harness.wants(case) {
        return;
    }
    for end in [JobState::Succeeded, JobState::Failed, JobState::Killed] {
        let time = |maps| timed(|| assert_eq!(simulation(maps, end), end)).0;
        let mut rounds: [_; ROUNDS] = std::array::from_fn(|_| SIZES.map(time));
        for (size, maps) in SIZES.into_iter().enumerate() {
            rounds.sort_by_key(|times| times[size]);
            let micros = rounds[ROUNDS / 2][size].as_secs_f64() * 1e6 / f64::from(maps);
            harness.figure(case, micros, &format!("µs a map, {maps} maps, {end}"));
        }
    }
    harness.figure(case, peak_bytes() / f64::from(SIZES[1]), "bytes a task, at the peak");
}

fn check(harness: &Harness) {
    if harness.wants("check") {
        let (time, report) = timed(|| JobCheck::new(2, 1).budget(2).search().unwrap());
        assert_eq!(report.verdict, Verdict::Passed);
        let states = report.explored.states;
        harness.figure("check", time.as_secs_f64(), &format!("s for {states} states"));
        harness.figure("check", peak_bytes() / 1e9, "GB at the peak");
    }
}

/// A task has one attempt, so that one failure fails the job.
fn new_job() -> JobImpl {
    let settings =
        Settings::from_iter([("mapreduce.job.reduces", REDUCES), ("mapreduce.map.maxattempts", 1)]);
    JobImpl::new(JobId::default(), settings, Tables::repaired())
}

fn input(maps: u32) -> Input {
    const BLOCK: u64 = 128 << 20;
    Input { splits: maps, bytes: u64::from(maps) * BLOCK, block_size: BLOCK }
}
