//! The hidden folder in which a job works.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sprag_job::{AttemptId, TaskId};

use crate::MapOutput;

const COMMITTED: &str = "committed";

/// The paths in a job's hidden folder. It lies beside the output, so one rename publishes that.
///
/// ```text
/// .sprag-job_1700000000000_0001-4242/
///     m0.0/           an attempt's scratch folder
///     r0.1/_output/   an attempt's results
///     r0.committed/   the results of the task's one committed attempt
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Workspace(#[serde(with = "crate::os_path")] pub(super) PathBuf);

impl Workspace {
    pub(super) fn root(&self) -> &Path {
        &self.0
    }

    pub(super) fn scratch(&self, attempt: AttemptId) -> PathBuf {
        self.0.join(attempt.to_string())
    }

    pub(super) fn results(&self, attempt: AttemptId) -> PathBuf {
        self.scratch(attempt).join("_output")
    }

    pub(super) fn map_output(&self, attempt: AttemptId) -> MapOutput {
        MapOutput { attempt, scratch: self.scratch(attempt) }
    }

    pub(super) fn committed_by(&self, task: TaskId) -> PathBuf {
        self.0.join(format!("{task}.{COMMITTED}"))
    }

    /// The folders of all the tasks that have committed.
    pub(super) fn committed(&self) -> io::Result<Vec<PathBuf>> {
        let mut folders: Vec<_> =
            fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        folders.retain(|folder| folder.extension().is_some_and(|ending| ending == COMMITTED));
        Ok(folders)
    }

    /// A place for the output while it is not published.
    pub(super) fn output(&self) -> PathBuf {
        self.0.join("output")
    }
}

/// Removes a folder, if there is one. It is renamed first, so that an attempt which is still
/// running can add nothing to it meanwhile.
pub(super) fn discard(folder: &Path) -> io::Result<()> {
    let doomed = while_discarded(folder);
    // A full disk can refuse the rename, just when the room is most needed.
    let is_renamed = fs::rename(folder, &doomed).is_ok();
    match fs::remove_dir_all(if is_renamed { &doomed } else { folder }) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// The name that a folder has while [`discard`] empties it.
pub(super) fn while_discarded(folder: &Path) -> PathBuf {
    folder.with_added_extension("discarded")
}
