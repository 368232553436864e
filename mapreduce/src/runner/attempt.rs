//! One attempt from its first report to its last: the same in a container and in an uber job.

use std::any::Any;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use crossbeam_channel::Receiver;
use serde::{Deserialize, Serialize};
use sprag_job::master::{Order, Report};
use sprag_job::settings::Settings;
use sprag_job::{AttemptId, Counters, JobId, Phase, Progress, Status};

use super::link::Link;
use super::workspace::{Workspace, discard};
use crate::{Attempt, AttemptError, Program, Split, Supervisor};

/// What every attempt of a job is told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Briefing {
    pub(super) job: JobId,
    pub(super) program: String,
    pub(super) maps: u32,
    pub(super) settings: Settings,
    pub(super) workspace: Workspace,
    pub(super) report_interval: Duration,
}

/// All that a process needs to run an attempt, besides the program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Assignment {
    pub(super) briefing: Briefing,
    pub(super) id: AttemptId,
    /// A map has a split, and a reduce has none.
    pub(super) split: Option<Split>,
}

impl Assignment {
    /// Runs the attempt to its last word, and says whether it succeeded.
    pub(super) fn run(&self, program: &dyn Program, link: &Link, orders: &Receiver<Order>) -> bool {
        link.tell(Report::Launched);
        let last_word = match catch_unwind(AssertUnwindSafe(|| self.work(program, link, orders))) {
            Ok(Ok(())) => Report::Done,
            Ok(Err(error)) => Report::Failed(error.to_string()),
            Err(panic) => Report::Failed(format!("the task panicked: {}", message_of(&*panic))),
        };
        let has_succeeded = last_word == Report::Done;
        link.tell(last_word);
        has_succeeded
    }

    /// Removes the results folder if it is empty, as most maps' is. Done while the next attempt
    /// starts, this halves the cleanup at the end of the job, for which the user waits.
    pub(super) fn tidy(&self) {
        let _ = fs::remove_dir(self.briefing.workspace.results(self.id));
    }

    fn work(
        &self,
        program: &dyn Program,
        link: &Link,
        orders: &Receiver<Order>,
    ) -> Result<(), AttemptError> {
        let Briefing { job, maps, ref settings, ref workspace, .. } = self.briefing;
        let (scratch, output) = (&workspace.scratch(self.id), &workspace.results(self.id));
        create(scratch)?;
        create(output)?;
        let attempt =
            Attempt { job, id: self.id, maps, settings, scratch, output, supervisor: link };
        let (phase, counters) = match &self.split {
            Some(split) => (Phase::Map, program.run_map(&attempt, split)?),
            None => (Phase::Reduce, self.reduce(program, &attempt, link, orders)?),
        };
        // A command left running in the background must not write to what we commit.
        link.kill_commands();
        let status = Status { progress: Progress::DONE, phase, counters, ..Status::default() };
        link.tell(Report::Status(Box::new(status)));
        self.commit(output, link, orders)
    }

    fn reduce(
        &self,
        program: &dyn Program,
        attempt: &Attempt<'_>,
        link: &Link,
        orders: &Receiver<Order>,
    ) -> Result<Counters, AttemptError> {
        let workspace = &self.briefing.workspace;
        while let Ok(Order::Reduce(maps)) = orders.recv() {
            let inputs: Vec<_> = maps.iter().map(|&map| workspace.map_output(map)).collect();
            match program.run_reduce(attempt, &inputs) {
                Err(error @ AttemptError::LostMapOutput { map, .. }) => {
                    // Name all that are missing, so that their maps can run again side by side.
                    let others = inputs.iter().filter(|i| i.attempt != map && !i.file().exists());
                    let lost = [map].into_iter().chain(others.map(|input| input.attempt));
                    link.tell(Report::MapOutputsLost(lost.collect(), error.to_string()));
                }
                result => return result,
            }
        }
        Err(AttemptError::Cancelled)
    }

    fn commit(
        &self,
        output: &Path,
        link: &Link,
        orders: &Receiver<Order>,
    ) -> Result<(), AttemptError> {
        if fs::read_dir(output).map_err(AttemptError::reading(output))?.next().is_none() {
            return Ok(());
        }
        link.tell(Report::CommitPending);
        let Ok(Order::Commit) = orders.recv() else { return Err(AttemptError::Cancelled) };
        // An earlier attempt may have committed, and then died before it could say so.
        let committed = self.briefing.workspace.committed_by(self.id.task);
        discard(&committed)
            .and_then(|()| fs::rename(output, &committed))
            .map_err(AttemptError::writing(&committed))
    }
}

fn create(folder: &Path) -> Result<(), AttemptError> {
    fs::create_dir(folder).map_err(AttemptError::writing(folder))
}

fn message_of(panic: &dyn Any) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("it gave no message")
}
