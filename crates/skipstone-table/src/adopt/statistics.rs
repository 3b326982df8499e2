use super::footer::Footer;
use crate::manifest::Columns;
use crate::summary::Summary;
use crate::{Error, ErrorKind, Result};

pub(super) fn summarize(_: &Footer, _: &Columns) -> Result<(Summary, u64)> {
    Err(Error::new(
        ErrorKind::Unsupported,
        "zones cannot be taken from footers",
    ))
}
