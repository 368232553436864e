//! What a streaming job runs, and how that travels in its settings.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sprag_job::settings::{SettingError, Settings, keys};

use super::launch::words;
use crate::input::local_path;

/// A combiner or reducer of a streaming job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Passes on what it is given, with no process.
    Identity,
    /// Hadoop's `aggregate`: a key such as `LongValueSum:word` says how to reduce its values.
    Aggregate,
    /// A program and its arguments. There is no shell: only spaces and quotes are special.
    Command(String),
}

/// The commands of a streaming job.
///
/// ```
/// use sprag_job::settings::Settings;
/// use sprag_mapreduce::{Program, Stage, Streaming, StreamingJob};
///
/// let mut job = StreamingJob::new("cut -f 2");
/// job.reducer = Stage::Command("uniq -c".into());
/// job.environment.insert("LC_ALL".into(), "C".into());
///
/// let mut settings = Settings::default();
/// job.store(&mut settings)?;
/// Streaming.check(&settings)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamingJob {
    /// The mapper's command.
    pub mapper: String,
    /// Runs on each map's sorted output. If there is none, an aggregate reducer combines too.
    pub combiner: Stage,
    /// Runs on each partition.
    pub reducer: Stage,
    /// Variables for the commands, which beat those of the same name that they would inherit.
    pub environment: BTreeMap<String, String>,
    /// Files and folders for the commands to find in their working folder, by name.
    pub(super) files: BTreeMap<String, PathBuf>,
}

/// Why a streaming job cannot be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StreamingError {
    /// A command has no words.
    #[error("the {0} is an empty command")]
    EmptyCommand(&'static str),
    /// A file for the commands cannot be used.
    #[error("cannot give {} to the commands: {cause}", file.display())]
    File {
        /// The file.
        file: PathBuf,
        /// What went wrong.
        cause: io::Error,
    },
}

impl StreamingJob {
    /// A job that sorts what `mapper` prints.
    pub fn new(mapper: impl Into<String>) -> Self {
        Self {
            mapper: mapper.into(),
            combiner: Stage::Identity,
            reducer: Stage::Identity,
            environment: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }

    /// Lets the commands find `file` in their working folder, under `name` or else its own.
    pub fn ship(&mut self, file: &Path, name: Option<&str>) -> Result<(), StreamingError> {
        let mut add = || {
            let local =
                local_path(file).ok_or_else(|| io::Error::other("it is not on this machine"));
            let path = local?.canonicalize()?;
            path.to_str().ok_or_else(|| io::Error::other("its path is not UTF-8"))?;
            let name = name
                .or_else(|| file.file_name()?.to_str())
                .filter(|&name| Path::new(name).file_name().is_some_and(|whole| whole == name))
                .ok_or_else(|| io::Error::other("it needs a plain name, as in FILE#NAME"))?;
            let holder = self.files.entry(name.to_owned()).or_insert(path.clone());
            if *holder == path {
                return Ok(());
            }
            let holder = holder.display();
            Err(io::Error::other(format!("{holder} has that name too; give another as FILE#NAME")))
        };
        add().map_err(|cause| StreamingError::File { file: file.to_owned(), cause })
    }

    /// Puts the job in `settings`, where [`Streaming`](crate::Streaming) finds it.
    pub fn store(&self, settings: &mut Settings) -> Result<(), StreamingError> {
        let mapper = &Stage::Command(self.mapper.clone());
        let stages = [("mapper", mapper), ("combiner", &self.combiner), ("reducer", &self.reducer)];
        for (role, stage) in stages {
            if matches!(stage, Stage::Command(line) if words(line).is_empty()) {
                return Err(StreamingError::EmptyCommand(role));
            }
        }
        let json = serde_json::to_string(self).expect("every path was found to be UTF-8");
        // A command's `${...}` is for its own shell, and must not be taken for a setting.
        settings.set(keys::STREAM_JOB.name(), json.replace('$', "\\u0024"));
        Ok(())
    }

    pub(super) fn from_settings(settings: &Settings) -> Result<Self, SettingError> {
        let json = settings.get(&keys::STREAM_JOB)?.unwrap_or_default();
        serde_json::from_str(&json)
            .map_err(|_| settings.refuse(&keys::STREAM_JOB, "StreamingJob::store must set it"))
    }
}
