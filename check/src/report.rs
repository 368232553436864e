//! What a check found, and how far it got.

use std::fmt::{self, Display};
use std::time::Duration;

use crate::property::FaultCoverage;
use crate::result::{Class, NONDETERMINISM, Path, SearchResult, format_heading};
use crate::run::Run;
use crate::{Checker, Model, Trace};

/// The result of a search, of walks or of a replay. It prints as a summary, its assumptions, and
/// every finding with the states along its trace.
#[must_use = "call `assert_passed`, or look at the verdict"]
#[non_exhaustive]
pub struct Report<M: Model> {
    /// What is wrong.
    pub findings: Vec<Finding<M>>,
    /// Where the check stopped short.
    pub bounds: Vec<BoundHit<M>>,
    /// A run for each *sometimes* that came true.
    pub examples: Vec<Example<M>>,
    /// How much was explored.
    pub explored: Progress,
    /// What the verdict assumes of the real system.
    pub assumptions: Vec<String>,
    /// The faults that were enabled, and that no explored step injected.
    pub unfired_faults: Vec<String>,
    /// The number of walks taken because a search hit a limit.
    pub fallback_walk_count: u64,
    /// Why a [decomposition](Checker::decompose) was not used, if it was not.
    pub notes: Vec<String>,
    /// Whether states were compared with `==`.
    pub(crate) is_exact: bool,
}

/// The answer of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// Every reachable state was searched, and nothing is wrong.
    Passed,
    /// There is a finding.
    Failed,
    /// Nothing was found, but a bound was hit.
    Incomplete,
}

/// Something that is wrong. It prints with the steps of its trace, and with `{:#}` also with the
/// changes of state.
#[non_exhaustive]
pub struct Finding<M: Model> {
    /// `always`, `sometimes`, `eventually`, `deadlock`, `panic`, `nondeterminism`, `audit`, or a kind
    /// of the model's, such as `invalid`.
    pub kind: &'static str,
    /// The name of the property, the line that panicked, or the location that the model gave.
    pub place: String,
    /// An explanation, which may be empty.
    pub detail: String,
    /// The run that shows it. Only a *sometimes* that never came true has none.
    pub trace: Option<Trace<M>>,
}

/// A reason why a check did not see every run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bound {
    /// A path could go on after this many steps.
    Depth(usize),
    /// There are more states than this.
    States(usize),
    /// This much time had passed.
    Time(Duration),
    /// The process would have needed more bytes than this.
    Memory(u64),
    /// The model gave this name to a [`Halt::bound`](crate::Halt::bound), or as a
    /// [`Model::omission`].
    Model(String),
    /// Only this many walks were taken. A replay is one walk.
    Walks(u64),
}

/// A [`Bound`] that was hit.
#[non_exhaustive]
pub struct BoundHit<M: Model> {
    /// Which one.
    pub bound: Bound,
    /// A run that hits it, for the depth and for a bound of the model's.
    pub trace: Option<Trace<M>>,
}

/// A *sometimes* that came true.
#[non_exhaustive]
pub struct Example<M: Model> {
    /// The name of the property.
    pub name: String,
    /// A run that makes it true.
    pub trace: Trace<M>,
}

/// How much has been explored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Distinct states in a search. Walks count a state at each visit.
    pub states: u64,
    /// Actions taken.
    pub steps: u64,
    /// The steps from the start to the deepest state that was checked.
    pub depth: usize,
    /// States that a search has found and not yet expanded: the size of its frontier.
    pub waiting: u64,
    /// Walks taken; none in a search.
    pub walks: u64,
    /// The time since the start.
    pub elapsed: Duration,
}

impl Progress {
    pub(crate) fn record_walk(&mut self, steps: usize) {
        self.walks += 1;
        self.states += steps as u64 + 1;
        self.steps += steps as u64;
        self.depth = self.depth.max(steps);
    }
}

