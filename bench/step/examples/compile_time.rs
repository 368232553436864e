//! Times a debug build of a generated crate with and without its table.
//!
//! The argument is the number of rows, 500 by default. Each row has a hook of its own.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

const EVENTS: usize = 20;
const ROUNDS: usize = 3;

fn main() -> Result<(), Box<dyn Error>> {
    let rows = env::args().nth(1).map_or(Ok(500), |rows| rows.parse())?;
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = here.join("../target/compile-time");
    let manifest = format!(
        "[package]\nname = 'generated'\nedition = '2024'\n[workspace]\n\
         [dependencies]\nsprag-fsm.path = '{}'\n",
        here.join("../../fsm").display()
    );
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;

    let (types, table) = generate(rows)?;
    let without = median_build(&folder, &types)?;
    let with = median_build(&folder, &(types + &table))?;
    println!("{rows} rows: {with:.2?} with the table, {without:.2?} without");
    Ok(())
}

/// The types and hooks, and then the table with a function that steps it.
fn generate(rows: usize) -> Result<(String, String), Box<dyn Error>> {
    let states = rows.div_ceil(EVENTS);
    let mut types = format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sprag_fsm::State)] pub enum S {{ {} }}
         #[derive(sprag_fsm::Event)] pub enum E {{ {} }}
         pub struct D(u32);\n",
        String::from_iter((0..states).map(|state| format!("S{state},"))),
        String::from_iter((0..EVENTS).map(|event| format!("E{event}(u32),"))),
    );
    let mut lines = String::new();
    for row in 0..rows {
        let (from, event, to) =
            (row / EVENTS, row % EVENTS, (row / EVENTS + row % EVENTS) % states);
        writeln!(types, "pub fn hook{row}(d: &mut D, _: &mut (), n: u32) {{ d.0 ^= n + {row}; }}")?;
        writeln!(lines, "S{from} + E{event}(n) => S{to} : hook{row};")?;
    }
    let table = format!(
        "sprag_fsm::table! {{ static T: Table<D>; type State = S; type Event = E; initial S0; {lines} }}
         pub fn step(s: &mut S, d: &mut D, e: E) -> bool {{ T.step(s, d, e, &mut ()).is_ok() }}"
    );
    Ok((types, table))
}

fn median_build(folder: &Path, source: &str) -> Result<Duration, Box<dyn Error>> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        fs::write(folder.join("src/lib.rs"), source)?;
        let start = Instant::now();
        let mut cargo = Command::new(env!("CARGO"));
        // Each round must compile the crate from nothing.
        cargo.args(["build", "--quiet"]).env("CARGO_INCREMENTAL", "0").current_dir(folder);
        if !cargo.status()?.success() {
            return Err("the generated crate did not compile".into());
        }
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[ROUNDS / 2])
}
