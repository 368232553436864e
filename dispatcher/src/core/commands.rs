//! Unfinished commands: those that services have, those that are held, and restores.

use std::mem;
use std::sync::Arc;

use super::Sink;
use super::active::ActiveCommands;
use super::cancellations::{CancellationBatch, HeldCancellation};
use super::held::CommandRecord;
use super::routing::{Cancellation, CommandChange, CommandExport, ServiceRoute, route_command};
use crate::{CommandFilter, Failure, Handler, Inboxes, Incarnation, UnfinishedCommand};

/// What to do with a restored command that had started, and whose service is not idempotent. It
/// may or may not have taken effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InDoubt<E> {
    /// Keep it in every later snapshot, without running it.
    Keep,
    /// Run it again, with the same id.
    Retry,
    /// Finish it, with this event as its response.
    Respond(E),
    /// Finish it without a response.
    Discard,
}

#[derive(Clone)]
pub(crate) struct Commands<C> {
    services: Option<Arc<[ServiceRoute<C>]>>,
    pub active: ActiveCommands<C>,
    /// Commands that have not started and that no service has, with `held_records` in parallel.
    held: Vec<C>,
    held_records: Vec<CommandRecord>,
    /// If present, it collects the cancellations that have yet to be applied to `held`.
    pub(super) cancellation_batch: Option<CancellationBatch<C>>,
    /// Restored commands that had started, until they are released.
    interrupted: Vec<UnfinishedCommand<C>>,
    /// Those of them that were resolved as [`InDoubt::Keep`].
    in_doubt: Vec<UnfinishedCommand<C>>,
}

impl<C> Commands<C> {
    pub fn new() -> Self {
        Self {
            services: None,
            active: ActiveCommands::new(),
            held: Vec::new(),
            held_records: Vec::new(),
            cancellation_batch: None,
            interrupted: Vec::new(),
            in_doubt: Vec::new(),
        }
    }

    pub fn set_services(&mut self, services: Arc<[ServiceRoute<C>]>) {
        self.active.counts = vec![0; services.len()];
        self.services = Some(services);
    }

    /// Returns the name of the service with the most commands.
    pub fn find_busiest(&self) -> String {
        let services = self.services.as_deref().unwrap_or_default().iter().zip(&self.active.counts);
        services.max_by_key(|(_, count)| **count).map(|(it, _)| it.name.clone()).unwrap_or_default()
    }

    pub fn get_held(&self) -> &[C] {
        &self.held
    }

    pub fn take_held(&mut self) -> Vec<C> {
        self.held_records.clear();
        mem::take(&mut self.held)
    }

    pub fn get_interrupted(&self) -> &[UnfinishedCommand<C>] {
        &self.interrupted
    }

    #[inline]
    pub(super) fn hold(&mut self, command: C, record: CommandRecord) {
        if record.has_started() {
            self.interrupted.extend(record.join(command).ok());
        } else {
            self.held.push(command);
            self.held_records.push(record);
        }
    }

    /// Passes `command` to every service that accepts it. Holds it if there is none.
    pub fn issue<H: Handler<Command = C>>(
        &mut self,
        command: C,
        issuer: Option<Incarnation>,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        self.release_command(command, CommandRecord { issuer, routing: None }, sink)
    }

    /// See [`Core::release_commands`](crate::Core::release_commands).
    pub fn release_held<H: Handler<Command = C>>(
        &mut self,
        resolve: &mut impl FnMut(&UnfinishedCommand<C>) -> InDoubt<H::Event>,
        mut respond: impl FnMut(&C, Option<Incarnation>, H::Event),
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        let mut released = Vec::new();
        for unfinished in mem::take(&mut self.interrupted) {
            let exported = sink.get_command_export().map(|export| export.services);
            let services = exported.or(self.services.as_deref()).unwrap_or_default();
            let is_idempotent =
                services.iter().any(|it| it.name == unfinished.service && it.is_idempotent);
            match if is_idempotent { InDoubt::Retry } else { resolve(&unfinished) } {
                InDoubt::Keep => self.in_doubt.push(unfinished),
                InDoubt::Retry => released.push(CommandRecord::split(unfinished)),
                InDoubt::Respond(event) => respond(&unfinished.command, unfinished.issuer, event),
                InDoubt::Discard => {}
            }
        }
        released.extend(self.held.drain(..).zip(self.held_records.drain(..)));
        let outcomes =
            released.into_iter().map(|(it, record)| self.release_command(it, record, sink));
        outcomes.fold(Ok(()), Result::and)
    }

