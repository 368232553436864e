//! `pipeline run`, on real processes. They signal through FIFOs.

use std::fs::File;
use std::future::pending;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use rustix::fs::{CWD, Mode as FileMode, mkfifoat};
use sprag_fsm::Observation;
use tempfile::TempDir;
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use crate::Mode;
use crate::machines::PipelineState;
use crate::run::run_pipeline;

const TIMEOUT: Duration = Duration::from_secs(60);

struct Fifos(TempDir);

impl Fifos {
    fn create() -> Self {
        let fifos = Self(TempDir::new().unwrap());
        for name in ["output", "gate"] {
            mkfifoat(CWD, fifos.get_path(name), FileMode::RWXU).unwrap();
        }
        fifos
    }

    fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// While this is open, neither end of the FIFO blocks in `open`, and no reader sees its end.
    fn hold_open(&self, name: &str) -> File {
        File::options().read(true).write(true).open(self.get_path(name)).unwrap()
    }

    /// Every process of the job has `output` open as descriptor 3.
    fn create_command(&self, script: &str) -> String {
        format!("cd '{}' && exec 3>output && {{ {script}; }}", self.0.path().display())
    }

    /// Runs the pipeline. Returns its state, and the output once every process has exited.
    async fn run_jobs(
        &self,
        job_count: usize,
        script: &str,
        interrupt: impl Future<Output = ()>,
        mut observe: impl FnMut(Observation),
    ) -> (PipelineState, String) {
        let writer = self.hold_open("output");
        let mut reader = File::open(self.get_path("output")).unwrap();
        let command = self.create_command(script);
        let run = async {
            let state = run_pipeline(job_count, &command, interrupt, |_, step| observe(step)).await;
            drop(writer);
            let mut output = String::new();
            let read_output = move || reader.read_to_string(&mut output).map(|_| output);
            (state.unwrap(), spawn_blocking(read_output).await.unwrap().unwrap())
        };
        tokio::time::timeout(TIMEOUT, run).await.expect("the run or one of its processes remains")
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn failed_attempt_is_retried() {
    let script = r#"echo "$JOB_INDEX.$JOB_ATTEMPT" >&3; test "$JOB_INDEX.$JOB_ATTEMPT" != 1.1"#;
    let (state, output) = Fifos::create().run_jobs(3, script, pending(), drop).await;
    assert_eq!(state, PipelineState::Succeeded);
    for expected in ["0.1", "1.1", "1.2", "2.1"] {
        assert!(output.lines().any(|line| line == expected), "{expected} is not in {output}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn heartbeats_continue_while_the_process_runs() {
    let (fifos, mut heartbeat_count) = (Fifos::create(), 0);
    let mut gate = fifos.hold_open("gate");
    let open_gate = |step: Observation| {
        heartbeat_count += u32::from(step.event == "Heartbeat");
        if heartbeat_count >= 8 {
            writeln!(gate).unwrap();
        }
    };
    let (state, _) = fifos.run_jobs(1, "read line <gate", pending(), open_gate).await;
    assert_eq!(state, PipelineState::Succeeded);
    assert!(heartbeat_count >= 8);
}

#[tokio::test(flavor = "multi_thread")]
async fn failed_job_kills_the_others() {
    let fifos = Fifos::create();
    let _gate = fifos.hold_open("gate");
    let script = "test $JOB_INDEX != 0 && cat gate && echo survived >&3";
    let result = fifos.run_jobs(3, script, pending(), drop).await;
    assert_eq!(result, (PipelineState::Failed, String::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn background_process_ends_with_its_job() {
    let fifos = Fifos::create();
    let _gate = fifos.hold_open("gate");
    let result = fifos.run_jobs(1, "(cat gate; echo survived >&3) & true", pending(), drop).await;
    assert_eq!(result, (PipelineState::Succeeded, String::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn interrupt_kills_every_process() {
    let fifos = Fifos::create();
    let (_gate, output) = (fifos.hold_open("gate"), fifos.hold_open("output"));
    let (sender, started) = oneshot::channel();
    std::thread::spawn(move || sender.send(BufReader::new(output).lines().take(2).count()));
    let interrupt = async { assert_eq!(started.await, Ok(2)) };
    let script = "cat gate & echo started >&3; wait";
    assert_eq!(fifos.run_jobs(2, script, interrupt, drop).await.0, PipelineState::Cancelled);
}

#[test]
fn usage_errors_have_exit_status_2() {
    for arguments in ["", "walk 1", "run", "run 0", "run -1", "run two", "run 1000001", "run 1 a b"]
    {
        let words = ["pipeline"].into_iter().chain(arguments.split_whitespace());
        assert_eq!(Mode::try_parse_from(words).unwrap_err().exit_code(), 2, "{arguments}");
    }
}
