//! The boundary between the runner and the work inside one attempt.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};
use sprag_job::settings::{SettingError, Settings};
use sprag_job::{AttemptId, Counters, JobId, Status};

use crate::{AttemptError, Split, SplitRule};

/// The work of a job, one attempt at a time.
///
/// A container is the same executable started again, and finds its program by name. So all that
/// differs between two jobs of one program belongs in their settings.
pub trait Program: Send + Sync {
    /// The name by which a container finds this program.
    fn name(&self) -> &str;

    /// Refuses settings that would fail every attempt. It is called before the job starts.
    fn check(&self, _settings: &Settings) -> Result<(), SettingError> {
        Ok(())
    }

    /// How the input is cut into splits.
    fn split_rule(&self, _settings: &Settings) -> SplitRule {
        SplitRule::BlockSize
    }

    /// Maps one split. This leaves a [`MapOutput`] in the attempt's scratch folder or, if the job
    /// has no reduces, a part file in its output folder.
    fn run_map(&self, attempt: &Attempt<'_>, split: &Split) -> Result<Counters, AttemptError>;

    /// Reduces the attempt's partition of `inputs` to a part file in its output folder.
    ///
    /// After [`AttemptError::LostMapOutput`] it may be called again, with the same folders.
    fn run_reduce(
        &self,
        attempt: &Attempt<'_>,
        inputs: &[MapOutput],
    ) -> Result<Counters, AttemptError>;
}

/// What an attempt is given. It is the same in a container and in an uber job.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// The job.
    pub job: JobId,
    /// The attempt within the job.
    pub id: AttemptId,
    /// How many maps the job has.
    pub maps: u32,
    /// The job's settings, which hold its number of reduces.
    pub settings: &'a Settings,
    /// The attempt's own folder for temporary files. A map's must last until the job ends.
    pub scratch: &'a Path,
    /// The attempt's own folder for results. A commit moves what it holds to the job's output.
    pub output: &'a Path,
    /// Who watches the attempt.
    pub supervisor: &'a dyn Supervisor,
}

/// The runner, as an attempt sees it. Several of the attempt's threads may call it at once.
pub trait Supervisor: Sync {
    /// Takes the attempt's progress and totals. It is called whenever some work was done, which
    /// can be thousands of times a second, and never while the attempt is stuck.
    fn report(&self, status: &Status);

    /// Takes a line for the user to read, such as one from a command's standard error.
    fn log(&self, line: &str);

    /// Whether the attempt should stop. Whoever cancels it also calls [`Self::kill_commands`].
    fn is_cancelled(&self) -> bool;

    /// Prepares a command so that it and its descendants cannot outlive the attempt.
    fn adopt(&self, command: &mut Command) -> io::Result<()>;

    /// Kills the adopted commands that are running, and their descendants. Others may be adopted
    /// afterwards.
    fn kill_commands(&self);
}

/// Where a map left its sorted output for the reduces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MapOutput {
    /// The attempt that wrote it.
    pub attempt: AttemptId,
    /// That attempt's scratch folder.
    #[serde(with = "crate::os_path")]
    pub scratch: PathBuf,
}

impl MapOutput {
    /// The one file that holds every partition.
    pub fn file(&self) -> PathBuf {
        Self::file_in(&self.scratch)
    }

    pub(crate) fn file_in(scratch: &Path) -> PathBuf {
        scratch.join("map.out")
    }
}
