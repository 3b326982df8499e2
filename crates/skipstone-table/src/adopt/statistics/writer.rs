//! What the program that wrote a file is known to get wrong.

/// A writer's major and minor version. One that cannot be parsed counts as the oldest.
type Version = (u32, u32);

#[derive(Debug, Clone, Copy)]
pub(super) enum Writer {
    Java(Version),
    Cpp(Version),
    Rust(Version),
    Arrow2,
    Other,
}

impl Writer {
    /// From a footer's `created_by`, such as `parquet-mr version 1.8.2 (build c652)`.
    pub(super) fn new(created_by: Option<&str>) -> Self {
        let mut words = created_by.unwrap_or_default().split_whitespace();
        let name = words.next();
        let version = words.nth(1).and_then(|version| {
            let mut parts = version.split(['.', '-']).map(str::parse);
            Some((parts.next()?.ok()?, parts.next()?.ok()?))
        });
        let version = version.unwrap_or_default();
        match name {
            Some("parquet-mr") => Self::Java(version),
            Some("parquet-cpp" | "parquet-cpp-arrow") => Self::Cpp(version),
            Some("parquet-rs") => Self::Rust(version),
            Some("Arrow2") => Self::Arrow2,
            _ => Self::Other,
        }
    }

    /// Whether it compared bytes and unsigned integers as signed, or kept bounds in reused buffers.
    pub(super) fn misorders_unsigned(self) -> bool {
        match self {
            Self::Java(version) => version < (1, 10),
            Self::Cpp(version) => version < (1, 3),
            _ => false,
        }
    }

    /// Whether it compared the bytes of decimals, and not their values.
    pub(super) fn misorders_decimals(self) -> bool {
        self.misorders_unsigned() || matches!(self, Self::Cpp(version) if version < (4, 0))
    }

    /// Whether a NaN could leave its bounds wrong without showing in them.
    pub(super) fn misorders_floats(self) -> bool {
        matches!(self, Self::Cpp(version) if version < (1, 4))
    }

    /// Whether it got the bounds and NULL counts of Arrow dictionaries wrong.
    pub(super) fn miscounts_dictionaries(self) -> bool {
        matches!(self, Self::Cpp(version) if version < (12, 0)) || matches!(self, Self::Arrow2)
    }

    /// Whether a `max` that it shortens is known to be rounded up, and never a bare prefix.
    pub(super) fn rounds_max_up(self) -> bool {
        !matches!(self, Self::Arrow2 | Self::Other)
    }

    /// Whether a list may span two pages, though the offset index says that pages start rows.
    pub(super) fn may_split_rows(self) -> bool {
        matches!(self, Self::Rust(version) if version < (30, 0))
    }
}
