//! Every key that sprag reads, with its type and its default.

mod data;
mod lifecycle;
mod runner;

pub use data::*;
pub use lifecycle::*;
pub use runner::*;

use super::Declaration;

pub(super) static DECLARED_BY_PART: [&[Declaration]; 3] =
    [lifecycle::DECLARED, data::DECLARED, runner::DECLARED];
