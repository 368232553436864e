//! Checks that need the crate's insides: its hooks, its single repairs and its reductions.

mod mutants;
mod reductions;
mod repairs;

use super::{Fault, JobCheck, JobReport};
use crate::settings::Settings;

fn check(maps: u32, reduces: u32, budget: u32, faults: &[Fault]) -> JobCheck {
    JobCheck::new(maps, reduces).budget(budget).faults(faults.iter().copied()).keep_going()
}

fn uber() -> Settings {
    Settings::from_iter([("mapreduce.job.ubertask.enable", "true")])
}

fn one_attempt() -> Settings {
    Settings::from_iter([("mapreduce.map.maxattempts", "1"), ("mapreduce.reduce.maxattempts", "1")])
}

fn places(report: &JobReport) -> Vec<&str> {
    let mut places: Vec<_> = report.findings.iter().map(|finding| finding.at.as_str()).collect();
    places.sort();
    places
}
