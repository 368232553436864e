//! The `sprag` command: arguments and printing.

// `println!` panics when its pipe is closed, so output goes through `print`.
#![warn(clippy::print_stdout, clippy::print_stderr)]

mod check;
mod completions;
mod conf;
mod exit;
mod explain;
mod options;
mod print;
mod replay;
mod run;
mod streaming;
mod table;
mod wordcount;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use sprag_mapreduce::{Streaming, WordCount, serve_container};

use exit::{Error, Status};
use options::Shared;

const AFTER_HELP: &str = "\
Examples:
  sprag wordcount books/ counts
  sprag wordcount -D mapreduce.job.ubertask.enable=true books/ counts
  sprag streaming -input logs/ -output sorted -mapper 'cut -f 2' -reducer 'uniq -c'
  sprag explain books/
  sprag table job --format mermaid
  sprag check --maps 2 --reduces 1 --faults 1

Options may stand anywhere, and long ones may have one dash, as in Hadoop.

Exit status:
  0  success
  1  the job failed, a check failed or a transcript differs
  2  bad usage or input
  3  a check was incomplete";

/// Run, replay and model-check Hadoop's MapReduce job lifecycle
#[derive(Parser)]
#[command(name = "sprag", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Subcommand)]
enum Command {
    Wordcount(wordcount::Args),
    Streaming(Box<streaming::Args>),
    Explain(explain::Args),
    Conf(conf::Args),
    Table(table::Args),
    Replay(replay::Args),
    Check(check::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    if let Some(exit) = serve_container(&[&WordCount, &Streaming]) {
        return exit;
    }
    run().unwrap_or_else(Error::report).into()
}

fn run() -> Result<Status, Error> {
    let mut grammar = Cli::command();
    let words = options::normalize(&mut grammar, std::env::args_os());
    let Cli { command, shared } = Cli::from_arg_matches(&grammar.get_matches_from(words))?;
    match command {
        Command::Wordcount(args) => wordcount::run(args, &shared),
        Command::Streaming(args) => streaming::run(*args, &shared),
        Command::Explain(args) => explain::run(args, &shared),
        Command::Conf(args) => conf::run(args, &shared),
        Command::Table(args) => table::run(args, &shared),
        Command::Replay(args) => replay::run(args, &shared),
        Command::Check(args) => check::run(args, &shared),
        Command::Completions(args) => completions::run(args, &shared, Cli::command()),
    }
}
