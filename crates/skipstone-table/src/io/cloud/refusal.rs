//! What a store means by a reply that is no success.

use http::StatusCode;
use http::response::Parts;

use crate::{Error, ErrorKind};

/// The rest of such a reply can quote the request, with its key and token.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    code: Option<String>,
    message: Option<String>,
    /// The bucket's, if the request was for another.
    pub(super) region: Option<String>,
}

/// What to do about a refusal.
pub(super) enum Reaction {
    Retry,
    GiveUp(Box<dyn std::error::Error + Send + Sync>),
    /// `object_store` knows what it means.
    PassOn,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Denied(#[source] Error);

/// Whether a store refused a request for lack of rights.
pub(crate) fn is_denied(error: &object_store::Error) -> bool {
    let first: &dyn std::error::Error = error;
    std::iter::successors(Some(first), |error| error.source()).any(|error| error.is::<Denied>())
}

/// The text of the first element `name` in some XML.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

impl Refusal {
    pub(super) fn new(head: &Parts, body: &[u8]) -> Self {
        let xml = String::from_utf8_lossy(body);
        let in_header = head.headers.get("x-amz-bucket-region").and_then(|it| it.to_str().ok());
        // It becomes part of a host's name.
        let is_name = |region: &&str| {
            let is_plain = region.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            is_plain && (1..64).contains(&region.len())
        };
        let is_misdirected = matches!(head.status.as_u16(), 301 | 307 | 400);
        let region = in_header.or(element(&xml, "Region")).filter(is_name);
        Self {
            status: head.status,
            code: element(&xml, "Code").map(String::from),
            message: element(&xml, "Message").map(String::from),
            region: region.filter(|_| is_misdirected).map(String::from),
        }
    }

    /// The reply to a HEAD has no body, and so no code.
    fn may_be(&self, status: StatusCode, codes: &[&str]) -> bool {
        self.code.as_deref().map_or(self.status == status, |code| codes.contains(&code))
    }

    pub(super) fn may_be_expiry(&self) -> bool {
        self.may_be(StatusCode::BAD_REQUEST, &["ExpiredToken", "TokenRefreshRequired"])
    }

    /// S3 denies a key that is not there, unless the caller may list the whole bucket.
    pub(super) fn may_hide_absence(&self) -> bool {
        self.may_be(StatusCode::FORBIDDEN, &["AccessDenied"])
    }

    /// What the store said.
    pub(super) fn text(&self) -> String {
        let said = Vec::from_iter([&self.code, &self.message].into_iter().flatten().cloned());
        if said.is_empty() { self.status.to_string() } else { said.join(": ") }
    }

    /// `said` is its text without secrets. A request `is_creation` if the object must be absent.
    pub(super) fn reaction(&self, bucket: &str, said: &str, is_creation: bool) -> Reaction {
        let give_up = |kind, message: String| Reaction::GiveUp(Error::new(kind, message).into());
        match (self.status.as_u16(), self.code.as_deref().unwrap_or_default()) {
            (401 | 403, _) | (400, "ExpiredToken" | "TokenRefreshRequired") => {
                let message = format!("access to `{bucket}` is denied: {said}");
                Reaction::GiveUp(Denied(Error::new(ErrorKind::Io, message)).into())
            }
            (301..=303 | 307 | 308, _) => {
                let message =
                    format!("`{bucket}` redirects: give the endpoint that has it ({said})");
                give_up(ErrorKind::Io, message)
            }
            (404, "NoSuchBucket" | "ContainerNotFound") => {
                give_up(ErrorKind::NotFound, format!("the bucket `{bucket}` does not exist"))
            }
            // Another writer is creating the same object, and may yet fail.
            (409, "ConditionalRequestConflict") if is_creation => Reaction::Retry,
            (501, _) if is_creation => give_up(ErrorKind::Unsupported, said.into()),
            (400, "RequestTimeout") | (408 | 429 | 500.., _) => Reaction::Retry,
            _ => Reaction::PassOn,
        }
    }
}
