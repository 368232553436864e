//! The options that all subcommands share.

mod definition;
mod files;
mod words;

use std::path::PathBuf;

use sprag_job::Tables;
use sprag_job::settings::{Loader, Settings, declarations, keys};

use crate::{Error, print};
use definition::Definition;
pub use words::normalize;

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// Set a key; this beats every file
    #[arg(short = 'D', value_name = "KEY=VALUE", global = true)]
    definitions: Vec<Definition>,
    /// Read settings from a Hadoop XML file, after those in $HADOOP_CONF_DIR
    #[arg(long = "conf", value_name = "FILE", global = true)]
    files: Vec<PathBuf>,
    /// Which transition tables to use
    #[arg(long, value_enum, ignore_case = true, default_value_t, global = true)]
    pub tables: TableSet,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Hadoop's option for the resource manager
    #[arg(long = "jt", value_parser = ["local"], global = true, hide = true)]
    tracker: Option<String>,
    /// Hadoop's option for the file system
    #[arg(long = "fs", value_parser = ["file:///", "local"], global = true, hide = true)]
    file_system: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum TableSet {
    /// Hadoop's, with its defects mended
    #[default]
    Repaired,
    /// Exactly Hadoop's
    Hadoop,
}

impl Shared {
    /// The tables that `--tables` names.
    pub fn tables(&self) -> Tables {
        match self.tables {
            TableSet::Repaired => Tables::repaired(),
            TableSet::Hadoop => Tables::hadoop(),
        }
    }

    /// The settings, with every value checked. Warnings are printed, so call it once.
    pub fn settings(&self) -> Result<Settings, Error> {
        let settings = self.unchecked_settings()?;
        settings.validate()?;
        Ok(settings)
    }

    /// The site files, then each `-conf` file, then each `-D`.
    pub fn unchecked_settings(&self) -> Result<Settings, Error> {
        let mut loader = Loader::new(files::read);
        let named = self.files.iter().flat_map(|option| files::named(option));
        for path in files::site().into_iter().chain(named) {
            loader.load(&path)?;
        }
        if let Some(tracker) = &self.tracker {
            loader.define(keys::FRAMEWORK.name(), tracker);
        }
        if self.file_system.is_some() {
            loader.define("fs.defaultFS", "file:///");
        }
        for Definition { name, value } in &self.definitions {
            loader.define(name, value);
        }
        let (mut settings, warnings) = loader.finish();
        warnings.into_iter().for_each(print::warning);
        settings.bind_environment(|name| std::env::var(name).ok());
        for definition in &self.definitions {
            definition.warn_of_bare_variables(&settings);
        }
        warn_of_escapes(&settings);
        Ok(settings)
    }

    /// For a command that reads no settings. A script may give every command the same options.
    pub fn warn_of_unread_settings(&self, command: &str) {
        if !(self.definitions.is_empty() && self.files.is_empty()) {
            print::warning(format_args!("-D and -conf have no effect on `sprag {command}`"));
        }
    }
}

/// A separator written `\t` matches nothing, and the output still looks plausible.
fn warn_of_escapes(settings: &Settings) {
    let is_separator = |name: &&str| name.ends_with(".separator") || name.ends_with(".delimiter");
    for name in declarations().map(|key| key.name).filter(is_separator) {
        if let Ok(Some(value)) = settings.text(name)
            && value.strip_prefix('\\').is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
        {
            print::warning(format_args!(
                "{name} is {value} with a real backslash; for an escape, write $'{value}' in bash"
            ));
        }
    }
}
