//! Makes a job's output appear whole, or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sprag_dispatcher::Responder;
use sprag_job::master::{MasterCommand, MasterEvent};
use sprag_job::settings::{SettingError, Settings, keys};
use sprag_job::{AttemptEvent, AttemptId, CommitterCommand, Event, JobEvent, JobId};

use super::guard::Guard;
use super::workspace::{Workspace, discard, while_discarded};
use super::{Notice, Observer};

/// The service that owns the workspace and the output. It takes one request at a time, so an
/// abort never overlaps a commit.
pub(super) struct Committer {
    job: JobId,
    workspace: Workspace,
    output: PathBuf,
    marks_success: bool,
    preserves_failures: bool,
    is_published: bool,
    observer: Observer,
    janitor: Option<Guard>,
}

impl Committer {
    pub(super) fn new(
        job: JobId,
        workspace: Workspace,
        output: PathBuf,
        settings: &Settings,
        observer: Observer,
    ) -> Result<Self, SettingError> {
        Ok(Self {
            job,
            workspace,
            output,
            marks_success: settings.get(&keys::MARK_SUCCESS)?,
            preserves_failures: settings.get(&keys::PRESERVE_FAILED_TASKS)?,
            is_published: false,
            observer,
            janitor: None,
        })
    }

    pub(super) fn wants(command: &MasterCommand) -> bool {
        use MasterCommand::{Committer, DiscardOutput, SetAside};
        matches!(command, Committer(_) | SetAside(_) | DiscardOutput)
    }

    pub(super) fn perform(&mut self, command: MasterCommand, responder: Responder<MasterEvent>) {
        match command {
            MasterCommand::Committer(request) => {
                responder.answer(MasterEvent::Deliver(self.answer(request)));
            }
            MasterCommand::SetAside(attempt) if self.preserves_failures => self.preserve(attempt),
            MasterCommand::SetAside(attempt) => self.discard(&self.workspace.scratch(attempt)),
            MasterCommand::DiscardOutput => self.abort(),
            _ => {}
        }
    }

    fn answer(&mut self, request: CommitterCommand) -> Event {
        let output = self.output.display().to_string();
        Event::Job(match request {
            CommitterCommand::SetupJob => match self.set_up() {
                Ok(()) => JobEvent::SetupCompleted,
                Err(error) => JobEvent::SetupFailed(format!("cannot prepare {output}: {error}")),
            },
            CommitterCommand::CommitJob => match self.commit() {
                Ok(()) => JobEvent::CommitCompleted,
                Err(error) => JobEvent::CommitFailed(format!("cannot create {output}: {error}")),
            },
            CommitterCommand::AbortJob(_) => {
                self.abort();
                JobEvent::AbortCompleted
            }
            CommitterCommand::AbortTask(attempt) => {
                self.discard(&self.workspace.scratch(attempt));
                return Event::Attempt(attempt, AttemptEvent::CleanupDone);
            }
        })
    }

    fn set_up(&mut self) -> io::Result<()> {
        let root = self.workspace.root();
        self.janitor = Some(Guard::removing(&[root, &while_discarded(root)])?);
        fs::create_dir(root)
    }

    fn commit(&mut self) -> io::Result<()> {
        let mut folders = self.workspace.committed()?;
        let whole = folders.pop().unwrap_or_else(|| self.workspace.output());
        fs::create_dir_all(&whole)?;
        folders.iter().try_for_each(|folder| merge(folder, &whole))?;
        if self.marks_success {
            File::create(whole.join("_SUCCESS"))?;
        }
        self.output.parent().map_or(Ok(()), fs::create_dir_all)?;
        // This fails, rather than replace them, if someone has put files there in the meantime.
        fs::rename(whole, &self.output)?;
        self.is_published = true;
        Ok(())
    }

    fn abort(&mut self) {
        // A kill can arrive while the commit's answer is on its way.
        if std::mem::take(&mut self.is_published) {
            self.warn_unless(fs::rename(&self.output, self.workspace.output()), &self.output);
        }
        self.discard(self.workspace.root());
    }

    fn preserve(&self, attempt: AttemptId) {
        let scratch = self.workspace.scratch(attempt);
        let failures = self.output.with_added_extension("failed");
        let kept = failures.join(self.job.attempt_name(attempt));
        if scratch.exists() {
            let moved = fs::create_dir_all(failures).and_then(|()| fs::rename(scratch, &kept));
            (self.observer)(Notice::Log(match moved {
                Ok(()) => format!("The failed attempt's files are in {}", kept.display()),
                Err(error) => format!("warning: cannot create {}: {error}", kept.display()),
            }));
        }
    }

    fn discard(&self, folder: &Path) {
        self.warn_unless(discard(folder), folder);
    }

    fn warn_unless(&self, removed: io::Result<()>, folder: &Path) {
        if let Err(error) = removed {
            let warning = format!("warning: cannot remove {}: {error}", folder.display());
            (self.observer)(Notice::Log(warning));
        }
    }
}

/// However the job ended, its workspace goes.
impl Drop for Committer {
    fn drop(&mut self) {
        self.discard(self.workspace.root());
    }
}

/// Moves what `from` holds into `to`. Folders of the same name are merged in turn.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() && target.is_dir() {
            merge(&entry.path(), &target)?;
        } else {
            fs::rename(entry.path(), target)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use sprag_job::{Outcome, TaskId};

    use super::*;

    /// No test of a whole job can time a kill to fall between the commit and its answer.
    #[test]
    fn an_abort_takes_back_a_commit() {
        let folder = tempfile::tempdir().unwrap();
        let (workspace, output) =
            (Workspace(folder.path().join(".work")), folder.path().join("out"));
        let (settings, observer) = (Settings::default(), Arc::new(|notice| panic!("{notice:?}")));
        let mut committer = Committer::new(
            JobId::default(),
            workspace.clone(),
            output.clone(),
            &settings,
            observer,
        )
        .unwrap();

        committer.answer(CommitterCommand::SetupJob);
        for task in [TaskId::map(0), TaskId::reduce(0)] {
            let side_files = workspace.committed_by(task).join("side");
            fs::create_dir_all(&side_files).unwrap();
            fs::write(side_files.join(task.to_string()), "").unwrap();
        }
        assert_eq!(
            committer.answer(CommitterCommand::CommitJob),
            Event::Job(JobEvent::CommitCompleted)
        );
        assert!(["_SUCCESS", "side/m0", "side/r0"].iter().all(|name| output.join(name).exists()));

        committer.answer(CommitterCommand::AbortJob(Outcome::Killed));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }
}
