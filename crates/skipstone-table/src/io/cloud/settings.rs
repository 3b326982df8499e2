//! A bucket's settings: the caller's storage options over the environment.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use object_store::aws::AmazonS3ConfigKey;
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;

use crate::{Error, ErrorKind, Result};

const MAX_RETRIES: &str = "max_retries";

/// The options that `object_store` lacks.
const OWN_OPTIONS: [&str; 3] = [MAX_RETRIES, "iceberg_token", "iceberg_credential"];

/// Settings that belong together, by words in their names. An option for one of a family takes
/// the place of all that the environment has of it.
const FAMILIES: [&[&str]; 2] = [&["access_key", "session_token"], &["endpoint"]];

#[derive(Clone, Copy)]
pub(super) enum Cloud {
    Aws,
    Google,
    Azure,
}

impl Cloud {
    pub(super) fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "s3" | "s3a" => Some(Self::Aws),
            "gs" => Some(Self::Google),
            "az" => Some(Self::Azure),
            _ => None,
        }
    }

    /// The one name of a setting that has several.
    fn name(self, key: &str) -> Option<String> {
        Some(match self {
            Self::Aws => key.parse::<AmazonS3ConfigKey>().ok()?.as_ref().into(),
            Self::Google => key.parse::<GoogleConfigKey>().ok()?.as_ref().into(),
            Self::Azure => key.parse::<AzureConfigKey>().ok()?.as_ref().into(),
        })
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Aws => "AWS_",
            Self::Google => "GOOGLE_",
            Self::Azure => "AZURE_",
        }
    }
}

fn wrong_call(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Refuses an option that no store knows.
pub(super) fn check(options: &BTreeMap<String, String>) -> Result<()> {
    let is_known = |key: &&String| {
        OWN_OPTIONS.contains(&key.as_str())
            || [Cloud::Aws, Cloud::Google, Cloud::Azure]
                .iter()
                .any(|cloud| cloud.name(key).is_some())
    };
    let unknown = options.keys().find(|key| !is_known(key));
    unknown.map_or(Ok(()), |key| Err(wrong_call(format!("there is no storage option `{key}`"))))
}

pub(super) fn is_true(text: &str) -> bool {
    ["1", "true", "on", "yes", "y"].contains(&&*text.to_ascii_lowercase())
}

pub(super) struct Settings {
    pub(super) cloud: Cloud,
    pub(super) max_retries: usize,
    values: BTreeMap<String, String>,
}

impl Settings {
    pub(super) fn new(url: &str, options: &BTreeMap<String, String>) -> Result<Self> {
        let refuse = |reason: &str| wrong_call(format!("cannot use `{url}`: {reason}"));
        let cloud = url.split_once("://").filter(|(_, name)| {
            !name.is_empty()
                && name.chars().all(|one| one.is_ascii_alphanumeric() || "-._".contains(one))
        });
        let cloud = cloud
            .and_then(|(scheme, _)| Cloud::of_scheme(scheme))
            .ok_or_else(|| refuse("it names no bucket"))?;
        let given: BTreeMap<_, _> = options
            .iter()
            .filter_map(|(key, value)| Some((cloud.name(key)?, value.clone())))
            .collect();
        let family = |name: &str| {
            FAMILIES.iter().position(|words| {
                words.iter().any(|word| name.contains(word))
                    && !name.contains("metadata")
                    && !name.ends_with("sts")
            })
        };
        let is_displaced = |name: &str| {
            family(name).is_some_and(|ours| given.keys().any(|other| family(other) == Some(ours)))
        };
        let from_environment = |(key, value): (std::ffi::OsString, std::ffi::OsString)| {
            let key =
                key.to_str().filter(|key| key.starts_with(cloud.prefix()) && !value.is_empty())?;
            Some((
                cloud.name(&key.to_ascii_lowercase()).filter(|name| !is_displaced(name))?,
                value.into_string().ok()?,
            ))
        };
        let mut values: BTreeMap<_, _> = std::env::vars_os().filter_map(from_environment).collect();
        values.extend(given);
        for (name, value) in &mut values {
            // One that was read from a file often ends in a line break.
            *value = value.trim().into();
            if name.ends_with("timeout") && value.parse::<f64>().is_ok() {
                value.push('s');
            }
            let is_sent = ["aws_access_key_id", "aws_session_token"].contains(&&**name)
                || name.ends_with("region")
                || name.contains("endpoint");
            if is_sent && !value.chars().all(|one| one.is_ascii_graphic()) {
                return Err(refuse(&format!(
                    "`{name}` holds a space or another character that cannot be sent"
                )));
            }
        }
        let max_retries = options.get(MAX_RETRIES).map_or(Ok(10), |text| text.parse());
        let max_retries = max_retries.map_err(|_| refuse("`max_retries` is not a whole number"))?;

        let settings = Self { cloud, max_retries, values };
        for endpoint in settings.endpoints() {
            let parsed =
                url::Url::parse(endpoint).ok().filter(|url| url.scheme().starts_with("http"));
            let parsed =
                parsed.ok_or_else(|| refuse("its endpoint must start with https:// or http://"))?;
            // Errors quote the URL of their request.
            if !parsed.username().is_empty()
                || parsed.password().is_some()
                || parsed.query().is_some()
            {
                return Err(refuse("its endpoint must hold no user, password or query"));
            }
            if parsed.scheme() == "http" && !settings.is_on("allow_http") {
                return Err(refuse(
                    "its endpoint is not encrypted: set AWS_ALLOW_HTTP, or the storage option `allow_http`, to true",
                ));
            }
        }
        Ok(settings)
    }

    pub(super) fn of<Key: FromStr>(&self) -> impl Iterator<Item = (Key, &str)> {
        self.values.iter().filter_map(|(name, value)| Some((name.parse().ok()?, &**value)))
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.values.contains_key(name)
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.values.iter().any(|(ours, value)| ours.ends_with(name) && is_true(value))
    }

    /// Those of the store itself.
    pub(super) fn endpoints(&self) -> impl Iterator<Item = &str> {
        let names = ["aws_endpoint", "aws_endpoint_url_s3", "azure_storage_endpoint"];
        names.into_iter().filter_map(|name| self.values.get(name)).map(String::as_str)
    }

    pub(super) fn secrets(&self) -> Secrets {
        let is_secret =
            |name: &str| ["key", "token", "secret", "proxy"].iter().any(|word| name.contains(word));
        // Hiding a very short one would garble messages, and give it away by doing so.
        let secrets = self.values.iter().filter(|(name, value)| is_secret(name) && value.len() > 5);
        Secrets(secrets.map(|(_, value)| value.clone()).collect())
    }
}

/// The values that no message may show.
#[derive(Clone)]
pub(super) struct Secrets(Arc<[String]>);

impl Secrets {
    pub(super) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, "***"))
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}
