//! What the tests of the command line share: a folder to run `sprag` in, and Hadoop's answers.

// Each test binary uses its own part of this module.
#![allow(dead_code, unused_imports)]

mod answers;
mod sandbox;

pub use answers::{Case, assert_content, cases, content, for_each_case};
pub use sandbox::{Run, Sandbox};

use std::path::{Path, PathBuf};

/// A path in the repository, such as `examples/small-input`.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