    /// Cancels the commands that match `filter`: those of `issuer`, or with `None` those of anyone.
    pub fn cancel<H: Handler<Command = C>>(
        &mut self,
        issuer: Option<Incarnation>,
        filter: CommandFilter<C>,
        sink: &mut impl Sink<H>,
    ) {
        let is_selected = |command: &C, command_issuer: Option<Incarnation>| {
            issuer.zip(command_issuer).is_none_or(|(a, b)| a == b) && filter.matches(command)
        };
        for restored in [&mut self.interrupted, &mut self.in_doubt] {
            restored.retain(|it| !is_selected(&it.command, it.issuer));
        }
        if !self.held.is_empty() {
            let entry =
                HeldCancellation { issuer, filter: filter.clone(), held_count: self.held.len() };
            match &mut self.cancellation_batch {
                Some(batch) => batch.0.push(entry),
                None => self.remove_held(CancellationBatch(vec![entry])),
            }
        }
        self.active.cancel(Cancellation { issuer, filter }, sink);
    }

    pub(super) fn remove_held(&mut self, batch: CancellationBatch<C>) {
        if !batch.0.is_empty() {
            let indices = batch.select_commands(&self.held, &self.held_records);
            remove_indices(&mut self.held, &indices);
            remove_indices(&mut self.held_records, &indices);
        }
    }

    /// Returns the unrouted commands and the routed ones, as a snapshot holds them.
    pub fn into_stored(mut self) -> (Vec<C>, Inboxes<C>) {
        let mut routed = self.in_doubt;
        routed.append(&mut self.interrupted);
        routed.extend(self.active.into_unfinished(self.services.as_deref().unwrap_or_default()));
        routed.sort_by_key(|unfinished| unfinished.sequence);
        let mut unrouted = Vec::new();
        for (command, record) in self.held.into_iter().zip(self.held_records) {
            match record.join(command) {
                Ok(unfinished) => routed.push(unfinished),
                Err(command) => unrouted.push(command),
            }
        }
        (unrouted, routed.into_iter().collect())
    }

    #[inline]
    fn release_command<H: Handler<Command = C>>(
        &mut self,
        command: C,
        record: CommandRecord,
        sink: &mut impl Sink<H>,
    ) -> Result<(), Failure<H::Error>> {
        let (service, issuer) = (record.routing.as_ref().map(|it| &*it.service), record.issuer);
        let outcome = match (sink.get_command_export(), self.services.as_deref()) {
            (Some(CommandExport { services, changes }), _) => {
                route_command(services, service, command, |service_index, command| {
                    changes.push(CommandChange::Start { service_index, command, issuer });
                })
            }
            (None, Some(services)) => {
                route_command(services, service, command, |index, command| {
                    self.active.start(&services[index], index, command, &record, sink);
                })
            }
            (None, None) => {
                self.hold(command, record);
                return Ok(());
            }
        };
        outcome.map_err(|command| {
            self.hold(command, record);
            Failure::NoService
        })
    }
}

/// Removes the items at `indices`, which are in ascending order.
fn remove_indices<T>(items: &mut Vec<T>, indices: &[usize]) {
    let (Some(&first), Some(&last)) = (indices.first(), indices.last()) else { return };
    let mut is_selected = (first..).map(|index| indices.binary_search(&index).is_ok());
    items.extract_if(first..=last, |_| is_selected.next() == Some(true)).for_each(drop);
}
