//! `sprag streaming`.

use std::path::{Path, PathBuf};

use sprag_job::settings::{Settings, Source, keys};
use sprag_mapreduce::{Stage, Streaming, StreamingJob};

use crate::run::{self, RunOptions};
use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag streaming -input logs/ -output sorted -mapper cat
  sprag streaming -input 'logs/*.gz' -output counts -mapper 'cut -f 2' -reducer 'uniq -c'
  sprag streaming -input books/ -output counts -files src/map.py,src/sum.py \\
      -mapper map.py -combiner sum.py -reducer sum.py -numReduceTasks 4

Commands run without a shell. For a pipeline, write -mapper \"sh -c 'sort | uniq'\".";

/// Run commands as mapper, combiner and reducer, as Hadoop Streaming does
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files, folders or globs to read; repeat it, or separate them with commas
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    input: Vec<PathBuf>,
    /// The folder to write, which must not exist
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// The command that reads input lines and prints lines of a key, a tab and a value
    #[arg(long, value_name = "CMD")]
    mapper: String,
    /// The command that shrinks each map's sorted output
    #[arg(long, value_name = "CMD")]
    combiner: Option<String>,
    /// The command that reads sorted lines, `aggregate`, or NONE for no sorting [default: copy them]
    #[arg(long, value_name = "CMD")]
    reducer: Option<String>,
    /// The number of reduces; with 0, the mappers' lines are the output
    #[arg(long = "numReduceTasks", value_name = "N", allow_negative_numbers = true)]
    reduces: Option<String>,
    /// Set an environment variable for the commands
    #[arg(long = "cmdenv", value_name = "NAME=VALUE", value_parser = variable)]
    environment: Vec<(String, String)>,
    /// Files for the commands to find in their working folder, separated by commas
    #[arg(long = "files", value_name = "FILE[#NAME]", num_args = 1..)]
    #[arg(aliases = ["file", "cacheFile"])]
    shipped: Vec<PathBuf>,
    /// HashPartitioner or KeyFieldBasedPartitioner, with or without the package
    #[arg(long, value_name = "CLASS")]
    partitioner: Option<String>,
    /// Write no part file that would be empty
    #[arg(long = "lazyOutput")]
    is_lazy: bool,
    /// Hadoop's option for how to read; only text is supported
    #[arg(long = "inputformat", value_parser = class("TextInputFormat"), hide = true)]
    input_format: Option<String>,
    /// Hadoop's option for how to write; only text is supported
    #[arg(long = "outputformat", value_parser = class("TextOutputFormat"), hide = true)]
    output_format: Option<String>,
    /// Hadoop's option for how to talk to the commands; only text is supported
    #[arg(long, value_parser = ["text"], hide = true)]
    io: Option<String>,
    #[command(flatten)]
    options: RunOptions,
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    let mut settings = shared.settings()?;
    let is_map_only = args.reducer.as_deref() == Some("NONE");
    let reduces = if is_map_only { Some("0") } else { args.reduces.as_deref() };
    let flags = [
        (keys::REDUCES.name(), reduces),
        (keys::PARTITIONER_CLASS.name(), args.partitioner.as_deref()),
        (keys::LAZY_OUTPUT_FORMAT.name(), args.is_lazy.then_some("TextOutputFormat")),
    ];
    for (name, value) in flags {
        if let Some(value) = value {
            settings.set_from(name, value, Source::CommandLine);
            settings.check(name)?;
        }
    }
    warn_of_unused_options(&settings);

    let mut job = StreamingJob::new(if is_identity(&args.mapper) { "cat" } else { &args.mapper });
    job.combiner = stage(args.combiner);
    job.reducer = stage(args.reducer);
    job.environment.extend(args.environment);
    for file in separated(&args.shipped) {
        let named = file.to_str().filter(|_| !file.exists()).and_then(|it| it.rsplit_once('#'));
        match named {
            Some((file, name)) => job.ship(Path::new(file), Some(name))?,
            None => job.ship(&file, None)?,
        }
    }
    job.store(&mut settings)?;
    run::run(Streaming, &separated(&args.input), &args.output, settings, args.options, shared)
}

fn stage(command: Option<String>) -> Stage {
    match command {
        Some(command) if command == "aggregate" => Stage::Aggregate,
        Some(command) if !is_identity(&command) => Stage::Command(command),
        _ => Stage::Identity,
    }
}

fn is_identity(command: &str) -> bool {
    let class = command.strip_prefix("org.apache.hadoop.mapred.lib.");
    matches!(class, Some("IdentityMapper" | "IdentityReducer"))
}

/// Cuts each list at its commas, except inside a glob's braces or the name of a real file.
fn separated(lists: &[PathBuf]) -> Vec<PathBuf> {
    let cut = |list: &PathBuf| {
        let Some(text) = list.to_str().filter(|_| !list.exists()) else {
            return vec![list.clone()];
        };
        let mut depth = 0;
        let is_cut = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && depth <= 0
        };
        text.split(is_cut).map(|path| path.trim().into()).collect()
    };
    lists.iter().flat_map(cut).collect()
}

/// Hadoop ignores these in silence, and the output looks plausible.
fn warn_of_unused_options(settings: &Settings) {
    let comparator = format!("-D {}=KeyFieldBasedComparator", keys::KEY_COMPARATOR_CLASS);
    let needs = [
        (keys::KEY_COMPARATOR_OPTIONS, keys::KEY_COMPARATOR_CLASS, comparator.as_str()),
        (
            keys::KEY_PARTITIONER_OPTIONS,
            keys::PARTITIONER_CLASS,
            "-partitioner KeyFieldBasedPartitioner",
        ),
    ];
    for (options, class, remedy) in needs {
        if settings.is_set(options.name()) && !settings.is_set(class.name()) {
            print::warning(format_args!("{options} has no effect without {remedy}"));
        }
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    pair.map(|(name, value)| (name.trim().into(), value.into())).ok_or("expected NAME=VALUE")
}

/// Accepts one Java class, with or without its package.
fn class(name: &'static str) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |given| match run::without_package(given) == name {
        true => Ok(given.to_owned()),
        false => Err(format!("sprag runs no Java classes; only {name} is built in")),
    }
}
