//! Tells those who watch a job what has changed.

use super::{Announcement, MasterCommand, Out};
use crate::{ByKind, ExternalJobState, JobImpl, JobState, TaskKind};

/// What they were told last.
#[derive(Clone, Debug)]
pub(super) struct Announcer {
    state: ExternalJobState,
    percents: [u8; 3],
}

impl Announcer {
    pub(super) fn new(job: &JobImpl) -> Self {
        Self { state: job.external_state(), percents: [0; 3] }
    }

    pub(super) fn announce_state(&mut self, job: &JobImpl, out: &mut Out) {
        if std::mem::replace(&mut self.state, job.external_state()) != self.state {
            announce(Announcement::State(self.state), out);
        }
    }

    pub(super) fn announce_progress(&mut self, job: &JobImpl, out: &mut Out) {
        // A task that was killed counts as done, so a dying job would seem to finish its work.
        if !matches!(job.state(), JobState::Running | JobState::Committing | JobState::Succeeded) {
            return;
        }
        let [map, reduce] = TaskKind::BOTH.map(|kind| job.progress_of(kind));
        let job = job.progress();
        let percents = [job, map, reduce].map(|progress| (progress * 100.0) as u8);
        if std::mem::replace(&mut self.percents, percents) != percents {
            announce(Announcement::Progress { job, tasks: ByKind { map, reduce } }, out);
        }
    }
}

pub(super) fn announce(announcement: Announcement, out: &mut Out) {
    out.command(MasterCommand::Announce(announcement));
}
