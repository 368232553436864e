//! `sprag check`.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::ProgressBar;
use serde_json::json;
use sprag_job::check::{Fault, Finding, JobCheck, JobReport, Progress, Verdict};
use sprag_job::settings::keys;

use crate::table::Without;
use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag check
  sprag check --tables hadoop --all > races.txt
  sprag check --tables hadoop --fault node-lost,fetch-fail
  sprag check --without attempt:COMMIT_PENDING:TA_COMMIT_PENDING
  sprag check -D mapreduce.job.ubertask.enable=true --maps 2
  sprag check --maps 4 --reduces 2 --faults 8 --walks 100000 --seed 7";

/// Seconds between lines of progress, when there is no terminal to redraw.
const PLAIN_INTERVAL: u64 = 5;

/// Model-check the job's lifecycle under faults
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The number of maps
    #[arg(long, value_name = "N", default_value_t = 1)]
    maps: u32,
    /// The number of reduces [default: mapreduce.job.reduces]
    #[arg(long, value_name = "N")]
    reduces: Option<u32>,
    /// The most faults in one run
    #[arg(long = "faults", value_name = "K", default_value_t = 2)]
    budget: u32,
    /// The kinds of fault, in place of the default ones
    #[arg(long = "fault", value_name = "NAME", value_delimiter = ',')]
    kinds: Vec<Fault>,
    /// Go on after a finding, and report each distinct one
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    without: Without,
    /// Take this many random runs instead of searching every one
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    walks: Option<u64>,
    /// The same seed gives the same walks
    #[arg(long, value_name = "S", default_value_t = 0, requires = "walks")]
    seed: u64,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<u32>,
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    let settings = shared.settings()?;
    let reduces = args.reduces.unwrap_or(settings.get(&keys::REDUCES)?);
    let mut check = JobCheck::new(args.maps, reduces)
        .budget(args.budget)
        .settings(settings)
        .tables(args.without.tables(shared)?);
    if !args.kinds.is_empty() {
        check = check.faults(args.kinds);
    }
    if args.all {
        check = check.keep_going();
    }
    if let Some(seconds) = args.max_time {
        check = check.max_time(Duration::from_secs(seconds.into()));
    }
    print::note(&check);

    let spinner = ProgressBar::new_spinner();
    let check = check.on_progress(progress_printer(spinner.clone()));
    let report = args.walks.map_or_else(|| check.search(), |walks| check.walk(walks, args.seed));
    spinner.finish_and_clear();
    let report = report?;

    if shared.json { print::json(&to_json(&report)) } else { print::text(&report) }?;
    Ok(match report.verdict {
        Verdict::Passed => Status::Success,
        Verdict::Failed => Status::Failed,
        Verdict::Incomplete => Status::Incomplete,
    })
}

fn progress_printer(spinner: ProgressBar) -> impl Fn(&Progress) + Send + Sync {
    let is_terminal = std::io::stderr().is_terminal();
    let lines_printed = AtomicU64::new(0);
    move |&Progress { states, waiting, depth, walks, elapsed, .. }| {
        let seconds = elapsed.as_secs();
        let line = match walks {
            0 => format!("{seconds} s: {states} states, {waiting} waiting, depth {depth}"),
            _ => format!("{seconds} s: {walks} walks"),
        };
        let lines_due = seconds / PLAIN_INTERVAL;
        if is_terminal {
            spinner.set_message(line);
            spinner.tick();
        } else if lines_printed.fetch_max(lines_due, Ordering::Relaxed) < lines_due {
            print::note(line);
        }
    }
}

fn to_json(report: &JobReport) -> serde_json::Value {
    let finding = |finding: &Finding| {
        json!({
            "kind": finding.kind,
            "at": finding.at,
            "summary": finding.summary,
            "faults": finding.faults,
            "scenario": finding.transcript.to_string(),
        })
    };
    json!({
        "verdict": report.verdict.to_string(),
        "states": report.explored.states,
        "steps": report.explored.steps,
        "depth": report.explored.depth,
        "walks": report.explored.walks,
        "collision_chance": report.collision_chance,
        "stopped_at": report.bounds.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "findings": report.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}
