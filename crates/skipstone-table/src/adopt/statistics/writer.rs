//! The programs whose statistics are known to be right, and the exceptions within those.

/// Major, minor and patch.
type Version = (u32, u32, u32);

#[derive(Debug, Clone, Copy)]
pub(super) enum Writer {
    Java(Version),
    Cpp(Version),
    Rust,
    DuckDb(Version),
    Polars,
    /// Nothing that it claims is used, not even its offset index.
    Unknown,
}

/// The version at the start of `text`, such as `1.12.0-SNAPSHOT` or `v1.5.2`.
fn version(text: &str) -> Option<Version> {
    let mut numbers = text.trim_start_matches('v').split(['.', '-', '+', ' ']).map(str::parse);
    let mut next = || numbers.next()?.ok();
    Some((next()?, next()?, next().unwrap_or(0)))
}

impl Writer {
    /// From a footer's `created_by`, such as `parquet-mr version 1.8.2 (build c652)`.
    pub(super) fn new(created_by: Option<&str>) -> Self {
        let parts = created_by.and_then(|text| text.split_once(" version "));
        let Some((name, version)) = parts.and_then(|(name, rest)| Some((name, version(rest)?)))
        else {
            return Self::Unknown;
        };
        match name {
            "parquet-mr" if version >= (1, 8, 0) => Self::Java(version),
            "parquet-cpp" | "parquet-cpp-arrow" if version >= (1, 3, 0) => Self::Cpp(version),
            // Earlier ones split a list between pages, which the offset index then denies.
            "parquet-rs" if version >= (30, 0, 0) => Self::Rust,
            "DuckDB" => Self::DuckDb(version),
            // Earlier ones leave pages with a NaN out of their bounds, and miscount NULLs.
            "Polars (python)" if version >= (2, 1, 0) => Self::Polars,
            _ => Self::Unknown,
        }
    }

    pub(super) fn is_known(self) -> bool {
        !matches!(self, Self::Unknown)
    }

    /// Whether it compared bytes and unsigned integers as signed, or kept bounds in reused buffers.
    pub(super) fn misorders_unsigned(self) -> bool {
        matches!(self, Self::Java(version) if version < (1, 10, 0))
    }

    /// Whether its bounds of strings may be false. Those of DuckDB's ENUMs were, and nothing in a
    /// file tells an ENUM from other text.
    pub(super) fn misstates_text(self) -> bool {
        matches!(self, Self::DuckDb(version) if version <= (1, 5, 2))
    }

    /// Whether it compared the bytes of decimals, and not their values.
    pub(super) fn misorders_decimals(self) -> bool {
        self.misorders_unsigned() || matches!(self, Self::Cpp(version) if version < (4, 0, 0))
    }

    /// Whether a NaN could leave its bounds wrong without showing in them.
    pub(super) fn misorders_floats(self) -> bool {
        matches!(self, Self::Cpp(version) if version < (1, 4, 0))
    }

    /// Whether it got the bounds and NULL counts of Arrow dictionaries wrong.
    pub(super) fn miscounts_dictionaries(self) -> bool {
        matches!(self, Self::Cpp(version) if version < (12, 0, 0))
    }

    /// Whether a string that it calls exact is in some row, and a `max` that it shortens is rounded
    /// up. If not, its bounds are taken as mere prefixes.
    pub(super) fn has_precise_ends(self) -> bool {
        matches!(self, Self::Java(_) | Self::Cpp(_) | Self::Rust)
    }
}
