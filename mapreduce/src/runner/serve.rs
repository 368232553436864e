//! The container's end: what the executable does when a master starts it again.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::Sender;
use parking_lot::Mutex;
use rustix::process::{Signal, getpid, kill_process_group};
use sprag_job::master::{Order, Report};

use super::attempt::Assignment;
use super::link::Link;
use super::wire::{self, Request};
use crate::Program;

/// Runs attempts, if a master started this process as a container.
///
/// A container is the master's own executable, started again. So a `main` that runs jobs must
/// begin with this call, naming every program that it runs, and return the exit code if there is
/// one. In any other process the call does nothing.
///
/// ```
/// use std::process::ExitCode;
/// use sprag_mapreduce::{WordCount, serve_container};
///
/// fn main() -> ExitCode {
///     if let Some(exit) = serve_container(&[&WordCount]) {
///         return exit;
///     }
///     // Read the arguments, and start jobs.
///     ExitCode::SUCCESS
/// }
/// ```
#[must_use = "a container must return this from `main`"]
pub fn serve_container(programs: &[&dyn Program]) -> Option<ExitCode> {
    wire::is_container().then(|| match serve(programs) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: the container cannot run: {error}");
            ExitCode::FAILURE
        }
    })
}

fn serve(programs: &[&dyn Program]) -> io::Result<()> {
    let (from_master, mut to_master) = take_standard_streams()?;
    // Ends any line that `main` had begun.
    to_master.write_all(b"\n")?;
    let to_master = Arc::new(Mutex::new(to_master));
    let (to_self, requests) = crossbeam_channel::unbounded();
    let (to_attempt, orders) = crossbeam_channel::unbounded();
    thread::Builder::new().spawn(move || follow_master(from_master, &to_self, &to_attempt))?;

    for (assignment, may_stay) in requests {
        let program = find(programs, &assignment.briefing.program)?;
        let to_master = Arc::clone(&to_master);
        let link = Link::new(assignment.briefing.report_interval, move |message| {
            // If the master is gone, `follow_master` is about to end this process.
            let _ = wire::write(&mut *to_master.lock(), &message);
        });
        // A failure may have spoiled the process, so the next attempt gets a new one.
        if !(assignment.run(program, &link, &orders) && may_stay) {
            break;
        }
        link.tell(Report::Exited("the container waits for another attempt".to_owned()));
        assignment.tidy();
    }
    Ok(())
}

fn find<'a>(programs: &[&'a dyn Program], name: &str) -> io::Result<&'a dyn Program> {
    let missing = || format!("the program {name:?} is missing from the list of serve_container");
    let found = programs.iter().copied().find(|program| program.name() == name);
    found.ok_or_else(|| io::Error::other(missing()))
}

/// Keeps the pipes for the master alone. What a task prints then goes to standard error.
fn take_standard_streams() -> io::Result<(File, File)> {
    let from_master = io::stdin().as_fd().try_clone_to_owned()?;
    let to_master = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((from_master.into(), to_master.into()))
}

/// Passes requests on. When they end the master has died, and so must we and all that we started.
fn follow_master(
    from_master: File,
    to_self: &Sender<(Assignment, bool)>,
    to_attempt: &Sender<Order>,
) {
    let lines = BufReader::new(from_master).lines();
    for request in lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()) {
        // A send fails only while the process is ending.
        match request {
            Request::Run { assignment, may_stay } => drop(to_self.send((*assignment, may_stay))),
            Request::Order(order) => drop(to_attempt.send(order)),
        }
    }
    // Both the master and Slurm make a container the leader of its process group.
    let _ = kill_process_group(getpid(), Signal::KILL);
}
