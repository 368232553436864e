//! The possible orders of timer deadlines, when any amount of time may pass between two steps.
//!
//! The time of a delivery is unknown, and so is the deadline of a timer that it starts. What is
//! known is a bound on the difference between any two deadlines, and between each and the present.
//! This is a *zone* of a timed automaton, kept as a difference bound matrix. The timers of one
//! delivery have fixed distances, so they share a variable.

use std::time::Duration;

/// A signed time span in nanoseconds.
pub(super) type Span = i128;
/// An upper bound on a span: twice its nanoseconds, plus one if the span may equal it.
type Limit = i128;

const AT_MOST_ZERO: Limit = 1;
const BELOW_ZERO: Limit = 0;
const UNBOUNDED: Limit = Limit::MAX;
const NOW: Instant = Instant { variable: 0, offset: 0 };

pub(super) fn convert_to_span(duration: Duration) -> Span {
    duration.as_nanos() as Span
}

fn add_limits(left: Limit, right: Limit) -> Limit {
    if left == UNBOUNDED || right == UNBOUNDED {
        UNBOUNDED
    } else {
        left + right - ((left | right) & 1)
    }
}

fn add_span(limit: Limit, span: Span) -> Limit {
    add_limits(limit, 2 * span + AT_MOST_ZERO)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Instant {
    variable: usize,
    offset: Span,
}

impl Instant {
    fn add_offset(self, span: Span) -> Self {
        Self { offset: self.offset + span, ..self }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Zone {
    /// In the order that the timers were started, which decides between equal deadlines.
    deadlines: Vec<Instant>,
    /// Row `a`, column `b` bounds `a - b`, as tightly as possible. It is empty without deadlines.
    limits: Vec<Limit>,
}

impl Zone {
    /// Adds a deadline at each of `delays` from now.
    pub fn push_deadlines(&mut self, delays: impl ExactSizeIterator<Item = Span>) {
        if delays.len() > 0 {
            let variable = self.push_variable(NOW);
            self.deadlines.extend(delays.map(|offset| Instant { variable, offset }));
        }
    }

    /// Adds a deadline one `period` after the one at `index`.
    pub fn push_next_period(&mut self, index: usize, period: Span) {
        let variable = self.push_variable(self.deadlines[index]);
        self.deadlines.push(Instant { variable, offset: period });
    }

    pub fn shift_deadline(&mut self, index: usize, span: Span) {
        self.deadlines[index].offset += span;
    }

    pub fn remove_deadline(&mut self, index: usize) {
        self.deadlines.remove(index);
    }

    /// Whether the deadline at `index` has passed in every timing.
    pub fn is_due(&self, index: usize) -> bool {
        self.get_limit(self.deadlines[index], NOW) <= AT_MOST_ZERO
    }

    /// Whether in some timing the deadline at `index` has passed, and precedes those of `other_indices`.
    pub fn can_fire(&self, index: usize, other_indices: impl Iterator<Item = usize>) -> bool {
        let deadline = self.deadlines[index];
        let mut conditions = self.list_firing_conditions(index, other_indices);
        conditions.all(|(other, limit)| {
            add_limits(limit, self.get_limit(other, deadline)) >= AT_MOST_ZERO
        })
    }

    /// Keeps only the timings that [`can_fire`](Self::can_fire) looks for.
    pub fn assume_firing(&mut self, index: usize, other_indices: impl Iterator<Item = usize>) {
        let conditions = Vec::from_iter(self.list_firing_conditions(index, other_indices));
        self.add_constraints(self.deadlines[index], conditions);
    }

    /// Moves the present forward by exactly `span`.
    pub fn advance_time(&mut self, span: Span) {
        self.shift_variable(NOW.variable, span);
    }

    /// Lets any time pass, but for each `(index, lag)` at most `lag` beyond that deadline.
    pub fn apply_delay(&mut self, max_lags: impl Iterator<Item = (usize, Span)>) {
        if !self.deadlines.is_empty() {
            let size = self.get_size();
            self.limits[1..size].fill(UNBOUNDED);
            let conditions =
                max_lags.map(|(index, lag)| (self.deadlines[index].add_offset(lag), AT_MOST_ZERO));
            self.add_constraints(NOW, conditions.collect());
        }
    }

    /// Forgets by how much more than `span` one variable precedes another, so that the number of
    /// zones is finite even if a timer stays overdue for ever.
    pub fn widen_limits(&mut self, span: Span) {
        self.limits.iter_mut().for_each(|limit| *limit = (*limit).max(-2 * span));
    }

    /// Removes unused variables, and moves each of the others to its first deadline, so that zones
    /// with the same timings are equal.
    pub fn normalize(&mut self) {
        let size = self.get_size();
        let mut first_offsets = vec![None; size];
        for Instant { variable, offset } in &self.deadlines {
            first_offsets[*variable].get_or_insert(*offset);
        }
        for (variable, offset) in first_offsets.iter().enumerate() {
            self.shift_variable(variable, offset.unwrap_or(0));
        }
        let is_used =
            |variable: usize| variable == NOW.variable || first_offsets[variable].is_some();
        for Instant { variable, offset } in &mut self.deadlines {
            *offset -= first_offsets[*variable].unwrap_or(0);
            *variable = (0..*variable).filter(|&earlier| is_used(earlier)).count();
        }
        let (mut cells, has_deadlines) = (list_cells(size), !self.deadlines.is_empty());
        self.limits.retain(|_| {
            cells.next().is_some_and(|(a, b)| has_deadlines && is_used(a) && is_used(b))
        });
    }

    /// Returns the bounds on `deadline - other` under which the deadline at `index` fires.
    fn list_firing_conditions(
        &self,
        index: usize,
        other_indices: impl Iterator<Item = usize>,
    ) -> impl Iterator<Item = (Instant, Limit)> {
        let get_condition = move |other| {
            (self.deadlines[other], if other < index { BELOW_ZERO } else { AT_MOST_ZERO })
        };
        other_indices.map(get_condition).chain([(NOW, AT_MOST_ZERO)])
    }

    /// Adds a bound on `source - other` for each of `conditions`.
    fn add_constraints(&mut self, source: Instant, conditions: Vec<(Instant, Limit)>) {
        let size = self.get_size();
        let get_origin = |variable| Instant { variable, offset: 0 };
        let bound_source = |column| {
            let paths = conditions.iter().map(|&(other, limit)| {
                add_limits(limit, self.get_limit(other, get_origin(column)))
            });
            paths.fold(UNBOUNDED, Limit::min)
        };
        let from_source = Vec::from_iter((0..size).map(bound_source));
        for (a, b) in list_cells(size) {
            let through_source = add_limits(self.get_limit(get_origin(a), source), from_source[b]);
            self.limits[a * size + b] = self.limits[a * size + b].min(through_source);
        }
    }

    /// Adds a variable that equals `value`, and returns its index.
    fn push_variable(&mut self, value: Instant) -> usize {
        let new = self.get_size().max(1);
        let select =
            |variable| if variable == new { value } else { Instant { variable, offset: 0 } };
        let compute_limit = |(a, b)| {
            if self.limits.is_empty() { AT_MOST_ZERO } else { self.get_limit(select(a), select(b)) }
        };
        self.limits = list_cells(new + 1).map(compute_limit).collect();
        new
    }

    fn shift_variable(&mut self, variable: usize, span: Span) {
        let size = self.get_size();
        for other in (0..size).filter(|&other| other != variable && span != 0) {
            let (row_cell, column_cell) = (variable * size + other, other * size + variable);
            self.limits[row_cell] = add_span(self.limits[row_cell], span);
            self.limits[column_cell] = add_span(self.limits[column_cell], -span);
        }
    }

    fn get_size(&self) -> usize {
        self.limits.len().isqrt()
    }

    /// Returns the bound on `a - b`.
    fn get_limit(&self, a: Instant, b: Instant) -> Limit {
        add_span(self.limits[a.variable * self.get_size() + b.variable], a.offset - b.offset)
    }
}

fn list_cells(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(move |a| (0..size).map(move |b| (a, b)))
}
