//! Turns a command line into a process to start.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::{StreamingJob, environment};
use crate::error::Result;
use crate::{Attempt, AttemptError, Split};

/// What all the commands of one attempt start with.
pub(super) struct Launcher {
    /// `None` is the job's own working folder.
    folder: Option<PathBuf>,
    variables: Vec<(String, OsString)>,
}

impl Launcher {
    pub(super) fn new(
        job: &StreamingJob,
        attempt: &Attempt<'_>,
        split: Option<&Split>,
    ) -> Result<Self> {
        let mut variables = environment::variables(attempt, split)?;
        variables.extend(job.environment.iter().map(|(name, value)| (name.clone(), value.into())));
        let folder = (!job.files.is_empty()).then(|| folder_of_links(attempt.scratch, &job.files));
        let folder = folder.transpose().map_err(AttemptError::writing(attempt.scratch))?;
        Ok(Self { folder, variables })
    }

    pub(super) fn command(&self, line: &str) -> io::Result<Command> {
        let words = words(line);
        let (name, arguments) = words.split_first().ok_or(ErrorKind::NotFound)?;
        // As in Hadoop, the working folder is searched before `PATH`.
        let local = self.folder.as_deref().unwrap_or(Path::new(".")).join(name);
        let mut command = to_run(&local)?.unwrap_or_else(|| Command::new(name));
        command.args(arguments).envs(self.variables.iter().map(|(name, value)| (name, value)));
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        Ok(command)
    }
}

/// Hadoop's rule: spaces separate words, a quoted stretch is a word, and `\` is not special.
pub(super) fn words(line: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), line);
    while let Some(at) = rest.find([' ', '\'', '"']) {
        let (mark, after) = rest[at..].split_at(1);
        words.push(&rest[..at]);
        rest = after;
        if mark != " " {
            let (quoted, after) = rest.split_once(mark).unwrap_or((rest, ""));
            words.push(quoted);
            rest = after;
        }
    }
    words.push(rest);
    words.retain(|word| !word.is_empty());
    words
}

/// How to run a file, or `None` if there is no program of that name.
///
/// A script is given to the interpreter that it names. So it need not be executable, which Hadoop
/// achieves by changing the user's file, and its first line may be as Windows saves it.
fn to_run(file: &Path) -> io::Result<Option<Command>> {
    if !file.is_file() {
        return Ok(None);
    }
    let mut start = Vec::new();
    File::open(file)?.take(256).read_to_end(&mut start)?;
    let first_line = start.lines().next().unwrap_or_default();
    let first_line = first_line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(first_line);
    let interpreter = match first_line.strip_prefix(b"#!") {
        Some(interpreter) => interpreter.trim_ascii(),
        None if fs::metadata(file)?.permissions().mode() & 0o111 == 0 => return Ok(None),
        None if start.contains(&0) => return Ok(Some(Command::new(file))),
        None => b"/bin/sh",
    };
    let mut words = interpreter.splitn(2, u8::is_ascii_whitespace).map(<[u8]>::trim_ascii);
    let mut command = Command::new(OsStr::from_bytes(words.next().unwrap_or_default()));
    command.args(words.map(OsStr::from_bytes)).arg(file);
    Ok(Some(command))
}

/// A folder that shows `files` and all that the job's working folder holds.
fn folder_of_links(scratch: &Path, files: &BTreeMap<String, PathBuf>) -> io::Result<PathBuf> {
    let folder = path::absolute(tempfile::TempDir::with_prefix_in("work-", scratch)?.keep())?;
    for (name, file) in files {
        symlink(file, folder.join(name))?;
    }
    for entry in fs::read_dir(std::env::current_dir()?)? {
        let entry = entry?;
        if entry.file_name().to_str().is_none_or(|name| !files.contains_key(name)) {
            symlink(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn only_spaces_and_quotes_separate_words() {
        assert_eq!(words(r#" tr  " " '\n' a|b"#), ["tr", " ", r"\n", "a|b"]);
        assert_eq!(words(r#"cut -d' ' "it's" '' 'open"#), ["cut", "-d", " ", "it's", "open"]);
    }
}
