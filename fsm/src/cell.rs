//! The rows of a table in the form that a step runs.
//!
//! The one branch that a processor cannot predict is which row comes next. So a step makes a
//! single indirect call that covers guards and hook, whatever the kind of row, and asks what kind
//! it was only afterwards. The call's result fits in two registers; anything larger, such as an
//! error, is left in a slot that the usual step never reads.

use alloc::boxed::Box;
use alloc::sync::Arc;
use core::ops::Range;

use crate::hook::{ContextOf, GuardFn, HookFn};
use crate::table::positions;
use crate::{Action, EventKind, KindOf, Lifecycle, Row, State};

/// A row's guard and hook as one function. The macro compiles one for each of its lines.
pub type Code<L> = fn(
    &mut L,
    &mut ContextOf<'_, L>,
    <L as Lifecycle>::Event,
    &Cell<L>,
    &mut Option<Halt<L>>,
) -> RowResult<L>;

/// The row that was run last, and the target that it chose.
pub type RowResult<L> = (RowIndex, <L as Lifecycle>::State);

/// A row's position, and whether setting the state is all that is left to do.
#[derive(Clone, Copy)]
pub struct RowIndex(u32);

impl RowIndex {
    const INDIRECT: u32 = 1 << 31;

    #[inline]
    fn new(row: usize, is_direct: bool) -> Self {
        Self(row as u32 | if is_direct { 0 } else { Self::INDIRECT })
    }

    #[inline]
    pub(crate) fn row(self) -> usize {
        (self.0 & !Self::INDIRECT) as usize
    }

    #[inline]
    pub(crate) fn is_direct(self) -> bool {
        self.0 & Self::INDIRECT == 0
    }
}

/// Why a row has no target to give.
pub enum Halt<L: Lifecycle> {
    /// No guard held, or there is no row.
    Refused(L::Event),
    /// The row defers the event.
    Deferred(L::Event),
    /// The hook failed.
    Failed(L::Error),
}

/// The first cell of each pair of state and event.
pub(crate) struct Cells<L: Lifecycle> {
    all: Box<[Cell<L>]>,
    /// A copy of the code pointers of a small table. It saves one dependent load, which is about 8%
    /// of a step whose row is predictable.
    near_code: [Code<L>; NEAR],
}

/// A small processor gains nothing, and cannot spare the memory.
const NEAR: usize = if cfg!(target_pointer_width = "64") { 512 } else { 0 };

impl<L: Lifecycle> Cells<L> {
    /// The cells of one state, padded so that finding one takes a shift and no multiplication.
    const STRIDE: usize = KindOf::<L>::ALL.len().next_power_of_two();
    const COUNT: usize = L::State::ALL.len() * Self::STRIDE;

    /// `may_defer` says whether a change of state can release deferred events.
    pub fn new(rows: &[Row<L>], may_defer: bool) -> Self {
        let cell = |index| {
            let state = L::State::ALL[index / Self::STRIDE];
            let event = KindOf::<L>::ALL.get(index % Self::STRIDE);
            let positions = event.map_or(0..0, |&event| positions(rows, state, event));
            Cell::new(state, rows, positions, may_defer)
        };
        let all: Box<[_]> = (0..Self::COUNT).map(cell).collect();
        let near_code = core::array::from_fn(|index| all.get(index).unwrap_or(&all[0]).code);
        Self { all, near_code }
    }

    #[inline]
    pub fn get(&self, state: L::State, event: KindOf<L>) -> (Code<L>, &Cell<L>) {
        let index = state.index() * Self::STRIDE + event.index();
        let cell = &self.all[index];
        (if Self::COUNT <= NEAR { self.near_code[index] } else { cell.code }, cell)
    }
}

/// One of a pair's rows, which leads to the rest. A pair that has no row has a cell that refuses.
pub struct Cell<L: Lifecycle> {
    code: Code<L>,
    next: Option<Box<Cell<L>>>,
    details: Option<Box<Details<L>>>,
    /// Direct if all of the row's targets are.
    row_index: RowIndex,
    from: L::State,
}

