//! What the master does once the machines have no event left to send each other.
//!
//! Only then do the job, its tasks and their attempts agree. A choice made earlier could give a
//! container to an attempt whose kill is still queued, or offer a map output that is already lost.

use std::sync::Arc;

use super::announcer::announce;
use super::processes::Stage;
use super::{Announcement, Master, MasterCommand, Order, Out, Timer};
use crate::{
    AttemptEvent, AttemptId, Container, Counter, Event, JobEvent, JobState, Kill, NodeId, Task,
    TaskEvent, TaskKind,
};

/// Every container sees the same files, so where one runs makes no difference to the job.
const THE_NODE: NodeId = NodeId(0);

impl Master {
    pub(super) fn schedule(&mut self, out: &mut Out) {
        while self.queued == 0 {
            self.announcer.announce_progress(&self.job, out);
            match self.watches.take_expired() {
                Some(timer) => self.expire(timer, out),
                None if self.is_finished => return self.wind_down(out),
                None if self.job.state() == JobState::Running => return self.advance(out),
                None => return,
            }
        }
    }

    fn advance(&mut self, out: &mut Out) {
        if let Some(reason) = self.allocator.oversize() {
            return self.kill(reason, out);
        }
        self.permit_commits(out);
        self.offer_map_outputs(out);
        self.assign_containers(out);
    }

    fn permit_commits(&mut self, out: &mut Out) {
        for id in self.processes.at(&[Stage::AwaitsCommit]) {
            if self.job.can_commit(id) {
                self.order(id, Order::Commit, out);
            }
        }
    }

    fn offer_map_outputs(&mut self, out: &mut Out) {
        if !self.processes.of(TaskKind::Reduce, Stage::AwaitsMaps).is_empty()
            && let Some(outputs) = self.map_outputs()
        {
            for id in self.processes.at(&[Stage::AwaitsMaps]) {
                self.order(id, Order::Reduce(Arc::clone(&outputs)), out);
            }
        }
    }

    /// The maps' successful attempts, once every map has ended. A running job can spare the others.
    fn map_outputs(&self) -> Option<Arc<[AttemptId]>> {
        let maps = self.job.tasks(TaskKind::Map);
        let have_ended = self.job.tally(TaskKind::Map).completed() == maps.len() as i32;
        have_ended.then(|| maps.iter().filter_map(Task::successful).collect())
    }

    fn order(&mut self, id: AttemptId, order: Order, out: &mut Out) {
        self.enter(id, Stage::Working, out);
        out.command(MasterCommand::Tell(id, order));
    }

    fn assign_containers(&mut self, out: &mut Out) {
        while let Some(id) = self.allocator.grant(&self.job, &self.processes) {
            if id.task.is_map() && self.job.is_uber() {
                self.count(Counter::OtherLocalMaps, out);
            } else if id.task.is_map() {
                self.count(Counter::DataLocalMaps, out);
            }
            let size = Some(self.allocator.size(id.task.kind));
            self.tell_attempt(id, AttemptEvent::Assigned(Container { node: THE_NODE, size }), out);
        }
        while let Some(id) = self.allocator.reduce_to_preempt(&self.processes) {
            self.enter(id, Stage::Ending, out);
            let kill = Kill::because("Reducer preempted to make room for pending map attempts");
            self.tell_attempt(id, AttemptEvent::Kill(kill), out);
        }
    }

    fn expire(&mut self, timer: Timer, out: &mut Out) {
        match timer {
            Timer::Silence(id) => self.timed_out(id, out),
            Timer::Finishing(id) => self.tell_attempt(id, AttemptEvent::TimedOut, out),
            Timer::FailWait => self.tell_job(JobEvent::FailWaitTimedout, out),
            Timer::Speculation => self.speculate(out),
        }
    }

    pub(super) fn speculate(&mut self, out: &mut Out) {
        let Some(scan) = self.gate.scan(&self.job, out.now()) else { return };
        for task in scan.tasks {
            announce(Announcement::Speculating(task), out);
            self.tell(Event::Task(task, TaskEvent::AddSpecAttempt), out);
        }
        self.watches.start(Timer::Speculation, scan.next_in, out);
    }

    /// Stops the processes that the job no longer waits for, and ends when the last has exited.
    fn wind_down(&mut self, out: &mut Out) {
        for id in self.processes.at(Stage::BEFORE_ENDING) {
            self.enter(id, Stage::Ending, out);
            self.clean_up(id, out);
        }
        if self.processes.is_empty() {
            // Hadoop's tables can end a job without an abort, even one that has committed.
            if self.job.state() != JobState::Succeeded {
                out.command(MasterCommand::DiscardOutput);
            }
            self.job.mark_unregistered();
            self.announcer.announce_state(&self.job, out);
            out.stop();
        }
    }
}
