//! What all the machines of one job read, and none changes once the job is initialised.

use std::hash::{Hash, Hasher};

use crate::settings::{SettingError, Settings, keys};
use crate::uber::UberDecision;
use crate::{ByKind, JobId, TaskId};

/// Each master numbers its attempts from the next multiple of this.
pub(crate) const ATTEMPTS_PER_MASTER: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub job: JobId,
    /// How many masters ran this job before this one.
    pub earlier_masters: u32,
    /// The job's private copy: an uber job overrides five values here and nowhere else.
    pub settings: Settings,
    pub uber: Option<UberDecision>,
    pub rules: Rules,
}

impl Plan {
    pub fn is_uber(&self) -> bool {
        self.uber.as_ref().is_some_and(UberDecision::is_uber)
    }

    /// Whether the task commits its output, rather than leaving it on its node for the reduces.
    pub fn output_is_safe(&self, task: TaskId) -> bool {
        !task.is_map() || self.rules.reduces == 0
    }
}

/// Leaves out the text of the settings, which is long and steers nothing but the rules.
impl Hash for Plan {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.job, self.earlier_masters, self.is_uber(), &self.rules).hash(hasher);
    }
}

/// The settings that hooks read, parsed once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Rules {
    pub reduces: u32,
    pub max_attempts: ByKind<u32>,
    pub max_failed_percent: ByKind<u32>,
    pub speculative: ByKind<bool>,
    pub finish_when_reducers_done: bool,
    pub slot_mb: u32,
    pub max_masters: u32,
    fetch_failure_reports: u32,
    /// The bits of an `f32`, which can be compared and hashed.
    fetch_failure_fraction: u32,
}

impl Rules {
    pub fn read(settings: &Settings) -> Result<Self, SettingError> {
        Ok(Self {
            reduces: settings.get(&keys::REDUCES)?,
            max_attempts: ByKind {
                map: settings.get(&keys::MAP_MAX_ATTEMPTS)?,
                reduce: settings.get(&keys::REDUCE_MAX_ATTEMPTS)?,
            },
            max_failed_percent: ByKind {
                map: settings.get(&keys::MAP_FAILURES_MAX_PERCENT)?,
                reduce: settings.get(&keys::REDUCE_FAILURES_MAX_PERCENT)?,
            },
            speculative: ByKind {
                map: settings.get(&keys::MAP_SPECULATIVE)?,
                reduce: settings.get(&keys::REDUCE_SPECULATIVE)?,
            },
            finish_when_reducers_done: settings.get(&keys::FINISH_WHEN_REDUCERS_DONE)?,
            slot_mb: settings.get(&keys::MINIMUM_ALLOCATION_MB)?.try_into().unwrap_or(0),
            max_masters: settings.get(&keys::MASTER_MAX_ATTEMPTS)?,
            fetch_failure_reports: settings.get(&keys::FETCH_FAILURE_NOTIFICATIONS)?,
            fetch_failure_fraction: settings.get(&keys::FETCH_FAILURE_FRACTION)?.to_bits(),
        })
    }

    /// Whether so many reports, while so many reduces shuffle, mean that a map's output is lost.
    pub fn output_is_lost(&self, reports: u32, shuffling: u32) -> bool {
        let rate = if shuffling == 0 { 1.0 } else { reports as f32 / shuffling as f32 };
        reports >= self.fetch_failure_reports && rate >= f32::from_bits(self.fetch_failure_fraction)
    }
}
