//! Model-checks the job: the real [`JobImpl`], among a model of the services around it.
//!
//! ```
//! use sprag_job::Tables;
//! use sprag_job::check::{Fault, JobCheck, Verdict};
//!
//! let check = JobCheck::new(1, 0).budget(3).faults([Fault::TaskError, Fault::Linger, Fault::KillJob]);
//! assert_eq!(check.clone().search()?.verdict, Verdict::Passed);
//!
//! let report = check.tables(Tables::hadoop()).keep_going().search()?;
//! let finding = report.findings.iter().find(|finding| finding.at == "task:KILLED:T_ATTEMPT_FAILED");
//! assert!(finding.unwrap().transcript.to_string().contains("KILLED -> invalid"));
//! # Ok::<(), sprag_job::check::CheckError>(())
//! ```

mod action;
mod fault;
mod finding;
mod model;
mod property;
mod reductions;
mod services;
#[cfg(test)]
mod tests;
mod view;
mod world;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sprag_check::Checker;
pub use sprag_check::{Bound, Progress, Verdict};
use strum::VariantArray;

pub use fault::{Fault, UnknownFault};
pub use finding::{Finding, JobReport};

use crate::plan::Rules;
use crate::scenario::input_of;
use crate::settings::{SettingError, Settings, keys};
use crate::uber::{JobSize, decide};
use crate::{JobId, JobImpl, Tables};
use fault::Faults;
use model::JobModel;
use property::Property;
use reductions::{Reductions, Slack};
use world::World;

/// The most tasks that a checked job may have. A search ends only for far fewer.
pub const MAX_TASKS: usize = 32;
/// The largest budget of faults.
pub const MAX_FAULTS: u32 = 100;

/// Smaller than Hadoop's defaults, so that a few faults can reach every outcome.
const ASSUMED: [(&str, &str); 3] = [
    (keys::MAP_MAX_ATTEMPTS.name(), "2"),
    (keys::REDUCE_MAX_ATTEMPTS.name(), "2"),
    (keys::FETCH_FAILURE_NOTIFICATIONS.name(), "1"),
];

/// What to check. It prints as the assumptions that it makes.
#[derive(Clone)]
#[must_use = "a check does nothing until `search` or `walk` is called"]
pub struct JobCheck {
    maps: u32,
    reduces: u32,
    budget: u32,
    faults: Faults,
    settings: Settings,
    tables: Tables,
    keeps_going: bool,
    max_time: Option<Duration>,
    on_progress: Arc<dyn Fn(&Progress) + Send + Sync>,
    reductions: Reductions,
}

/// A check that cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// The job has more than [`MAX_TASKS`].
    #[error("{0} tasks are too many to check; the limit is {MAX_TASKS}, maps and reduces together")]
    TooManyTasks(u64),
    /// The budget is above [`MAX_FAULTS`].
    #[error("{0} faults are too many to check; the limit is {MAX_FAULTS}")]
    TooManyFaults(u32),
    /// A setting has a bad value.
    #[error(transparent)]
    Setting(#[from] SettingError),
}

impl JobCheck {
    /// A check of the repaired tables, with a budget of one of the [default faults](Fault::defaults).
    pub fn new(maps: u32, reduces: u32) -> Self {
        let check = Self {
            maps,
            reduces,
            budget: 1,
            faults: Fault::defaults().collect(),
            settings: Settings::default(),
            tables: Tables::repaired(),
            keeps_going: false,
            max_time: None,
            on_progress: Arc::new(|_| {}),
            reductions: Reductions::ALL,
        };
        check.settings(Settings::default())
    }

    /// Lets each run have this many faults, of any kinds.
    pub fn budget(self, faults: u32) -> Self {
        Self { budget: faults, ..self }
    }

    /// Uses only these kinds of fault.
    pub fn faults(self, faults: impl IntoIterator<Item = Fault>) -> Self {
        Self { faults: faults.into_iter().collect(), ..self }
    }

