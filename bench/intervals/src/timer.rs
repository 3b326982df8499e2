//! Timing one case with criterion.

use std::fs;
use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode};
use serde_json::Value;

use crate::case::Case;
use crate::side::{Inputs, Side};

/// The median time of `case`, in nanoseconds.
pub fn time<S: Side>(name: &str, inputs: &Inputs<S>, case: Case, batch: u64) -> f64 {
    // Criterion hands its estimates over only as files.
    let dir = tempfile::tempdir().expect("a temporary directory");
    let mut criterion = Criterion::default()
        .output_directory(dir.path())
        .without_plots()
        .warm_up_time(Duration::from_millis(15))
        .measurement_time(Duration::from_millis(70))
        .sample_size(10)
        .nresamples(1001);
    let batch = BatchSize::NumIterations(batch);
    let pair = |a, b| move || (inputs.left(a), inputs.right(b));
    criterion.benchmark_group(name).sampling_mode(SamplingMode::Flat).bench_function(
        case.to_string(),
        |timer| match case {
            Case::Not(a) => timer.iter_batched(|| inputs.left(a), |a| !a, batch),
            Case::And(a, b) => timer.iter_batched(pair(a, b), |(a, b)| a & b, batch),
            Case::Or(a, b) => timer.iter_batched(pair(a, b), |(a, b)| a | b, batch),
        },
    );

    // The group and the function each get a directory, under a name that criterion chooses.
    let only_child = |dir| {
        let mut entries = fs::read_dir(dir).expect("criterion's output");
        entries.find_map(Result::ok).expect("one entry").path()
    };
    let path = only_child(only_child(dir.path().to_owned())).join("new/estimates.json");
    let estimates = fs::read(path).expect("criterion's estimates");
    let estimates: Value = serde_json::from_slice(&estimates).expect("JSON");
    estimates["median"]["point_estimate"].as_f64().expect("a median")
}
