//! The committer. It answers each request once, in any order.

use std::fmt;

use super::{Outside, Scene, Sent};
use crate::check::Fault;
use crate::check::action::Offers;
use crate::{AttemptEvent, AttemptId, CommitterCommand, JobEvent};

/// The counts are of requests that have not been answered.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(in crate::check) struct Committer {
    setups: u8,
    commits: u8,
    aborts: u8,
    pub has_aborted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::check) enum Step {
    SetUp,
    FailSetup,
    Commit,
    FailCommit,
    Abort,
    AbortTask(AttemptId),
}

pub(super) fn obey(outside: &mut Outside, command: CommitterCommand) {
    match command {
        CommitterCommand::SetupJob => outside.committer.setups += 1,
        CommitterCommand::CommitJob => outside.committer.commits += 1,
        CommitterCommand::AbortJob(_) => outside.committer.aborts += 1,
        CommitterCommand::AbortTask(id) => outside.slot(id).aborts += 1,
    }
}

pub(super) fn offer(outside: &Outside, offers: &mut Offers<'_>) {
    let Committer { setups, commits, aborts, has_aborted } = outside.committer;
    if setups > 0 {
        offers.due(Step::SetUp);
        offers.fault(Fault::SetupFail, Step::FailSetup);
    }
    if commits > 0 {
        offers.due(Step::Commit);
        // An abort interrupts the commit, which may succeed all the same.
        if aborts > 0 || has_aborted {
            offers.optional(Step::FailCommit);
        } else {
            offers.fault(Fault::CommitFail, Step::FailCommit);
        }
    }
    if aborts > 0 {
        offers.due(Step::Abort);
    }
    for slot in outside.slots.iter().filter(|slot| slot.aborts > 0) {
        offers.due(Step::AbortTask(slot.id));
    }
}

pub(super) fn take(outside: &mut Outside, step: Step, _: Scene<'_>, sent: &mut Sent) {
    let committer = &mut outside.committer;
    committer.has_aborted |= step == Step::Abort;
    let (requests, answer) = match step {
        Step::SetUp => (&mut committer.setups, JobEvent::SetupCompleted),
        Step::FailSetup => (&mut committer.setups, JobEvent::SetupFailed(String::new())),
        Step::Commit => (&mut committer.commits, JobEvent::CommitCompleted),
        Step::FailCommit => (&mut committer.commits, JobEvent::CommitFailed(String::new())),
        Step::Abort => (&mut committer.aborts, JobEvent::AbortCompleted),
        Step::AbortTask(id) => {
            outside.slot(id).aborts -= 1;
            return sent.attempt(id, AttemptEvent::CleanupDone);
        }
    };
    *requests -= 1;
    sent.job(answer);
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SetUp => f.write_str("the committer prepares the output"),
            Self::FailSetup => f.write_str("the committer cannot prepare the output"),
            Self::Commit => f.write_str("the committer publishes the output"),
            Self::FailCommit => f.write_str("the committer cannot publish the output"),
            Self::Abort => f.write_str("the committer discards the output"),
            Self::AbortTask(id) => write!(f, "the committer discards the output of {id}"),
        }
    }
}
