//! The model against the real drivers, and the reductions against the plain search, on seeded
//! random systems.

mod decomposition;
mod machines;
mod oracle;
mod program;
mod reductions;
mod threads;
mod validation;

/// Returns the seeds of a test. `SPRAG_SEED_FACTOR` multiplies their number, for a longer run.
fn list_seeds(seed_count: u64) -> std::ops::Range<u64> {
    let factor = std::env::var("SPRAG_SEED_FACTOR").map_or(1, |it| it.parse().expect("a number"));
    0..seed_count * factor
}
