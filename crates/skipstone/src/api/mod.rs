//! The public API, a file or a folder a topic.

pub(crate) mod advise;
pub(crate) mod change;
pub(crate) mod chart;
pub(crate) mod columns;
pub(crate) mod compact;
pub(crate) mod connection;
pub(crate) mod data_file;
pub(crate) mod dataset;
pub(crate) mod export;
mod files;
pub(crate) mod full_text;
pub(crate) mod indexes;
pub(crate) mod info;
mod information;
pub(crate) mod lake;
pub(crate) mod load;
mod publish;
pub(crate) mod query;
mod resolve;
pub(crate) mod scanner;
pub(crate) mod search;
mod settings;
pub(crate) mod shuffle;
mod statistics;
mod take;
pub(crate) mod upkeep;
pub(crate) mod write;
