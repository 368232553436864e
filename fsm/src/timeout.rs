//! The timeouts that a table declares, and access to them outside a step.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::time::Duration;

use derive_where::derive_where;

use crate::hook::ContextOf;
use crate::{Event, KindOf, Lifecycle, Scope, State, StateTimeout, Table, Timeouts};

/// One timeout of a table, as [`Table::list_timeouts`] returns it.
#[derive_where(Clone, Copy, Debug)]
pub struct TimeoutSpec<L: Lifecycle> {
    /// The state or group that declares it.
    pub scope: Scope<L::State>,
    /// The key under which its timer is started and cancelled.
    pub key: StateTimeout,
    /// The kind of the event that its timer delivers.
    pub event: KindOf<L>,
}

pub(crate) type TimerFn<L> = dyn Fn(&mut L, &mut ContextOf<'_, L>, StateTimeout) + Send + Sync;

/// A declared timeout. Its closures capture the context's timer traits, which `Table` does not
/// require.
#[derive_where(Clone)]
pub(crate) struct Timeout<L: Lifecycle> {
    pub start: Arc<TimerFn<L>>,
    pub cancel: Arc<TimerFn<L>>,
    create_event: Arc<dyn Fn() -> L::Event + Send + Sync>,
}

impl<L: Lifecycle> Timeout<L> {
    /// `start_timer` is the context's method for a one-shot or a periodic timer.
    pub fn new<D: Into<Option<Duration>>>(
        get_duration: impl Fn(&L, &L::Context<'_>) -> D + Send + Sync + 'static,
        create_event: impl Fn() -> L::Event + Send + Sync + 'static,
        start_timer: fn(&mut L::Context<'_>, StateTimeout, Duration, L::Event),
    ) -> Self
    where
        for<'a> L::Context<'a>: Timeouts<L::Event>,
    {
        let create_event = Arc::new(create_event);
        Self {
            create_event: create_event.clone(),
            start: Arc::new(move |data, cx, key| {
                if let Some(duration) = get_duration(data, cx).into()
                    && duration != Duration::MAX
                {
                    start_timer(cx, key, duration, create_event());
                }
            }),
            cancel: Arc::new(|_, cx, key| cx.cancel_timeout(key)),
        }
    }
}

/// A timeout with the scope that declares it and the key that follows from that scope.
pub(crate) struct ScopedTimeout<L: Lifecycle> {
    pub scope: Scope<L::State>,
    pub key: StateTimeout,
    pub timeout: Timeout<L>,
}

/// For each state's index, the timeouts that run in it, outermost first. Empty if the table
/// declares no timeout.
pub(crate) type TimeoutsByState<L> = Box<[Box<[ScopedTimeout<L>]>]>;

impl<L: Lifecycle> Table<L> {
    /// Whether any state or group has a timeout.
    pub fn has_timeouts(&self) -> bool {
        !self.built().definition.timeouts.is_empty()
    }

    /// The timeouts that run while a machine is in `state`, outermost first. A final state has
    /// none. Each timeout's event is constructed, to read its kind.
    pub fn list_timeouts(&self, state: L::State) -> impl Iterator<Item = TimeoutSpec<L>> {
        self.get_timeouts(state).iter().map(|scoped| TimeoutSpec {
            scope: scoped.scope,
            key: scoped.key,
            event: (scoped.timeout.create_event)().kind(),
        })
    }

    /// Requests the timer of `timeout` from `cx`, unless its duration is `None` or
    /// [`Duration::MAX`]. No entry hook runs.
    ///
    /// # Panics
    ///
    /// If this table declares no timeout for `timeout.scope`.
    pub fn start_timeout(&self, timeout: TimeoutSpec<L>, data: &mut L, cx: &mut L::Context<'_>) {
        let timeouts = &self.built().definition.timeouts;
        let Some((_, declared)) = timeouts.iter().find(|(scope, _)| *scope == timeout.scope) else {
            panic!("table `{}` declares no timeout for `{}`", self.name(), timeout.scope);
        };
        (declared.start)(data, cx, timeout.key);
    }

    /// Cancels every timeout that runs in `state`, innermost first. No exit hook runs.
    pub fn cancel_timeouts(&self, state: L::State, data: &mut L, cx: &mut L::Context<'_>) {
        for scoped in self.get_timeouts(state).iter().rev() {
            (scoped.timeout.cancel)(data, cx, scoped.key);
        }
    }

    fn get_timeouts(&self, state: L::State) -> &[ScopedTimeout<L>] {
        self.built().timeouts.get(state.index()).map_or(&[], |timeouts| timeouts)
    }
}
