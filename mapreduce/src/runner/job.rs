//! A job that is ready to start.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use sprag_dispatcher::{AsyncDispatcher, Snapshot};
use sprag_job::master::{Master, MasterCommand, MasterEvent};
use sprag_job::settings::{SettingError, Settings, keys};
use sprag_job::uber::JobSize;
use sprag_job::{JobId, JobImpl, Tables};

use super::attempt::Briefing;
use super::committer::Committer;
use super::framework::Framework;
use super::launcher::Launcher;
use super::pool::Pool;
use super::running::{Board, RunningJob};
use super::workspace::Workspace;
use super::{JobError, Notice, Observer, wire};
use crate::input::local_path;
use crate::{Input, Program, Split};

/// Short enough for a progress bar to move smoothly.
const LONGEST_DEFAULT_REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// A program with its input, output and settings, all checked.
///
/// Unless the job is uber, its attempts run in containers, for which `main` must begin with
/// [`serve_container`](super::serve_container).
///
/// ```
/// use sprag_job::settings::Settings;
/// use sprag_mapreduce::{Job, WordCount};
///
/// let folder = tempfile::tempdir()?;
/// let (input, output) = (folder.path().join("in.txt"), folder.path().join("counts"));
/// std::fs::write(&input, "to be or not to be\n")?;
/// let settings = Settings::from_iter([("mapreduce.job.ubertask.enable", true)]);
///
/// let report = Job::new(WordCount, &[input], &output, settings)?.start()?.wait()?;
///
/// assert!(report.succeeded());
/// let counts = std::fs::read_to_string(output.join("part-r-00000"))?;
/// assert_eq!(counts, "be\t2\nnot\t1\nor\t1\nto\t2\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "nothing runs until `start` is called"]
pub struct Job {
    id: JobId,
    program: Arc<dyn Program>,
    splits: Vec<Split>,
    size: JobSize,
    output: PathBuf,
    workspace: Workspace,
    settings: Settings,
    framework: Framework,
    tables: Option<Tables>,
    is_traced: bool,
    observer: Observer,
}

impl Job {
    /// Checks the settings, cuts the input into splits, and checks that the output does not exist.
    /// Each input is a file, a folder or a glob. Nothing is written yet.
    pub fn new(
        program: impl Program + 'static,
        inputs: &[impl AsRef<Path>],
        output: impl AsRef<Path>,
        mut settings: Settings,
    ) -> Result<Self, JobError> {
        if wire::is_container() {
            return Err(JobError::InsideContainer);
        }
        settings.validate()?;
        program.check(&settings)?;
        let framework = Framework::of(&settings)?;
        let (output, beside) = locate(output.as_ref())?;
        let input = Input::plan(inputs, &settings, program.split_rule(&settings))?;
        let size = JobSize::new(input.splits.len() as u32, input.bytes, &settings)?;
        settings.set("mapreduce.output.fileoutputformat.outputdir", output.display());
        let id = next_job_id();
        Ok(Self {
            id,
            program: Arc::new(program),
            splits: input.splits,
            size,
            output,
            workspace: Workspace(beside.join(format!(".sprag-{id}-{}", std::process::id()))),
            settings,
            framework,
            tables: None,
            is_traced: false,
            observer: Arc::new(print_logs),
        })
    }

    /// The job's name.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Runs on these tables, in place of [`Tables::repaired`].
    pub fn tables(self, tables: Tables) -> Self {
        Self { tables: Some(tables), ..self }
    }

    /// Whether to record the run as a transcript, for [`JobReport::trace`](super::JobReport::trace).
    pub fn trace(self, is_traced: bool) -> Self {
        Self { is_traced, ..self }
    }

    /// Calls `observer` with each notice, on other threads than the master's. Without one, the
    /// tasks' logs go to standard error.
    pub fn observe(self, observer: impl Fn(Notice) + Send + Sync + 'static) -> Self {
        Self { observer: Arc::new(observer), ..self }
    }

    /// Starts the job's master on an [`AsyncDispatcher`], and returns at once.
    pub fn start(self) -> Result<RunningJob, JobError> {
        let Self { id, program, splits, output, workspace, settings, framework, observer, .. } =
            self;
        let job = JobImpl::new(id, settings.clone(), self.tables.unwrap_or_else(Tables::repaired));
        let master = Master::new(job)?.traced(self.is_traced);

        let JobSize { maps, input_bytes, block_size, .. } = self.size;
        let start = sprag_job::Input { splits: maps, bytes: input_bytes, block_size };
        let mut committer =
            Committer::new(id, workspace.clone(), output, &settings, Arc::clone(&observer))?;
        let pool = Pool::new(framework, maps, &settings)?;
        let briefing = Briefing {
            job: id,
            program: program.name().to_owned(),
            maps,
            report_interval: report_interval(&settings)?,
            settings,
            workspace,
        };
        let mut launcher = Launcher::new(program, briefing, splits, pool, Arc::clone(&observer));
        let board = Arc::new(Board::default());
        let posted = Arc::clone(&board);

        let queue = [MasterEvent::Start(start)].into();
        let dispatcher = AsyncDispatcher::restore(Snapshot { queue, ..Snapshot::new(master) })
            .name("master")
            .service("committer", Committer::wants, move |command, master| {
                committer.perform(command, master);
            })
            .service("launcher", Launcher::wants, move |command, master| {
                launcher.perform(command, master);
            })
            .service(
                "observer",
                |command| matches!(command, MasterCommand::Announce(_)),
                move |command, _| {
                    if let MasterCommand::Announce(announcement) = command {
                        posted.post(&announcement);
                        observer(Notice::Master(announcement));
                    }
                },
            )
            .spawn()?;
        Ok(RunningJob::new(dispatcher, board))
    }
}

/// The output's absolute path, and the nearest folder above it that exists.
fn locate(output: &Path) -> Result<(PathBuf, PathBuf), JobError> {
    let bad = |cause| JobError::BadOutput { output: output.to_owned(), cause };
    let path = local_path(output).ok_or_else(|| JobError::RemoteOutput(output.to_owned()))?;
    let absolute = std::path::absolute(path).map_err(bad)?;
    match absolute.symlink_metadata() {
        Ok(_) => Err(JobError::OutputExists(output.to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let beside = absolute.ancestors().find(|folder| folder.is_dir());
            let beside = beside.ok_or_else(|| bad(error))?.to_owned();
            Ok((absolute, beside))
        }
        Err(error) => Err(bad(error)),
    }
}

fn next_job_id() -> JobId {
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);
    JobId {
        cluster: UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
        number: NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
    }
}

/// How often a busy attempt reports: always often enough not to time out.
fn report_interval(settings: &Settings) -> Result<Duration, SettingError> {
    let timeout = Some(settings.get(&keys::TASK_TIMEOUT)?).filter(|timeout| !timeout.is_zero());
    let timeout = timeout.unwrap_or(Duration::MAX);
    Ok(match settings.get(&keys::PROGRESS_REPORT_INTERVAL)? {
        Some(wanted) => wanted.min(timeout / 2),
        None => LONGEST_DEFAULT_REPORT_INTERVAL.min(timeout / 100),
    })
}

fn print_logs(notice: Notice) {
    if let Notice::Log(line) = notice {
        // If standard error is gone, there is nowhere left to say so.
        let _ = writeln!(io::stderr(), "{line}");
    }
}
