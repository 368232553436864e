//! What a search or a walk detects, before it has a trace and an entry in the report.

use std::fmt;

use indexmap::IndexMap;
use indexmap::map::Entry;

pub(crate) const NONDETERMINISM: &str = "nondeterminism";
/// The kind of a finding that shows two merged states to behave differently.
pub(crate) const AUDIT: &str = "audit";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Finding(&'static str),
    Example,
    ModelBound,
    DepthBound,
}

/// Distinguishes one result from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SearchResultKey {
    pub class: Class,
    pub location: String,
}

impl SearchResultKey {
    /// Whether a second run along the same path detects it too.
    pub fn is_reproducible(&self) -> bool {
        !matches!(self.class, Class::Finding(NONDETERMINISM | AUDIT) | Class::DepthBound)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SearchResult {
    pub key: SearchResultKey,
    pub detail: String,
}

impl SearchResult {
    pub fn new(class: Class, location: impl Into<String>) -> Self {
        Self { key: SearchResultKey { class, location: location.into() }, detail: String::new() }
    }

    pub fn new_finding(kind: &'static str, location: &str, detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::new(Class::Finding(kind), location) }
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.key.class, Class::Finding(_))
    }
}

impl fmt::Display for SearchResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.key.class {
            Class::Finding(kind) => kind,
            Class::Example => "example",
            Class::ModelBound | Class::DepthBound => "bound",
        };
        f.write_str(&format_heading(kind, &self.key.location, &self.detail))
    }
}

pub(crate) fn format_heading(kind: &str, location: &str, detail: &str) -> String {
    Vec::from_iter([kind, location, detail].into_iter().filter(|it| !it.is_empty())).join(": ")
}

/// A run, as indices into the lists of initial states and of each state's actions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub initial: usize,
    pub choices: Vec<u32>,
    /// The run repeats for ever from this step on.
    pub cycle_start: Option<usize>,
}

/// The step by which a state was first reached.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub parent: u32,
    pub choice: u32,
}

impl Link {
    /// The parent of an initial state, whose `choice` is its index among the initial states.
    pub const NO_PARENT: u32 = u32::MAX;

    pub fn new_initial(index: usize) -> Self {
        Self { parent: Self::NO_PARENT, choice: index as u32 }
    }

    /// Returns the path that ends with this step. `links` has the link of each state.
    pub fn build_path(mut self, links: &[Self]) -> Path {
        let mut choices = Vec::new();
        while self.parent != Self::NO_PARENT {
            choices.push(self.choice);
            self = links[self.parent as usize];
        }
        choices.reverse();
        Path { initial: self.choice as usize, choices, cycle_start: None }
    }
}

/// The distinct results in the order first detected, each with its shortest known path.
#[derive(Default)]
pub(crate) struct SearchResults {
    entries: IndexMap<SearchResultKey, (SearchResult, Path)>,
    has_finding: bool,
}

impl SearchResults {
    pub fn insert(&mut self, result: SearchResult, path: Path) {
        self.has_finding |= result.is_finding();
        match self.entries.entry(result.key.clone()) {
            Entry::Vacant(entry) => drop(entry.insert((result, path))),
            Entry::Occupied(mut entry) if path.choices.len() < entry.get().1.choices.len() => {
                entry.insert((result, path));
            }
            Entry::Occupied(_) => {}
        }
    }

    pub fn contains(&self, key: &SearchResultKey) -> bool {
        self.entries.contains_key(key)
    }

    pub fn get_path(&self, key: &SearchResultKey) -> Option<&Path> {
        self.entries.get(key).map(|(_, path)| path)
    }

    pub fn iter_findings(&self) -> impl Iterator<Item = &(SearchResult, Path)> {
        self.entries.values().filter(|(result, _)| result.is_finding())
    }

    pub fn has_finding(&self) -> bool {
        self.has_finding
    }
}

impl Extend<(SearchResult, Path)> for SearchResults {
    fn extend<I: IntoIterator<Item = (SearchResult, Path)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(result, path)| self.insert(result, path));
    }
}

impl IntoIterator for SearchResults {
    type Item = (SearchResult, Path);
    type IntoIter = indexmap::map::IntoValues<SearchResultKey, Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_values()
    }
}
