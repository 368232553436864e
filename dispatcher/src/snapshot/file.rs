//! Reading and atomically replacing a snapshot's file.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::SnapshotError;

/// Linux's limit on a chain of symbolic links.
const MAX_LINK_COUNT: usize = 40;

/// Adds `path` to an error of `operation`.
pub(super) fn with_path<R>(
    path: &Path,
    operation: impl FnOnce() -> Result<R, SnapshotError>,
) -> Result<R, SnapshotError> {
    operation().map_err(|cause| SnapshotError::File { path: path.into(), cause: cause.into() })
}

/// Reads the file, or returns `None` if it does not exist and could be created. It would be too
/// late to learn otherwise when saving.
pub(super) fn read_if_exists(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Target::resolve(path)?.create_temporary().map(|_| None)
        }
        result => result.map(Some),
    }
}

pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = Target::resolve(path)?;
    // First, because they may be what fills the disk.
    target.remove_abandoned_temporaries();
    let mut file = target.create_temporary()?;
    // Tells a concurrent save that the file is in use. Without locks, it removes no file either.
    file.as_file().lock().ok();
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(&target.path)?;
    // The rename survives a power failure only once the directory is synced.
    if cfg!(unix) {
        File::open(&target.directory)?.sync_all()?;
    }
    Ok(())
}

/// The file that a path refers to after following symbolic links. It need not exist.
struct Target {
    path: PathBuf,
    directory: PathBuf,
    temporary_prefix: OsString,
}

impl Target {
    fn resolve(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINK_COUNT {
            let directory = path.parent().unwrap_or(&path).to_owned();
            if !path.is_symlink() {
                // A checksum, because the name itself may already be as long as is allowed.
                let name = path.file_name().unwrap_or_default().as_encoded_bytes();
                let temporary_prefix = format!(".sprag-{:08x}-", crc32fast::hash(name)).into();
                return Ok(Self { path, directory, temporary_prefix });
            }
            path = directory.join(path.read_link()?);
        }
        Err(io::Error::other(format!("more than {MAX_LINK_COUNT} levels of symbolic links")))
    }

    fn create_temporary(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::with_prefix_in(&self.temporary_prefix, &self.directory)
    }

    /// Removes the files of saves that were killed. A running save locks its file before writing
    /// to it. A failure here must not prevent the save.
    fn remove_abandoned_temporaries(&self) {
        let prefix = self.temporary_prefix.as_encoded_bytes();
        for entry in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(prefix)
                && entry.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
                && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
            {
                fs::remove_file(entry.path()).ok();
            }
        }
    }
}
