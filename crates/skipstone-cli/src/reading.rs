//! The flags that say how to read data files, taken from [`ReadOptions::ALL`].

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use skipstone::ReadOptions;

use crate::failure::{Failure, Result};

/// The flags that were given, each with its value.
pub(crate) struct Reading(Vec<(&'static str, String)>);

impl Reading {
    pub(crate) fn options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default();
        for (name, value) in &self.0 {
            options.set(name, value).map_err(|error| Failure::wrong_call(error.to_string()))?;
        }
        Ok(options)
    }

    /// The name of a flag that was given, if any was.
    pub(crate) fn any(&self) -> Option<&'static str> {
        self.0.first().map(|(name, _)| *name)
    }
}

impl Args for Reading {
    fn augment_args(command: Command) -> Command {
        command.args(ReadOptions::ALL.iter().map(|option| {
            Arg::new(option.name)
                .long(option.name)
                .value_name(option.value_name)
                .help(option.help)
                .help_heading("Reading data files")
                // As in `--null -999`.
                .allow_negative_numbers(true)
                .action(if option.repeats { ArgAction::Append } else { ArgAction::Set })
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Reading {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        let given = ReadOptions::ALL.iter().flat_map(|option| {
            let values = matches.get_many::<String>(option.name).unwrap_or_default();
            values.map(|value| (option.name, value.clone()))
        });
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(
        &mut self,
        matches: &ArgMatches,
    ) -> std::result::Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}
