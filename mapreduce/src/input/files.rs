//! Finds the files that the user's paths, folders and globs stand for.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use sprag_job::settings::{Settings, keys};
use walkdir::WalkDir;

use super::{InputError, pattern};
use crate::codec::{self, Codec};

pub(super) struct InputFile {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    pub(super) can_be_split: bool,
}

/// The files of `inputs`, in their order. Those of one folder or glob are sorted by name.
pub(super) fn list(
    inputs: &[impl AsRef<Path>],
    settings: &Settings,
) -> Result<Vec<InputFile>, InputError> {
    let is_recursive = settings.get(&keys::INPUT_RECURSIVE)?;
    let skips_folders = is_recursive || settings.get(&keys::INPUT_IGNORE_SUBDIRS)?;
    let mut files = Vec::new();
    for input in inputs {
        for root in resolve(input.as_ref())? {
            let walk = WalkDir::new(&root).follow_links(true).sort_by_file_name();
            let walk = if is_recursive { walk } else { walk.max_depth(1) };
            let visible =
                walk.into_iter().filter_entry(|it| it.depth() == 0 || !is_hidden(it.path()));
            for entry in visible {
                match entry {
                    Ok(file) if !file.file_type().is_dir() => files.push(examine(file.path())?),
                    Ok(folder) if folder.depth() == 0 || skips_folders => {}
                    Ok(folder) => return Err(InputError::Folder(tidy(folder.path()))),
                    // An editor's lock file is a hidden link to nothing.
                    Err(error) if error.depth() > 0 && error.path().is_some_and(is_hidden) => {}
                    Err(error) => return Err(walk_error(&root, error)),
                }
            }
        }
    }
    Ok(files)
}

/// What exists under exactly that name or, failing that, what matches it as a glob.
fn resolve(input: &Path) -> Result<Vec<PathBuf>, InputError> {
    let input = local_path(input).ok_or_else(|| InputError::Remote(input.display().to_string()))?;
    if input.symlink_metadata().is_ok() {
        return Ok(vec![input.to_owned()]);
    }
    let text = input.to_string_lossy();
    if !pattern::is_pattern(&text) {
        return Err(InputError::Missing(input.to_owned()));
    }
    let matches: Vec<_> = pattern::expand(&text)?.into_iter().filter(|it| !is_hidden(it)).collect();
    if matches.is_empty() { Err(InputError::NoMatch(text.into_owned())) } else { Ok(matches) }
}

/// A path as it stands, or the path in a `file:` address. Any other address has none.
pub(crate) fn local_path(name: &Path) -> Option<&Path> {
    let Some(text) = name.to_str() else { return Some(name) };
    match text.strip_prefix("file:").filter(|path| path.starts_with('/')) {
        Some(path) => Some(Path::new(path.strip_prefix("//").unwrap_or(path))),
        None => (!text.contains("://")).then_some(name),
    }
}

fn examine(path: &Path) -> Result<InputFile, InputError> {
    let describe = || {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(codec::invalid("it is a pipe or a device; save its content to a file"));
        }
        let file = File::open(path)?;
        let codec = Codec::of_file(path)?;
        if codec.is_none() {
            codec::read_text_start(file)?;
        }
        let can_be_split = matches!(codec, None | Some(Codec::Bzip2));
        Ok(InputFile { path: tidy(path), size: metadata.len(), can_be_split })
    };
    describe().map_err(|cause| InputError::unreadable(path, cause))
}

fn walk_error(root: &Path, error: walkdir::Error) -> InputError {
    let path = error.path().unwrap_or(root).to_owned();
    let circle = || io::Error::other("it is a link to a folder that contains it");
    InputError::unreadable(path, error.into_io_error().unwrap_or_else(circle))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| matches!(name.as_encoded_bytes(), [b'_' | b'.', ..]))
}

/// Drops `.`, and `..` where that cannot change which file is meant.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() && !tidied.is_symlink() => {
                tidied.pop();
            }
            _ => tidied.push(component),
        }
    }
    tidied
}
