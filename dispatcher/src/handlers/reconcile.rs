//! Adapting restored machines and their timeouts to a table that may have been edited.

use sprag_fsm::{Action, Lifecycle, Row, Scope, State, Table, TimeoutSpec};

use crate::schema::get_scope_name;
use crate::snapshot::IndexedTimer;
use crate::{Effect, Outbox, PendingTimer, RestoredTimers, TableSchema};

/// A timeout of the current table, and what the snapshot knows of it.
struct TimeoutPlan<L: Lifecycle> {
    timeout: TimeoutSpec<L>,
    /// The level of its key in the snapshot, if the old table may have had it.
    stored_level: Option<u32>,
    /// Whether to start it if it is not pending. Otherwise it has already fired or was disabled.
    is_new: bool,
}

struct StatePlan<L: Lifecycle> {
    /// Whether an edit has removed all of the state's rows.
    is_orphaned: bool,
    timeouts: Vec<TimeoutPlan<L>>,
}

/// What to do with a restored machine in each state.
pub(super) struct RestorePlan<L: Lifecycle> {
    table_name: &'static str,
    /// By the index of the state.
    states: Vec<StatePlan<L>>,
}

impl<L: Lifecycle> RestorePlan<L> {
    pub fn new(table: &Table<L>, stored: &TableSchema) -> Self {
        let all_timeouts = table.states().iter().flat_map(|&state| table.list_timeouts(state));
        let scope_names = Vec::from_iter(all_timeouts.map(|it| get_scope_name(it.scope)));
        let unreachable_states = table.unreachable_states();
        let plan_state = |&state: &L::State| {
            let stored_state = stored.states.get(state.name());
            let plan_timeout = |timeout: TimeoutSpec<L>| {
                let (name, level) = (get_scope_name(timeout.scope), timeout.key.level());
                let Some(stored_timeouts) = stored_state.map(|it| &it.timeouts) else {
                    let is_new = is_always_pending(table, timeout);
                    return TimeoutPlan { timeout, stored_level: Some(level), is_new };
                };
                let same_scope = stored_timeouts.iter().find(|it| it.0 == name);
                let is_renamed =
                    |it: &&(String, u32)| it.1 == level && !scope_names.contains(&&*it.0);
                let stored_timeout = same_scope.or_else(|| stored_timeouts.iter().find(is_renamed));
                // A migration may have moved the machine to this state.
                let is_migrated =
                    stored.version != table.version() && is_always_pending(table, timeout);
                let stored_level = stored_timeout.map(|it| it.1);
                TimeoutPlan { timeout, stored_level, is_new: stored_level.is_none() || is_migrated }
            };
            let had_rows =
                stored_state.map_or(unreachable_states.contains(&state), |it| it.has_rows);
            StatePlan {
                is_orphaned: had_rows
                    && !table.is_final(state)
                    && table.accepted(state).next().is_none(),
                timeouts: table.list_timeouts(state).map(plan_timeout).collect(),
            }
        };
        Self { table_name: table.name(), states: table.states().iter().map(plan_state).collect() }
    }

    /// Takes this table's stored timeouts, each with its level. `states` are those of its machines.
    pub fn claim_timeouts<T, E>(
        &self,
        stored: &TableSchema,
        mut states: impl Iterator<Item = L::State>,
        timers: &mut RestoredTimers<T, E>,
    ) -> Vec<(u32, IndexedTimer<T, E>)> {
        // A table without timeouts may share its name with one that has some.
        if self.states.iter().all(|state| state.timeouts.is_empty()) {
            return Vec::new();
        }
        let claimed = timers.claim_timeouts(&stored.name);
        timers.has_unmatched_table |= claimed.is_empty()
            && states.any(|state| !self.states[state.index()].timeouts.is_empty());
        claimed
    }

    /// Appends to `kept` the timeouts that a machine in `state` should have. `take_stored` takes
    /// its stored timeout of a level, and `request` asks the current table for one.
    pub fn reconcile_machine<T, E>(
        &self,
        state: L::State,
        kept: &mut Vec<IndexedTimer<T, E>>,
        mut take_stored: impl FnMut(u32) -> Option<IndexedTimer<T, E>>,
        mut request: impl FnMut(TimeoutSpec<L>) -> Option<PendingTimer<T, E>>,
    ) -> Result<(), String> {
        let StatePlan { is_orphaned, timeouts } = &self.states[state.index()];
        if *is_orphaned {
            return Err(format!(
                "a machine is in the state `{}`, for which the table `{}` no longer has rows: keep \
                 the rows, or change its state with `Migrations::migrate`",
                state.name(),
                self.table_name
            ));
        }
        for &TimeoutPlan { timeout, stored_level, is_new } in timeouts {
            kept.extend(match (stored_level.and_then(&mut take_stored), request(timeout)) {
                (Some((index, stored)), Some(requested)) => {
                    Some((index, PendingTimer { due: stored.due, ..requested }))
                }
                // The duration depends on data that has changed since the timer started.
                (Some(stored), None) => Some(stored),
                (None, requested) => requested
                    .filter(|timer| is_new || timer.period.is_some())
                    .map(|timer| (usize::MAX, timer)),
            });
        }
        Ok(())
    }
}

/// Takes the timer that a table has requested in `out`, if any.
pub(super) fn take_requested_timer<E, C, T>(
    out: &mut Outbox<E, C, T>,
) -> Option<PendingTimer<T, E>> {
    let now = out.now();
    let (key, after, event, period) = match out.drain_effects().next()? {
        Effect::StartTimer { key, after, event } => (key, after, event, None),
        Effect::StartPeriodicTimer { key, after, event, period } => {
            (key, after, event, Some(period))
        }
        _ => return None,
    };
    Some(PendingTimer { key, due: now.saturating_add(after), event, period })
}

/// Whether no machine can remain in the scope of `timeout` after it fires, without restarting it.
/// A machine that lacks such a timer was saved before the timeout was added.
fn is_always_pending<L: Lifecycle>(table: &Table<L>, timeout: TimeoutSpec<L>) -> bool {
    let runs_in = |state| table.list_timeouts(state).any(|it| it.scope == timeout.scope);
    let restarts_or_ends = |row: &Row<L>| {
        let is_state = matches!(timeout.scope, Scope::State(_));
        row.action() == Action::Transition
            && !row.stays()
            && (is_state || !row.targets().iter().copied().any(runs_in))
    };
    table.states().iter().copied().filter(|&state| runs_in(state)).all(|state| {
        let rows = table.rows_for(state, timeout.event);
        rows.last().is_some_and(|row| row.guard().is_none()) && rows.iter().all(restarts_or_ends)
    })
}
