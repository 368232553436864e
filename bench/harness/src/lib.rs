//! Times contenders in interleaved rounds, checks that they agree, and prints medians.

use std::fmt::Debug;
use std::time::{Duration, Instant};

use serde_json::json;

/// The options that every suite shares.
#[derive(clap::Args)]
pub struct Harness {
    /// Print one JSON line for each pair of case and peer
    #[arg(long)]
    json: bool,
    /// Run only these cases
    #[arg(long = "case", value_delimiter = ',')]
    cases: Vec<String>,
    /// Run only these peers
    #[arg(long = "peer", value_delimiter = ',')]
    peers: Vec<String>,
    /// Rounds for each case, in place of the suite's own number
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
}

/// A name, and a function that runs one round and returns the time taken and the answer.
pub type Contender<'a, Answer, Time = Duration> = (&'a str, &'a mut dyn FnMut() -> (Time, Answer));

impl Harness {
    /// Whether `case` was asked for, so that a suite can skip its set-up.
    pub fn wants(&self, case: &str) -> bool {
        is_selected(&self.cases, case)
    }

    /// Races sprag, the first contender, against the rest. A round handles `items` items.
    ///
    /// # Panics
    /// If a peer's answer differs from sprag's.
    pub fn race<Answer: PartialEq + Debug>(
        &self,
        case: &str,
        rounds: u32,
        items: u64,
        contenders: &mut [Contender<'_, Answer>],
    ) {
        if self.wants(case) {
            let results = self.run_rounds(case, rounds, contenders).into_iter();
            self.print_medians(case, items, results.map(|(name, times)| (name, get_median(times))));
        }
    }

    /// Whether `--case` selects `group` or any of its `cases`.
    pub fn is_group_selected(&self, group: &str, cases: &[String]) -> bool {
        self.wants(group) || cases.iter().any(|case| self.wants(case))
    }

    /// As [`race`](Self::race), for rounds that measure one time for each of `cases`, such as
    /// several percentiles. `--case` selects all of them by `group`, or each by its own name.
    pub fn compare_group<Answer: PartialEq + Debug, const N: usize>(
        &self,
        group: &str,
        cases: &[String; N],
        rounds: u32,
        contenders: &mut [Contender<'_, Answer, [Duration; N]>],
    ) {
        if !self.is_group_selected(group, cases) {
            return;
        }
        let results = self.run_rounds(group, rounds, contenders);
        for (index, case) in cases.iter().enumerate() {
            if self.wants(group) || self.wants(case) {
                let medians = results.iter().map(|(name, times)| {
                    (*name, get_median(times.iter().map(|round| round[index])))
                });
                self.print_medians(case, 1, medians);
            }
        }
    }

    /// Returns the name of sprag and of each selected peer, with its time in every round.
    fn run_rounds<'a, Answer: PartialEq + Debug, Time>(
        &self,
        case: &str,
        rounds: u32,
        contenders: &mut [Contender<'a, Answer, Time>],
    ) -> Vec<(&'a str, Vec<Time>)> {
        let (sprag, peers) = contenders.split_first_mut().expect("sprag is the first contender");
        let peers = peers.iter_mut().filter(|(name, _)| is_selected(&self.peers, name));
        let mut selected = Vec::from_iter([sprag].into_iter().chain(peers));
        let mut results = Vec::from_iter(selected.iter().map(|(name, _)| (*name, Vec::new())));
        for _ in 0..self.rounds.unwrap_or(rounds) {
            let mut expected = None;
            for ((name, run_round), (_, times)) in selected.iter_mut().zip(&mut results) {
                let (time, answer) = run_round();
                times.push(time);
                match &expected {
                    Some(expected) => assert_eq!(&answer, expected, "{name} disagrees in {case}"),
                    None => expected = Some(answer),
                }
            }
        }
        results
    }

    /// Prints a row for each contender. Ratios are relative to the first of `medians`.
    fn print_medians<'a>(
        &self,
        case: &str,
        items: u64,
        medians: impl Iterator<Item = (&'a str, Duration)>,
    ) {
        let mut baseline = None;
        for (index, (name, time)) in medians.enumerate() {
            let ratio = time.div_duration_f64(*baseline.get_or_insert(time));
            let nanos = time.as_nanos() as f64 / items as f64;
            let row =
                format!("{case:<20} {name:<20} {time:>10.2?} {nanos:>12.2} ns/item {ratio:>7.2}x");
            self.print_row(&row);
            if self.json && index > 0 {
                println!("{}", json!({ "case": case, "peer": name, "ratio": ratio }));
            }
        }
    }

    /// Reports a figure that has no peer, such as bytes for each state.
    pub fn figure(&self, case: &str, value: f64, unit: &str) {
        self.print_row(&format!("{case:<20} {value:>31.2} {unit}"));
    }

    fn print_row(&self, row: &str) {
        if self.json { eprintln!("{row}") } else { println!("{row}") }
    }
}

/// Runs `work` once, and returns the time that it took with its answer.
pub fn timed<Answer>(work: impl FnOnce() -> Answer) -> (Duration, Answer) {
    let start = Instant::now();
    let answer = work();
    (start.elapsed(), answer)
}

/// The most memory that this process has had resident so far. It is read from Linux's `/proc`.
pub fn peak_bytes() -> f64 {
    let status = procfs::process::Process::myself().and_then(|process| process.status());
    1024.0 * status.expect("a Linux system").vmhwm.expect("a peak") as f64
}

fn is_selected(selection: &[String], name: &str) -> bool {
    selection.is_empty() || selection.iter().any(|selected| selected == name)
}

/// Returns the median of `times`, or the upper of the two middle values.
///
/// # Panics
/// If `times` is empty.
pub fn get_median(times: impl IntoIterator<Item = Duration>) -> Duration {
    let mut times = Vec::from_iter(times);
    times.sort();
    times[times.len() / 2]
}
