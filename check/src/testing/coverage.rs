//! Which rows of some tables a run or a search has taken.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sprag_fsm::{EventKind, Lifecycle, Observation, State, Table};

/// The rows of some tables, and whether each was taken. It prints those that never were.
///
/// Clones share their record, across threads too. [`System::cover`](crate::System::cover) fills it
/// from searches, walks and simulations, and any other run can [`observe`](Self::observe) steps.
///
/// ```
/// use sprag_check::Coverage;
/// use sprag_fsm::{Event, Machine, State, table};
///
/// #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, State)]
/// enum Position { Open, Closed }
/// #[derive(Event)]
/// enum Force { Push, Wind }
/// struct Door;
///
/// table! {
///     static DOOR: Table<Door>;
///     name "door";
///     type State = Position;
///     type Event = Force;
///     initial Open;
///     Open + Push | Wind => Closed;
/// }
///
/// let coverage = Coverage::of(&DOOR);
/// let step = Machine::new(&DOOR, Door).handle(Force::Push).unwrap();
/// coverage.note("door", step.row);
/// assert_eq!(coverage.never_taken(), ["door: Open + Wind => Closed"]);
///
/// let step = Machine::new(&DOOR, Door).handle(Force::Wind).unwrap();
/// coverage.note("door", step.row);
/// coverage.assert_complete();
/// ```
#[derive(Clone, Default)]
pub struct Coverage {
    tables: Vec<(&'static str, Arc<[Row]>)>,
}

struct Row {
    text: String,
    /// The names of its state and its event.
    pair: (&'static str, &'static str),
    is_taken: AtomicBool,
}

impl Coverage {
    /// The rows of `table`, none of them taken yet.
    pub fn of<L: Lifecycle>(table: &Table<L>) -> Self {
        Self::default().and(table)
    }

    /// Adds the rows of another table.
    ///
    /// # Panics
    /// If its name is that of an earlier table, since steps name their table.
    #[must_use]
    pub fn and<L: Lifecycle>(mut self, table: &Table<L>) -> Self {
        let name = table.name();
        assert!(self.find_rows(name).is_none(), "two tables are called `{name}`: rename one");
        let rows = table.rows().iter().map(|row| Row {
            text: format!("{name}: {row}"),
            pair: (row.from().name(), row.event().name()),
            is_taken: false.into(),
        });
        self.tables.push((name, rows.collect()));
        self
    }

    /// Records that the row at index `row` of the named table was taken. Other tables are ignored.
    #[inline]
    pub fn note(&self, table: &str, row: usize) {
        let Some(Row { is_taken, .. }) = self.find_rows(table).and_then(|rows| rows.get(row))
        else {
            return;
        };
        // Threads that only read can share the cache line.
        if !is_taken.load(Ordering::Relaxed) {
            is_taken.store(true, Ordering::Relaxed);
        }
    }

    /// Records a step that a simulator, a dispatcher or a context of your own has reported.
    ///
    /// # Panics
    /// If the step is plainly of another table with the same name, such as a derived one.
    #[inline]
    pub fn observe(&self, step: &Observation) {
        let Observation { table, from, event, .. } = *step;
        if let Some(row) = step.row
            && let Some(rows) = self.find_rows(table)
        {
            assert!(
                rows.get(row).is_some_and(|row| row.pair == (from, event)),
                "the coverage is of another table called `{table}`: make it from the one that runs"
            );
            self.note(table, row);
        }
    }

    /// Each row that was never taken, after the name of its table.
    pub fn never_taken(&self) -> Vec<&str> {
        let missed = self.iter_rows().filter(|row| !row.is_taken.load(Ordering::Relaxed));
        missed.map(|row| row.text.as_str()).collect()
    }

    /// For a test.
    ///
    /// # Panics
    /// With the rows that were never taken, if there are any.
    #[track_caller]
    pub fn assert_complete(&self) {
        assert!(self.never_taken().is_empty(), "{self}");
    }

    fn iter_rows(&self) -> impl Iterator<Item = &Row> {
        self.tables.iter().flat_map(|(_, rows)| rows.iter())
    }

    #[inline]
    fn find_rows(&self, table: &str) -> Option<&[Row]> {
        self.tables.iter().find(|(name, _)| *name == table).map(|(_, rows)| &**rows)
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (missed, rows) = (self.never_taken(), self.iter_rows().count());
        writeln!(f, "{} of {rows} rows taken", rows - missed.len())?;
        missed.iter().try_for_each(|row| writeln!(f, "never taken: {row}"))
    }
}
