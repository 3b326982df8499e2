//! A bucket's settings: the caller's storage options over the environment.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use aws_config::profile::ProfileSet;
use object_store::ClientConfigKey;
use object_store::aws::{AmazonS3ConfigKey, AwsCredential};
use object_store::azure::AzureConfigKey;
use object_store::gcp::GoogleConfigKey;

use super::profile::Profile;
use crate::io::disk_cache;
use crate::{Error, ErrorKind, Result};

const MAX_RETRIES: &str = "max_retries";
const PROFILE: [&str; 2] = ["aws_profile", "profile"];
const S3_ENDPOINTS: [&str; 2] = ["aws_endpoint_url_s3", "aws_endpoint"];

/// The options that `object_store` lacks.
const OWN_OPTIONS: [&[&str]; 3] =
    [&[MAX_RETRIES, "iceberg_token", "iceberg_credential"], &PROFILE, &disk_cache::OPTIONS];

/// Settings that belong together, by words in their names. An option for one of a family takes
/// the place of all that the environment has of it.
const FAMILIES: [&[&str]; 2] = [
    &[
        "access_key",
        "session_token",
        "profile",
        "web_identity",
        "container_cred",
        "account_key",
        "sas_key",
        "storage_token",
    ],
    &["endpoint"],
];

/// What in the environment would come before the credentials that options name.
const OVERRULED: [&str; 4] =
    ["aws_access_key_id", "aws_secret_access_key", "aws_session_token", "aws_skip_signature"];

/// The ways in which options can say where a role's credentials are. With half of one, requests
/// would be someone else's.
const ROLES: [&[&str]; 3] = [
    &["aws_web_identity_token_file", "aws_role_arn"],
    &["aws_container_credentials_relative_uri"],
    &["aws_container_credentials_full_uri", "aws_container_authorization_token_file"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cloud {
    Aws,
    Google,
    Azure,
    Web,
}

impl Cloud {
    pub(super) fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme {
            "s3" | "s3a" => Some(Self::Aws),
            "gs" => Some(Self::Google),
            "az" => Some(Self::Azure),
            "https" => Some(Self::Web),
            _ => None,
        }
    }

    /// The one name of a setting that has several.
    fn name(self, key: &str) -> Option<String> {
        Some(match self {
            Self::Aws => key.parse::<AmazonS3ConfigKey>().ok()?.as_ref().into(),
            Self::Google => key.parse::<GoogleConfigKey>().ok()?.as_ref().into(),
            Self::Azure => key.parse::<AzureConfigKey>().ok()?.as_ref().into(),
            // What is allowed of one's own endpoint is not of every host that a table may name.
            Self::Web if key.starts_with("allow_") => return None,
            Self::Web => key.parse::<ClientConfigKey>().ok()?.as_ref().into(),
        })
    }

    /// That of its variables in the environment.
    fn prefix(self) -> Option<&'static str> {
        match self {
            Self::Aws => Some("AWS_"),
            Self::Google => Some("GOOGLE_"),
            Self::Azure => Some("AZURE_"),
            Self::Web => None,
        }
    }

    fn is_bucket_name(self, name: &str) -> bool {
        let marks = if self == Self::Web { "-._:[]" } else { "-._" };
        let is_plain = |one: char| one.is_ascii_alphanumeric() || marks.contains(one);
        !name.is_empty() && name.chars().all(is_plain)
    }
}

