//! Buckets in S3, Google Cloud Storage and Azure.

mod credentials;
mod http;
mod settings;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use crate::{Error, ErrorKind, Result};
use http::Connector;
use settings::{Cloud, Settings};

/// Splits a URL of an object store into that of its bucket, and a key.
pub(super) fn split(url: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    Cloud::of_scheme(scheme)?;
    Some(url.split_at(scheme.len() + 3 + rest.find('/').unwrap_or(rest.len())))
}

pub(crate) struct Bucket {
    /// Such as `s3://name`.
    pub(super) url: String,
    /// Tells it from a bucket of the same name behind another endpoint.
    pub(super) identity: String,
    pub(super) objects: Arc<dyn ObjectStore>,
    pub(crate) pages: Arc<dyn PaginatedListStore>,
    pub(super) lists_in_order: bool,
    /// Whether it has been seen to refuse to create an object that exists.
    pub(crate) keeps_conditions: AtomicBool,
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
            open.insert(
                url.into(),
                Arc::new(Bucket::connect(url, &Settings::new(url, &self.options)?)?),
            );
        }
        Ok(open[url].clone())
    }
}

impl Bucket {
    fn connect(url: &str, settings: &Settings) -> Result<Self> {
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() };
        let retry =
            RetryConfig { backoff, max_retries: settings.max_retries, ..Default::default() };
        let refuse = |error: object_store::Error| {
            let reason = settings.secrets().hide(&error.to_string());
            Error::new(ErrorKind::InvalidArgument, format_args!("cannot use `{url}`: {reason}"))
        };
        macro_rules! configured {
            ($builder:ident) => {
                settings
                    .of()
                    .fold($builder::new(), |builder, (key, value)| builder.with_config(key, value))
                    .with_url(url)
                    .with_retry(retry.clone())
                    .with_http_connector(Connector::new(url, settings.secrets()))
            };
        }
        let mut lists_in_order = true;
        let (objects, pages) = match settings.cloud {
            Cloud::Aws => {
                let builder = configured!(AmazonS3Builder);
                let is_express = builder.get_config_value(&AmazonS3ConfigKey::S3Express);
                lists_in_order = !is_express.is_some_and(|text| settings::is_true(&text));
                both(credentials::build(builder, settings, url, retry).map_err(refuse)?)
            }
            Cloud::Google => both(configured!(GoogleCloudStorageBuilder).build().map_err(refuse)?),
            Cloud::Azure => both(configured!(MicrosoftAzureBuilder).build().map_err(refuse)?),
        };
        let identity = format!("{}\0{url}", settings.endpoints().collect::<String>());
        Ok(Self {
            url: url.into(),
            identity,
            objects,
            pages,
            lists_in_order,
            keeps_conditions: false.into(),
        })
    }
}

fn both(
    store: impl ObjectStore + PaginatedListStore,
) -> (Arc<dyn ObjectStore>, Arc<dyn PaginatedListStore>) {
    let store = Arc::new(store);
    (store.clone(), store)
}
