//! Which services receive a command, and the changes that a driver with its own store receives.

use std::sync::Arc;

use derive_where::derive_where;

use crate::{CommandFilter, Incarnation};

/// A service as a [`Core`](crate::Core) knows it: a name, and the commands that it accepts.
#[derive_where(Clone)]
pub struct ServiceRoute<C> {
    pub(crate) name: String,
    pub(super) is_idempotent: bool,
    wants: Arc<dyn Fn(&C) -> bool + Send + Sync>,
    /// Stored here so that only handlers with services need `C: Clone`.
    pub(super) clone_command: fn(&C) -> C,
}

impl<C: Clone> ServiceRoute<C> {
    /// Creates the route of a service that receives each command for which `wants` is true.
    pub fn new(name: &str, wants: impl Fn(&C) -> bool + Send + Sync + 'static) -> Self {
        let (name, wants) = (name.to_owned(), Arc::new(wants));
        Self { name, is_idempotent: false, wants, clone_command: C::clone }
    }

    /// Sets whether a command that had started may run again after a restore.
    #[must_use]
    pub fn with_idempotence(self, is_idempotent: bool) -> Self {
        Self { is_idempotent, ..self }
    }

    /// Returns whether a command that had started may run again after a restore.
    pub fn is_idempotent(&self) -> bool {
        self.is_idempotent
    }
}

/// Calls `start` with the index of the service `name` or, without a name, of each service that
/// accepts `command`. Returns the command as the error if there is none.
#[inline]
pub(super) fn route_command<C>(
    services: &[ServiceRoute<C>],
    name: Option<&str>,
    command: C,
    mut start: impl FnMut(usize, C),
) -> Result<(), C> {
    let is_selected = |service: &ServiceRoute<C>| match name {
        Some(name) => service.name == name,
        None => (service.wants)(&command),
    };
    let Some(last_index) = services.iter().rposition(is_selected) else { return Err(command) };
    for (index, service) in services[..last_index].iter().enumerate() {
        if is_selected(service) {
            start(index, (service.clone_command)(&command));
        }
    }
    start(last_index, command);
    Ok(())
}

/// Receives commands in place of the core's own table, for a driver that stores unfinished commands
/// itself, as a checker does. See [`Sink::get_command_export`](crate::Sink::get_command_export).
pub struct CommandExport<'a, C> {
    /// The services to route to.
    pub services: &'a [ServiceRoute<C>],
    /// What the driver has to apply to its commands, in order.
    pub changes: &'a mut Vec<CommandChange<C>>,
}

/// A change to the unfinished commands.
pub enum CommandChange<C> {
    /// A service receives a command.
    Start {
        /// The index of the service.
        service_index: usize,
        /// The command.
        command: C,
        /// The keyed machine that issued it.
        issuer: Option<Incarnation>,
    },
    /// Earlier commands are cancelled.
    Cancel(Cancellation<C>),
}

/// A call of [`cancel_commands`](crate::Outbox::cancel_commands).
pub struct Cancellation<C> {
    /// The keyed machine that made the call. With `None` it applies to the commands of any.
    pub issuer: Option<Incarnation>,
    pub(super) filter: CommandFilter<C>,
}

impl<C> Cancellation<C> {
    /// Returns whether it applies to `command`, which a service has and `issuer` issued.
    pub fn selects_command(&self, command: &C, issuer: Option<Incarnation>) -> bool {
        (self.issuer.is_none() || self.issuer == issuer) && self.filter.matches(command)
    }
}
