//! The names that we know: declared keys, their old names, and misspellings of either.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Declaration, keys};

/// Hadoop's defaults for keys that we do not read, which `${...}` can still refer to.
const UNREAD_DEFAULTS: [(&str, &str); 1] = [("fs.defaultFS", "file:///")];

/// Keys of Hadoop's that we do not read, and that are spelt almost like one that we do.
const LOOKALIKES: &[&str] = &["mapreduce.job.tags", "yarn.scheduler.maximum-allocation-mb"];

/// A name this many edits from a known one, or fewer, is taken for a misspelling of it.
const MAX_EDITS: usize = 2;

/// Old names and their current ones, as of Hadoop 3.5.0.
static RENAMED: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("old_names.tsv").lines().filter_map(|line| line.split_once('\t')).collect()
});

static DECLARED: LazyLock<HashMap<&str, &Declaration>> =
    LazyLock::new(|| declarations().map(|declared| (declared.name, declared)).collect());

/// The current and old names of the keys that we read.
static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| {
    declarations().flat_map(|key| old_names(key.name).chain([key.name])).collect()
});

/// The name that Hadoop now gives a key. Any name but an old one comes back as it is.
///
/// ```
/// # use sprag_job::settings::current_name;
/// assert_eq!(current_name("mapred.reduce.tasks"), "mapreduce.job.reduces");
/// ```
pub fn current_name(name: &str) -> &str {
    RENAMED.get(name).copied().unwrap_or(name)
}

/// The names that a key used to have.
///
/// ```
/// # use sprag_job::settings::old_names;
/// assert!(old_names("mapreduce.map.input.file").eq(["map.input.file"]));
/// ```
pub fn old_names(current: &str) -> impl Iterator<Item = &'static str> {
    RENAMED.iter().filter(move |&(_, &name)| name == current).map(|(&old, _)| old)
}

/// Every key that sprag reads.
pub fn declarations() -> impl Iterator<Item = &'static Declaration> {
    keys::DECLARED_BY_PART.into_iter().flatten()
}

/// The key of this name, old or current, if sprag reads it.
pub fn declaration(name: &str) -> Option<&'static Declaration> {
    DECLARED.get(current_name(name)).copied()
}

/// The key that `name` misspells, if it is no key of Hadoop's but is close to one that we read.
///
/// ```
/// # use sprag_job::settings::near_miss;
/// assert_eq!(near_miss("mapreduce.job.reducers"), Some("mapreduce.job.reduces"));
/// assert_eq!(near_miss("mapreduce.job.reduces"), None);
/// assert_eq!(near_miss("my.own.key"), None);
/// ```
pub fn near_miss(name: &str) -> Option<&'static str> {
    if is_hadoops(key_of(name)) {
        return None;
    }
    closest(name, KNOWN.iter().copied(), MAX_EDITS)
}

/// The candidate that is the fewest edits from `word`, ignoring case, if any is within `max_edits`.
pub(super) fn closest(
    word: &str,
    candidates: impl IntoIterator<Item = &'static str>,
    max_edits: usize,
) -> Option<&'static str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(length) <= max_edits)
        .filter(|candidate| surplus_letters(&word, candidate) <= max_edits)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .min()
        .and_then(|(edits, candidate)| (edits <= max_edits).then_some(candidate))
}

/// How many of the ASCII characters in `word` are not in `candidate` too. Each takes an edit, and
/// they are far cheaper to count than edits are.
fn surplus_letters(word: &str, candidate: &str) -> usize {
    let mut counts = [0_i32; 256];
    word.bytes().filter(u8::is_ascii).for_each(|byte| counts[usize::from(byte)] += 1);
    candidate.bytes().for_each(|byte| counts[usize::from(byte.to_ascii_lowercase())] -= 1);
    counts.iter().filter_map(|&count| usize::try_from(count).ok()).sum()
}

/// The current name for one as typed, without the invisible characters that pasting puts around it.
pub(super) fn key_of(typed: &str) -> &str {
    const ZERO_WIDTH: [char; 5] = ['\u{200b}', '\u{200c}', '\u{200d}', '\u{2060}', '\u{feff}'];
    current_name(typed.trim_matches(|c: char| c.is_whitespace() || ZERO_WIDTH.contains(&c)))
}

fn is_hadoops(name: &str) -> bool {
    DECLARED.contains_key(name)
        || RENAMED.iter().any(|(&old, &current)| name == old || name == current)
        || LOOKALIKES.contains(&name)
}

pub(super) fn default(name: &str) -> Option<&'static str> {
    match DECLARED.get(name) {
        Some(declared) => declared.default,
        None => UNREAD_DEFAULTS.iter().find(|(key, _)| *key == name).map(|&(_, value)| value),
    }
}

pub(super) fn with_default() -> impl Iterator<Item = &'static str> {
    let declared = declarations().filter(|key| key.default.is_some()).map(|key| key.name);
    declared.chain(UNREAD_DEFAULTS.map(|(name, _)| name))
}
