//! Why a snapshot could not be saved or read.

use std::io;
use std::path::PathBuf;

/// Why a snapshot could not be saved or read. Nothing has been changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SnapshotError {
    /// The bytes do not begin as a snapshot does.
    #[error("this is not a sprag snapshot")]
    NotASnapshot,
    /// A later version of sprag wrote it.
    #[error("the snapshot has format {found}, and this sprag reads up to {newest}: upgrade sprag")]
    Newer {
        /// The snapshot's format version.
        found: u32,
        /// The latest that can be read.
        newest: u32,
    },
    /// It is shorter or longer than its header says.
    #[error("the snapshot is damaged: it has {found} bytes and should have {expected}")]
    WrongLength {
        /// The length that it has.
        found: u64,
        /// The length that it was written with, or at least that of a header.
        expected: u64,
    },
    /// Its bytes have changed since it was written.
    #[error("the snapshot is damaged: its checksum does not match")]
    WrongChecksum,
    /// It is intact, but these types cannot hold it: a state may have been renamed, say.
    #[error("the snapshot does not fit the handler's types: {0}")]
    Mismatch(String),
    /// It has a field that these types would discard.
    #[error(
        "the snapshot has the field `{path}`, which the handler's types do not read: if it was \
         renamed, add `#[serde(alias = ..)]`; to discard it, load with `Migrations::drop_field`"
    )]
    UnknownField {
        /// The names of the field and of those around it, joined by dots.
        path: String,
    },
    /// The version of a table differs, and no migration converts it.
    #[error("the snapshot has version {stored} of the table `{table}`, and the handler has version \
             {current}: {}",
        if stored < current { "add a step with `Migrations::migrate`" } else { "upgrade the program" }
    )]
    TableVersion {
        /// The table's name.
        table: String,
        /// The version from which there is no migration.
        stored: u32,
        /// The version of the handler's table.
        current: u32,
    },
    /// A value refused to be written, or is nested too deeply to be read back.
    #[error("cannot write the snapshot: {0}")]
    Unwritable(String),
    /// A `Some` holds `None`, `()` or another value that is stored as nil.
    #[error(
        "cannot write the snapshot: `{field}` holds `Some(None)` or `Some(())`, which would be \
         read back as `None`; use an enum of your own in place of that `Option`"
    )]
    EmptySome {
        /// The nearest field or variant around it.
        field: &'static str,
    },
    /// The handler's own types cannot read what they have just written.
    #[error(
        "cannot write the snapshot, because it could not be read back: {0}. Look for a skipped \
         field with no default, or a 128-bit number under `flatten`, `tag` or `untagged`"
    )]
    Unreadable(String),
    /// The file system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// One of the above, for a file.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<SnapshotError>,
    },
}
