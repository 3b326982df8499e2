"""A table as a Polars LazyFrame."""
