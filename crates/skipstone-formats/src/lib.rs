//! CSV, JSON, Arrow and Parquet files as record batches.
