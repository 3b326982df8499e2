//! Filtered queries on Parquet that read almost nothing and never lose a row.
