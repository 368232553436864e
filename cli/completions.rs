//! `sprag completions`.

use clap_complete::Shell;

use crate::{Error, Shared, Status, print};

const EXAMPLES: &str = "\
Examples:
  source <(sprag completions bash)
  sprag completions fish > ~/.config/fish/completions/sprag.fish";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell to complete in
    shell: Shell,
}

pub fn run(args: Args, shared: &Shared, mut command: clap::Command) -> Result<Status, Error> {
    shared.warn_of_unread_settings("completions");
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "sprag", &mut script);
    print::text(String::from_utf8_lossy(&script))?;
    Ok(Status::Success)
}
