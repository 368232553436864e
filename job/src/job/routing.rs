//! Takes an event to the job, task or attempt that it is for.

use std::convert::Infallible;

use sprag_dispatcher::Handler;
use sprag_fsm::{Event as _, Lifecycle, State as _, Table};

use crate::context::{Context, JobOutbox, Tell};
use crate::delivery::landing;
use crate::{Command, Delivery, DeliveryError, Entity, Event, JobEvent, JobEventKind, JobImpl};

impl JobImpl {
    /// Runs one event through its machine's table, and says what became of it.
    ///
    /// An invalid event adds a diagnostic and raises `INTERNAL_ERROR`, and changes nothing else.
    pub fn deliver(
        &mut self,
        event: Event,
        out: &mut JobOutbox,
    ) -> Result<Delivery, DeliveryError> {
        self.check_names(&event)?;
        let missing = DeliveryError::NoSuch(event.target());
        let mut cx = Context { out, plan: &self.data.plan, tables: &self.tables };
        let delivery = match event {
            Event::Job(event) => return self.deliver_to_job(event, out),
            Event::Task(id, event) => {
                self.data.tasks.update(id, |task| task.deliver(event, &mut cx))
            }
            Event::Attempt(id, event) => self
                .data
                .tasks
                .update(id.task, |task| task.data_mut().entry(id).attempt.deliver(event, &mut cx)),
        };
        delivery.unwrap_or(Err(missing))
    }

    fn deliver_to_job(
        &mut self,
        event: JobEvent,
        out: &mut JobOutbox,
    ) -> Result<Delivery, DeliveryError> {
        let (kind, name, from) = (event.kind(), event.name(), self.state.name());
        let to = landing(self.tables.job().step(&mut self.state, &mut self.data, event, out))?;
        if to.is_none() {
            self.data.note(format!("Invalid event {name} on Job {}", self.id()));
            // A table without that row would answer its own error for ever.
            if kind != JobEventKind::InternalError {
                out.tell_job(JobEvent::InternalError);
            }
        }
        let seen = self.unveiled_state();
        if let Some(stand_in) = self.stand_in.as_mut().filter(|_| !seen.is_final()) {
            *stand_in = seen;
        }
        Ok(Delivery { target: Entity::Job, event: name, from, to })
    }

    /// The target must exist, and so must all that the event names if a hook is going to read it.
    fn check_names(&self, event: &Event) -> Result<(), DeliveryError> {
        let target = event.target();
        self.require(target)?;
        let checked = event.mentions().try_for_each(|name| match (target, name) {
            (Entity::Task(task), Entity::Attempt(attempt)) if attempt.task != task => {
                Err(DeliveryError::ForeignAttempt { task, attempt })
            }
            _ => self.require(name),
        });
        checked.or_else(|error| if self.has_hook_for(event) { Err(error) } else { Ok(()) })
    }

    fn require(&self, entity: Entity) -> Result<(), DeliveryError> {
        let exists = match entity {
            Entity::Job => true,
            Entity::Task(id) => self.task(id).is_some(),
            Entity::Attempt(id) => self.attempt(id).is_some(),
        };
        if exists { Ok(()) } else { Err(DeliveryError::NoSuch(entity)) }
    }

    fn has_hook_for(&self, event: &Event) -> bool {
        fn has_hook<L: Lifecycle>(table: &Table<L>, state: L::State, event: &L::Event) -> bool {
            table.rows_for(state, event.kind()).iter().any(|row| row.hook().is_some())
        }
        match event {
            Event::Job(event) => has_hook(self.tables.job(), self.state, event),
            Event::Task(id, event) => {
                self.task(*id).is_some_and(|task| has_hook(self.tables.task(), task.state(), event))
            }
            Event::Attempt(id, event) => self
                .attempt(*id)
                .is_some_and(|attempt| has_hook(self.tables.attempt(), attempt.state(), event)),
        }
    }
}

impl Handler for JobImpl {
    type Event = Event;
    type Command = Command;
    type Timer = Infallible;
    type Error = DeliveryError;

    fn handle(&mut self, event: Event, out: &mut JobOutbox) -> Result<(), DeliveryError> {
        self.deliver(event, out).map(drop)
    }
}
