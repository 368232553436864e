//! The least that can run a program's attempts, on real files.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use proptest::test_runner::{Config, RngSeed};
use sprag_job::settings::Settings;
use sprag_job::{Counters, JobId, Status, TaskId};
use sprag_mapreduce::{
    Attempt, AttemptError, Input, MapContext, MapOutput, MapReduce, Program, SplitRule, Supervisor,
    UserError,
};
use tempfile::TempDir;

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Emits each record as a key, in hexadecimal so that any byte can be read back from the output.
#[derive(Clone)]
pub struct Echo;

impl MapReduce for Echo {
    const NAME: &str = "echo";
    type Value = ();

    fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
        cx.emit(hex(line), ());
        Ok(())
    }
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

pub struct Rig {
    folder: TempDir,
    pub settings: Settings,
    pub counters: Counters,
    pub reports: Mutex<Vec<Status>>,
    pub is_cancelled: AtomicBool,
    /// The order of the splits in their files, as map numbers.
    maps_in_order: Vec<usize>,
}

impl Rig {
    pub fn new(settings: &[(&str, &dyn ToString)]) -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["in", "out"] {
            fs::create_dir(folder.path().join(name)).unwrap();
        }
        Self {
            folder,
            settings: settings.iter().map(|(name, value)| (name, value.to_string())).collect(),
            counters: Counters::default(),
            reports: Mutex::default(),
            is_cancelled: AtomicBool::default(),
            maps_in_order: Vec::new(),
        }
    }

    pub fn with(self, file: &str, content: impl AsRef<[u8]>) -> Self {
        fs::write(self.path("in").join(file), content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn map(&mut self, program: &dyn Program) -> Result<Vec<MapOutput>, UserError> {
        let splits = Input::plan(&[self.path("in")], &self.settings, SplitRule::BlockSize)?.splits;
        self.maps_in_order = (0..splits.len()).collect();
        self.maps_in_order.sort_by_key(|&map| &splits[map]);
        let mut outputs = Vec::new();
        for (index, split) in (0..).zip(&splits) {
            let task = TaskId::map(index);
            let scratch = self.attempt(task, |attempt| program.run_map(attempt, split))?;
            outputs.push(MapOutput { attempt: task.attempt(0), scratch });
        }
        Ok(outputs)
    }

    /// The part file of one reduce of a Rust job.
    pub fn reduce(
        &mut self,
        program: &dyn Program,
        index: u32,
        inputs: &[MapOutput],
    ) -> Result<String, AttemptError> {
        self.attempt(TaskId::reduce(index), |attempt| program.run_reduce(attempt, inputs))?;
        Ok(self.part('r', index as usize))
    }

    /// The output of a job with one reduce.
    pub fn run(&mut self, program: &dyn Program) -> Result<String, UserError> {
        let outputs = self.map(program)?;
        Ok(self.reduce(program, 0, &outputs)?)
    }

    /// What each map reads, in hexadecimal and in the order of the input.
    pub fn records(&mut self) -> Result<Vec<Vec<String>>, UserError> {
        self.settings.set("mapreduce.job.reduces", 0);
        self.map(&Echo)?;
        let lines = |&map| self.part('m', map).lines().map(String::from).collect();
        Ok(self.maps_in_order.iter().map(lines).collect())
    }

    fn part(&self, kind: char, index: usize) -> String {
        fs::read_to_string(self.path(&format!("out/part-{kind}-{index:05}"))).unwrap()
    }

    /// Runs one attempt, and returns its scratch folder.
    fn attempt(
        &mut self,
        task: TaskId,
        work: impl FnOnce(&Attempt<'_>) -> Result<Counters, AttemptError>,
    ) -> Result<PathBuf, AttemptError> {
        let scratch = self.path(&task.to_string());
        fs::create_dir_all(&scratch).unwrap();
        let counters = work(&Attempt {
            job: JobId::default(),
            id: task.attempt(0),
            maps: self.maps_in_order.len() as u32,
            settings: &self.settings,
            scratch: &scratch,
            output: &self.path("out"),
            supervisor: self,
        })?;
        self.counters.merge(&counters);
        Ok(scratch)
    }
}

/// Commands are not watched, so tests use only those that end with their input.
impl Supervisor for Rig {
    fn report(&self, status: &Status) {
        self.reports.lock().unwrap().push(status.clone());
    }

    fn log(&self, _: &str) {}

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn adopt(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }

    fn kill_commands(&self) {}
}
