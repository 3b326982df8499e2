//! The settings in a table's config. Other keys are the user's own.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use super::Manifest;
use super::check::Verdict;

const GATHER_APPENDS: &str = "skipstone.gather_appends";
const FAN_OUT: &str = "skipstone.fan_out";
const FAN_OUTS: RangeInclusive<usize> = 2..=1024;
pub(crate) const DEFAULT_FAN_OUT: usize = 128;
pub(crate) const PUBLISH: &str = "skipstone.publish";

/// A vacuum that commits run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AutoVacuum {
    /// One commit in so many runs it.
    pub interval: NonZeroU64,
    /// Versions that were the latest at any moment this recent stay.
    pub older_than: Duration,
}

impl AutoVacuum {
    /// The keys of its two settings, which are Lance's.
    const INTERVAL: &str = "lance.auto_cleanup.interval";
    const OLDER_THAN: &str = "lance.auto_cleanup.older_than";

    /// The changes to a config that set it, or with `None` turn it off.
    pub fn config(vacuum: Option<Self>) -> [(String, Option<String>); 2] {
        let age = vacuum.map(|it| humantime::format_duration(it.older_than).to_string());
        let interval = vacuum.map(|it| it.interval.to_string());
        [(Self::INTERVAL.into(), interval), (Self::OLDER_THAN.into(), age)]
    }
}

impl Manifest {
    pub(crate) fn gathers_appends(&self) -> bool {
        self.config.get(GATHER_APPENDS).is_none_or(|value| value != "false")
    }

    /// How many entries a node of its trees has. The sizes of its other lists follow from that.
    pub(crate) fn fan_out(&self) -> usize {
        self.config.get(FAN_OUT).and_then(|text| fan_out(text)).unwrap_or(DEFAULT_FAN_OUT)
    }

    /// Whether each commit writes Iceberg metadata.
    pub(crate) fn is_published(&self) -> bool {
        let is_table = !self.naming.is_dropped && self.naming.view.is_none();
        is_table && self.config.get(PUBLISH).is_some_and(|value| value == "true")
    }

    pub(crate) fn auto_vacuum(&self) -> Option<AutoVacuum> {
        let interval = self.config.get(AutoVacuum::INTERVAL)?.parse().ok()?;
        let older_than = humantime::parse_duration(self.config.get(AutoVacuum::OLDER_THAN)?);
        Some(AutoVacuum { interval, older_than: older_than.ok()? })
    }
}

fn fan_out(text: &str) -> Option<usize> {
    text.parse().ok().filter(|number| FAN_OUTS.contains(number))
}

/// A setting that is misspelt must not pass for a note.
pub(crate) fn check_config(config: &BTreeMap<String, Option<String>>) -> Verdict {
    for (key, value) in config {
        let Some(value) = value else { continue };
        let (is_valid, expected) = match key.as_str() {
            GATHER_APPENDS | PUBLISH => (value.parse::<bool>().is_ok(), "true or false"),
            FAN_OUT => (fan_out(value).is_some(), "a whole number from 2 to 1024"),
            AutoVacuum::INTERVAL => (value.parse::<NonZeroU64>().is_ok(), "a whole number from 1"),
            AutoVacuum::OLDER_THAN => {
                (humantime::parse_duration(value).is_ok(), "an age such as 7d")
            }
            _ if key.starts_with("skipstone.") || key.starts_with("lance.auto_cleanup.") => {
                let known = [
                    GATHER_APPENDS,
                    FAN_OUT,
                    PUBLISH,
                    AutoVacuum::INTERVAL,
                    AutoVacuum::OLDER_THAN,
                ];
                return Err(format!("`{key}` is no setting: there are {}", known.join(", ")));
            }
            _ => continue,
        };
        if !is_valid {
            return Err(format!("`{key}` takes {expected}, not `{}`", value.escape_debug()));
        }
    }
    Ok(())
}
