//! A job that has started, and what is known of it at the end.

use std::sync::Arc;

use crossbeam_utils::atomic::AtomicCell;
use sprag_dispatcher::{AsyncDispatcher, Sender};
use sprag_job::master::{Announcement, Master, MasterEvent};
use sprag_job::scenario::{ScenarioError, Transcript};
use sprag_job::{
    Attempt, ByKind, ExternalAttemptState, ExternalJobState, JobImpl, TaskKind, TaskState,
};

use super::JobError;

/// The master's latest announcements, where any thread can read them without a lock.
pub(super) struct Board {
    state: AtomicCell<ExternalJobState>,
    job: AtomicCell<f32>,
    tasks: ByKind<AtomicCell<f32>>,
}

impl Default for Board {
    fn default() -> Self {
        Self { state: ExternalJobState::New.into(), job: 0.0.into(), tasks: ByKind::default() }
    }
}

impl Board {
    pub(super) fn post(&self, announcement: &Announcement) {
        match *announcement {
            Announcement::State(state) => self.state.store(state),
            Announcement::Progress { job, tasks } => {
                self.job.store(job);
                TaskKind::BOTH.into_iter().for_each(|kind| self.tasks[kind].store(tasks[kind]));
            }
            _ => {}
        }
    }
}

/// Lets any thread watch or kill a job. Reading never waits for the master, or makes it wait.
///
/// ```
/// # use sprag_job::{ExternalJobState, settings::Settings};
/// # use sprag_mapreduce::{Job, WordCount};
/// # let folder = tempfile::tempdir()?;
/// # let (input, output) = (folder.path().join("in.txt"), folder.path().join("counts"));
/// # std::fs::write(&input, "to be or not to be\n")?;
/// # let settings = Settings::from_iter([("mapreduce.job.ubertask.enable", true)]);
/// let running = Job::new(WordCount, &[input], output, settings)?.start()?;
/// let handle = running.handle();
/// let watcher = running.handle();
/// std::thread::spawn(move || println!("{} at {}", watcher.state(), watcher.progress()));
///
/// running.wait()?;
/// assert_eq!(handle.state(), ExternalJobState::Succeeded);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct JobHandle {
    board: Arc<Board>,
    master: Sender<MasterEvent>,
}

impl JobHandle {
    /// The job's state. A final one shows only once the output is published or discarded, and
    /// every container has exited.
    pub fn state(&self) -> ExternalJobState {
        self.board.state.load()
    }

    /// The job's progress as Hadoop counts it, from 0 to 1, to within 1%.
    pub fn progress(&self) -> f32 {
        self.board.job.load()
    }

    /// The progress of the maps or the reduces, from 0 to 1, to within 1%.
    pub fn progress_of(&self, kind: TaskKind) -> f32 {
        self.board.tasks[kind].load()
    }

    /// Asks the job to die, and returns at once. The reason joins its diagnostics.
    pub fn kill(&self, reason: impl Into<String>) {
        // A master that refuses this has ended already.
        let _ = self.master.send(MasterEvent::Kill(reason.into()));
    }
}

/// A job that has started. Dropping it kills the job, and waits for it to clean up.
#[must_use = "dropping it kills the job"]
pub struct RunningJob {
    handle: JobHandle,
    dispatcher: Option<AsyncDispatcher<Master>>,
}

impl RunningJob {
    pub(super) fn new(dispatcher: AsyncDispatcher<Master>, board: Arc<Board>) -> Self {
        let handle = JobHandle { board, master: dispatcher.sender() };
        Self { handle, dispatcher: Some(dispatcher) }
    }

    /// A handle for other threads.
    pub fn handle(&self) -> JobHandle {
        self.handle.clone()
    }

    /// Waits until the job has ended, no container is left and the observer has heard everything.
    pub fn wait(mut self) -> Result<JobReport, JobError> {
        let dispatcher = self.dispatcher.take().expect("only `wait` and `drop` take it");
        let ended = dispatcher.join().map_err(|failed| JobError::Breakdown(failed.to_string()))?;
        Ok(JobReport { master: ended.handler })
    }
}

impl Drop for RunningJob {
    fn drop(&mut self) {
        if let Some(dispatcher) = self.dispatcher.take() {
            self.handle.kill("The job was dropped while it ran.");
            let _ = dispatcher.join();
        }
    }
}

/// How a job ended.
#[derive(Debug)]
pub struct JobReport {
    master: Master,
}

impl JobReport {
    /// Whether the job succeeded, and so whether its output exists.
    pub fn succeeded(&self) -> bool {
        self.job().external_state() == ExternalJobState::Succeeded
    }

    /// What went wrong: the job's own diagnostics, and why its first failed task failed.
    pub fn diagnostics(&self) -> Vec<String> {
        self.job().diagnostics().iter().cloned().chain(first_failure(self.job())).collect()
    }

    /// The job as it ended: its state, counters, diagnostics, uber decision, tasks and attempts.
    pub fn job(&self) -> &JobImpl {
        self.master.job()
    }

    /// How many containers were started. An uber job starts none.
    pub fn containers(&self) -> u64 {
        self.master.containers()
    }

    /// How many events reached the speculator. In an uber job none does.
    pub fn speculator_events(&self) -> u64 {
        self.master.speculator_events()
    }

    /// The run as a transcript, if [`Job::trace`](super::Job::trace) asked for one.
    pub fn trace(&self) -> Option<Result<Transcript, ScenarioError>> {
        self.master.trace()
    }
}

/// Why the first task to fail did so. The job's own diagnostics only name it.
fn first_failure(job: &JobImpl) -> Option<String> {
    let is_failed = |it: &&Attempt| it.external_state() == ExternalAttemptState::Failed;
    let tasks = TaskKind::BOTH.into_iter().flat_map(|kind| job.tasks(kind));
    let attempt = tasks
        .filter(|task| task.state() == TaskState::Failed)
        .filter_map(|task| task.attempts().rfind(is_failed))
        .min_by_key(|attempt| attempt.finish_time())?;
    let name = job.id().attempt_name(attempt.id());
    Some(format!("{name} failed: {}", attempt.diagnostics().first()?))
}
