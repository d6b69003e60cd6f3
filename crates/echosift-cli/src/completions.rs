//! `echosift completions`.

use std::io::Write;

use clap::{Command, CommandFactory};
use clap_complete::Shell;

pub const PURPOSE: &str = "Print a script that lets your shell complete commands and options";

#[derive(clap::Args)]
#[command(about = PURPOSE, long_about = None)]
#[command(after_help = "Examples, each a line for the shell's start-up file:
  eval \"$(echosift completions bash)\"
  source <(echosift completions zsh)
  echosift completions fish | source
  echosift completions powershell | Out-String | Invoke-Expression")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut command = crate::Arguments::command();
    command.build();
    if args.shell == Shell::Zsh {
        command = with_colons_escaped(command);
    }
    // `generate` would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "echosift", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

/// Zsh parts a value's name from its completer at a colon, and clap_complete leaves those of names
/// such as `LO:HI` as they are.
fn with_colons_escaped(command: Command) -> Command {
    command.mut_subcommands(with_colons_escaped).mut_args(|option| match option.get_value_names() {
        Some([name]) => {
            let name = name.replace(':', r"\:");
            option.value_name(name)
        }
        _ => option,
    })
}
