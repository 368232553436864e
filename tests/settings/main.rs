//! Settings, options and the uber decision, through the command line.

#[path = "../common/mod.rs"]
mod common;

mod conf;
mod conf_answers;
mod explain;
mod options;
mod split_answers;
mod uber_answers;
