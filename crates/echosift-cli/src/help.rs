//! `--help` shows a long command's everyday options, and `--help-all` shows every one.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};

/// The options that `--help` shows for each long command, in order.
const EVERYDAY: &[(&str, &str)] = &[
    (
        "detect",
        "output band duration false-alarms-per-hour like min-likeness model channels start end \
         time-zone full-scale sensitivity clips array replica method",
    ),
    ("passages", "output model rise band channels time-zone full-scale sensitivity"),
    (
        "levels",
        "output bands band every percentiles plot channels start time-zone full-scale sensitivity \
         calibration gain peak-volts",
    ),
    (
        "track",
        "output array band step replica chirp ping-interval speeds gate false-tracks-per-hour \
         sound-speed",
    ),
    ("train", "output method band piece audio fully-annotated effort"),
    ("evaluate", "output method folds band piece max-pieces paper-protocol json audio"),
    (
        "plot",
        "output kind start end band channels events truth detect tracks array replica \
         log-frequency colours title size",
    ),
];

/// Shown for every command, after its own options.
const GENERAL: &str = "threads force help help-all";

/// What to print for `message`, which `arguments` gave: a shorter help, if they ask for that.
pub fn abridged(message: clap::Error, mut all: Command, arguments: &[OsString]) -> clap::Error {
    if message.kind() != ErrorKind::DisplayHelp || arguments.iter().any(|it| it == "--help-all") {
        return message;
    }
    // A command has no options until it is built.
    all.build();
    let mut all = all.mut_subcommands(|command| {
        match EVERYDAY.iter().find(|(name, _)| *name == command.get_name()) {
            Some((_, everyday)) => abridge(command, everyday),
            None => command,
        }
    });
    all.try_get_matches_from_mut(arguments).err().unwrap_or(message)
}

fn abridge(command: Command, everyday: &str) -> Command {
    let place = |option: &Arg| {
        let mut shown = everyday.split(' ').chain(GENERAL.split(' '));
        shown.position(|name| option.get_long() == Some(name))
    };
    let more = command.get_arguments().filter(|it| !it.is_positional() && place(it).is_none());
    let footer = format!(
        "{}\n\nThere are {} more options: echosift {} --help-all",
        command.get_after_help().unwrap_or_default(),
        more.count(),
        command.get_name()
    );
    command.after_help(footer).mut_args(|option| match place(&option) {
        _ if option.is_positional() => option,
        // Without their long forms, the options take a line or two each.
        Some(place) if option.get_id() == "help" => {
            option.action(ArgAction::HelpShort).help("Print this help").display_order(place)
        }
        Some(place) => option.help_heading(None).display_order(place),
        None => option.hide(true),
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_everyday_option_exists() {
        let mut all = crate::Arguments::command();
        all.build();
        for (name, everyday) in EVERYDAY {
            let command = all.find_subcommand(name).unwrap();
            for option in everyday.split(' ').chain(GENERAL.split(' ')) {
                let exists = command.get_arguments().any(|it| it.get_long() == Some(option));
                assert!(exists, "{name} has no --{option}");
            }
        }
    }
}
