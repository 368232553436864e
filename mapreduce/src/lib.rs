//! Runs MapReduce jobs on real files and processes, through the job lifecycle of `sprag-job`.
//!
//! Implement [`MapReduce`], or use [`WordCount`] or [`Streaming`], and run it as a [`Job`]. Its
//! attempts run in containers, which are your own executable started again, or in an uber job in
//! the same process.
//!
//! ```
//! use sprag_job::settings::Settings;
//! use sprag_mapreduce::{Job, MapContext, MapReduce, ReduceContext, UserError, Values};
//!
//! /// How many lines start with each word.
//! #[derive(Clone)]
//! struct FirstWords;
//!
//! impl MapReduce for FirstWords {
//!     const NAME: &str = "first-words";
//!     type Value = u64;
//!
//!     fn map(&mut self, line: &[u8], cx: &mut MapContext<'_, Self>) -> Result<(), UserError> {
//!         cx.emit(line.split(|&byte| byte == b' ').next().unwrap_or(line), 1);
//!         Ok(())
//!     }
//!
//!     fn reduce(
//!         &mut self,
//!         word: &[u8],
//!         counts: Values<'_, '_, u64>,
//!         cx: &mut ReduceContext<'_>,
//!     ) -> Result<(), UserError> {
//!         cx.emit(word, counts.sum::<u64>());
//!         Ok(())
//!     }
//! }
//!
//! let folder = tempfile::tempdir()?;
//! let (input, output) = (folder.path().join("log.txt"), folder.path().join("counts"));
//! std::fs::write(&input, "GET /a\nPUT /b\nGET /c\n")?;
//! // Without this, `main` must begin with `serve_container(&[&FirstWords])`.
//! let settings = Settings::from_iter([("mapreduce.job.ubertask.enable", true)]);
//!
//! let report = Job::new(FirstWords, &[input], &output, settings)?.start()?.wait()?;
//!
//! assert!(report.succeeded());
//! assert_eq!(std::fs::read_to_string(output.join("part-r-00000"))?, "GET\t2\nPUT\t1\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod codec;
mod error;
mod input;
mod os_path;
mod part_file;
mod program;
mod runner;
mod rust_job;
mod shuffle;
mod streaming;
mod tracker;
mod word_count;

pub use error::{AttemptError, UserError};
pub use input::{Input, InputError, Split, SplitRule, SplitSize};
pub use program::{Attempt, MapOutput, Program, Supervisor};
pub use runner::{Job, JobError, JobHandle, JobReport, Notice, RunningJob, serve_container};
pub use rust_job::{Combiner, MapContext, MapReduce, ReduceContext, Value, Values};
pub use shuffle::hash_partition;
pub use streaming::{Stage, Streaming, StreamingError, StreamingJob};
pub use word_count::WordCount;

#[cfg(doctest)]
#[doc = include_str!("../../docs/writing-jobs.md")]
struct WritingJobs;
