//! The real job, its queue and the services, and how one step changes them.

use std::hash::{Hash, Hasher};

use sprag_check::Halt;

use super::action::{Action, Cause};
use super::model::JobModel;
use super::property::Monitor;
use super::reductions::{forget_attempts, forget_history};
use super::services::{MasterStep, Outside, Scene, Sent, Step};
use super::view::{JobView, Signal, TaskView};
use crate::cloning::clone_by_fields;
use crate::scenario::{Origin, Recorder};
use crate::{
    AllocatorCommand, AttemptEvent, Command, CompletionStatus, Entity, Event, JobEvent, JobImpl,
    JobOutbox, ListenerCommand, Pair, TaskId, Watch,
};

/// Attempts of one task, beyond one for each fault, that count as attempts without end.
const SPARE_ATTEMPTS: usize = 3;

#[derive(Debug)]
pub(super) struct World {
    pub job: JobImpl,
    pub outside: Outside,
    pub monitor: Monitor,
    queue: Vec<Entry>,
    /// The master has stopped, and nothing more happens.
    pub is_over: bool,
    /// Present only while a finding is being retold.
    pub recorder: Option<Box<Recorder>>,
}

clone_by_fields!(World { job, outside, monitor, queue, is_over, recorder });

/// The queue is a row of blocks. A block is all that one hook or one service's step sent, and
/// nothing can come between its entries.
#[derive(Clone, Debug, Hash)]
enum Entry {
    Event(Event, Origin),
    /// An event that will be ignored. Only a retelling keeps these.
    Moot(Event, Origin),
    Signal(Signal),
    EndOfBlock,
}

impl Hash for World {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.monitor.hash(hasher);
        if !self.is_over {
            (&self.job, &self.outside, &self.queue).hash(hasher);
        }
    }
}

