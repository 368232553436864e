//! Finds a process for each container: a new one, or one that an attempt has left.

use std::io;
use std::sync::Arc;

use sprag_job::Resources;
use sprag_job::settings::{SettingError, Settings, keys};

use super::attempt::Assignment;
use super::container::Container;
use super::framework::{Framework, Starter};
use super::uplink::Uplink;
use super::wire::Request;

/// Up to here, starting a process for each attempt costs a job too little to be noticed.
const MOST_TASKS_WITHOUT_REUSE: u32 = 64;

pub(super) struct Pool {
    pub(super) framework: Framework,
    attempts_per_process: u32,
    /// Made for the first container, so that an uber job pays nothing.
    starter: Option<Starter>,
    spare: Vec<Container>,
}

impl Pool {
    pub(super) fn new(
        framework: Framework,
        maps: u32,
        settings: &Settings,
    ) -> Result<Self, SettingError> {
        let is_large = maps + settings.get(&keys::REDUCES)? > MOST_TASKS_WITHOUT_REUSE;
        let attempts_per_process = match settings.get(&keys::TASKS_PER_PROCESS)? {
            // A process that waited would hold room which our queued containers need.
            _ if framework == Framework::Slurm => 1,
            Some(limit) => limit.try_into().unwrap_or(u32::MAX),
            None if is_large => u32::MAX,
            None => 1,
        };
        Ok(Self { framework, attempts_per_process, starter: None, spare: Vec::new() })
    }

    pub(super) fn launch(
        &mut self,
        assignment: Assignment,
        size: Resources,
        uplink: &Arc<Uplink>,
    ) -> io::Result<Container> {
        let reused = std::iter::from_fn(|| self.spare.pop()).find_map(|spare| spare.relet(uplink));
        let container = reused.map_or_else(|| self.spawn(&assignment, size, uplink), Ok)?;
        let may_stay = container.attempts < self.attempts_per_process;
        container.ask(Request::Run { assignment: Box::new(assignment), may_stay });
        Ok(container)
    }

    /// Takes back the container of an attempt that has ended.
    pub(super) fn release(&mut self, container: Container) {
        self.spare.push(container);
    }

    fn spawn(
        &mut self,
        assignment: &Assignment,
        size: Resources,
        uplink: &Arc<Uplink>,
    ) -> io::Result<Container> {
        let starter = self.starter.take().map_or_else(|| Starter::new(self.framework), Ok)?;
        let command =
            self.starter.insert(starter).command(assignment.briefing.job, assignment.id, size);
        Container::spawn(command, self.framework, Arc::clone(uplink))
    }
}
