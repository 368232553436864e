//! What may go wrong around a handler, and how often.

use std::sync::Arc;

use derive_where::derive_where;
use sprag_dispatcher::{Handler, InDoubt, Snapshot, Storable, UnfinishedCommand};

use super::actor::Act;
use super::{Checkable, System, Turn, Value};

/// A kind of fault. Each one that happens takes one from the budget of [`System::faults`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Fault {
    /// An outside event is lost.
    Drop,
    /// An outside event arrives, and a copy of it arrives at any later time.
    Duplicate,
    /// An outside event is held until a later step, and its sender's later events wait behind it. A
    /// search tries those orders anyway; a simulation or a walk needs the fault to force them.
    Delay,
    /// An outside event overtakes earlier ones of the same sender.
    Reorder,
    /// One of the events given to [`System::strays`] arrives.
    Stray,
    /// A hook fails before it has changed anything, so its event is consumed without effect. This
    /// also applies to follow-ups and timers. A child then crashes, as after a real failure. See [`System::on_hook_failure`].
    FailingHook,
    /// A timer fires before it is due.
    EarlyTimer,
    /// A timer is due, but its event arrives at any later time, even if it is cancelled meanwhile.
    LateTimer,
    /// The process dies, and after any downtime [is restored](System::on_restore) from a snapshot
    /// of that moment. Any command that may have started is [in doubt](System::on_in_doubt).
    Crash,
    /// As [`Crash`](Self::Crash), from a snapshot of any earlier moment. The events since then are
    /// lost, and the commands that were waiting then are performed again.
    Rollback,
    /// A command is lost before its service performs it.
    DropCommand,
    /// A service performs a command twice, the copy at any later time.
    DuplicateCommand,
    /// A service that keeps order performs one command earlier or later than its turn.
    ReorderCommand,
}

impl Fault {
    /// More than the number of kinds.
    const NUMBERS_PER_SERVICE: u32 = 32;

    pub(super) fn applies_to_commands(self) -> bool {
        matches!(self, Self::DropCommand | Self::DuplicateCommand | Self::ReorderCommand)
    }
}

/// A kind of fault, for one service or for the whole system.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct EnabledFault {
    pub kind: Fault,
    pub service: Option<u16>,
}

impl EnabledFault {
    /// Returns the number for [`Role::Fault`](crate::Role::Fault).
    pub fn get_number(self) -> u32 {
        self.kind as u32
            + self.service.map_or(0, |it| (u32::from(it) + 1) * Fault::NUMBERS_PER_SERVICE)
    }
}

type Restore<H> = Arc<dyn Fn(Snapshot<H>) -> Snapshot<H> + Send + Sync>;
type Resolve<C, E> = Arc<dyn Fn(&UnfinishedCommand<C>) -> InDoubt<E> + Send + Sync>;
type Retry<E> = Arc<dyn Fn(E) -> Option<E> + Send + Sync>;

#[derive_where(Default)]
#[derive_where(Clone; H: Checkable)]
pub(super) struct Faults<H: Handler, W> {
    pub budget: u32,
    pub enabled: Vec<EnabledFault>,
    pub strays: Vec<H::Event>,
    pub restore: Option<Restore<H>>,
    /// Whether `restore` is the user's, and so may change tables, timers and commands.
    pub is_restore_custom: bool,
    pub resolve_in_doubt: Option<Resolve<H::Command, H::Event>>,
    pub on_crash: Option<Act<W, H::Event>>,
    pub on_hook_failure: Option<Retry<H::Event>>,
}

impl<H: Handler, W> Faults<H, W> {
    pub fn get_budget(&self) -> u32 {
        if self.enabled.is_empty() { 0 } else { self.budget }
    }

    pub fn is_enabled(&self, kind: Fault) -> bool {
        self.enabled.iter().any(|enabled| enabled.kind == kind)
    }

    pub fn can_crash(&self) -> bool {
        self.is_enabled(Fault::Crash) || self.is_enabled(Fault::Rollback)
    }

    /// Refuses a fault that could do nothing, since a check of it could not fail.
    pub fn assert_effective(&self) {
        assert!(
            !self.is_enabled(Fault::Stray) || !self.strays.is_empty(),
            "Fault::Stray needs System::strays"
        );
    }
}

impl<H: Checkable, W: Value> System<H, W> {
    /// Lets up to `budget` faults of these `kinds` happen in one run. A fault on commands applies
    /// to every service.
    ///
    /// A run panics at its start if [`Fault::Stray`] has no [`strays`](Self::strays).
    pub fn faults(mut self, budget: u32, kinds: impl IntoIterator<Item = Fault>) -> Self {
        self.faults.enabled.retain(|enabled| enabled.service.is_some());
        self.faults.budget = budget;
        self.enable_faults(kinds, None)
    }

