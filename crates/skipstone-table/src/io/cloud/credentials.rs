//! Finding credentials for S3, and renewing them before they expire.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use object_store::aws::{AmazonS3Builder, AwsCredential, AwsCredentialProvider};
use object_store::{CredentialProvider, RetryConfig};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::settings::{Secrets, Settings};
use super::shared::Shared;
use crate::{Error, ErrorKind, Result};

/// Credentials are renewed so long before they expire, or halfway there if that is later.
const MARGIN: Duration = Duration::from_secs(300);

/// A `credential_process` may wait for a person.
const LONGEST_SEARCH: Duration = Duration::from_secs(120);

const REMEDY: &str = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give them \
                      as storage options; a public bucket needs AWS_SKIP_SIGNATURE=true";

pub(super) struct Credentials {
    url: String,
    secrets: Secrets,
    source: Source,
}

enum Source {
    Keys(Arc<AwsCredential>),
    /// One that storage options describe. The SDK takes those only from the environment.
    Role(AwsCredentialProvider),
    Chain(Arc<Chain>),
}

/// The AWS SDK's search: profiles, single sign-on, roles, processes, containers and machines.
struct Chain {
    /// If it is given, nothing else is tried.
    profile: Option<String>,
    region: String,
    last: Mutex<Option<Search>>,
}

/// All that decides whose credentials a chain finds.
#[derive(PartialEq)]
struct ChainInputs {
    region: String,
    profiles: Option<ProfileSet>,
    names_profile: bool,
    /// A `credential_process` may read any.
    variables: BTreeMap<OsString, OsString>,
}

/// A search may take a request, or ask a person.
static CHAINS: Shared<ChainInputs, Chain> = Shared::new();

struct Search {
    outcome: Result<Arc<AwsCredential>, String>,
    expiry: Option<SystemTime>,
    renew_at: Option<Instant>,
}

/// Its fields are secret.
impl std::fmt::Debug for Credentials {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Credentials")
    }
}

impl Credentials {
    /// `None` if requests are not signed.
    pub(super) fn new(
        url: &str,
        settings: &Settings,
        builder: &AmazonS3Builder,
        retry: &RetryConfig,
    ) -> Result<Option<Arc<Self>>> {
        if settings.is_on("skip_signature") {
            return Ok(None);
        }
        let secrets = settings.secrets();
        let refuse = |reason: &str| {
            let message = format!("cannot use `{url}`: {}", secrets.hide(reason));
            Error::new(ErrorKind::InvalidArgument, message)
        };
        let text = |name| settings.get(name).map(String::from);
        let source = match (text("aws_access_key_id"), text("aws_secret_access_key")) {
            (Some(key_id), Some(secret_key)) => {
                let token = text("aws_session_token");
                Source::Keys(Arc::new(AwsCredential { key_id, secret_key, token }))
            }
            (Some(_), None) => return Err(refuse("`aws_secret_access_key` is missing")),
            (None, Some(_)) => return Err(refuse("`aws_access_key_id` is missing")),
            (None, None) if settings.describes_role => {
                let retry = RetryConfig { max_retries: 1, ..retry.clone() };
                let store = builder.clone().with_retry(retry).build();
                Source::Role(store.map_err(|it| refuse(&it.to_string()))?.credentials().clone())
            }
            (None, None) => Source::Chain(Chain::shared(settings)),
        };
        Ok(Some(Arc::new(Self { url: url.into(), secrets, source })))
    }

    pub(super) async fn current(&self) -> Result<Arc<AwsCredential>> {
        let found = match &self.source {
            Source::Keys(keys) => return Ok(keys.clone()),
            Source::Role(role) => role
                .get_credential()
                .await
                .map_err(|error| format!("the role gave none ({}): {REMEDY}", Error::from(error))),
            Source::Chain(chain) => chain.current().await,
        };
        found.and_then(sendable).map_err(|reason| {
            let message = format!("there are no credentials for `{}`: {reason}", self.url);
            Error::new(ErrorKind::Io, self.secrets.hide(&message))
        })
    }