    /// Gives the job its settings. Unless they say otherwise, a task has 2 attempts, and one failed
    /// fetch is enough to rerun a map.
    pub fn settings(self, mut settings: Settings) -> Self {
        for (key, value) in ASSUMED {
            if !settings.is_set(key) {
                settings.set(key, value);
            }
        }
        settings.set(keys::REDUCES.name(), self.reduces);
        Self { settings, ..self }
    }

    /// Checks these tables.
    pub fn tables(self, tables: Tables) -> Self {
        Self { tables, ..self }
    }

    /// Goes on after a finding, and reports each distinct one.
    pub fn keep_going(self) -> Self {
        Self { keeps_going: true, ..self }
    }

    /// Stops after this long, with the verdict *incomplete* unless there is a finding.
    pub fn max_time(self, time: Duration) -> Self {
        Self { max_time: Some(time), ..self }
    }

    /// Calls `report` about ten times a second.
    pub fn on_progress(self, report: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self { on_progress: Arc::new(report), ..self }
    }

    /// Searches every run, and checks too that each fair one finishes.
    pub fn search(&self) -> Result<JobReport, CheckError> {
        let checker = self.checker()?.eventually("finish", |world| world.monitor.has_finished);
        Ok(JobReport::new(checker.model(), &checker.check()))
    }

    /// Takes random runs, for a job too large to search. They can fail, but never pass.
    pub fn walk(&self, walks: u64, seed: u64) -> Result<JobReport, CheckError> {
        let checker = self.checker()?;
        Ok(JobReport::new(checker.model(), &checker.walk(walks, seed)))
    }

    fn checker(&self) -> Result<Checker<JobModel>, CheckError> {
        let on_progress = Arc::clone(&self.on_progress);
        let mut checker =
            Checker::new(self.model()?).on_progress(move |progress| on_progress(progress));
        for &property in Property::VARIANTS {
            checker = checker
                .always(property.to_string(), move |world: &World| world.monitor.holds(property));
        }
        if let Some(time) = self.max_time {
            checker = checker.max_time(time);
        }
        Ok(if self.keeps_going { checker.keep_going() } else { checker })
    }

    fn model(&self) -> Result<JobModel, CheckError> {
        let tasks = u64::from(self.maps) + u64::from(self.reduces);
        if tasks > MAX_TASKS as u64 {
            return Err(CheckError::TooManyTasks(tasks));
        }
        if self.budget > MAX_FAULTS {
            return Err(CheckError::TooManyFaults(self.budget));
        }
        // A bad value would otherwise look like a job that cannot be initialised.
        Rules::read(&self.settings)?;
        Ok(JobModel {
            job: JobImpl::new(JobId::default(), self.settings.clone(), self.tables.clone()),
            maps: self.maps,
            reduces: self.reduces,
            is_uber: self.is_uber()?,
            slow_start: self.settings.get(&keys::REDUCE_SLOW_START)?.min(1.0),
            faults: self.faults,
            budget: self.budget as u8,
            reductions: self.reductions,
            slack: Slack::of(&self.tables),
        })
    }

    fn is_uber(&self) -> Result<bool, SettingError> {
        let input = input_of(self.maps);
        let size = JobSize {
            maps: self.maps,
            reduces: self.reduces,
            input_bytes: input.bytes,
            block_size: input.block_size,
        };
        Ok(decide(&self.settings, &size)?.is_uber())
    }
}

impl fmt::Display for JobCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { maps, reduces, budget, faults, .. } = self;
        let mode =
            if self.is_uber() == Ok(true) { "uber, so one attempt each" } else { "in containers" };
        writeln!(f, "job: maps={maps} reduces={reduces}, {mode}")?;
        let value = |key| self.settings.text(key).ok().flatten().unwrap_or_default();
        writeln!(
            f,
            "settings: {}",
            ASSUMED.map(|(key, _)| format!("{key}={}", value(key))).join(" ")
        )?;
        write!(f, "faults: up to {budget} of {faults}")
    }
}