    /// Adds faults on the commands of the service `name` alone. They share the budget that
    /// [`faults`](Self::faults) sets, whose own `kinds` may be empty.
    ///
    /// # Panics
    /// If there is no such service, or one of `kinds` does not apply to commands.
    pub fn service_faults(self, name: &str, kinds: impl IntoIterator<Item = Fault>) -> Self {
        let service = self.service_actors[self.find_service(name)];
        let kinds = kinds.into_iter().inspect(|kind| {
            assert!(
                kind.applies_to_commands(),
                "{kind:?} is not a fault on commands: pass it to `faults`"
            );
        });
        self.enable_faults(kinds, Some(service))
    }

    /// Sets the events that [`Fault::Stray`] may send.
    pub fn strays(mut self, events: impl IntoIterator<Item = H::Event>) -> Self {
        self.faults.strays = events.into_iter().collect();
        self
    }

    /// Sets what a crash restores. Run the service's real code to save and load in `restore`. By
    /// default the snapshot is restored unchanged.
    ///
    /// `restore` may test whether a timer is overdue, and shift or restart it. If its result depends on
    /// the time in another way, the check is incomplete, as when a hook reads the clock.
    pub fn on_restore(
        mut self,
        restore: impl Fn(Snapshot<H>) -> Snapshot<H> + Send + Sync + 'static,
    ) -> Self {
        self.faults.restore = Some(Arc::new(restore));
        self.faults.is_restore_custom = true;
        self
    }

    /// Passes each restore through the stored form of a snapshot, so that what serde omits is lost.
    /// A snapshot that cannot be written or read is a finding of kind `panic`.
    pub fn restore_from_bytes(self) -> Self
    where
        H: Storable,
    {
        let fresh = self.start.handler().clone();
        let mut system = self.on_restore(move |snapshot| {
            let restored =
                snapshot.to_bytes().and_then(|it| Snapshot::from_bytes(&it, fresh.clone()));
            restored.unwrap_or_else(|error| panic!("{error}"))
        });
        system.faults.is_restore_custom = false;
        system
    }

    /// Declares the service `name` idempotent: a command that a crash interrupts runs again.
    ///
    /// # Panics
    /// If there is no such service.
    pub fn idempotent(mut self, name: &str) -> Self {
        let index = self.find_service(name);
        let route = self.routes.remove(index).with_idempotence(true);
        self.routes.insert(index, route);
        self
    }

    /// Decides each interrupted command of a service that is not idempotent. Pass the function that
    /// [`Builder::on_in_doubt`](sprag_dispatcher::Builder::on_in_doubt) gets. By default, as there,
    /// the command never runs.
    pub fn on_in_doubt(
        mut self,
        resolve: impl Fn(&UnfinishedCommand<H::Command>) -> InDoubt<H::Event> + Send + Sync + 'static,
    ) -> Self {
        self.faults.resolve_in_doubt = Some(Arc::new(resolve));
        self
    }

    /// Sets what a crash does to the world, such as ending the workers that ran in the process. The
    /// events that `act` sends arrive after the restore.
    pub fn on_crash(
        mut self,
        act: impl Fn(&mut W, &mut Turn<'_, H::Event>) + Send + Sync + 'static,
    ) -> Self {
        self.faults.on_crash = Some(Arc::new(act));
        self
    }

    /// Sets the event, if any, that the dispatcher's owner sends when the hook for an event has
    /// failed by [`Fault::FailingHook`]. `Some` retries it. By default nothing is sent.
    pub fn on_hook_failure(
        mut self,
        react: impl Fn(H::Event) -> Option<H::Event> + Send + Sync + 'static,
    ) -> Self {
        self.faults.on_hook_failure = Some(Arc::new(react));
        self
    }

    /// Returns the number and the name of each enabled fault.
    pub(super) fn list_fault_kinds(&self) -> Vec<(u32, String)> {
        let format_name = |EnabledFault { kind, service }| match service {
            Some(service) => format!("{kind:?} at `{}`", self.actors[service as usize].name),
            None => format!("{kind:?}"),
        };
        self.faults.enabled.iter().map(|&fault| (fault.get_number(), format_name(fault))).collect()
    }

    fn enable_faults(
        mut self,
        kinds: impl IntoIterator<Item = Fault>,
        service: Option<u16>,
    ) -> Self {
        for fault in kinds.into_iter().map(|kind| EnabledFault { kind, service }) {
            if !self.faults.enabled.contains(&fault) {
                self.faults.enabled.push(fault);
            }
        }
        self
    }
}
