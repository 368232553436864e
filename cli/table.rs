//! `sprag table`.

use sprag_job::{DiagramLanguage, MachineKind, Pair, Row, Tables};

use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  sprag table job
  sprag table task --tables hadoop --format tsv
  sprag table attempt --format dot | dot -Tsvg > attempt.svg";

/// Print or draw a transition table
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// job, task or attempt
    #[arg(value_parser = machine)]
    machine: MachineKind,
    /// The form to print it in
    #[arg(long, value_enum, ignore_case = true, default_value_t, conflicts_with = "json")]
    format: Format,
    #[command(flatten)]
    without: Without,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Aligned columns
    #[default]
    Text,
    /// Tab-separated columns
    Tsv,
    /// A diagram for Graphviz
    Dot,
    /// A diagram for Mermaid
    Mermaid,
}

/// The option that takes rows out of the tables.
#[derive(clap::Args)]
pub struct Without {
    /// Remove a row, so that its event is invalid
    #[arg(long = "without", value_name = "MACHINE:STATE:EVENT", value_delimiter = ',')]
    pairs: Vec<Pair>,
}

impl Without {
    pub fn tables(&self, shared: &Shared) -> Result<Tables, Error> {
        Ok(shared.tables().without(&self.pairs)?)
    }
}

fn machine(name: &str) -> Result<MachineKind, &'static str> {
    name.parse().map_err(|_| "choose job, task or attempt")
}

pub fn run(args: Args, shared: &Shared) -> Result<Status, Error> {
    shared.warn_of_unread_settings("table");
    let tables = args.without.tables(shared)?;
    let rows = tables.rows(args.machine);
    match args.format {
        _ if shared.json => print::json(&rows),
        Format::Text => print::text(print::columns(&cells(&rows))),
        Format::Tsv => {
            print::text(cells(&rows).iter().map(|row| row.join("\t") + "\n").collect::<String>())
        }
        Format::Dot => print::text(tables.diagram(args.machine, DiagramLanguage::Dot)),
        Format::Mermaid => print::text(tables.diagram(args.machine, DiagramLanguage::Mermaid)),
    }?;
    Ok(Status::Success)
}

fn cells(rows: &[Row]) -> Vec<[String; 4]> {
    let header = ["from", "event", "to", "hook"].map(String::from);
    let cells = |row: &Row| {
        [row.from, row.event, &row.to.join(","), row.hook.unwrap_or("-")].map(String::from)
    };
    [header].into_iter().chain(rows.iter().map(cells)).collect()
}
