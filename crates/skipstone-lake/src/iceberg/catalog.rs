//! Asking a REST catalog which metadata file a table has now.

use std::collections::HashMap;
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use skipstone_files::{Error, ErrorKind, Result};
use skipstone_table::Store;
use url::{Host, Url, form_urlencoded};

use crate::place::{MOST_BYTES, Place};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Joins the levels of a namespace in a path.
const LEVEL_SEPARATOR: &str = "\u{1f}";

/// One table in a catalog. It has secrets, and so no `Debug`.
#[derive(Clone)]
pub(crate) struct Catalog {
    /// As the user gave it.
    pub(super) url: Url,
    /// What comes before `v1`.
    base: Url,
    namespace: String,
    table: String,
    token: Option<String>,
    /// An OAuth client's `ID:SECRET`.
    credential: Option<String>,
    /// Has the storage options.
    beside: Place,
}

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    defaults: HashMap<String, String>,
    #[serde(default)]
    overrides: HashMap<String, String>,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Loaded {
    metadata_location: String,
}

impl Catalog {
    pub(super) fn new(url: Url, store: &Store) -> Result<Self> {
        let wrong = || {
            let form = "iceberg+https://HOST/PATH/NAMESPACE.TABLE";
            Error::new(
                ErrorKind::InvalidArgument,
                format_args!("cannot use `{url}`: expected {form}"),
            )
        };
        let mut base =
            Url::parse(url.as_str().trim_start_matches("iceberg+")).map_err(|_| wrong())?;
        let name = url.path().rsplit('/').next().unwrap_or_default();
        let name = percent_encoding::percent_decode_str(name).decode_utf8().map_err(|_| wrong())?;
        let (namespace, table) = name.rsplit_once('.').ok_or_else(wrong)?;
        base.path_segments_mut().map_err(|()| wrong())?.pop();
        base.set_query(None);
        // Options take the place of all that the environment has.
        let names = ["iceberg_token", "iceberg_credential"];
        let mut secrets = names.map(|name| store.option(name).map(String::from));
        if secrets == [None, None] {
            secrets = names.map(|name| std::env::var(name.to_uppercase()).ok());
        }
        let [token, credential] =
            secrets.map(|secret| secret.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()));
        let namespace = namespace.replace('.', LEVEL_SEPARATOR);
        let table = table.into();
        let catalog =
            Self { url, base, namespace, table, token, credential, beside: Place::new(store) };
        let has_secret = catalog.token.is_some() || catalog.credential.is_some();
        if has_secret && catalog.base.scheme() == "http" && !catalog.is_on_this_machine() {
            let message = format!("cannot use `{}`: a secret is sent only by https", catalog.url);
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(catalog)
    }

    fn is_on_this_machine(&self) -> bool {
        match self.base.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }

    /// A place that it has named. Another machine must not name a file of this one.
    pub(super) fn place(&self, named: &str) -> Result<Place> {
        self.beside.named(named, self.is_on_this_machine())
    }

    pub(super) fn metadata_file(&self) -> Result<Place> {
        self.place(&self.beside.runtime.block_on(self.load())?.metadata_location)
    }

    async fn load(&self) -> Result<Loaded> {
        // A redirect could take the secret elsewhere.
        let mut client = Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        if self.is_on_this_machine() {
            client = client.no_proxy();
        }
        let client = client.build().map_err(unreachable)?;
        let token = self.token(&client).await?;
        let get = |url| match &token {
            Some(token) => client.get(url).bearer_auth(token),
            None => client.get(url),
        };
        let mut url = self.endpoint(["config"]);
        url.set_query(self.url.query());
        let config: Config = reply(get(url)).await?;
        let prefix = config.overrides.get("prefix").or(config.defaults.get("prefix"));
        let mut url = self.endpoint([]);
        // A prefix is escaped already.
        url.set_path(&format!("{}/{}", url.path(), prefix.map_or("", |it| it.trim_matches('/'))));
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(["namespaces", &self.namespace, "tables", &self.table]);
        }
        url.set_query(Some("snapshots=refs"));
        reply(get(url)).await
    }

    fn endpoint<const COUNT: usize>(&self, parts: [&str; COUNT]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(parts);
        }
        url
    }

    async fn token(&self, client: &Client) -> Result<Option<String>> {
        let Some(credential) = self.credential.as_ref().filter(|_| self.token.is_none()) else {
            return Ok(self.token.clone());
        };
        let (id, secret) = credential.split_once(':').unwrap_or(("", credential));
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("grant_type", "client_credentials"), ("scope", "catalog")])
            .extend_pairs([("client_id", id), ("client_secret", secret)])
            .finish();
        let request = client.post(self.endpoint(["oauth", "tokens"]));
        let request =
            request.header("content-type", "application/x-www-form-urlencoded").body(form);
        Ok(Some(reply::<Granted>(request).await?.access_token))
    }
}

fn unreachable(error: reqwest::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    Error::new(ErrorKind::Io, format_args!("cannot reach the catalog: {cause}"))
}

/// No message quotes a reply, which may repeat a secret.
async fn reply<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let mut response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    let path = response.url().path().to_owned();
    let refused = |kind, remedy| {
        Err(Error::new(kind, format_args!("the catalog answers {status} to `{path}`{remedy}")))
    };
    match status {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return refused(ErrorKind::NotFound, ""),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            return refused(ErrorKind::Io, ": check ICEBERG_TOKEN or ICEBERG_CREDENTIAL");
        }
        _ => return refused(ErrorKind::Io, ""),
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 > MOST_BYTES {
            return Err(Error::input("the catalog's reply is larger than the limit of 1 GiB"));
        }
    }
    let malformed = |_| Error::input(format_args!("the reply to `{path}` is not a REST catalog's"));
    serde_json::from_slice(&body).map_err(malformed)
}
