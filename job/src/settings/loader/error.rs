//! What can be wrong with a settings file.

use std::io;
use std::path::{Path, PathBuf};

use super::{MAX_FILE_BYTES, MAX_FILES, MAX_NESTING};
use crate::settings::Source;

/// A settings file that cannot be used. It prints as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {problem}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
#[non_exhaustive]
pub struct FileError {
    /// The file at fault, which may be an included one.
    pub path: PathBuf,
    /// The line, unless the fault lies with the whole file.
    pub line: Option<u32>,
    /// What is wrong.
    pub problem: FileProblem,
}

impl FileError {
    pub(super) fn new(path: &Path, line: Option<u32>, problem: FileProblem) -> Self {
        Self { path: path.to_owned(), line, problem }
    }
}

/// The cause of a [`FileError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileProblem {
    /// The reader failed.
    #[error("cannot read this settings file: {0}")]
    Unreadable(io::Error),
    /// Some bytes are not text in this encoding.
    #[error(
        "this is not {0} text; save the file as UTF-8, or name its encoding in its first line, \
         as in <?xml version=\"1.0\" encoding=\"GBK\"?>"
    )]
    Encoding(&'static str),
    /// The text does not start with an element.
    #[error(
        "expected XML: <configuration><property><name>KEY</name><value>VALUE</value>\
         </property></configuration>"
    )]
    NotXml,
    /// The XML is not well formed.
    #[error("malformed XML: {0}")]
    Malformed(String),
    /// An element follows the root's end.
    #[error("the root element has ended; move the rest of the file into the first <configuration>")]
    SecondRoot,
    /// A name or value lies outside any property.
    #[error("found a name or value in <{0}>; it must be in a <property>")]
    OutsideProperty(String),
    /// A property has two of this element, or another property.
    #[error("a second <{0}> in one <property>; close the first with </property>")]
    Repeated(String),
    /// A property has an element that is nearly one of its own.
    #[error("a <property> has no <{found}>; did you mean <{meant}>?")]
    Misspelt {
        /// The element's name.
        found: String,
        /// The name that it resembles.
        meant: &'static str,
    },
    /// A property has a value alone.
    #[error("this <property> has a value but no <name>")]
    NoName,
    /// `final` is this text.
    #[error("<final> is {0:?}; expected true or false")]
    NotAFlag(String),
    /// An include names no file.
    #[error("this <include> has no href")]
    NoHref,
    /// An include was in none of these places.
    #[error("cannot find the included file {}, and there is no <fallback>", list(.0))]
    MissingInclude(Vec<PathBuf>),
    /// This file is included while it is being read.
    #[error("{} includes itself; remove this <include>", .0.display())]
    IncludeLoop(PathBuf),
    /// Entities refer to themselves, or could expand to a huge text.
    #[error("its entities expand too far; use ${{key}} to repeat a value")]
    Entities,
    /// The limit on nesting was passed.
    #[error(
        "elements and includes are nested more than {MAX_NESTING} deep; is there an include loop?"
    )]
    TooDeep,
    /// The limit on files or bytes was passed.
    #[error("settings files are limited to {MAX_FILES} files and {} MB in all", MAX_FILE_BYTES >> 20)]
    TooMuch,
}

fn list(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" or ")
}

/// Something that was loaded as Hadoop loads it, but that the user may not have meant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// A file sets a key that is spelt almost like a known one.
    #[error("{at}: there is no key {key}; did you mean {known}?")]
    NearMiss {
        /// The key as written.
        key: String,
        /// The key that it resembles.
        known: &'static str,
        /// Where it is set.
        at: Source,
    },
    /// A file tried to change a final key.
    #[error("{at}: ignoring this value of {key}, which is final at {marked}")]
    FinalKept {
        /// The key.
        key: String,
        /// Where it became final.
        marked: Source,
        /// Where the ignored value is.
        at: Source,
    },
    /// A `-D` changed a final key.
    #[error("-D overrides {key}, which is final at {marked}")]
    FinalReplaced {
        /// The key.
        key: String,
        /// Where it became final.
        marked: Source,
    },
    /// A file gives no value to a key that has one.
    #[error("{at}: an empty <value> does not clear {key}, which keeps its value from {earlier}")]
    EmptyValue {
        /// The key.
        key: String,
        /// Where the value that stays came from.
        earlier: Source,
        /// Where the empty value is.
        at: Source,
    },
    /// A value has an empty name.
    #[error("{at}: ignoring a value whose name is empty")]
    NoName {
        /// Where it is.
        at: Source,
    },
}
