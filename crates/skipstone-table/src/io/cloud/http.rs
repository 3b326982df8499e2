//! Every request to a bucket passes through here, below `object_store`'s retries and backoff.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use bytes::Bytes;
use futures::StreamExt;
use http::response::Parts;
use http::{Method, StatusCode};
use http_body::Frame;
use http_body_util::StreamBody;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpRequestBody,
    HttpResponse, HttpResponseBody, HttpService,
};
use object_store::{ClientConfigKey, ClientOptions};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::client::{client, duration};
use super::link::{Link, MOST_REQUESTS};
use super::refusal::{Reaction, Refusal, element};
use super::settings::{Cloud, Secrets, Settings};
use super::signer::{Signature, Signer};
use crate::{Error, ErrorKind};

/// The client does not show how an upload goes, so each so many bytes of it get one more time-out.
/// The system notices sooner if the connection has died.
const UPLOAD_BYTES_PER_TIMEOUT: usize = 512 << 10;

/// Each is for another region or other credentials than the last.
const MOST_NEW_SIGNATURES: usize = 10;

const MOST_REDIRECTS: usize = 10;

#[derive(Debug, Clone)]
pub(super) struct Connector {
    bucket: String,
    is_web: bool,
    secrets: Secrets,
    signer: Option<Arc<Signer>>,
    pub(super) link: Arc<Link>,
}

impl Connector {
    pub(super) fn new(bucket: &str, settings: &Settings) -> Self {
        Self {
            bucket: bucket.into(),
            is_web: settings.cloud == Cloud::Web,
            secrets: settings.secrets(),
            signer: None,
            link: Arc::default(),
        }
    }

    pub(super) fn signing_with(&self, signer: Signer) -> Self {
        Self { signer: Some(Arc::new(signer)), ..self.clone() }
    }
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let refuse = |source| object_store::Error::Generic { store: "Config", source };
        let limit = |key| duration(options, key).map_err(refuse);
        let silence = limit(ClientConfigKey::ReadTimeout)?.or(limit(ClientConfigKey::Timeout)?);
        let mut options = options.clone();
        // Loading the system's certificates takes longer than a small query.
        if self.signer.as_ref().is_some_and(|signer| signer.is_plain) {
            options = options.with_config(ClientConfigKey::NoSystemCertificates, "true");
        }
        Ok(HttpClient::new(Service {
            client: HttpClient::new(client(&options).map_err(refuse)?),
            about: self.clone(),
            silence: silence.unwrap_or(Duration::MAX),
            turns: Semaphore::new(MOST_REQUESTS),
        }))
    }
}

#[derive(Debug)]
struct Service {
    client: HttpClient,
    about: Connector,
    /// How long a reply may pause.
    silence: Duration,
    turns: Semaphore,
}

struct Reply {
    head: Parts,
    body: Vec<Bytes>,
    /// Why the body stops short, if it does.
    cut: Option<HttpError>,
    signature: Option<Signature>,
}

impl Reply {
    fn refusal(&self) -> Option<Refusal> {
        (!self.head.status.is_success()).then(|| Refusal::new(&self.head, &self.body.concat()))
    }

    /// Given the start of an object and then an error, `object_store` asks for the rest.
    fn into_response(self) -> HttpResponse {
        let frames = self.body.into_iter().map(Frame::data).map(Ok).chain(self.cut.map(Err));
        let body = StreamBody::new(futures::stream::iter(frames));
        HttpResponse::from_parts(self.head, HttpResponseBody::new(body))
    }
}

fn give_up(error: Error) -> HttpError {
    HttpError::new(HttpErrorKind::Unknown, error)
}

fn not_found() -> HttpResponse {
    let mut response = HttpResponse::new(Bytes::new().into());
    *response.status_mut() = StatusCode::NOT_FOUND;
    response
}

/// The read that `response` asks for in the place of `request`. Another region needs a signature.
fn redirected(request: &HttpRequest, response: &HttpResponse) -> Option<HttpRequest> {
    let is_read = [Method::GET, Method::HEAD].contains(request.method());
    let names_region = response.headers().contains_key("x-amz-bucket-region");
    if !is_read || !response.status().is_redirection() || names_region {
        return None;
    }
    let location = response.headers().get("location")?.to_str().ok()?;
    let url = url::Url::parse(&request.uri().to_string()).ok()?.join(location).ok()?;
    let mut next = http::Request::builder().method(request.method()).uri(url.as_str());
    for (name, value) in request.headers() {
        if name == "range" || name.as_str().starts_with("if-") {
            next = next.header(name, value);
        }
    }
    next.body(HttpRequestBody::empty()).ok()
}

#[async_trait]
impl HttpService for Service {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let Connector { bucket, secrets, is_web, .. } = &self.about;
        match request.method().as_str() {
            "GET" | "HEAD" => {}
            // A web server has files, and no folders.
            "PROPFIND" => return Ok(not_found()),
            _ if *is_web => {
                let message = format!("`{bucket}` is a web server, which is only read");
                return Err(give_up(Error::new(ErrorKind::Unsupported, message)));
            }
            _ => {}
        }
        let _turn = self.turns.acquire().await;
        let mut reply = self.send_until_well_signed(&request).await?;
        if reply.refusal().is_some_and(|refusal| refusal.may_hide_absence()) {
            match self.is_listed(&request).await {
                Some(false) => return Ok(not_found()),
                // It may have been created since.
                Some(true) => reply = self.send_until_well_signed(&request).await?,
                None => {}
            }
        }
        let Some(refusal) = reply.refusal() else { return Ok(reply.into_response()) };
        if *is_web && refusal.status == StatusCode::METHOD_NOT_ALLOWED {
            let message = format!("`{bucket}` does not allow {} requests", request.method());
            return Err(give_up(Error::new(ErrorKind::Unsupported, message)));
        }
        let is_for_credentials = ["/latest/api/token", "/latest/meta-data/"]
            .iter()
            .any(|path| request.uri().path().starts_with(path))
            && !request.headers().contains_key("authorization");
        if is_for_credentials && !is_web {
            return Ok(reply.into_response());
        }
        let is_creation =
            request.method() == Method::PUT && request.headers().contains_key("if-none-match");
        let credential = reply.signature.and_then(|signature| signature.credential);
        let said = secrets.with(credential.as_deref()).hide(&refusal.text());
        match refusal.reaction(bucket, &said, is_creation) {
            Reaction::Retry => Err(self.retry(&request, &said)),
            Reaction::GiveUp(error) => Err(HttpError::new_boxed(HttpErrorKind::Unknown, error)),
            Reaction::PassOn => Ok(HttpResponse::from_parts(reply.head, said.into())),
        }
    }
}

