//! A set of the three tables.

mod pair;
mod repairs;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use sprag_fsm::{EventKind, KindOf, Lifecycle, State, StateMachineFactory, Table};

pub use pair::{MachineKind, Pair, PairError};
pub use repairs::{REPAIRS, Repair};

use crate::attempt::data::AttemptData;
use crate::cloning::clone_by_fields;
use crate::job::data::JobData;
use crate::task::data::TaskData;
use crate::{attempt, job, task};

/// The tables of the job, the task and the attempt. Clones share them.
///
/// ```
/// use sprag_job::{MachineKind, Tables};
///
/// assert_eq!(Tables::hadoop().rows(MachineKind::Task).len(), 39);
///
/// let before_2016 = Tables::hadoop().without(&["task:KILLED:T_SCHEDULE".parse()?])?;
/// assert_eq!(before_2016.rows(MachineKind::Task).len(), 38);
/// # Ok::<(), sprag_job::PairError>(())
/// ```
pub struct Tables(Arc<Built>);

clone_by_fields!(Tables {  } shared { 0 });

struct Built {
    job: Table<JobData>,
    task: Table<TaskData>,
    attempt: Table<AttemptData>,
}

/// The three tables while they are being changed.
pub(crate) struct Draft {
    pub job: StateMachineFactory<JobData>,
    pub task: StateMachineFactory<TaskData>,
    pub attempt: StateMachineFactory<AttemptData>,
}

/// One row of a table, in Hadoop's names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Row {
    /// The state that it applies in.
    pub from: &'static str,
    /// The event that it takes.
    pub event: &'static str,
    /// The states that it may lead to, sorted.
    pub to: Vec<&'static str>,
    /// The function that it runs.
    pub hook: Option<&'static str>,
}

/// A language that diagrams are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiagramLanguage {
    /// Graphviz's.
    Dot,
    /// Mermaid's.
    Mermaid,
}

impl Tables {
    /// Exactly Hadoop's tables, defects included.
    pub fn hadoop() -> Self {
        static TABLES: LazyLock<Tables> = LazyLock::new(|| Draft::hadoop().build());
        TABLES.clone()
    }

    /// Hadoop's tables with every one of the [`REPAIRS`]. These are the default.
    pub fn repaired() -> Self {
        static TABLES: LazyLock<Tables> = LazyLock::new(|| Tables::with_repairs(REPAIRS));
        TABLES.clone()
    }

    /// Hadoop's tables with only some of the repairs.
    pub(crate) fn with_repairs(repairs: impl IntoIterator<Item = &'static Repair>) -> Self {
        repairs.into_iter().fold(Draft::hadoop(), |draft, repair| repair.apply(draft)).build()
    }

    /// These tables less some rows, whose events become invalid.
    pub fn without(&self, pairs: &[Pair]) -> Result<Self, PairError> {
        if pairs.is_empty() {
            return Ok(self.clone());
        }
        if let Some(&missing) = pairs.iter().find(|&&pair| !self.has_row(pair)) {
            return Err(PairError::NoRow(missing));
        }
        let mut unique = pairs.to_vec();
        unique.sort();
        unique.dedup();
        let of = |machine| unique.iter().filter(move |pair| pair.machine() == machine);
        let draft = Draft {
            job: of(MachineKind::Job).fold(self.job().to_factory(), remove),
            task: of(MachineKind::Task).fold(self.task().to_factory(), remove),
            attempt: of(MachineKind::Attempt).fold(self.attempt().to_factory(), remove),
        };
        Ok(draft.build())
    }

    /// One table's rows, with groups and wildcards expanded, sorted by name.
    pub fn rows(&self, machine: MachineKind) -> Vec<Row> {
        match machine {
            MachineKind::Job => list(self.job()),
            MachineKind::Task => list(self.task()),
            MachineKind::Attempt => list(self.attempt()),
        }
    }

    /// One table as a diagram, with its groups as boxes and without its self-loops.
    pub fn diagram(&self, machine: MachineKind, language: DiagramLanguage) -> String {
        fn draw<L: Lifecycle>(table: &Table<L>, language: DiagramLanguage) -> String {
            match language {
                DiagramLanguage::Dot => table.diagram().dot(),
                DiagramLanguage::Mermaid => table.diagram().mermaid(),
            }
        }
        match machine {
            MachineKind::Job => draw(self.job(), language),
            MachineKind::Task => draw(self.task(), language),
            MachineKind::Attempt => draw(self.attempt(), language),
        }
    }

    fn has_row(&self, pair: Pair) -> bool {
        let rows = self.rows(pair.machine());
        rows.iter().any(|row| (row.from, row.event) == (pair.state(), pair.event()))
    }

    pub(crate) fn job(&self) -> &Table<JobData> {
        &self.0.job
    }

    pub(crate) fn task(&self) -> &Table<TaskData> {
        &self.0.task
    }

    pub(crate) fn attempt(&self) -> &Table<AttemptData> {
        &self.0.attempt
    }
}

impl Draft {
    pub fn hadoop() -> Self {
        Self {
            job: job::table::HADOOP.to_factory(),
            task: task::table::HADOOP.to_factory(),
            attempt: attempt::table::HADOOP.to_factory(),
        }
    }

    pub fn build(self) -> Tables {
        fn build<L: Lifecycle>(factory: StateMachineFactory<L>) -> Table<L> {
            // Removing a row may cut a state off.
            factory.allow_unreachable().build().expect("each change fits the rows that are there")
        }
        Tables(Arc::new(Built {
            job: build(self.job),
            task: build(self.task),
            attempt: build(self.attempt),
        }))
    }
}

fn remove<L: Lifecycle>(factory: StateMachineFactory<L>, pair: &Pair) -> StateMachineFactory<L> {
    factory.remove(L::State::from_name(pair.state()), KindOf::<L>::from_name(pair.event()))
}

fn list<L: Lifecycle>(table: &Table<L>) -> Vec<Row> {
    let describe = |row: &sprag_fsm::Row<L>| {
        let mut to: Vec<_> = row.targets().iter().map(|state| state.name()).collect();
        to.sort();
        Row { from: row.from().name(), event: row.event().name(), to, hook: row.hook() }
    };
    let mut rows: Vec<_> = table.rows().iter().map(describe).collect();
    rows.sort();
    rows
}

impl Default for Tables {
    fn default() -> Self {
        Self::repaired()
    }
}

impl PartialEq for Tables {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.job().rows() == other.job().rows()
                && self.task().rows() == other.task().rows()
                && self.attempt().rows() == other.attempt().rows()
    }
}

impl Eq for Tables {}

/// Adds nothing: jobs that are hashed together run the same tables.
impl Hash for Tables {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tables").finish_non_exhaustive()
    }
}
