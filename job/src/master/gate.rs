//! The gate in front of the speculator.
//!
//! The machines always send speculator events. An uber job switches speculation off only in its
//! own copy of the settings, which the speculator does not read, so the master shuts this gate.

use std::time::Duration;

use crate::settings::{SettingError, Settings, keys};
use crate::speculator::{Scan, Speculator};
use crate::{ByKind, JobImpl, JobState, SpeculatorCommand};

#[derive(Clone, Debug)]
pub(super) struct Gate {
    speculator: Speculator,
    is_open: ByKind<bool>,
    passed: u64,
}

impl Gate {
    pub(super) fn new(settings: &Settings) -> Result<Self, SettingError> {
        let is_open = ByKind {
            map: settings.get(&keys::MAP_SPECULATIVE)?,
            reduce: settings.get(&keys::REDUCE_SPECULATIVE)?,
        };
        Ok(Self { speculator: Speculator::new(settings)?, is_open, passed: 0 })
    }

    pub(super) fn disable_speculation(&mut self) {
        self.is_open = ByKind::default();
    }

    pub(super) fn announce(&mut self, job: &JobImpl) {
        if let Some(speculator) = self.admit(self.is_ajar()) {
            speculator.job_created(job);
        }
    }

    pub(super) fn pass(&mut self, event: SpeculatorCommand, job: &JobImpl, now: Duration) {
        let is_open = match event {
            SpeculatorCommand::NeedUpdate(task, _) => self.is_open[task.kind],
            SpeculatorCommand::AttemptStart(attempt) => self.is_open[attempt.task.kind],
            SpeculatorCommand::StatusUpdate(..) => self.is_ajar(),
        };
        if let Some(speculator) = self.admit(is_open) {
            speculator.observe(event, job, now);
        }
    }

    /// The speculator's look for slow tasks, unless there will never be a reason for one.
    pub(super) fn scan(&mut self, job: &JobImpl, now: Duration) -> Option<Scan> {
        let has_future = matches!(job.state(), JobState::Setup | JobState::Running);
        (has_future && self.is_ajar()).then(|| self.speculator.scan(job, now))
    }

    pub(super) fn passed(&self) -> u64 {
        self.passed
    }

    fn is_ajar(&self) -> bool {
        self.is_open.map || self.is_open.reduce
    }

    fn admit(&mut self, is_open: bool) -> Option<&mut Speculator> {
        self.passed += u64::from(is_open);
        is_open.then_some(&mut self.speculator)
    }
}
