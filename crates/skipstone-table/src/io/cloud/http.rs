//! Every request to a bucket passes through here, below `object_store`'s retries and backoff.

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use tokio::sync::Semaphore;

use super::settings::Secrets;
use crate::{Error, ErrorKind};

/// How many requests one client has in flight.
const MOST_REQUESTS: usize = 96;

#[derive(Debug, Clone)]
pub(super) struct Connector {
    bucket: String,
    secrets: Secrets,
}

impl Connector {
    pub(super) fn new(bucket: &str, secrets: Secrets) -> Self {
        Self { bucket: bucket.into(), secrets }
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let client = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(Service {
            client,
            about: self.clone(),
            turns: Semaphore::new(MOST_REQUESTS),
        }))
    }
}

#[derive(Debug)]
struct Service {
    client: HttpClient,
    about: Connector,
    turns: Semaphore,
}

/// The text of the first element `name` in an error's XML.
fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

#[async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (Connector { bucket, secrets }, _turn) = (&self.about, self.turns.acquire().await);
        let is_creation =
            request.method() == "PUT" && request.headers().contains_key("if-none-match");
        let is_for_credentials = ["/latest/api/token", "/latest/meta-data/"]
            .iter()
            .any(|path| request.uri().path().starts_with(path))
            && !request.headers().contains_key("authorization");
        let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        // All that we send is safe to send again: a writer reads back what it may have created.
        let retry = |reason: &dyn std::fmt::Display| {
            let message =
                format!("`{bucket}` at {host} does not answer, even after retries: {reason}");
            HttpError::new(
                HttpErrorKind::Request,
                Error::new(ErrorKind::Io, secrets.hide(&message)),
            )
        };
        let failed = |error: HttpError| {
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                error.source()
            });
            retry(causes.last().unwrap_or(&error))
        };
        // With the body read here, a reply that is cut short is retried too.
        let (head, body) = self.client.execute(request).await.map_err(failed)?.into_parts();
        let body = body.bytes().await.map_err(failed)?;
        if head.status.is_success() || is_for_credentials {
            return Ok(HttpResponse::from_parts(head, body.into()));
        }

        // The rest of an error can quote the request, with its key and token.
        let xml = String::from_utf8_lossy(&body);
        let said: Vec<_> =
            ["Code", "Message"].iter().filter_map(|name| element(&xml, name)).collect();
        let said =
            if said.is_empty() { head.status.to_string() } else { secrets.hide(&said.join(": ")) };
        let give_up = |kind, message: String| {
            Err(HttpError::new(HttpErrorKind::Unknown, Error::new(kind, message)))
        };
        let region =
            head.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        match (head.status.as_u16(), region) {
            (301 | 400, Some(region)) => give_up(
                ErrorKind::Io,
                format!("`{bucket}` is in the region {region}: set AWS_REGION ({said})"),
            ),
            (401 | 403, _) => {
                give_up(ErrorKind::Io, format!("access to `{bucket}` is denied: {said}"))
            }
            (404, _)
                if said.starts_with("NoSuchBucket") || said.starts_with("ContainerNotFound") =>
            {
                give_up(ErrorKind::NotFound, format!("the bucket `{bucket}` does not exist"))
            }
            // Another writer is creating the same object, and may yet fail.
            (409, _) if is_creation && said.starts_with("ConditionalRequestConflict") => {
                Err(retry(&said))
            }
            (400, _) if said.starts_with("RequestTimeout") => Err(retry(&said)),
            (501, _) if is_creation => give_up(ErrorKind::Unsupported, said),
            (408 | 429 | 500.., _) => Err(retry(&said)),
            _ => Ok(HttpResponse::from_parts(head, said.into())),
        }
    }
}
