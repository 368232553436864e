//! Results go to standard output, and everything else to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};

use serde::Serialize;

use crate::Error;

/// Prints a result as it stands.
pub fn text(text: impl Display) -> Result<(), Error> {
    write_to(io::stdout().lock(), text)
        .map_err(|error| Error::failed(format_args!("cannot write to standard output: {error}")))
}

/// A reader that has left, as `head` does, is no error: the command still ends with its own status.
pub fn write_to(sink: impl Write, text: impl Display) -> io::Result<()> {
    let mut sink = BufWriter::new(sink);
    match write!(sink, "{text}").and_then(|()| sink.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints a result and a line end.
pub fn line(line: impl Display) -> Result<(), Error> {
    text(format_args!("{line}\n"))
}

/// Prints a result as one line of JSON.
pub fn json(value: &impl Serialize) -> Result<(), Error> {
    line(serde_json::to_string(value).map_err(Error::failed)?)
}

/// Prints a line on standard error, in one write so that it does not mix with a task's output.
pub fn note(line: impl Display) {
    // If standard error is gone, there is nowhere left to say so.
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Prints something that the user may not have meant.
pub fn warning(message: impl Display) {
    note(format_args!("warning: {message}"));
}

/// Lines up the cells of rows. A long cell shifts the rest of its own row only.
pub fn columns<const N: usize>(rows: &[[String; N]]) -> String {
    const MAX_WIDTH: usize = 72;
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.filter(|&width| width <= MAX_WIDTH).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
