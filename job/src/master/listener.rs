//! Turns the reports of processes, and their silence, into events for their attempts.

use super::processes::Stage;
use super::{Master, MasterCommand, Out, Report, Timer};
use crate::scenario::Origin;
use crate::{
    AttemptEvent, AttemptId, Counter, Event, ListenerCommand, Phase, Retry, Status, TaskKind,
};

impl Master {
    pub(super) fn listen(&mut self, command: ListenerCommand, out: &mut Out) {
        match command {
            ListenerCommand::RegisterPending(_) => {}
            ListenerCommand::RegisterLaunched(id) => match id.task.kind {
                TaskKind::Map => self.enter(id, Stage::Working, out),
                TaskKind::Reduce => self.enter(id, Stage::AwaitsMaps, out),
            },
            ListenerCommand::Unregister(id) => self.enter(id, Stage::Ending, out),
        }
    }

    /// Moves a process to a stage. Entering a timed one, even again, winds up the task timeout.
    pub(super) fn enter(&mut self, id: AttemptId, stage: Stage, out: &mut Out) {
        self.processes.set_stage(id, stage);
        let is_timed = match stage {
            Stage::Starting => !self.allocator.has_queue(),
            Stage::Working => true,
            Stage::AwaitsMaps | Stage::AwaitsCommit | Stage::Ending => false,
        };
        if is_timed && !self.watches.task_timeout.is_zero() {
            self.watches.start(Timer::Silence(id), self.watches.task_timeout, out);
        } else {
            self.watches.cancel(Timer::Silence(id), out);
        }
    }

    pub(super) fn hear(&mut self, id: AttemptId, report: Report, out: &mut Out) {
        let Some(stage) = self.processes.stage(id) else { return };
        match report {
            Report::Exited(how) => self.exited(id, how, out),
            // The report crossed a kill or a timeout, which stands.
            _ if stage == Stage::Ending => {}
            Report::Launched => self.launched(id, out),
            Report::Status(status) => {
                self.enter(id, stage, out);
                self.tell_attempt(id, AttemptEvent::Update(status), out);
            }
            Report::MapOutputsLost(maps, reason) => self.map_outputs_lost(id, maps, reason, out),
            Report::CommitPending => {
                self.enter(id, Stage::AwaitsCommit, out);
                self.tell_attempt(id, AttemptEvent::CommitPending, out);
            }
            Report::Done => self.tell_attempt(id, AttemptEvent::Done, out),
            Report::Failed(reason) => {
                if self.job.is_uber() {
                    self.count(Counter::NumFailedUbertasks, out);
                }
                self.fail(id, reason, AttemptEvent::Failmsg(Retry::Allowed), out);
            }
        }
    }

    pub(super) fn timed_out(&mut self, id: AttemptId, out: &mut Out) {
        let reason = format!(
            "Timed out: no progress for {:?}. Raise mapreduce.task.timeout if that is normal.",
            self.watches.task_timeout
        );
        if self.processes.stage(id) == Some(Stage::Starting) {
            // The table has no timeout this early, so the exit will count as a failed launch.
            self.tell_attempt(id, AttemptEvent::DiagnosticsUpdate(reason), out);
            out.command(MasterCommand::Stop(id));
        } else {
            self.fail(id, reason, AttemptEvent::TimedOut, out);
        }
    }

    /// Stops the attempt's process. It counts as cleaned only when it is gone, so that no attempt
    /// can write after its files have been discarded.
    pub(super) fn clean_up(&mut self, id: AttemptId, out: &mut Out) {
        if self.processes.begin_cleanup(id) {
            out.command(MasterCommand::Stop(id));
        } else {
            self.enqueue(Event::Attempt(id, AttemptEvent::ContainerCleaned), Origin::Outside, out);
        }
    }

    fn launched(&mut self, id: AttemptId, out: &mut Out) {
        self.tell_attempt(id, AttemptEvent::ContainerLaunched, out);
        if self.job.is_uber() {
            self.count(Counter::TotalLaunchedUbertasks, out);
            match id.task.kind {
                TaskKind::Map => self.count(Counter::NumUberSubmaps, out),
                TaskKind::Reduce => self.count(Counter::NumUberSubreduces, out),
            }
        } else {
            self.containers += 1;
        }
    }

    /// The job decides how many such reports it takes to rerun a map. Until it has, the reduce is
    /// offered the same outputs again.
    fn map_outputs_lost(
        &mut self,
        reduce: AttemptId,
        maps: Vec<AttemptId>,
        reason: String,
        out: &mut Out,
    ) {
        self.enter(reduce, Stage::AwaitsMaps, out);
        if let Some(&map) = maps.first() {
            self.tell_attempt(map, AttemptEvent::DiagnosticsUpdate(reason), out);
        }
        let status = Status { phase: Phase::Shuffle, fetch_failures: maps, ..Status::default() };
        self.tell_attempt(reduce, AttemptEvent::Update(Box::new(status)), out);
    }

    fn exited(&mut self, id: AttemptId, how: String, out: &mut Out) {
        let Some(process) = self.processes.remove(id) else { return };
        self.watches.cancel(Timer::Silence(id), out);
        match process.stage {
            _ if process.is_being_cleaned => {
                self.tell_attempt(id, AttemptEvent::ContainerCleaned, out);
            }
            Stage::Ending => self.tell_attempt(id, AttemptEvent::ContainerCompleted, out),
            Stage::Starting => self.fail(id, how, AttemptEvent::ContainerLaunchFailed, out),
            _ => self.fail(id, how, AttemptEvent::ContainerCompleted, out),
        }
    }

    fn fail(&mut self, id: AttemptId, reason: String, event: AttemptEvent, out: &mut Out) {
        self.tell_attempt(id, AttemptEvent::DiagnosticsUpdate(reason), out);
        self.tell_attempt(id, event, out);
    }
}
