//! Carries events into the job, and its commands to the services that they are for.

use super::announcer::announce;
use super::message::{Own, OwnEvent};
use super::processes::Stage;
use super::{Announcement, Master, MasterCommand, MasterEvent, Out, Timer};
use crate::scenario::Origin;
use crate::{
    AllocatorCommand, Attempt, AttemptEvent, AttemptId, Command, Counter, Entity, Event,
    ExternalAttemptState, JobEvent, JobOutbox, LauncherCommand,
};

impl Master {
    /// Delivers an outside event now, in the place that its cause had in the queue.
    pub(super) fn tell(&mut self, event: Event, out: &mut Out) {
        self.deliver(event, Origin::Outside, out);
    }

    pub(super) fn tell_job(&mut self, event: JobEvent, out: &mut Out) {
        self.tell(Event::Job(event), out);
    }

    pub(super) fn tell_attempt(&mut self, id: AttemptId, event: AttemptEvent, out: &mut Out) {
        self.tell(Event::Attempt(id, event), out);
    }

    pub(super) fn count(&mut self, counter: Counter, out: &mut Out) {
        self.tell_job(JobEvent::CounterUpdate([(counter, 1)].into()), out);
    }

    pub(super) fn enqueue(&mut self, event: Event, origin: Origin, out: &mut Out) {
        self.queued += 1;
        out.send(MasterEvent::Own(OwnEvent(Own::Queued(event, origin))));
    }

    pub(super) fn deliver(&mut self, event: Event, origin: Origin, out: &mut Out) {
        let target = event.target();
        let had_failed = self.failed_attempt(target).is_some();
        let recorded = self.recorder.is_some().then(|| event.clone());
        let mut emitted = JobOutbox::at(out.now());
        let delivery = match self.job.deliver(event, &mut emitted) {
            Ok(delivery) => delivery,
            // A client named something that the job does not have, which is no reason to end it.
            Err(error) => return self.tell_job(JobEvent::DiagnosticUpdate(error.to_string()), out),
        };
        if let Some((recorder, event)) = self.recorder.as_mut().zip(recorded) {
            recorder.record(&event, origin);
        }

        if let Some(line) = delivery.log_line(&self.job) {
            announce(Announcement::Transitioned(target, line), out);
        }
        if let Some(attempt) = self.failed_attempt(target).filter(|_| !had_failed) {
            let mut reasons = attempt.diagnostics().to_vec();
            reasons.dedup();
            announce(Announcement::AttemptFailed(attempt.id(), reasons.join("\n")), out);
            out.command(MasterCommand::SetAside(attempt.id()));
        }
        self.announcer.announce_state(&self.job, out);

        emitted.drain_events().for_each(|event| self.enqueue(event, Origin::Machines, out));
        emitted.drain_commands().for_each(|command| self.perform(command, out));
    }

    fn failed_attempt(&self, entity: Entity) -> Option<&Attempt> {
        let Entity::Attempt(id) = entity else { return None };
        self.job.attempt(id).filter(|it| it.external_state() == ExternalAttemptState::Failed)
    }

    fn perform(&mut self, command: Command, out: &mut Out) {
        match command {
            Command::Allocator(AllocatorCommand::Request(id, urgency)) => {
                self.allocator.request(id, urgency);
            }
            Command::Allocator(AllocatorCommand::Deallocate(id)) => self.allocator.withdraw(id),
            Command::Launcher(LauncherCommand::Launch(id)) => self.launch(id, out),
            Command::Launcher(LauncherCommand::Cleanup(id)) => self.clean_up(id, out),
            Command::Committer(request) => out.command(MasterCommand::Committer(request)),
            Command::Speculator(event) => self.gate.pass(event, &self.job, out.now()),
            Command::Listener(request) => self.listen(request, out),
            Command::Finishing(watch, id) => {
                self.watches.set(watch, Timer::Finishing(id), self.watches.exit_timeout, out);
            }
            Command::FailWait(watch) => {
                self.watches.set(watch, Timer::FailWait, self.watches.fail_wait_timeout, out);
            }
            Command::JobFinished => self.is_finished = true,
            // A process is forgotten when it exits. No node is shunned, and no job is restarted.
            Command::Launcher(LauncherCommand::Completed(_))
            | Command::Allocator(AllocatorCommand::Failed(..))
            | Command::Recovery(_) => {}
        }
    }

    fn launch(&mut self, id: AttemptId, out: &mut Out) {
        self.processes.insert(id);
        self.enter(id, Stage::Starting, out);
        out.command(match self.job.is_uber() {
            true => MasterCommand::LaunchUberTask(id),
            false => MasterCommand::LaunchContainer(id, self.allocator.size(id.task.kind)),
        });
    }
}
