//! Versioned tables over plain Parquet: manifests, commits, writing and page reading.