impl<M: Model> Report<M> {
    /// Failed if there is a finding, else incomplete if a bound was hit, else passed.
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), self.bounds.is_empty()) {
            (false, _) => Verdict::Failed,
            (true, false) => Verdict::Incomplete,
            (true, true) => Verdict::Passed,
        }
    }

    /// The chance that a search took two states for one, if their 64-bit fingerprints are uniform.
    pub fn collision_chance(&self) -> f64 {
        let uses_fingerprints = self.explored.walks == 0 && !self.is_exact;
        let stored = if uses_fingerprints { self.explored.states as f64 } else { 0.0 };
        -(-stored * stored / 2f64.powi(65)).exp_m1()
    }

    /// For a test of a search.
    ///
    /// # Panics
    /// With the whole report, unless the verdict is [`Verdict::Passed`].
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.verdict() == Verdict::Passed, "{self}");
    }

    /// For a test of walks or of a replay, which never pass.
    ///
    /// # Panics
    /// With the whole report, if there is a finding.
    #[track_caller]
    pub fn assert_no_findings(&self) {
        assert!(self.findings.is_empty(), "{self}");
    }

    pub(crate) fn new(
        checker: &Checker<M>,
        explored: Progress,
        faults: &FaultCoverage,
        bounds: impl IntoIterator<Item = Bound>,
    ) -> Self {
        let mut assumptions = checker.model.list_assumptions();
        if !checker.liveness.is_empty() {
            assumptions.push("runs are fair to every actor that has to step".to_owned());
        }
        Self {
            findings: Vec::new(),
            bounds: bounds.into_iter().map(|bound| BoundHit { bound, trace: None }).collect(),
            examples: Vec::new(),
            explored,
            assumptions,
            unfired_faults: faults.list_unfired(&checker.model),
            fallback_walk_count: 0,
            notes: Vec::new(),
            is_exact: checker.equality.is_some(),
        }
    }

    /// Adds `result` with its trace. A finding must first be reproduced along `path`.
    pub(crate) fn add_result(
        &mut self,
        checker: &Checker<M>,
        result: SearchResult,
        path: &Path,
        max_depth: usize,
    ) {
        let (SearchResult { key, mut detail }, path) = reproduce_finding(checker, result, path);
        let (trace, location) = (Trace::from_path(&checker.model, &path), key.location);
        match key.class {
            Class::Finding(NONDETERMINISM) if self.has_kind(NONDETERMINISM) => {}
            Class::Finding(kind) => {
                if matches!(kind, "deadlock" | "eventually") {
                    detail = checker.model.describe_unfinished(&trace.last);
                }
                self.findings.push(Finding { kind, place: location, detail, trace: Some(trace) });
            }
            Class::Example => self.examples.push(Example { name: location, trace }),
            Class::ModelBound => {
                self.bounds.push(BoundHit { bound: Bound::Model(location), trace: Some(trace) });
            }
            Class::DepthBound => {
                self.bounds.push(BoundHit { bound: Bound::Depth(max_depth), trace: Some(trace) });
            }
        }
    }

    fn has_kind(&self, kind: &str) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }
}

/// Returns the finding as a second run along `path` detects it, or else a nondeterminism finding.
fn reproduce_finding<M: Model>(
    checker: &Checker<M>,
    result: SearchResult,
    path: &Path,
) -> (SearchResult, Path) {
    if !(result.is_finding() && result.key.is_reproducible()) {
        return (result, path.clone());
    }
    if let Some(path) = Run::from_path(checker, path).results.get_path(&result.key) {
        return (result, path.clone());
    }
    let detail = format!(
        "these steps gave the finding `{result}` once, but not again; look for shared \
         data, or a field that `Hash` omits"
    );
    (SearchResult::new_finding(NONDETERMINISM, "", detail), path.clone())
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Incomplete => "incomplete",
        })
    }
}

impl Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Depth(steps) => write!(f, "the depth limit of {steps} steps"),
            Self::States(states) => write!(f, "the limit of {states} states"),
            Self::Time(time) => write!(f, "the time limit of {time:?}"),
            Self::Memory(bytes) => write!(f, "the memory limit of {} MiB", bytes >> 20),
            Self::Model(name) => write!(f, "the model's bound on {name}"),
            Self::Walks(walks) => write!(f, "the limit of {walks} walks"),
        }
    }
}

impl<M: Model> Display for Finding<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", format_heading(self.kind, &self.place, &self.detail))?;
        self.trace.iter().try_for_each(|trace| trace.fmt(f))
    }
}

impl<M: Model> Display for Report<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Progress { states, steps, depth, walks, .. } = self.explored;
        write!(f, "{}: ", self.verdict())?;
        if walks > 0 {
            writeln!(f, "{walks} walks, {steps} steps, depth {depth}")?;
        } else {
            write!(f, "{states} states, {steps} steps, depth {depth}, ")?;
            match self.is_exact {
                true => writeln!(f, "states compared exactly")?,
                false => writeln!(
                    f,
                    "chance of a fingerprint collision {:.0e}",
                    self.collision_chance()
                )?,
            }
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        self.bounds.iter().try_for_each(|hit| writeln!(f, "stopped at {}", hit.bound))?;
        if self.fallback_walk_count > 0 {
            writeln!(f, "then took {} walks", self.fallback_walk_count)?;
        }
        self.assumptions.iter().try_for_each(|it| writeln!(f, "assumes: {it}"))?;
        self.unfired_faults.iter().try_for_each(|it| writeln!(f, "fault never fired: {it}"))?;
        self.findings.iter().try_for_each(|finding| write!(f, "\n{finding:#}"))
    }
}

impl<M: Model> fmt::Debug for Report<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
