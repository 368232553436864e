//! The memory limit covers the whole process, so its tests have their own executable.

#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use sprag_check::{Bound, Checker, Halt, Model, Verdict};

/// An infinite tree, whose states each hold this many bytes on the heap.
struct Tree(usize);

impl Model for Tree {
    type State = (u64, Vec<u8>);
    type Action = u64;

    fn initial_states(&self) -> Vec<Self::State> {
        vec![(0, vec![1; self.0])]
    }

    fn actions(&self, _: &Self::State, actions: &mut Vec<u64>) {
        actions.extend(1..=4);
    }

    fn step(&self, (node, _): &mut Self::State, branch: &u64) -> Result<(), Halt> {
        *node = *node * 4 + branch;
        Ok(())
    }
}

fn read_peak_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10
}

#[test]
fn a_search_uses_between_half_and_all_of_max_memory() {
    // The peak never decreases, so each limit is more than twice the last.
    for (payload_bytes, limit) in [(0, 32 << 20), (500, 72 << 20), (100_000, 160 << 20)] {
        let checker = Checker::new(Tree(payload_bytes)).eventually("never", |_| false);
        let report = checker.max_memory(limit).check();
        assert_eq!(report.bounds[0].bound, Bound::Memory(limit));
        assert!(
            (limit / 2..=limit).contains(&read_peak_bytes()),
            "{} of {limit}",
            read_peak_bytes()
        );
    }
}

/// The limit also applies if `max_memory` is larger, and to the graph of a liveness check.
#[test]
fn a_search_under_ulimit_is_incomplete_and_names_the_limit() {
    const CASE_VARIABLE: &str = "SPRAG_TEST_ULIMIT_CASE";
    const LIMIT_KIB: u64 = 450_000;
    let cases: [fn() -> Checker<Tree>; 3] = [
        || Checker::new(Tree(4096)).threads(1),
        || Checker::new(Tree(100_000)).threads(2).max_memory(1 << 30),
        || Checker::new(Tree(100)).threads(1).eventually("never", |_| false),
    ];
    if let Ok(index) = env::var(CASE_VARIABLE) {
        let report = cases[index.parse::<usize>().unwrap()]().check();
        assert_eq!(report.verdict(), Verdict::Incomplete, "{report}");
        return assert_eq!(report.bounds[0].bound, Bound::Memory(LIMIT_KIB << 10));
    }
    for index in 0..cases.len() {
        let output = Command::new("sh")
            .arg("-c")
            .arg(format!(r#"ulimit -c 0 && ulimit -v {LIMIT_KIB} && exec "$0" --exact "$1""#))
            .arg(env::current_exe().unwrap())
            .arg("a_search_under_ulimit_is_incomplete_and_names_the_limit")
            .env(CASE_VARIABLE, index.to_string())
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(stdout.contains("ok. 1 passed"), "case {index}: {output:?}");
    }
}