    /// Looks for others than those which the store has `refused` as expired. Says whether there are any.
    pub(super) async fn replace(&self, refused: &Arc<AwsCredential>) -> bool {
        let Source::Chain(chain) = &self.source else { return false };
        chain.last.lock().await.take_if(|last| last.outcome.as_ref() == Ok(refused));
        // If the search fails, signing says why.
        chain.current().await.as_ref() != Ok(refused)
    }
}

#[async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let wrapped =
            |error: Error| object_store::Error::Generic { store: "S3", source: error.into() };
        self.current().await.map_err(wrapped)
    }
}

impl Chain {
    fn shared(settings: &Settings) -> Arc<Self> {
        let inputs = ChainInputs {
            region: settings.region().into(),
            profiles: settings.profiles.clone(),
            names_profile: settings.profile.is_some(),
            variables: std::env::vars_os().collect(),
        };
        let profile = settings.profile.clone();
        CHAINS.get(inputs, || Self {
            profile,
            region: settings.region().into(),
            last: Mutex::default(),
        })
    }

    async fn current(&self) -> Result<Arc<AwsCredential>, String> {
        // So those who have waited for a search share even its failure.
        let asked_at = Instant::now();
        let mut last = self.last.lock().await;
        let is_fresh = |it: &&Search| it.renew_at.is_none_or(|time| asked_at < time);
        if let Some(fresh) = last.as_ref().filter(is_fresh) {
            return fresh.outcome.clone();
        }
        let (outcome, expiry) = match Box::pin(self.search()).await {
            Ok(found) => {
                let keys = AwsCredential {
                    key_id: found.access_key_id().into(),
                    secret_key: found.secret_access_key().into(),
                    token: found.session_token().map(String::from),
                };
                (Ok(Arc::new(keys)), found.expiry())
            }
            // A renewal that fails stops nothing while the old ones still hold.
            Err(reason) => match last.take() {
                Some(old) if old.expiry > Some(SystemTime::now()) => (old.outcome, old.expiry),
                _ => (Err(reason), None),
            },
        };
        let lasts =
            if outcome.is_ok() { expiry.map(time_to_renewal) } else { Some(Duration::ZERO) };
        let renew_at = lasts.and_then(|time| Instant::now().checked_add(time));
        last.insert(Search { outcome, expiry, renew_at }).outcome.clone()
    }

    /// Each search starts afresh, since other programs put new keys into the same files.
    async fn search(&self) -> Result<aws_credential_types::Credentials, String> {
        let region = Region::new(self.region.clone());
        let search = async {
            let Some(name) = &self.profile else {
                let chain = DefaultCredentialsChain::builder().region(region).build().await;
                return chain.provide_credentials().await;
            };
            let config = ProviderConfig::without_region().with_region(Some(region));
            let profile = ProfileFileCredentialsProvider::builder().configure(&config);
            profile.profile_name(name).build().provide_credentials().await
        };
        match tokio::time::timeout(LONGEST_SEARCH, search).await {
            Ok(Ok(found)) => Ok(found),
            Ok(Err(CredentialsError::CredentialsNotLoaded(_))) => Err(REMEDY.into()),
            Ok(Err(error)) => Err(with_causes(&error)),
            Err(_) => Err("their source did not answer in two minutes".into()),
        }
    }
}

fn time_to_renewal(expiry: SystemTime) -> Duration {
    let left = expiry.duration_since(SystemTime::now()).unwrap_or_default();
    left.saturating_sub(MARGIN).max(left / 2)
}

fn sendable(keys: Arc<AwsCredential>) -> Result<Arc<AwsCredential>, String> {
    let is_plain = |text: &String| text.chars().all(|one| one.is_ascii_graphic());
    if is_plain(&keys.key_id) && keys.token.iter().all(is_plain) {
        return Ok(keys);
    }
    Err("those that were found hold a character that cannot be sent".into())
}

/// The SDK says what went wrong only in the causes of its errors.
pub(super) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}
