//! `sprag wordcount`

use std::path::PathBuf;

use sprag_mapreduce::WordCount;

use crate::run::{self, RunOptions};
use crate::{Error, Shared, Status};

const EXAMPLES: &str = "\
Examples:
  sprag wordcount books/ counts
  sprag wordcount -D mapreduce.job.ubertask.enable=true 'logs/*.gz' notes.txt counts";

/// Count the words in text files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "sprag wordcount [OPTIONS] <INPUT>... <OUTPUT>")]
pub struct Args {
    /// Files, folders or globs to read, and last the folder to create for the counts
    // One list, because clap allows no option between a list and a positional after it.
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: RunOptions,
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    let paths = args.paths.split_last().filter(|(_, inputs)| !inputs.is_empty());
    let (output, inputs) =
        paths.ok_or_else(|| Error::input("give an input, and then an output folder"))?;
    run::run(WordCount, inputs, output, shared.settings()?, args.options, shared)
}
