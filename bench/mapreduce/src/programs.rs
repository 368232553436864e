//! The commands that are timed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use harness::timed;

use crate::texts::files_in;

const DUCKDB_PACKAGE: &str = "duckdb-cli==2.0.1";

/// A release build of the checkout.
static SPRAG: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = repository().join("target");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--release", "--target-dir"]).arg(&target);
    succeed(build.current_dir(repository()));
    target.join("release/sprag")
});

/// DuckDB's own executable, which starts faster than Python does.
static DUCKDB: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = work_folder().join(DUCKDB_PACKAGE);
    if !folder.exists() {
        let install = ["-m", "pip", "install", "--quiet", DUCKDB_PACKAGE, "--target"];
        succeed(Command::new("python3").args(install).arg(&folder));
    }
    folder.join("duckdb_cli/duckdb")
});

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Where texts, DuckDB and output are kept.
pub fn work_folder() -> PathBuf {
    repository().join("bench/target/mapreduce")
}

fn output() -> PathBuf {
    work_folder().join("output")
}

/// A command that writes its answer in the output folder.
pub struct Program {
    command: Command,
    makes_folder: bool,
}

/// `sprag BEFORE INPUT BETWEEN OUTPUT`
pub fn sprag(before: &[&str], input: &Path, between: &[&str]) -> Program {
    let mut command = Command::new(&*SPRAG);
    command.args(before).arg(input).args(between).arg(output());
    command.env_remove("HADOOP_CONF_DIR").stderr(Stdio::null());
    Program { command, makes_folder: true }
}

/// Reads each line as one column, with no sniffing or quoting, and writes the same bytes as sprag.
pub fn duckdb_word_count(input: &Path) -> Program {
    let files = if input.is_dir() { input.join("*") } else { input.to_owned() };
    let query = format!(
        "SET preserve_insertion_order = false;
         COPY (
             SELECT word, count(*) FROM (
                 SELECT unnest(string_split(line, ' ')) AS word
                 FROM read_csv({}, columns = {{line: 'VARCHAR'}}, auto_detect = false,
                               header = false, delim = '\t', quote = '', escape = '')
             ) GROUP BY word ORDER BY word
         ) TO {} (DELIMITER '\t', HEADER false, PRESERVE_ORDER true)",
        quoted(&files),
        quoted(&output().join("counts")),
    );
    let mut command = Command::new(&*DUCKDB);
    command.args(["-c", &query]);
    Program { command, makes_folder: false }
}

/// With every core, and a buffer that holds the whole input.
pub fn sort(input: &Path) -> Program {
    let mut command = Command::new("sort");
    command.env("LC_ALL", "C").args(["-S", "1G", "-o"]).arg(output().join("sorted"));
    command.args(files_in(input));
    Program { command, makes_folder: false }
}

impl Program {
    /// The time from start to exit, and a checksum of the output.
    pub fn run(&mut self) -> (Duration, u32) {
        self.clear_output();
        let (time, ()) = timed(|| succeed(&mut self.command));
        (time, checksum())
    }

    pub fn start(&mut self) -> Child {
        self.clear_output();
        self.command.stdout(Stdio::null()).spawn().unwrap()
    }

    fn clear_output(&self) {
        fs::create_dir_all(output()).unwrap();
        fs::remove_dir_all(output()).unwrap();
        if !self.makes_folder {
            fs::create_dir(output()).unwrap();
        }
    }
}

/// It leaves out the tab that streaming adds to a line without one.
fn checksum() -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for file in files_in(&output()) {
        let (mut reader, mut line) = (BufReader::new(File::open(file).unwrap()), Vec::new());
        while reader.read_until(b'\n', &mut line).unwrap() > 0 {
            sum.update(line.trim_ascii_end());
            sum.update(b"\n");
            line.clear();
        }
    }
    sum.finalize()
}

fn succeed(command: &mut Command) {
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).status();
    assert!(status.as_ref().is_ok_and(|it| it.success()), "{command:?} ended with {status:?}");
}

fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', "''"))
}
