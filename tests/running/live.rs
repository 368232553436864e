//! A streaming job that a test can watch and disturb while it runs.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::common::{Run, Sandbox};

pub const UBER: &str = "-D mapreduce.job.ubertask.enable=true";
/// Shell code that names its container and its node, and then hangs with a child of its own.
pub const HANG: &str = r#"sleep 600 & echo "hung in $PPID $SLURMD_NODENAME" >&2; wait"#;
/// The output of the job when nothing is lost and nothing is doubled.
pub const WHOLE: &str = "a\t\nb\t\n";

/// Only a test that is about to fail waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// A sandbox for a job of two maps. Its mapper and reducer copy their input, after running
/// `mischief` in the attempts whose names end in the pattern `attempts`.
pub fn sandbox_where(attempts: &str, mischief: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/a", "a\n");
    sandbox.write("in/b", "b\n");
    let script = format!("case $mapreduce_task_attempt_id in *_{attempts}) {mischief};; esac; cat");
    sandbox.write("task.sh", script);
    sandbox
}

pub fn run(sandbox: &Sandbox, options: &str) -> Run {
    Live::start(sandbox, options).finish()
}

/// The job's `--trace`, after `sprag replay` has found that the simulator agrees with it.
#[track_caller]
pub fn replayed_trace(sandbox: &Sandbox) -> String {
    sandbox.sprag("replay trace").succeeds();
    sandbox.read("trace")
}

#[track_caller]
pub fn assert_left_nothing(sandbox: &Sandbox) {
    assert_eq!(sandbox.list("."), ["in", "task.sh", "trace"]);
}

pub fn kill_9(pid: &str) {
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
}

pub struct Live {
    master: Child,
    lines: Receiver<String>,
    stderr: String,
}

impl Live {
    pub fn start(sandbox: &Sandbox, options: &str) -> Self {
        Self::start_after("true", sandbox, options)
    }

    /// Starts the job from a shell that first runs `preamble`.
    pub fn start_after(preamble: &str, sandbox: &Sandbox, options: &str) -> Self {
        // Every descendant inherits descriptor 3, so the pipe ends only when all of them have.
        let script = format!(
            "{preamble}; exec \"$0\" streaming -input in -output out -mapper 'sh task.sh' \
             -reducer 'sh task.sh' --json --trace trace \
             -D yarn.nodemanager.resource.cpu-vcores=2 -D mapreduce.map.speculative=false \
             {options} 3>&2"
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_sprag")]).current_dir(sandbox.root());
        shell.env_remove("HADOOP_CONF_DIR").process_group(0);
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut master = shell.spawn().unwrap();

        let stderr = BufReader::new(master.stderr.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || stderr.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { master, lines, stderr: String::new() }
    }

    /// Waits for a line of standard error that contains `text`, and gives the words after it.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> Vec<String> {
        while let Some(line) = self.next_line() {
            if let Some((_, rest)) = line.split_once(text) {
                return rest.split_whitespace().map(String::from).collect();
            }
        }
        panic!("the job ended without saying {text:?}:\n{}", self.stderr);
    }

    /// Signals the master's process group, as a terminal does.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.master), signal).unwrap();
    }

    /// Waits until the master, and every process that it started on this machine, has ended.
    #[track_caller]
    pub fn finish(mut self) -> Run {
        while self.next_line().is_some() {}
        Run {
            stdout: io::read_to_string(self.master.stdout.take().unwrap()).unwrap(),
            status: self.master.wait().unwrap().code(),
            stderr: std::mem::take(&mut self.stderr),
        }
    }

    #[track_caller]
    fn next_line(&mut self) -> Option<String> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) => {
                self.stderr += &format!("{line}\n");
                Some(line)
            }
            Err(RecvTimeoutError::Disconnected) => None,
            Err(RecvTimeoutError::Timeout) => panic!("a process lives on:\n{}", self.stderr),
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        let _ = self.master.kill();
    }
}
