//! The commands that services have.

use foldhash::{HashMap, HashSet};
use slab::Slab;

use super::Sink;
use super::held::CommandRecord;
use super::routing::{Cancellation, CommandChange, ServiceRoute};
use crate::{CommandId, Handler, Incarnation, UnfinishedCommand};

/// Identifies an unfinished command within one [`Core`](crate::Core).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    /// The index in the core's slab, which is reused once the command has finished.
    index: usize,
    pub(crate) sequence: u64,
}

#[derive(Clone)]
struct ActiveCommand<C> {
    command: C,
    id: CommandId,
    /// Orders the commands of this run, restored ones included.
    sequence: u64,
    service_index: usize,
    issuer: Option<Incarnation>,
    is_started: bool,
    /// A cancelled command counts towards the limits until its service has dropped it.
    is_cancelled: bool,
}

#[derive(Clone)]
pub(crate) struct ActiveCommands<C> {
    commands: Slab<ActiveCommand<C>>,
    /// The number of `commands` at each service.
    pub counts: Vec<usize>,
    /// The indices of `commands` by issuer. The first cancellation builds it, so that handlers that
    /// never cancel do not maintain it.
    by_issuer: Option<HashMap<Incarnation, HashSet<usize>>>,
}

impl<C> ActiveCommands<C> {
    pub fn new() -> Self {
        Self { commands: Slab::new(), counts: Vec::new(), by_issuer: None }
    }

    pub fn len(&self) -> usize {
        self.commands.len()
    }

    pub(super) fn start<H: Handler<Command = C>>(
        &mut self,
        service: &ServiceRoute<C>,
        service_index: usize,
        command: C,
        record: &CommandRecord,
        sink: &mut impl Sink<H>,
    ) {
        let issuer = record.issuer;
        let new_id = sink.allocate_id();
        let id = record.routing.as_ref().and_then(|routing| routing.id).unwrap_or(new_id);
        let sequence = new_id.sequence;
        let index = self.commands.insert(ActiveCommand {
            command: (service.clone_command)(&command),
            id,
            sequence,
            service_index,
            issuer,
            is_started: record.has_started(),
            is_cancelled: false,
        });
        self.counts[service_index] += 1;
        if let (Some(by_issuer), Some(issuer)) = (&mut self.by_issuer, issuer) {
            by_issuer.entry(issuer).or_default().insert(index);
        }
        sink.start_command(service_index, Ticket { index, sequence }, id, command);
    }

    /// Returns `event` with the machine to which it is bound, or as the error if it must be dropped.
    pub fn accept_response<H: Handler<Command = C>>(
        &self,
        ticket: Ticket,
        event: H::Event,
    ) -> Result<(H::Event, Option<Incarnation>), H::Event> {
        match self.find_command(ticket) {
            Some(ActiveCommand { command, issuer, is_cancelled: false, .. }) => {
                let issuer = issuer.filter(|_| H::is_addressed_to_issuer(command, &event));
                Ok((event, issuer))
            }
            _ => Err(event),
        }
    }

    pub fn finish<H: Handler>(&mut self, ticket: Ticket, sink: &mut impl Sink<H>) {
        if self.find_command(ticket).is_none() {
            return;
        }
        let finished = self.commands.remove(ticket.index);
        self.counts[finished.service_index] -= 1;
        if finished.is_cancelled {
            sink.finish_cancellation(finished.service_index, ticket);
        }
        if let (Some(by_issuer), Some(issuer)) = (&mut self.by_issuer, finished.issuer)
            && let Some(indices) = by_issuer.get_mut(&issuer)
            && indices.remove(&ticket.index)
            && indices.is_empty()
        {
            by_issuer.remove(&issuer);
        }
    }

    pub(super) fn cancel<H: Handler<Command = C>>(
        &mut self,
        cancellation: Cancellation<C>,
        sink: &mut impl Sink<H>,
    ) {
        if let Some(export) = sink.get_command_export() {
            return export.changes.push(CommandChange::Cancel(cancellation));
        }
        let mut indices = match cancellation.issuer {
            Some(issuer) => self.list_indices(issuer),
            None => self.commands.iter().map(|(index, _)| index).collect(),
        };
        indices.sort_unstable_by_key(|&index| self.commands[index].sequence);
        for index in indices {
            let active = &mut self.commands[index];
            if !active.is_cancelled && cancellation.selects_command(&active.command, active.issuer)
            {
                active.is_cancelled = true;
                let ticket = Ticket { index, sequence: active.sequence };
                sink.cancel_command(active.service_index, ticket);
            }
        }
    }

    pub fn mark_started(&mut self, has_started: impl Fn(usize, Ticket) -> bool) {
        for (index, active) in &mut self.commands {
            active.is_started |=
                has_started(active.service_index, Ticket { index, sequence: active.sequence });
        }
    }

    /// Returns the commands that are not cancelled, as a snapshot holds them.
    pub(super) fn into_unfinished(
        self,
        services: &[ServiceRoute<C>],
    ) -> impl Iterator<Item = UnfinishedCommand<C>> {
        let commands = self.commands.into_iter().map(|(_, active)| active);
        commands.filter(|active| !active.is_cancelled).map(|active| UnfinishedCommand {
            service: services[active.service_index].name.clone(),
            command: active.command,
            id: Some(active.id),
            is_started: active.is_started,
            issuer: active.issuer,
            sequence: active.sequence + 1,
        })
    }

    fn list_indices(&mut self, issuer: Incarnation) -> Vec<usize> {
        let by_issuer = self.by_issuer.get_or_insert_with(|| {
            let mut by_issuer: HashMap<_, HashSet<_>> = HashMap::default();
            for (index, active) in &self.commands {
                if let Some(issuer) = active.issuer {
                    by_issuer.entry(issuer).or_default().insert(index);
                }
            }
            by_issuer
        });
        by_issuer.get(&issuer).into_iter().flatten().copied().collect()
    }

    fn find_command(&self, ticket: Ticket) -> Option<&ActiveCommand<C>> {
        self.commands.get(ticket.index).filter(|active| active.sequence == ticket.sequence)
    }
}
