//! Runs the real binary in a temporary folder.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{content, repository};

/// An empty working directory, removed when it is dropped.
pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    /// A sandbox with the 177-byte input as `in/a.txt` and `in/b.txt`.
    pub fn with_small_input() -> Self {
        let sandbox = Self::new();
        for name in ["a.txt", "b.txt"] {
            let text = fs::read(repository("examples/small-input").join(name)).unwrap();
            sandbox.write(&format!("in/{name}"), text);
        }
        sandbox
    }

    /// A sandbox with the `files` of a recorded case, which may be null.
    pub fn with_files(files: &Value) -> Self {
        let sandbox = Self::new();
        for (name, file) in files.as_object().into_iter().flatten() {
            match file.as_u64() {
                _ if name.ends_with('/') => fs::create_dir_all(sandbox.path(name)).unwrap(),
                Some(size) => sandbox.create(name).set_len(size).unwrap(),
                None => sandbox.write(name, content(file)),
            }
        }
        sandbox
    }

    pub fn root(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Creates a file, and the folders above it.
    pub fn create(&self, name: &str) -> fs::File {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::File::create(path).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::io::Write::write_all(&mut self.create(name), content.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The sorted names in a folder, hidden ones included.
    #[track_caller]
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap_or_else(|e| panic!("{folder}: {e}"));
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The name and content of each file in a folder of files, or `None` if there is no folder.
    pub fn files(&self, folder: &str) -> Option<BTreeMap<String, Vec<u8>>> {
        let path = self.path(folder);
        let file = |name: String| (name.clone(), fs::read(path.join(name)).unwrap());
        path.exists().then(|| self.list(folder).into_iter().map(file).collect())
    }

    /// `sprag` with these arguments, not yet started. The tester's own site files are kept out.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sprag"));
        command.args(args).current_dir(self.root()).stdin(Stdio::null());
        command.env_remove("HADOOP_CONF_DIR").env("LC_ALL", "C.UTF-8");
        command
    }

    /// Runs `sprag` to its end.
    pub fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.command(args).output().unwrap().into()
    }

    /// Runs `sprag` with arguments that are separated by white space.
    pub fn sprag(&self, line: &str) -> Run {
        self.run(line.split_whitespace())
    }
}

/// What a finished `sprag` left.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Asserts that standard error contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}", self.stderr);
        self
    }

    /// Asserts bad input: status 2, no result, and a message that contains `cause`.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        let run = self.exits(2).says(cause);
        assert_eq!(run.stdout, "");
        run
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
