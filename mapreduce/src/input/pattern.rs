//! Hadoop's globs: `*`, `?`, `[a-z]`, `[!a]`, `[^a]`, `{a,b}` and `\`.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::InputError;

const MAX_ALTERNATIVES: usize = 100_000;

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '[', '{', '\\'])
}

/// The paths that match `pattern`, each once, sorted.
pub(super) fn expand(pattern: &str) -> Result<BTreeSet<PathBuf>, InputError> {
    let malformed = |problem| InputError::BadPattern { pattern: pattern.to_owned(), problem };
    let mut matches = BTreeSet::new();
    for alternative in alternatives(pattern).map_err(malformed)? {
        let mut paths = vec![PathBuf::from(if alternative.starts_with('/') { "/" } else { "" })];
        for name in alternative.split('/').filter(|name| !name.is_empty()) {
            if is_pattern(name) {
                paths = children_matching(&paths, &compile(name).map_err(malformed)?)?;
            } else {
                paths.iter_mut().for_each(|path| path.push(name));
            }
        }
        matches.extend(paths.into_iter().filter(|path| path.symlink_metadata().is_ok()));
    }
    Ok(matches)
}

fn children_matching(
    folders: &[PathBuf],
    name: &glob::Pattern,
) -> Result<Vec<PathBuf>, InputError> {
    let mut children = Vec::new();
    for folder in folders {
        let unreadable = |cause| InputError::unreadable(folder, cause);
        let entries = match fs::read_dir(Path::new(".").join(folder)) {
            Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                continue;
            }
            entries => entries.map_err(unreadable)?,
        };
        for entry in entries {
            let child = entry.map_err(unreadable)?.file_name();
            if name.matches(&child.to_string_lossy()) {
                children.push(folder.join(child));
            }
        }
    }
    Ok(children)
}

/// Multiplies out the braces, which may nest and may hold `/`.
fn alternatives(pattern: &str) -> Result<Vec<String>, &'static str> {
    let mut plain = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(pattern) = pending.pop() {
        match first_group(&pattern)?.as_slice() {
            marks @ [open, .., close] => pending.extend(marks.windows(2).map(|around| {
                let choice = &pattern[around[0] + 1..around[1]];
                [&pattern[..*open], choice, &pattern[close + 1..]].concat()
            })),
            _ => plain.push(pattern),
        }
        if plain.len() + pending.len() > MAX_ALTERNATIVES {
            return Err("has more than 100,000 alternatives");
        }
    }
    Ok(plain)
}

/// Where the first `{`, its own commas and its `}` are.
fn first_group(pattern: &str) -> Result<Vec<usize>, &'static str> {
    let (mut marks, mut depth) = (Vec::new(), 0);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, depth) {
            ('\\', _) => drop(characters.next()),
            ('[', _) => drop(characters.find(|&(_, character)| character == ']')),
            ('{', 0) => (marks, depth) = (vec![at], 1),
            ('{', _) => depth += 1,
            (',', 1) => marks.push(at),
            ('}', 1) => return Ok([marks, vec![at]].concat()),
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    if depth == 0 { Ok(marks) } else { Err("has a { that is never closed") }
}

/// Respells one name for the `glob` crate, which has no `\` or `[^`, and its own `**`.
fn compile(name: &str) -> Result<glob::Pattern, &'static str> {
    let mut spelled = String::new();
    let mut characters = name.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let escaped = characters.next().ok_or("ends with a \\")?;
                spelled += &glob::Pattern::escape(&escaped.to_string());
            }
            '[' if characters.next_if_eq(&'^').is_some() => spelled += "[!",
            '*' if spelled.ends_with('*') => {}
            _ => spelled.push(character),
        }
    }
    glob::Pattern::new(&spelled).map_err(|_| "has a [ that is empty or never closed")
}
