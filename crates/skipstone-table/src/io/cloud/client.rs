//! The HTTP client. That of `object_store` follows every redirect, with the session's token, and
//! would take a write that was redirected to a read for one that has landed.

use std::error::Error;
use std::time::Duration;

use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, NoProxy, Proxy};

use super::settings::is_true;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) fn duration(options: &ClientOptions, key: Key) -> Outcome<Option<Duration>> {
    let Some(text) = options.get_config_value(&key) else { return Ok(None) };
    let refuse = |error| format!("`{}` is no duration: {error}", key.as_ref()).into();
    humantime::parse_duration(&text).map(Some).map_err(refuse)
}

/// One that follows no redirect, and waits for a reply without limit.
pub(super) fn client(options: &ClientOptions) -> Outcome<Client> {
    let text = |key| options.get_config_value(&key);
    let is_on = |key| text(key).is_some_and(|text| is_true(&text));
    let agent = concat!("skipstone/", env!("CARGO_PKG_VERSION"));
    let mut builder = Client::builder()
        .redirect(Policy::none())
        .user_agent(text(Key::UserAgent).unwrap_or(agent.into()))
        .https_only(!is_on(Key::AllowHttp))
        .danger_accept_invalid_certs(is_on(Key::AllowInvalidCertificates))
        .http2_keep_alive_interval(duration(options, Key::Http2KeepAliveInterval)?)
        .http2_keep_alive_while_idle(is_on(Key::Http2KeepAliveWhileIdle))
        .http2_max_frame_size(text(Key::Http2MaxFrameSize).map(|it| it.parse()).transpose()?);
    if let Some(time) = duration(options, Key::ConnectTimeout)? {
        builder = builder.connect_timeout(time);
    }
    if let Some(time) = duration(options, Key::PoolIdleTimeout)? {
        builder = builder.pool_idle_timeout(time);
    }
    if let Some(time) = duration(options, Key::Http2KeepAliveTimeout)? {
        builder = builder.http2_keep_alive_timeout(time);
    }
    if let Some(count) = text(Key::PoolMaxIdlePerHost) {
        builder = builder.pool_max_idle_per_host(count.parse()?);
    }
    if is_on(Key::Http2Only) {
        builder = builder.http2_prior_knowledge();
    } else if is_on(Key::Http1Only) {
        builder = builder.http1_only();
    }
    if is_on(Key::NoSystemCertificates) {
        builder = builder.tls_certs_only([]);
    }
    if is_on(Key::RandomizeAddresses) {
        builder = builder.dns_resolver(Shuffled);
    }
    if let Some(url) = text(Key::ProxyUrl) {
        let excluded = text(Key::ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
        builder = builder.proxy(Proxy::all(url)?.no_proxy(excluded));
        if let Some(pem) = text(Key::ProxyCaCertificate) {
            builder = builder.tls_certs_merge([Certificate::from_pem(pem.as_bytes())?]);
        }
    }
    Ok(builder.build()?)
}

/// Spreads connections over a store's addresses, each of which serves only so fast.
struct Shuffled;

impl Resolve for Shuffled {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let mut addresses = Vec::from_iter(tokio::net::lookup_host((name.as_str(), 0)).await?);
            fastrand::shuffle(&mut addresses);
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
