//! Subcommands and options are promises. `SKIPSTONE_BLESS=1` records additions.

use std::fs;

use clap::{Arg, CommandFactory};

use super::Command;

/// Each subcommand that has none of its own, with the words that call it.
fn leaves(command: &clap::Command, above: &str) -> Vec<(String, clap::Command)> {
    let words = format!("{above}{} ", command.get_name());
    if command.has_subcommands() {
        command.get_subcommands().flat_map(|inner| leaves(inner, &words)).collect()
    } else {
        vec![(words, command.clone())]
    }
}

fn describe(arg: &Arg) -> String {
    let name =
        arg.get_long().map_or(arg.get_id().as_str().to_uppercase(), |long| format!("--{long}"));
    let values = arg.get_possible_values().into_iter().map(|value| value.get_name().to_owned());
    let values: Vec<_> = values.filter(|_| arg.get_action().takes_values()).collect();
    let defaults =
        arg.get_default_values().iter().map(|value| format!("default {}", value.display()));
    [name, format!("{:?}", arg.get_action())]
        .into_iter()
        .chain(arg.get_short().map(|short| format!("-{short}")))
        .chain(arg.is_required_set().then(|| "required".into()))
        .chain((!values.is_empty()).then(|| values.join("|")))
        .chain(defaults)
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn the_surface_is_as_recorded() {
    let mut surface = String::new();
    for (words, command) in leaves(&Command::command(), "") {
        surface.extend(command.get_arguments().map(|arg| format!("{words}{}\n", describe(arg))));
    }
    let record = concat!(env!("CARGO_MANIFEST_DIR"), "/../../surface/command.txt");
    if std::env::var_os("SKIPSTONE_BLESS").is_some() {
        fs::write(record, &surface).unwrap();
    }
    assert!(surface == fs::read_to_string(record).unwrap(), "bless it, and read the diff");
}

#[test]
fn every_help_has_an_example() {
    for (words, command) in leaves(&Command::command(), "") {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains(&words), "{words}");
    }
}
