//! Runs one benchmark suite: sprag beside its peers.

use clap::{Parser, ValueEnum};
use harness::Harness;

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    #[cfg(feature = "step")]
    Step,
    #[cfg(feature = "dispatch")]
    Dispatch,
    #[cfg(feature = "check")]
    Check,
    #[cfg(feature = "job")]
    Job,
    #[cfg(feature = "mapreduce")]
    Mapreduce,
}

#[derive(Parser)]
struct Arguments {
    suite: Suite,
    #[command(flatten)]
    harness: Harness,
}

fn main() {
    let Arguments { suite, harness } = Arguments::parse();
    match suite {
        #[cfg(feature = "step")]
        Suite::Step => step::run(&harness),
        #[cfg(feature = "dispatch")]
        Suite::Dispatch => dispatch::run(&harness),
        #[cfg(feature = "check")]
        Suite::Check => check::run(&harness),
        #[cfg(feature = "job")]
        Suite::Job => job::run(&harness),
        #[cfg(feature = "mapreduce")]
        Suite::Mapreduce => mapreduce::run(&harness),
    }
}
