//! Prints the median milliseconds of one query, to set beside the same call from Python.
//!
//! `cargo bench -p skipstone --bench call -- TABLE SQL`, where TABLE is absolute.

use std::time::Instant;

use skipstone::Dataset;

// The wheel's allocator, so that only the binding differs.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CALLS: usize = 2001;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Cargo adds `--bench`.
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let [table, sql] = args.as_slice() else {
        return Err("usage: cargo bench -p skipstone --bench call -- TABLE SQL".into());
    };
    let dataset = Dataset::open(table).await?;
    let mut times = Vec::with_capacity(CALLS);
    for _ in 0..CALLS {
        let start = Instant::now();
        let batches = dataset.sql(sql).to_table().await?;
        times.push(start.elapsed());
        drop(std::hint::black_box(batches));
    }
    times.sort_unstable();
    println!("{:.4}", times[CALLS / 2].as_secs_f64() * 1e3);
    Ok(())
}
