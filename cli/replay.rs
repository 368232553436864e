//! `sprag replay`.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;
use sprag_job::Tables;
use sprag_job::scenario::{Scenario, ScenarioError, Transcript};
use sprag_job::settings::Settings;

use crate::table::Without;
use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag replay trace.txt
  sprag replay --tables hadoop tests/data/transcripts/findings.txt";

/// Run scenarios in the simulator, and print their transcripts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files of scenarios, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    without: Without,
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    let (settings, tables) = (shared.settings()?, args.without.tables(shared)?);
    // Everything runs before anything is printed, so that bad input prints nothing.
    let mut runs = Vec::new();
    for path in &args.scenarios {
        runs.extend(replay(path, &settings, &tables)?.into_iter().map(|run| (path, run)));
    }
    if shared.json {
        print::json(&runs.iter().map(|(_, run)| to_json(run)).collect::<Vec<_>>())?;
    } else {
        print::text(fmt::from_fn(|f| runs.iter().try_for_each(|(_, run)| writeln!(f, "{run}"))))?;
    }

    let mut differing = runs.iter().filter_map(|(path, run)| Some((path, run, run.difference()?)));
    let Some((path, run, difference)) = differing.next() else { return Ok(Status::Success) };
    print::note(format_args!("{}: {difference} (scenario {})", path.display(), run.name()));
    print::note(format_args!("{} of {} scenarios differ", differing.count() + 1, runs.len()));
    Ok(Status::Failed)
}

fn replay(path: &Path, settings: &Settings, tables: &Tables) -> Result<Vec<Transcript>, Error> {
    let in_file = |cause: &dyn Display| Error::input(format_args!("{}: {cause}", path.display()));
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    let text = text.map_err(|error| in_file(&error))?;
    let run_all = || -> Result<_, ScenarioError> {
        Scenario::parse_all(&text)?
            .iter()
            .map(|scenario| scenario.replay(settings, tables))
            .collect()
    };
    run_all().map_err(|error| in_file(&error))
}

fn to_json(run: &Transcript) -> serde_json::Value {
    json!({
        "name": run.name(),
        "state": run.job().state().to_string(),
        "transcript": run.to_string(),
        "difference": run.difference().map(ToString::to_string),
    })
}
