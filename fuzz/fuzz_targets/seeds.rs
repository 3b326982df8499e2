//! The summary inside a Parquet file: its contents, zones, strays and page directories.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use skipstone_fuzz::summary::{Form, Summaries};

static SEEDS: LazyLock<Summaries> = LazyLock::new(|| Summaries::new(Form::Seed));

fuzz_target!(init: skipstone_fuzz::start(SEEDS.samples()), |input: &[u8]| SEEDS.run(input));