impl World {
    pub fn new(job: JobImpl, outside: Outside) -> Self {
        Self {
            job,
            outside,
            monitor: Monitor::default(),
            queue: Vec::new(),
            is_over: false,
            recorder: None,
        }
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn step(&mut self, action: Action, model: &JobModel) -> Result<(), Halt> {
        self.monitor.begin_step();
        self.outside.budget -= action.cause.faults().count() as u8;
        match action.step {
            Some(step) => self.serve(step, action.cause, model)?,
            None => self.dispatch(model)?,
        }
        if action.step == Some(MasterStep::Stop.into()) {
            while self.has_queue() {
                self.dispatch(model)?;
            }
            self.is_over = true;
            self.monitor.close();
            return Ok(());
        }
        self.settle(model)
    }

    fn serve(&mut self, step: Step, cause: Cause, model: &JobModel) -> Result<(), Halt> {
        let mut sent = Sent::default();
        self.outside.take(step, Scene::new(model, &self.job), &mut sent);
        sent.0.retain(|event| !model.slack.can_drop(event));
        // The dispatcher is not running yet when the master initialises the job.
        let is_inline = matches!(step, Step::Master(MasterStep::Init | MasterStep::FailToInit));
        if let Cause::Stalled(_) = cause {
            self.outside.stall(sent);
        } else if model.reductions.shift || is_inline {
            sent.0.into_iter().try_for_each(|event| self.deliver(event, Origin::Outside, model))?;
        } else {
            self.append_block(sent.0.into_iter().map(|event| Entry::Event(event, Origin::Outside)));
        }
        Ok(())
    }

    /// Takes one event from the queue or, in a shifted search, one block.
    fn dispatch(&mut self, model: &JobModel) -> Result<(), Halt> {
        loop {
            match self.queue.remove(0) {
                Entry::Event(event, origin) => self.deliver(event, origin, model)?,
                Entry::Moot(event, origin) => self.record(&event, origin),
                Entry::Signal(signal) => self.outside.see(signal, Scene::new(model, &self.job)),
                Entry::EndOfBlock => return Ok(()),
            }
            if !model.reductions.shift {
                return Ok(());
            }
        }
    }

    fn append_block(&mut self, entries: impl Iterator<Item = Entry>) {
        let start = self.queue.len();
        self.queue.extend(entries);
        if self.queue.len() > start {
            self.queue.push(Entry::EndOfBlock);
        }
    }

    fn settle(&mut self, model: &JobModel) -> Result<(), Halt> {
        if !model.reductions.shift {
            self.queue.retain(|entry| !matches!(entry, Entry::EndOfBlock));
        }
        if model.reductions.retire && model.reductions.shift && model.reductions.merge {
            self.thin_queue(model);
        }
        self.outside.settle(Scene::new(model, &self.job));
        while model.reductions.merge && self.next_block_only_adds_choices() {
            self.dispatch(model)?;
            self.outside.settle(Scene::new(model, &self.job));
        }
        if model.reductions.merge && model.reductions.shift && self.outside.budget == 0 {
            self.job.data.outputs.forget_nodes();
        }
        if !self.queue.iter().any(|entry| matches!(entry, Entry::Event(..))) {
            self.monitor.see_empty_queue(&self.job);
        }
        Ok(())
    }

    /// Such a block may as well be taken at once: whatever could happen before it still can after.
    fn next_block_only_adds_choices(&self) -> bool {
        let faults_may_come = self.outside.budget > 0;
        let view = &self.outside.view;
        let adds_only = |signal: &Signal| match *signal {
            Signal::Command(Command::Listener(ListenerCommand::Unregister(_)))
            | Signal::Command(
                Command::Finishing(Watch::Cancel, _) | Command::FailWait(Watch::Cancel),
            ) => !faults_may_come,
            Signal::Command(_) => true,
            Signal::Completion(completion) => view.ready_attempt(completion.attempt.task).is_none(),
            Signal::Job(job) => job.is_inited || !view.job.is_inited || !faults_may_come,
            Signal::Task(id, now) => {
                let before = view[id].task;
                before.committing.is_none_or(|_| now.committing == before.committing)
                    && now.may_be_speculated >= before.may_be_speculated
            }
        };
        let mut block = self.queue.iter().take_while(|entry| !matches!(entry, Entry::EndOfBlock));
        self.has_queue()
            && block.all(|entry| match entry {
                Entry::Signal(signal) => adds_only(signal),
                Entry::Event(..) => false,
                Entry::Moot(..) | Entry::EndOfBlock => true,
            })
    }

    fn deliver(&mut self, event: Event, origin: Origin, model: &JobModel) -> Result<(), Halt> {
        let copy = self.recorder.is_some().then(|| event.clone());
        let faults_may_come = self.outside.budget > 0;
        let before = Glance::at(&self.job, model, faults_may_come);
        let mut out = JobOutbox::default();
        let delivery = self.job.deliver(event, &mut out);
        let delivery = delivery
            .map_err(|error| Halt::finding("throw", "job").with_detail(error.to_string()))?;
        copy.inspect(|event| self.record(event, origin));
        if delivery.to.is_none() {
            let pair = Pair {
                machine: delivery.target.kind(),
                state: delivery.from,
                event: delivery.event,
            };
            let story =
                format!("{} has no row for {} in {}", delivery.target, pair.event, pair.state);
            return Err(Halt::finding("invalid", pair.to_string()).with_detail(story));
        }
        self.monitor.see_delivery(delivery, &self.job);
        let task = match delivery.target {
            Entity::Job => None,
            Entity::Task(task) => Some(task),
            Entity::Attempt(attempt) => Some(attempt.task),
        };
        task.map_or(Ok(()), |task| self.limit_attempts(task, model))?;

        let start = self.queue.len();
        let events = out.drain_events().filter(|event| !model.slack.can_drop(event));
        self.queue.extend(events.map(|event| Entry::Event(without_text(event), Origin::Machines)));
        self.forget(task, model);
        let mut local_answers = Vec::new();
        for command in out.drain_commands() {
            self.monitor.see_command(command, &self.job, &self.outside);
            match command {
                Command::Allocator(_) if model.is_uber => {
                    local_answers.extend(Outside::local_answer(command))
                }
                // No service of the model reads these.
                Command::Speculator(_)
                | Command::Allocator(AllocatorCommand::Failed(..))
                | Command::Listener(ListenerCommand::RegisterPending(_)) => {}
                _ => self.signal(Signal::Command(command), model),
            }
        }
        for completion in self.job.data.outputs.take_completions() {
            if !model.commits(completion.attempt.task) && !model.is_uber {
                self.signal(Signal::Completion(completion), model);
            }
        }
        for signal in
            Glance::at(&self.job, model, faults_may_come).changes_since(&before, &self.job)
        {
            self.signal(signal, model);
        }
        if self.queue.len() > start {
            self.queue.push(Entry::EndOfBlock);
        }
        let answers =
            local_answers.into_iter().flatten().filter(|event| !model.slack.can_drop(event));
        self.append_block(answers.map(|event| Entry::Event(event, Origin::Outside)));
        Ok(())
    }

    fn record(&mut self, event: &Event, origin: Origin) {
        if let Some(recorder) = &mut self.recorder {
            recorder.record(event, origin);
        }
    }

    fn forget(&mut self, task: Option<TaskId>, model: &JobModel) {
        forget_history(&mut self.job);
        let Some(task) = task else { return };
        let reads = |entry: &Entry, id| match entry {
            Entry::Event(Event::Task(_, event), _) => event.attempt() == Some(&id),
            Entry::Event(Event::Job(event), _) => {
                *event == JobEvent::TaskAttemptCompleted(id, CompletionStatus::Succeeded)
            }
            _ => false,
        };
        let will_read =
            |id| !model.reductions.merge || self.queue.iter().any(|entry| reads(entry, id));
        forget_attempts(&mut self.job, task, will_read);
    }

    /// Takes out of the queue what has become moot.
    fn thin_queue(&mut self, model: &JobModel) {
        for entry in &mut self.queue {
            if let Entry::Event(event, origin) = entry
                && model.slack.is_moot(event, &self.job)
            {
                *entry = Entry::Moot(event.clone(), *origin);
            }
        }
        if self.recorder.is_none() {
            self.queue.retain(|entry| !matches!(entry, Entry::Moot(..)));
            self.queue.dedup_by(|one, other| {
                matches!((one, other), (Entry::EndOfBlock, Entry::EndOfBlock))
            });
        }
    }

    fn signal(&mut self, signal: Signal, model: &JobModel) {
        if model.reductions.shift {
            self.queue.push(Entry::Signal(signal));
        } else {
            self.outside.see(signal, Scene::new(model, &self.job));
        }
    }

    fn limit_attempts(&self, task: TaskId, model: &JobModel) -> Result<(), Halt> {
        let attempts = self.job.task(task).map_or(0, |task| task.attempts().len());
        if attempts <= usize::from(model.budget) + SPARE_ATTEMPTS {
            return Ok(());
        }
        let story =
            format!("{task} makes {attempts} attempts, which is more than the faults account for");
        Err(Halt::finding("endless", "task:attempts").with_detail(story))
    }
}

/// What the services could see of the machines at one moment.
struct Glance {
    job: JobView,
    tasks: [TaskView; super::MAX_TASKS],
}

impl Glance {
    fn at(job: &JobImpl, model: &JobModel, faults_may_come: bool) -> Self {
        let mut tasks = [TaskView::default(); super::MAX_TASKS];
        for (view, task) in tasks.iter_mut().zip(job.data.tasks.all()) {
            *view = TaskView::of(task, job, faults_may_come);
        }
        Self { job: JobView::of(job, model.slow_start), tasks }
    }

    fn changes_since(&self, before: &Self, job: &JobImpl) -> Vec<Signal> {
        let tasks = job.data.tasks.all().iter().zip(self.tasks.iter().zip(&before.tasks));
        let changed = tasks.filter(|(_, (now, before))| now != before);
        let job = (self.job != before.job).then_some(Signal::Job(self.job));
        job.into_iter()
            .chain(changed.map(|(task, (&now, _))| Signal::Task(task.id(), now)))
            .collect()
    }
}

/// Text and amounts steer nothing, and would keep equal states apart.
fn without_text(mut event: Event) -> Event {
    match &mut event {
        Event::Attempt(_, AttemptEvent::Kill(kill)) => kill.reason = String::new(),
        Event::Job(JobEvent::CounterUpdate(increments)) => *increments = Default::default(),
        _ => {}
    }
    event
}
