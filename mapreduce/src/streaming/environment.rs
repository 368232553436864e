//! Gives a command the job's settings, and its attempt's, as environment variables.

use std::ffi::OsString;
use std::path::{self, Path};

use sprag_job::settings::{SettingError, keys, old_names};

use crate::{Attempt, Split};

/// Each setting under its current name and its old ones, spelt as `mapreduce_job_reduces`.
pub(super) fn variables(
    attempt: &Attempt<'_>,
    split: Option<&Split>,
) -> Result<Vec<(String, OsString)>, SettingError> {
    let mut settings = Vec::new();
    for name in attempt.settings.names() {
        if name != keys::STREAM_JOB.name() {
            settings.extend(attempt.settings.text(name)?.map(|text| (name, text.into())));
        }
    }
    settings.extend(of_attempt(attempt));
    settings.extend(split.into_iter().flat_map(of_split));

    let spell = |name: &str| name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let mut variables = Vec::new();
    for (name, value) in settings {
        variables.extend(old_names(name).map(|old| (spell(old), value.clone())));
        variables.push((spell(name), value));
    }
    Ok(variables)
}

fn of_attempt<'a>(attempt: &Attempt<'a>) -> [(&'a str, OsString); 7] {
    let Attempt { job, id, maps, output, .. } = *attempt;
    [
        ("mapreduce.job.id", job.to_string().into()),
        (keys::MAPS.name(), maps.to_string().into()),
        ("mapreduce.task.id", job.task_name(id.task).into()),
        ("mapreduce.task.attempt.id", job.attempt_name(id).into()),
        ("mapreduce.task.ismap", id.task.is_map().to_string().into()),
        ("mapreduce.task.partition", id.task.index.to_string().into()),
        ("mapreduce.task.output.dir", absolute("", output)),
    ]
}

fn of_split(split: &Split) -> [(&str, OsString); 3] {
    [
        ("mapreduce.map.input.file", absolute("file:", &split.file)),
        ("mapreduce.map.input.start", split.offset.to_string().into()),
        ("mapreduce.map.input.length", split.length.to_string().into()),
    ]
}

fn absolute(scheme: &str, path: &Path) -> OsString {
    let mut text = OsString::from(scheme);
    text.push(path::absolute(path).as_deref().unwrap_or(path));
    text
}