fn wrong_call(message: String) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Refuses an option that no store knows.
pub(super) fn check(options: &BTreeMap<String, String>) -> Result<()> {
    let is_known = |key: &&String| {
        OWN_OPTIONS.concat().contains(&key.as_str())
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
    /// The AWS profile that an option names.
    pub(super) profile: Option<String>,
    /// What `~/.aws` holds, if it was read.
    pub(super) profiles: Option<ProfileSet>,
    /// Whether they say where a role's credentials are, in a way that the AWS SDK does not read.
    pub(super) describes_role: bool,
    values: BTreeMap<String, String>,
}

/// The settings of the environment that none of the `given` names displaces.
fn from_environment(cloud: Cloud, given: &[&str]) -> BTreeMap<String, String> {
    let family = |name: &str| {
        FAMILIES.iter().position(|words| {
            words.iter().any(|word| name.contains(word))
                && !name.contains("metadata")
                && !name.ends_with("sts")
        })
    };
    let is_displaced = |name: &str| {
        family(name).is_some_and(|ours| given.iter().any(|other| family(other) == Some(ours)))
    };
    let setting = |(key, value): (std::ffi::OsString, std::ffi::OsString)| {
        let prefix = cloud.prefix()?;
        let key = key.to_str().filter(|key| key.starts_with(prefix) && !value.is_empty())?;
        let name = cloud.name(&key.to_ascii_lowercase()).filter(|name| !is_displaced(name))?;
        Some((name, value.into_string().ok()?))
    };
    std::env::vars_os().filter_map(setting).collect()
}

fn selected_profile() -> Option<String> {
    std::env::var("AWS_PROFILE").ok().filter(|name| !name.is_empty())
}

impl Settings {
    pub(super) fn new(url: &str, options: &BTreeMap<String, String>) -> Result<Self> {
        Self::gather(url, options)
            .map_err(|reason| wrong_call(format!("cannot use `{url}`: {reason}")))
    }

    fn gather(url: &str, options: &BTreeMap<String, String>) -> Result<Self, String> {
        let cloud = url.split_once("://").and_then(|(scheme, name)| {
            Cloud::of_scheme(scheme).filter(|cloud| cloud.is_bucket_name(name))
        });
        let cloud = cloud.ok_or("it names no bucket")?;
        // Both S3 and Azure take `token`, and one set of options serves every bucket.
        let has_aws_keys = options.keys().any(|key| key.ends_with("access_key_id"));
        let given: BTreeMap<_, _> = options
            .iter()
            .filter(|(key, _)| !(cloud == Cloud::Azure && *key == "token" && has_aws_keys))
            .filter_map(|(key, value)| Some((cloud.name(key)?, value.clone())))
            .collect();
        let profile = PROFILE.iter().find_map(|name| options.get(*name));
        let profile = profile.filter(|_| cloud == Cloud::Aws).cloned();
        let mut names = Vec::from_iter(given.keys().map(String::as_str));
        names.extend(profile.as_ref().map(|_| "profile"));
        let mut values = from_environment(cloud, &names);
        let role = ROLES.into_iter().find(|role| role.iter().any(|name| names.contains(name)));
        let has_keys_as_options = names.contains(&"aws_access_key_id");
        if has_keys_as_options || profile.is_some() || role.is_some() {
            values.retain(|name, _| !OVERRULED.contains(&name.as_str()));
        }
        values.extend(given.clone());
        let has_all = |role: &[&str]| role.iter().all(|name| values.contains_key(*name));
        if let Some(role) = role.filter(|role| !has_all(role)) {
            let names = role.join("` and `");
            return Err(format!("give `{names}` together, or else a profile that has the role"));
        }
        let gives_sts = names.contains(&"aws_endpoint_url_sts") && !has_keys_as_options;
        if gives_sts && !has_all(ROLES[0]) {
            return Err(
                "the option for STS serves only a web identity: set AWS_ENDPOINT_URL_STS".into()
            );
        }
        let may_ask_machine = profile.is_none() && selected_profile().is_none();
        let describes_role = role.is_some()
            || gives_sts
            || may_ask_machine && values.contains_key("aws_metadata_endpoint");

        let max_retries = options.get(MAX_RETRIES).map_or(Ok(10), |text| text.parse());
        let max_retries = max_retries.map_err(|_| "`max_retries` is not a whole number")?;
        let mut settings =
            Self { cloud, max_retries, profile, profiles: None, describes_role, values };
        if cloud == Cloud::Aws {
            settings.add_profile(&names)?;
        }
        settings.tidy()?;
        settings.endpoints().try_for_each(|endpoint| settings.check_endpoint(endpoint))?;
        Ok(settings)
    }

    /// Keys that come from elsewhere are not for the endpoint of the default profile, and those of
    /// an option not for that of the environment's either.
    fn add_profile(&mut self, given: &[&str]) -> Result<(), String> {
        let has_other_keys =
            self.get("aws_access_key_id").is_some() || self.is_on("skip_signature");
        let selected = selected_profile().filter(|_| !given.contains(&"aws_access_key_id"));
        let Profile { region, endpoint, files } = match (&self.profile, selected) {
            (Some(name), _) => Profile::read(Some(name))?,
            (None, name) if !has_other_keys => Profile::read(name.as_deref())?,
            // A container is often given the variables without the files.
            (None, Some(name)) => Profile::read(Some(&name)).unwrap_or_default(),
            (None, None) => return Ok(()),
        };
        self.profiles = files;
        if self.get("aws_region").or(self.get("aws_default_region")).is_none() {
            self.values.extend(region.map(|region| ("aws_region".into(), region)));
        }
        let gives_endpoint = S3_ENDPOINTS.iter().any(|name| given.contains(name));
        if self.profile.is_some() && endpoint.is_some() && !gives_endpoint {
            self.values.retain(|name, _| !S3_ENDPOINTS.contains(&name.as_str()));
        }
        if self.endpoints().next().is_none() {
            self.values.extend(endpoint.map(|endpoint| ("aws_endpoint".into(), endpoint)));
        }
        Ok(())
    }

    fn tidy(&mut self) -> Result<(), String> {
        for (name, value) in &mut self.values {
            // One that was read from a file often ends in a line break.
            *value = value.trim().into();
            if name.ends_with("timeout") && value.parse::<f64>().is_ok() {
                value.push('s');
            }
            let is_sent = ["aws_access_key_id", "aws_session_token"].contains(&&**name)
                || name.ends_with("region")
                || name.contains("endpoint");
            if is_sent && !value.chars().all(|one| one.is_ascii_graphic()) {
                return Err(format!(
                    "`{name}` holds a space or another character that cannot be sent"
                ));
            }
        }
        Ok(())
    }

    fn check_endpoint(&self, endpoint: &str) -> Result<(), String> {
        if !endpoint.starts_with("https://") && !endpoint.starts_with("http://") {
            return Err("its endpoint must start with https:// or http://".into());
        }
        let is_sendable = endpoint.parse::<http::Uri>().is_ok() && !endpoint.contains('#');
        let parsed = url::Url::parse(endpoint).ok().filter(|_| is_sendable);
        let parsed = parsed.ok_or("its endpoint is no URL")?;
        // Errors quote the URL of their request.
        if !parsed.username().is_empty() || parsed.password().is_some() || parsed.query().is_some()
        {
            return Err("its endpoint must hold no user, password or query".into());
        }
        if parsed.scheme() == "http" && !self.is_on("allow_http") {
            let prefix = self.cloud.prefix().unwrap_or_default();
            return Err(format!(
                "its endpoint is not encrypted: set {prefix}ALLOW_HTTP, or the storage option `allow_http`, to true"
            ));
        }
        Ok(())
    }

    pub(super) fn of<Key: FromStr>(&self) -> impl Iterator<Item = (Key, &str)> {
        self.values.iter().filter_map(|(name, value)| Some((name.parse().ok()?, &**value)))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// Where to look for a bucket of S3 first.
    pub(super) fn region(&self) -> &str {
        self.get("aws_region").or(self.get("aws_default_region")).unwrap_or("us-east-1")
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.values.iter().any(|(ours, value)| ours.ends_with(name) && is_true(value))
    }

    /// Those of the store itself. The first is used.
    pub(super) fn endpoints(&self) -> impl Iterator<Item = &str> {
        let names = S3_ENDPOINTS.into_iter().chain(["azure_storage_endpoint", "google_base_url"]);
        names.filter_map(|name| self.get(name))
    }

    /// What tells buckets of one name apart.
    pub(super) fn place_names(&self) -> impl Iterator<Item = &str> {
        self.endpoints().chain(self.get("azure_storage_account_name"))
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
    /// These, and the parts of a `credential`.
    pub(super) fn with(&self, credential: Option<&AwsCredential>) -> Self {
        let parts = credential.into_iter().flat_map(|it| it.token.iter().chain([&it.key_id]));
        Self(self.0.iter().chain(parts.filter(|part| part.len() > 5)).cloned().collect())
    }

    pub(super) fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, "***"))
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets")
    }
}
