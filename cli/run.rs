//! Runs a job for `wordcount` and `streaming`, and prints what becomes of it.

mod monitor;
mod summary;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use sprag_job::settings::Settings;
use sprag_mapreduce::{Job, JobError, JobReport, Program};

use crate::{Error, Shared, Status, print};
use monitor::Monitor;
use summary::Summary;

#[derive(clap::Args)]
pub struct RunOptions {
    /// Save the run as a transcript, which `sprag replay` accepts
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print the state changes of tasks and attempts too
    #[arg(long)]
    verbose: bool,
    /// Hadoop's option for Java libraries
    #[arg(long, hide = true, value_parser = refused("sprag runs no Java; leave the option out"))]
    libjars: Option<String>,
    /// Hadoop's option for files to unpack
    #[arg(long, alias = "cacheArchive", hide = true)]
    #[arg(value_parser = refused("sprag unpacks no archives; give streaming's -files the folder"))]
    archives: Option<String>,
}

fn refused(reason: &'static str) -> impl Fn(&str) -> Result<String, &'static str> + Clone {
    move |_| Err(reason)
}

pub fn run(
    program: impl Program + 'static,
    inputs: &[PathBuf],
    output: &Path,
    settings: Settings,
    options: RunOptions,
    shared: &Shared,
) -> Result<Status, Error> {
    warn_of_unmet_settings(&settings)?;
    let job = Job::new(program, inputs, output, settings)?;
    let trace = options.trace.as_deref().map(TraceFile::create).transpose()?;
    let monitor = Arc::new(Monitor::new(job.id(), options.verbose));
    let observer = Arc::clone(&monitor);
    let job = job.tables(shared.tables()).trace(trace.is_some());

    let report = run_until_signalled(job.observe(move |notice| observer.show(notice)))?;

    let summary = Summary::new(&report, monitor.finish());
    match shared.json {
        true => print::json(&summary)?,
        false => print::text(&summary)?,
    }
    trace.map_or(Ok(()), |trace| trace.save(&report))?;
    if report.succeeded() { Ok(Status::Success) } else { Err(Error::failed(summary.failure())) }
}

/// These would change a Hadoop job's result. Site files often set them, so they are not refused.
fn warn_of_unmet_settings(settings: &Settings) -> Result<(), Error> {
    for role in ["map", "combine", "reduce", "inputformat", "outputformat"] {
        let key = format!("mapreduce.job.{role}.class");
        let is_built_in = |class: &String| {
            ["TextInputFormat", "TextOutputFormat"].contains(&without_package(class))
        };
        if let Some(class) = settings.text(&key)?.filter(|class| !is_built_in(class)) {
            print::warning(format_args!("{key} is {class}, but sprag runs no Java classes"));
        }
    }
    if let Some(address) =
        settings.text("fs.defaultFS")?.filter(|it| !it.trim().starts_with("file:"))
    {
        print::warning(format_args!("fs.defaultFS is {address}, but sprag's paths are local"));
    }
    Ok(())
}

/// A Java class's own name.
pub fn without_package(class: &str) -> &str {
    class.rsplit_once('.').map_or(class, |(_, name)| name)
}

fn run_until_signalled(job: Job) -> Result<JobReport, Error> {
    // Before the start, so that no signal can find a job that it does not kill.
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::failed)?;
    let running = job.start().map_err(|error| match error {
        JobError::Setting(error) => Error::input(error),
        other => Error::failed(other),
    })?;
    let handle = running.handle();
    thread::spawn(move || {
        for signal in &mut signals {
            handle.kill(if signal == SIGINT { "Interrupted." } else { "Terminated." });
        }
    });
    running.wait().map_err(Error::failed)
}

/// Opened before the job starts, so that a bad name does not cost a run.
struct TraceFile<'a> {
    path: &'a Path,
    file: File,
}

impl<'a> TraceFile<'a> {
    fn create(path: &'a Path) -> Result<Self, Error> {
        let file = refuse_other_files(path).and_then(|()| File::create(path));
        let file = file.map_err(|error| Error::input(cannot_save(path, &error)))?;
        Ok(Self { path, file })
    }

    fn save(self, report: &JobReport) -> Result<(), Error> {
        let Some(transcript) = report.trace().transpose().map_err(Error::failed)? else {
            return Ok(());
        };
        print::write_to(self.file, transcript)
            .map_err(|error| Error::failed(cannot_save(self.path, &error)))
    }
}

/// Someone who takes `--trace` for a flag gives it the name of their first input.
fn refuse_other_files(path: &Path) -> io::Result<()> {
    const START: &[u8] = b"scenario job_";
    let mut start = Vec::new();
    if path.is_file() {
        File::open(path)?.take(START.len() as u64).read_to_end(&mut start)?;
    }
    if START.starts_with(&start) {
        return Ok(());
    }
    Err(io::Error::other("it exists and is no trace; give --trace the name of a new file"))
}

fn cannot_save(path: &Path, error: &io::Error) -> String {
    format!("cannot write the trace {}: {error}", path.display())
}
