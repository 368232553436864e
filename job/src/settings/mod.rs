//! A job's settings, under Hadoop's names and with Hadoop's defaults.
//!
//! [`Settings`] holds text. A [`Key`] from [`keys`] knows its name, its default and its type.
//!
//! ```
//! use sprag_job::settings::{Settings, keys};
//!
//! let mut settings = Settings::default();
//! settings.set("mapred.reduce.tasks", "${width}"); // an old name, and a reference
//! settings.set("width", "3");
//! settings.set(keys::UBER_MAX_BYTES.name(), "64m");
//!
//! assert_eq!(settings.get(&keys::REDUCES)?, 3);
//! assert_eq!(settings.get(&keys::UBER_MAX_BYTES)?, Some(64 << 20));
//! assert_eq!(settings.get(&keys::MAP_MAX_ATTEMPTS)?, 4);
//! # Ok::<(), sprag_job::settings::SettingError>(())
//! ```

mod error;
mod format;
mod key;
pub mod keys;
mod loader;
mod memory;
mod names;
mod substitution;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use error::{Problem, SettingError};
pub use format::parse_bytes;
pub use key::{Declaration, Key};
pub use loader::{FileError, FileProblem, Loader, MAX_FILE_BYTES, Warning};
pub use memory::TaskMemory;
pub use names::{current_name, declaration, declarations, near_miss, old_names};

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Source {
    /// Nobody set it.
    Default,
    /// A call of [`Settings::set`].
    Program,
    /// An option such as `-D`.
    CommandLine,
    /// A line of a file.
    File {
        /// The file, as the user would name it.
        path: String,
        /// The line, counted from 1.
        line: u32,
    },
    /// The uber decision overrode it.
    Uber,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Program => f.write_str("program"),
            Self::CommandLine => f.write_str("command line"),
            Self::File { path, line } => write!(f, "{path}:{line}"),
            Self::Uber => f.write_str("uber mode"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Entry {
    text: String,
    source: Source,
}

/// Keys and their values as text, over the built-in defaults. Clones share their storage.
///
/// Any key can be set, so that a job's own keys reach its tasks. An old name and its current
/// name are one key. `${...}` is replaced when a value is read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Settings {
    entries: Arc<BTreeMap<String, Entry>>,
    /// Only the variables that some value refers to: settings are sent to other machines.
    environment: Arc<BTreeMap<String, String>>,
}

impl Settings {
    /// Sets a key, replacing any earlier value.
    pub fn set(&mut self, name: impl AsRef<str>, value: impl ToString) {
        self.set_from(name, value, Source::Program);
    }

    /// Sets a key, and records where the value came from for errors to cite.
    pub fn set_from(&mut self, name: impl AsRef<str>, value: impl ToString, source: Source) {
        let name = names::key_of(name.as_ref()).to_owned();
        Arc::make_mut(&mut self.entries).insert(name, Entry { text: value.to_string(), source });
    }

    /// Reads a declared key.
    pub fn get<T>(&self, key: &Key<T>) -> Result<T, SettingError> {
        self.read(key.name(), key.read)
    }

    /// Any key's value or default as text, after substitution.
    pub fn text(&self, name: &str) -> Result<Option<String>, SettingError> {
        let Some(written) = self.written(name) else { return Ok(None) };
        substitution::expand(self, written, &mut |name| self.environment.get(name).cloned())
            .map(Some)
            .map_err(|problem| self.error(name, written, problem))
    }

    /// Where a key's value came from.
    pub fn source(&self, name: &str) -> &Source {
        self.entries.get(current_name(name)).map_or(&Source::Default, |entry| &entry.source)
    }

    /// Whether the key was given a value, even one that equals its default.
    pub fn is_set(&self, name: &str) -> bool {
        self.entries.contains_key(current_name(name))
    }

    /// The current name of every key that is set or has a default, sorted.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.entries.keys().map(String::as_str).collect();
        names.extend(
            names::with_default().filter(|name| !self.is_set(name)).map(|name| name as &str),
        );
        names.sort_unstable();
        names
    }

    /// Checks that one key can be read: its references resolve and, if it is declared, its value
    /// is of its type.
    pub fn check(&self, name: &str) -> Result<(), SettingError> {
        self.read(name, declaration(name).map_or(|_| Ok(()), |declared| declared.check))
    }

    /// Checks every key that is set, so that a job can be refused before it does any work.
    pub fn validate(&self) -> Result<(), SettingError> {
        self.entries.keys().try_for_each(|name| self.check(name))
    }

    /// Looks up the environment variables that values refer to, as in `${env.HOME}`, and keeps
    /// those alone. Call it after the last value is set.
    ///
    /// ```
    /// # use sprag_job::settings::Settings;
    /// let mut settings = Settings::default();
    /// settings.set("greeting", "hello ${env.WHO:-world}");
    /// settings.bind_environment(|name| (name == "WHO").then(|| "you".to_owned()));
    /// assert_eq!(settings.text("greeting")?.unwrap(), "hello you");
    /// # Ok::<(), sprag_job::settings::SettingError>(())
    /// ```
    pub fn bind_environment(&mut self, variable: impl Fn(&str) -> Option<String>) {
        let mut used = BTreeMap::new();
        let mut record = |name: &str| {
            let value = variable(name)?;
            used.insert(name.to_owned(), value.clone());
            Some(value)
        };
        for entry in self.entries.values() {
            // A value that cannot be expanded is reported when it is read.
            let _ = substitution::expand(self, &entry.text, &mut record);
        }
        self.environment = Arc::new(used);
    }

    /// An error for a value that is of the right type, but that the caller cannot use.
    ///
    /// ```
    /// # use sprag_job::settings::{Settings, keys};
    /// let mut settings = Settings::default();
    /// settings.set("mapreduce.job.reduces", 5);
    /// assert_eq!(
    ///     settings.refuse(&keys::REDUCES, "a total sort needs one reduce").to_string(),
    ///     r#"mapreduce.job.reduces is "5" (program): a total sort needs one reduce"#,
    /// );
    /// ```
    pub fn refuse<T>(&self, key: &Key<T>, reason: impl Into<String>) -> SettingError {
        match self.text(key.name()) {
            Ok(text) => {
                self.error(key.name(), &text.unwrap_or_default(), Problem::Refused(reason.into()))
            }
            Err(error) => error,
        }
    }

    fn read<T>(&self, name: &str, read: key::Reader<T>) -> Result<T, SettingError> {
        let text = self.text(name)?;
        read(text.as_deref()).map_err(|expected| {
            self.error(name, &text.unwrap_or_default(), Problem::Expected(expected))
        })
    }

    /// A key's value or default, before substitution.
    fn written(&self, name: &str) -> Option<&str> {
        let name = current_name(name);
        self.entries.get(name).map(|entry| entry.text.as_str()).or_else(|| names::default(name))
    }

    fn error(&self, name: &str, value: &str, problem: Problem) -> SettingError {
        SettingError {
            key: current_name(name).into(),
            value: value.into(),
            origin: self.source(name).clone(),
            problem,
        }
    }
}

impl<N: AsRef<str>, V: ToString> FromIterator<(N, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut settings = Self::default();
        for (name, value) in pairs {
            settings.set(name, value);
        }
        settings
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/settings.md")]
struct Manual;
