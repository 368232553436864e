//! `sprag conf`: each setting's value, and where it came from.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use sprag_job::settings::{
    Settings, Source, current_name, declaration, declarations, keys, near_miss,
};

use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag conf
  sprag conf -conf cluster.xml mapreduce.job.reduces
  sprag conf --json -D mapred.reduce.tasks=3 mapreduce.job.reduces";

/// Show the value of each setting, and where it came from
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The keys to show, each with what it does [default: all]
    #[arg(value_name = "KEY", value_parser = key)]
    keys: Vec<String>,
    /// Keys to take as they stand, whatever they look like
    #[arg(last = true, hide = true)]
    literal_keys: Vec<String>,
}

fn key(word: &str) -> Result<String, String> {
    if word.contains('=') {
        return Err("to set a value, write -D before it".to_owned());
    }
    Ok(word.to_owned())
}

#[derive(Serialize)]
struct Shown {
    value: Option<String>,
    source: Option<String>,
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    // Bad values are shown too: this is the command that people find them with.
    let settings = shared.unchecked_settings()?;
    let asked: Vec<&str> = args.keys.iter().chain(&args.literal_keys).map(String::as_str).collect();
    let names: BTreeSet<&str> = if asked.is_empty() {
        settings.names().into_iter().chain(declarations().map(|key| key.name)).collect()
    } else {
        asked.iter().copied().collect()
    };

    let mut shown = BTreeMap::new();
    for name in names {
        let value = settings.text(name)?;
        if let Err(error) = settings.check(name) {
            print::warning(error);
        }
        if value.is_none()
            && let Some(known) = near_miss(name)
        {
            print::warning(format_args!("{name} is not set; did you mean {known}?"));
        }
        let source = value.is_some().then(|| settings.source(name).to_string());
        shown.insert(name, Shown { value, source });
    }

    if shared.json {
        print::json(&shown)?;
    } else if asked.is_empty() {
        let rows: Vec<_> = shown.iter().map(|(name, shown)| row(&settings, name, shown)).collect();
        print::text(print::columns(&rows))?;
    } else {
        for name in asked {
            print::text(print::columns(&[row(&settings, name, &shown[name])]))?;
            for remark in remarks(&settings, name) {
                print::line(format_args!("    {remark}"))?;
            }
        }
    }
    Ok(Status::Success)
}

fn row(settings: &Settings, name: &str, shown: &Shown) -> [String; 3] {
    let Some(value) = &shown.value else {
        return [name.to_owned(), "(not set)".to_owned(), String::new()];
    };
    let source = match settings.source(name) {
        Source::Default => "default".to_owned(),
        source if declaration(name).is_some() => source.to_string(),
        source => format!("{source} (only passed on to tasks)"),
    };
    [name.to_owned(), visible(value), source]
}

/// Quotes a value that could not be seen or would break its line, such as a tab.
fn visible(value: &str) -> String {
    if value.is_empty() || value != value.trim() || value.contains(char::is_control) {
        format!("{value:?}")
    } else {
        value.to_owned()
    }
}

fn remarks(settings: &Settings, name: &str) -> impl Iterator<Item = String> {
    let current = current_name(name);
    let memory = if current == keys::MAP_MEMORY_MB.name() {
        settings.map_memory().ok()
    } else if current == keys::REDUCE_MEMORY_MB.name() {
        settings.reduce_memory().ok()
    } else {
        None
    };
    let remarks = [
        (current != name).then(|| format!("An old name of {current}.")),
        declaration(name).map(|declared| declared.about.to_owned()),
        memory.map(|memory| format!("A container gets {memory}.")),
    ];
    remarks.into_iter().flatten()
}
