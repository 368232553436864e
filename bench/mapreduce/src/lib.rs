//! The `mapreduce` suite: whole `sprag` processes beside DuckDB and `sort`, on the same files.

mod memory;
mod programs;
mod texts;

use std::path::{Path, PathBuf};
use std::time::Duration;

use harness::Harness;

use programs::{Program, duckdb_word_count, sort, sprag};
use texts::{MB, Text};

const ROUNDS: u32 = 5;

/// Names a file to use in place of the generated 100 MB of Zipf text.
const OWN_TEXT: &str = "SPRAG_BENCH_TEXT";

/// Runs the cases that were asked for.
pub fn run(harness: &Harness) {
    let word_counts = [
        ("wordcount", usual_text as fn() -> PathBuf),
        ("long-words", || Text::LongWords.files(1, 100 * MB)),
        ("distinct-words", || Text::Distinct.files(1, 100 * MB)),
        ("small-files", || Text::Zipf.files(1000, MB / 10)),
    ];
    for (case, input) in word_counts {
        if harness.wants(case) {
            let input = input();
            let contenders = [("sprag", word_count(&input)), ("duckdb", duckdb_word_count(&input))];
            race(harness, case, ROUNDS, &input, contenders);
        }
    }
    if harness.wants("streaming-cat") {
        let input = usual_text();
        race(
            harness,
            "streaming-cat",
            ROUNDS,
            &input,
            [("sprag", cat(&input)), ("sort", sort(&input))],
        );
    }
    let six_splits = ["-Dmapreduce.input.fileinputformat.split.maxsize=30"];
    for (case, options) in [("uber-2-maps", &[][..]), ("uber-6-maps", &six_splits)] {
        if harness.wants(case) {
            uber(harness, case, options);
        }
    }
    gigabyte(harness, "1gb", Text::Zipf, word_count);
    gigabyte(harness, "1gb-distinct", Text::Distinct, word_count);
    gigabyte(harness, "1gb-streaming", Text::Zipf, cat);
}

fn usual_text() -> PathBuf {
    std::env::var_os(OWN_TEXT).map_or_else(|| Text::Zipf.files(1, 100 * MB), PathBuf::from)
}

fn word_count(input: &Path) -> Program {
    sprag(&["wordcount"], input, &[])
}

fn cat(input: &Path) -> Program {
    sprag(&["streaming", "-mapper", "cat", "-reducer", "cat", "-input"], input, &["-output"])
}

fn race(harness: &Harness, case: &str, rounds: u32, input: &Path, both: [(&str, Program); 2]) {
    let [(our_name, mut ours), (peer_name, mut peer)] = both;
    let bytes = texts::files_in(input).iter().map(|file| file.metadata().unwrap().len()).sum();
    harness.race(
        case,
        rounds,
        bytes,
        &mut [(our_name, &mut || ours.run()), (peer_name, &mut || peer.run())],
    );
}

/// The 177-byte input, in the master and in containers.
fn uber(harness: &Harness, case: &str, options: &[&str]) {
    let input = programs::repository().join("examples/small-input");
    let job = |mode| sprag(&[&["wordcount", mode], options].concat(), &input, &[]);
    let contenders = [
        ("sprag", job("-Dmapreduce.job.ubertask.enable=true")),
        ("containers", job("-Dmapreduce.job.ubertask.enable=false")),
    ];
    race(harness, case, 101, &input, contenders);
}

/// How time and memory grow from 100 MB to ten times that.
fn gigabyte(harness: &Harness, case: &str, text: Text, job: fn(&Path) -> Program) {
    if !harness.wants(case) {
        return;
    }
    let mut jobs = [100, 1000].map(|size| job(&text.files(1, size * MB)));
    let mut rounds: [[Duration; 2]; 3] =
        std::array::from_fn(|_| jobs.each_mut().map(|job| job.run().0));
    let [small, large] = [0, 1].map(|size| {
        rounds.sort_by_key(|times| times[size]);
        rounds[1][size]
    });
    harness.figure(case, large.as_secs_f64(), "s");
    harness.figure(case, large.div_duration_f64(small), "times the time of 100 MB");
    let [_, mut large] = jobs;
    harness.figure(case, memory::peak(large.start()) as f64 / MB as f64, "MB in all processes");
}