/// What a compiled row with one target never reads.
struct Details<L: Lifecycle> {
    /// A bit for each direct target among the first 64 states.
    direct_targets: u64,
    default_target: L::State,
    defers: bool,
    /// Whether this row and the rest of its pair defer every event, whatever their guards return.
    always_defers: bool,
    guard: Option<Arc<GuardFn<L>>>,
    hook: Option<Arc<HookFn<L>>>,
}

impl<L: Lifecycle> Cell<L> {
    /// The chain of cells for the rows at `positions`, which all belong to one pair.
    fn new(from: L::State, rows: &[Row<L>], mut positions: Range<usize>, may_defer: bool) -> Self {
        let Some(position) = positions.next() else {
            let row_index = RowIndex::new(0, false);
            return Self { code: interpret, next: None, details: None, row_index, from };
        };
        let row = &rows[position];
        let is_direct = |to: &L::State| {
            row.find_hooks(*to).is_some_and(|hooks| hooks.is_empty()) && !(may_defer && *to != from)
        };
        let next =
            (!positions.is_empty()).then(|| Box::new(Self::new(from, rows, positions, may_defer)));
        let defers = row.action() == Action::Defer;
        let details = Details {
            direct_targets: row.targets().iter().copied().filter(is_direct).map(bit).sum(),
            default_target: if let [only] = *row.targets() { only } else { from },
            defers,
            always_defers: defers
                && next.as_deref().map_or(row.guard().is_none(), Self::always_defers),
            guard: row.behaviour.guard.clone(),
            hook: row.behaviour.hook.clone(),
        };
        Self {
            code: row.behaviour.compiled.unwrap_or(interpret),
            next,
            details: Some(Box::new(details)),
            row_index: RowIndex::new(position, row.targets().iter().all(is_direct)),
            from,
        }
    }

    pub(crate) fn always_defers(&self) -> bool {
        self.details.as_ref().is_some_and(|details| details.always_defers)
    }

    /// Ends the row's code with a target that the row is known to declare.
    #[inline]
    pub fn go(&self, target: L::State) -> RowResult<L> {
        (self.row_index, target)
    }

    /// Ends the code of a row that is known to declare `stay`.
    #[inline]
    pub fn stay(&self) -> RowResult<L> {
        self.go(self.from)
    }

    /// Ends the row's code with whatever its hook chose.
    #[inline]
    pub fn choose(&self, chosen: Option<L::State>) -> RowResult<L> {
        let Some(details) = &self.details else { return self.stay() };
        let target = chosen.unwrap_or(details.default_target);
        (RowIndex::new(self.row_index.row(), details.direct_targets & bit(target) != 0), target)
    }

    /// Hands the event to the pair's next row, because this one's guard did not hold.
    #[inline]
    pub fn refuse(
        &self,
        data: &mut L,
        cx: &mut ContextOf<'_, L>,
        event: L::Event,
        slot: &mut Option<Halt<L>>,
    ) -> RowResult<L> {
        match &self.next {
            Some(next) => (next.code)(data, cx, event, next, slot),
            None => self.halt(Halt::Refused(event), slot),
        }
    }

    /// Ends the row's code without a target.
    #[cold]
    pub fn halt(&self, halt: Halt<L>, slot: &mut Option<Halt<L>>) -> RowResult<L> {
        *slot = Some(halt);
        (RowIndex::new(self.row_index.row(), false), self.from)
    }
}

#[inline]
fn bit(state: impl State) -> u64 {
    if state.index() < 64 { 1 << state.index() } else { 0 }
}

/// The [`Code`] of a row whose guard and hook are closures, or absent.
fn interpret<L: Lifecycle>(
    data: &mut L,
    cx: &mut ContextOf<'_, L>,
    event: L::Event,
    cell: &Cell<L>,
    slot: &mut Option<Halt<L>>,
) -> RowResult<L> {
    let holds = |row: &&Details<L>| row.guard.as_ref().is_none_or(|guard| guard(data, cx, &event));
    let Some(row) = cell.details.as_deref().filter(holds) else {
        return cell.refuse(data, cx, event, slot);
    };
    if row.defers {
        return cell.halt(Halt::Deferred(event), slot);
    }
    match row.hook.as_ref().map_or(Ok(None), |hook| hook(data, cx, event)) {
        Ok(chosen) => cell.choose(chosen),
        Err(error) => cell.halt(Halt::Failed(error), slot),
    }
}
