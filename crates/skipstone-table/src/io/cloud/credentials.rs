//! Finding credentials for S3, or failing soon.

use std::sync::Arc;

use async_trait::async_trait;
use object_store::aws::{
    AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, AwsCredential, AwsCredentialProvider,
};
use object_store::{ClientConfigKey, CredentialProvider, RetryConfig};

use super::settings::{Settings, is_true};
use crate::{Error, ErrorKind};

pub(super) fn build(
    mut builder: AmazonS3Builder,
    settings: &Settings,
    url: &str,
    retry: RetryConfig,
) -> object_store::Result<AmazonS3> {
    if settings.has("aws_access_key_id")
        || settings.has("aws_secret_access_key")
        || settings.is_on("skip_signature")
    {
        // Loading the system's certificates takes longer than a small query.
        if settings.endpoints().map(|url| url.starts_with("http://")).min() == Some(true) {
            builder = builder.with_config(
                AmazonS3ConfigKey::Client(ClientConfigKey::NoSystemCertificates),
                "true",
            );
        }
        return builder.build();
    }
    let has_role = settings.has("aws_web_identity_token_file")
        || settings.has("aws_container_credentials_relative_uri")
        || settings.has("aws_container_credentials_full_uri");
    let may_ask =
        has_role || !std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|text| is_true(&text));
    // Outside AWS, nothing answers at the address that is asked last.
    let retry = if has_role { retry } else { RetryConfig { max_retries: 1, ..retry } };
    let source = may_ask.then(|| builder.clone().with_retry(retry).build()).transpose()?;
    let source = source.map(|store| store.credentials().clone());
    builder.with_credentials(Arc::new(Role { source, has_role, url: url.into() })).build()
}

/// The credentials of the machine's or the container's role.
#[derive(Debug)]
struct Role {
    source: Option<AwsCredentialProvider>,
    /// Whether the settings say that there is one.
    has_role: bool,
    url: String,
}

#[async_trait]
impl CredentialProvider for Role {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let remedy = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give them as storage options; \
                      a public bucket needs AWS_SKIP_SIGNATURE=true";
        let reason = match &self.source {
            Some(source) => match source.get_credential().await {
                Ok(found) => return Ok(found),
                Err(error) if self.has_role => {
                    format!("the role gave none: {}", Error::from(error))
                }
                Err(_) => remedy.into(),
            },
            None => remedy.into(),
        };
        let error = Error::new(
            ErrorKind::Io,
            format_args!("there are no credentials for `{}`: {reason}", self.url),
        );
        Err(object_store::Error::Generic { store: "S3", source: error.into() })
    }
}
