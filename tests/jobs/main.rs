//! What `sprag wordcount` and `sprag streaming` make of their input.

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod formats;
mod streaming;
