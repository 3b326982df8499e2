//! Signs each try of a request to S3 anew: for the region that the bucket has turned out to be in,
//! and with the credentials of that moment.

use std::sync::{Arc, PoisonError, RwLock};

use http::{Method, Request, Uri};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::{HttpRequest, HttpRequestBody};

use super::credentials::Credentials;
use super::refusal::Refusal;
use super::settings::Settings;
use super::shared::Shared;
use crate::{Error, Result};

/// Where each bucket has turned out to be.
static REGIONS: Shared<Vec<String>, RwLock<String>> = Shared::new();

#[derive(Debug)]
pub(super) struct Signer {
    /// `None` for a public bucket.
    credentials: Option<Arc<Credentials>>,
    /// The one for which `object_store` makes its URLs.
    given_region: String,
    region: Arc<RwLock<String>>,
    has_own_endpoint: bool,
    /// Whether that has no TLS.
    pub(super) is_plain: bool,
    /// What comes before a key in the path of a request.
    bucket_path: String,
}

/// What a request was signed with.
pub(super) struct Signature {
    region: String,
    pub(super) credential: Option<Arc<AwsCredential>>,
}

impl Signer {
    pub(super) fn new(
        url: &str,
        settings: &Settings,
        credentials: Option<Arc<Credentials>>,
    ) -> Self {
        let endpoint = settings.endpoints().next().and_then(|url| url.parse::<Uri>().ok());
        let mut bucket_path = endpoint.as_ref().map_or("", Uri::path).trim_end_matches('/').into();
        if !settings.is_on("virtual_hosted_style_request") {
            bucket_path = format!("{bucket_path}/{}", url.trim_start_matches("s3://"));
        }
        let place =
            settings.place_names().chain([url, settings.region()]).map(String::from).collect();
        Self {
            credentials,
            given_region: settings.region().into(),
            region: REGIONS.get(place, || RwLock::new(settings.region().into())),
            has_own_endpoint: endpoint.is_some(),
            is_plain: endpoint.is_some_and(|url| url.scheme_str() == Some("http")),
            bucket_path,
        }
    }

    pub(super) async fn sign(&self, request: &mut HttpRequest) -> Result<Signature> {
        let region = self.region.read().unwrap_or_else(PoisonError::into_inner).clone();
        if region != self.given_region && !self.has_own_endpoint {
            *request.uri_mut() = moved(request.uri(), &self.given_region, &region)?;
        }
        let Some(credentials) = &self.credentials else {
            return Ok(Signature { region, credential: None });
        };
        let credential = credentials.current().await?;
        let headers = request.headers_mut();
        headers.remove("authorization");
        headers.remove("x-amz-security-token");
        // It holds a digest, or else says that the body is not signed.
        let digest = headers.get("x-amz-content-sha256").map(hex::decode);
        AwsAuthorizer::new(&credential, "s3", &region)
            .with_sign_payload(digest.as_ref().is_none_or(Result::is_ok))
            .try_authorize(request, digest.and_then(Result::ok).as_deref())?;
        Ok(Signature { region, credential: Some(credential) })
    }

    /// Whether another signature may get past the `refusal` of the one that was `sent`.
    pub(super) async fn learns_from(&self, refusal: &Refusal, sent: &Signature) -> bool {
        if let Some(region) = refusal.region.as_ref().filter(|region| **region != sent.region) {
            self.region.write().unwrap_or_else(PoisonError::into_inner).clone_from(region);
            return true;
        }
        match self.credentials.as_ref().zip(sent.credential.as_ref()) {
            Some((credentials, refused)) if refusal.may_be_expiry() => {
                credentials.replace(refused).await
            }
            _ => false,
        }
    }

    /// A listing of the keys that start with the one which `request` reads, if it reads one.
    pub(super) fn listing_for(&self, request: &HttpRequest) -> Option<HttpRequest> {
        let uri = request.uri();
        let is_read = [Method::GET, Method::HEAD].contains(request.method());
        let key = uri.path().strip_prefix(&self.bucket_path)?.strip_prefix('/')?;
        if !is_read || uri.query().is_some() || key.is_empty() {
            return None;
        }
        let bucket = format!("{}://{}{}", uri.scheme()?, uri.authority()?, self.bucket_path);
        let prefix = key.replace('/', "%2F");
        let listing = Request::get(format!("{bucket}?list-type=2&max-keys=1&prefix={prefix}"));
        listing.body(HttpRequestBody::empty()).ok()
    }
}

/// The `uri` of AWS's endpoint in one region, for that in another.
fn moved(uri: &Uri, from: &str, to: &str) -> Result<Uri> {
    let host = |region| format!("s3.{region}.amazonaws.com/");
    uri.to_string().replacen(&host(from), &host(to), 1).parse().map_err(Error::internal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_host_moves_to_the_region() {
        for (given, expected) in [
            ("s3.a.amazonaws.com/b?list-type=2", "s3.z.amazonaws.com/b?list-type=2"),
            ("b.s3.a.amazonaws.com?list-type=2", "b.s3.z.amazonaws.com/?list-type=2"),
            ("s3.a.amazonaws.com/s3.a.amazonaws.com/k", "s3.z.amazonaws.com/s3.a.amazonaws.com/k"),
        ] {
            let uri = moved(&format!("https://{given}").parse().unwrap(), "a", "z").unwrap();
            assert_eq!(uri.to_string(), format!("https://{expected}"));
        }
    }
}
