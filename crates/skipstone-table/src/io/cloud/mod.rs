//! Buckets in S3, Google Cloud Storage and Azure, and web servers.

mod client;
mod credentials;
mod http;
mod link;
mod profile;
mod refusal;
mod settings;
mod shared;
mod signer;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::list::PaginatedListStore;
use object_store::path::Path;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use super::disk_cache::DiskCache;
use crate::{Error, ErrorKind, Result};
use credentials::Credentials;
use http::Connector;
use link::Link;
pub(super) use refusal::is_denied;
use settings::{Cloud, Settings};
use signer::Signer;

/// Splits a URL of an object store into that of its bucket, and a key.
pub(super) fn split(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    Cloud::of_scheme(scheme)?;
    Some(url.split_at(scheme.len() + 3 + rest.find('/').unwrap_or(rest.len())))
}

pub(crate) struct Bucket {
    /// Such as `s3://name`.
    url: String,
    cloud: Cloud,
    /// Tells it from a bucket of the same name behind another endpoint.
    pub(super) identity: String,
    pub(super) objects: Arc<dyn ObjectStore>,
    pub(crate) pages: Option<Arc<dyn PaginatedListStore>>,
    pub(super) lists_in_order: bool,
    /// Whether it has been seen to refuse to create an object that exists.
    pub(crate) keeps_conditions: AtomicBool,
    pub(super) link: Arc<Link>,
    pub(super) disk_cache: Option<DiskCache>,
}

/// The clients that one set of storage options has given.
#[derive(Default)]
pub(super) struct Buckets {
    pub(super) options: BTreeMap<String, String>,
    open: Mutex<HashMap<String, Arc<Bucket>>>,
}

impl Buckets {
    pub(super) fn new(options: BTreeMap<String, String>) -> Result<Self> {
        settings::check(&options)?;
        Ok(Self { options, open: Mutex::default() })
    }

    pub(super) fn get(&self, url: &str) -> Result<Arc<Bucket>> {
        // A file is known by its URL, so a bucket must have only one.
        let url = &*url.replacen("s3a://", "s3://", 1);
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if !open.contains_key(url) {
            open.insert(url.into(), Arc::new(Bucket::connect(url, &self.options)?));
        }
        Ok(open[url].clone())
    }
}

impl Bucket {
    fn connect(url: &str, options: &BTreeMap<String, String>) -> Result<Self> {
        let settings = &Settings::new(url, options)?;
        let retry = RetryConfig {
            backoff: BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() },
            max_retries: settings.max_retries,
            retry_timeout: Duration::MAX,
        };
        let refuse = |error: object_store::Error| {
            let reason = settings.secrets().hide(&error.to_string());
            Error::new(ErrorKind::InvalidArgument, format_args!("cannot use `{url}`: {reason}"))
        };
        let connector = Connector::new(url, settings);
        let link = connector.link.clone();
        macro_rules! configured {
            ($builder:ident) => {
                settings
                    .of()
                    .fold($builder::new(), |builder, (key, value)| builder.with_config(key, value))
                    .with_url(url)
                    .with_retry(retry.clone())
                    .with_http_connector(connector.clone())
            };
        }
        let is_express = settings.is_on("s3_express");
        let (objects, pages) = match settings.cloud {
            Cloud::Aws => {
                let mut builder = configured!(AmazonS3Builder);
                let credentials = Credentials::new(url, settings, &builder, &retry)?;
                if let Some(credentials) = &credentials {
                    builder = builder.with_credentials(credentials.clone());
                }
                // S3 Express has one region, and sessions that `object_store` keeps.
                if !is_express {
                    let signer = Signer::new(url, settings, credentials);
                    builder = builder.with_http_connector(connector.signing_with(signer));
                }
                both(builder.build().map_err(refuse)?)
            }
            Cloud::Google => both(configured!(GoogleCloudStorageBuilder).build().map_err(refuse)?),
            Cloud::Azure => both(configured!(MicrosoftAzureBuilder).build().map_err(refuse)?),
            Cloud::Web => (Arc::new(configured!(HttpBuilder).build().map_err(refuse)?) as _, None),
        };
        Ok(Self {
            url: url.into(),
            cloud: settings.cloud,
            identity: format!("{}\0{url}", settings.place_names().collect::<String>()),
            objects,
            pages,
            lists_in_order: !is_express,
            keeps_conditions: false.into(),
            link,
            disk_cache: DiskCache::open(options)?,
        })
    }

    /// Whether it is a web server, whose ETags may be weak or absent.
    pub(crate) fn is_web(&self) -> bool {
        self.cloud == Cloud::Web
    }

    /// The URL of `path`.
    pub(super) fn location(&self, path: &Path) -> String {
        format!("{}/{path}", self.url)
    }
}

fn both(
    store: impl ObjectStore + PaginatedListStore,
) -> (Arc<dyn ObjectStore>, Option<Arc<dyn PaginatedListStore>>) {
    let store = Arc::new(store);
    (store.clone(), Some(store))
}