impl Service {
    /// All that we send is safe to send again: a writer reads back what it may have created.
    fn retry(&self, request: &HttpRequest, reason: &dyn std::fmt::Display) -> HttpError {
        let Connector { bucket, secrets, .. } = &self.about;
        let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let message = format!("`{bucket}` at {host} does not answer, even after retries: {reason}");
        HttpError::new(HttpErrorKind::Request, Error::new(ErrorKind::Io, secrets.hide(&message)))
    }

    /// What `step` gives, unless that takes longer than `limit`.
    async fn within<T>(
        &self,
        limit: Duration,
        request: &HttpRequest,
        step: impl Future<Output = Result<T, HttpError>>,
    ) -> Result<T, HttpError> {
        let silent =
            |_| self.retry(request, &format!("silent for {}", humantime::format_duration(limit)));
        timeout(limit, step).await.map_err(silent)?.map_err(|error| {
            let first: &dyn std::error::Error = &error;
            let causes = std::iter::successors(Some(first), |error| error.source());
            self.retry(request, causes.last().unwrap_or(first))
        })
    }

    async fn send_until_well_signed(&self, request: &HttpRequest) -> Result<Reply, HttpError> {
        let mut reply = self.send(request).await?;
        for _ in 0..MOST_NEW_SIGNATURES {
            let Some((signer, sent)) = self.about.signer.as_ref().zip(reply.signature.as_ref())
            else {
                break;
            };
            let Some(refusal) = reply.refusal() else { break };
            if !signer.learns_from(&refusal, sent).await {
                break;
            }
            reply = self.send(request).await?;
        }
        Ok(reply)
    }

    /// The reply to `request`, after the redirects of a read. Those get no credentials.
    async fn follow(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        for _ in 0..MOST_REDIRECTS {
            let response = self.client.execute(request.clone()).await?;
            let Some(next) = redirected(&request, &response) else { return Ok(response) };
            request = next;
        }
        self.client.execute(request).await
    }

    /// Reads the whole body here, so that no turn waits for a caller.
    async fn send(&self, request: &HttpRequest) -> Result<Reply, HttpError> {
        let mut signed = request.clone();
        let mut signature = None;
        if let Some(signer) = &self.about.signer {
            signature = Some(signer.sign(&mut signed).await.map_err(give_up)?);
        }
        if self.about.is_web {
            // The path has the escapes that were typed, which `object_store` has escaped again.
            let url = signed.uri().to_string().replace("%25", "%");
            *signed.uri_mut() = url.parse().map_err(|error| give_up(Error::internal(error)))?;
        }
        let timeouts = 1 + request.body().content_length() / UPLOAD_BYTES_PER_TIMEOUT;
        let patience = self.silence.saturating_mul(timeouts as u32);
        let sent_at = Instant::now();
        let response = self.within(patience, request, self.follow(signed)).await?;
        let answered_at = Instant::now();
        let (head, rest) = response.into_parts();
        let ignores_range =
            request.headers().contains_key("range") && head.status == StatusCode::OK;
        if ignores_range && self.about.is_web {
            let message = format!("`{}` does not serve ranges of a file", self.about.bucket);
            return Err(give_up(Error::new(ErrorKind::Unsupported, message)));
        }

        let is_object = head.status.is_success() && head.headers.contains_key("etag");
        let can_resume = is_object && request.method() == Method::GET;
        let mut reply = Reply { head, body: Vec::new(), cut: None, signature };
        let mut rest = rest.bytes_stream();
        while reply.cut.is_none() {
            let next = async { rest.next().await.transpose() };
            match self.within(self.silence, request, next).await {
                Ok(Some(piece)) => reply.body.push(piece),
                Ok(None) => break,
                Err(error) if can_resume && !reply.body.is_empty() => reply.cut = Some(error),
                Err(error) => return Err(error),
            }
        }
        if can_resume {
            let bytes = reply.body.iter().map(Bytes::len).sum();
            self.about.link.record(answered_at - sent_at, bytes, answered_at..=Instant::now());
        }
        Ok(reply)
    }

    /// Whether a listing has the object which `request` reads, if one can tell.
    async fn is_listed(&self, request: &HttpRequest) -> Option<bool> {
        let listing = self.about.signer.as_ref()?.listing_for(request)?;
        let reply = self.send(&listing).await.ok()?;
        let xml = String::from_utf8_lossy(&reply.body.concat()).into_owned();
        if element(&xml, "Key").is_some() {
            return reply.head.status.is_success().then_some(true);
        }
        let is_whole =
            reply.head.status.is_success() && element(&xml, "IsTruncated") == Some("false");
        (is_whole && reply.cut.is_none()).then_some(false)
    }
}
