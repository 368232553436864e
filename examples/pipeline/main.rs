//! The CI scheduler of docs/children.md.
//!
//! `cargo run --example pipeline -- run 3`

mod check;
mod executor;
mod machines;
mod run;
#[cfg(test)]
mod tests;

use std::process::ExitCode;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};
use sprag_check::Verdict;

use crate::machines::{JOB, JOB_NO_RESEND, JOB_STALE_CRASH};

const MAX_JOB_COUNT: u64 = 1_000_000;
const MAX_CHECKED_JOB_COUNT: u64 = 64;
const MAX_CHECK_TIME: Duration = Duration::from_mins(1);
const MAX_CHECK_MEMORY: u64 = 2_000_000_000;

/// Job 1 fails its first attempt, to show a retry.
const DEFAULT_COMMAND: &str = r#"sleep 0.5; test "$JOB_INDEX.$JOB_ATTEMPT" != 1.1"#;

/// A CI scheduler whose pipeline runs its jobs as child machines.
#[derive(Debug, Parser)]
#[command(name = "pipeline")]
enum Mode {
    /// Runs a shell command as each job. The exit status is 0 if all succeed, and otherwise 1.
    Run {
        /// The number of jobs
        #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOB_COUNT))]
        jobs: usize,
        /// The command for `sh -c`, which gets the variables JOB_INDEX and JOB_ATTEMPT
        #[arg(default_value = DEFAULT_COMMAND)]
        command: String,
    },
    /// Model-checks the scheduler, within 60 s and 2 GB. The exit status is 0 if it passes, 1 if it
    /// fails, and 3 if the check is incomplete.
    Check {
        /// The number of jobs
        #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_CHECKED_JOB_COUNT))]
        jobs: usize,
        /// The most faults in one run: a dropped or duplicated event or command, or a crash
        faults: u32,
        /// A bug to plant in the job's table
        bug: Option<Bug>,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Bug {
    /// `Crashed` is accepted from an earlier attempt
    StaleCrash,
    /// `Kill` is never resent
    NoResend,
}

fn main() -> ExitCode {
    match Mode::parse() {
        Mode::Run { jobs, command } => run::run_with_progress(jobs, &command),
        Mode::Check { jobs, faults, bug } => check_scheduler(jobs, faults, bug),
    }
}

fn check_scheduler(job_count: usize, fault_count: u32, bug: Option<Bug>) -> ExitCode {
    let job_table = match bug {
        None => &JOB,
        Some(Bug::StaleCrash) => &JOB_STALE_CRASH,
        Some(Bug::NoResend) => &JOB_NO_RESEND,
    };
    let checker = check::create_checker(job_table, job_count, fault_count);
    let report = checker.max_time(MAX_CHECK_TIME).max_memory(MAX_CHECK_MEMORY).check();
    print!("{report}");
    ExitCode::from(match report.verdict() {
        Verdict::Passed => 0,
        Verdict::Failed => 1,
        Verdict::Incomplete => 3,
    })
}
