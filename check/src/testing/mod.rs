//! Tools that test a table: row coverage, the invalid-event matrix and proptest strategies.

pub mod coverage;
pub mod matrix;
pub mod strategy;
