//! The HTTP client, which answers a plugin's requests and the console's to its issuer.

use std::error::Error as StdError;

use async_trait::async_trait;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::{Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;

use crate::base::{Error, Result};

/// Of one request, and of one response.
pub const MAX_BODY_BYTES: usize = 4 << 20;

/// It is asked only about the origins that the plugin may reach.
#[async_trait]
pub trait Service: Send + Sync {
    async fn answer(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String>;
}

/// It trusts the system's certificates, and follows no redirect.
pub struct Network(Client<HttpsConnector<HttpConnector>, Full<Bytes>>);

impl Network {
    pub fn new() -> Result<Self> {
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let trusting =
            HttpsConnectorBuilder::new().with_provider_and_native_roots(provider).map_err(|cause| {
                Error::input(format!("the system's certificates cannot be read: {cause}"))
                    .hint("install them, or set SSL_CERT_FILE")
            })?;
        let mut plain = HttpConnector::new();
        plain.enforce_http(false);
        plain.set_nodelay(true);
        let connector = trusting.https_or_http().enable_http1().wrap_connector(plain);
        Ok(Self(Client::builder(TokioExecutor::new()).build(connector)))
    }
}

#[async_trait]
impl Service for Network {
    async fn answer(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let place = request.uri().authority().map(ToString::to_string).unwrap_or_default();
        let failed = |cause: &dyn StdError| format!("`{place}` gave no answer: {}", root_of(cause));
        let (head, body) =
            self.0.request(request.map(Full::new)).await.map_err(|it| failed(&it))?.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await.map_err(|it| failed(&*it))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }
}

/// One entry of `allow`. An error does not quote it, since a URL can have a password.
pub fn origin_of(text: &str) -> Result<url::Origin> {
    let is_bare = |url: &url::Url| {
        ["http", "https"].contains(&url.scheme())
            && url.as_str() == format!("{}/", url.origin().ascii_serialization())
    };
    url::Url::parse(text)
        .ok()
        .filter(|url| is_bare(url) && !text.contains('*'))
        .map(|url| url.origin())
        .ok_or_else(|| {
            Error::input("an entry of `allow` is no origin")
                .hint("give only a scheme, a host and a port, as in `https://search.example.com:7700`")
        })
}

fn root_of(error: &dyn StdError) -> String {
    error.source().map_or_else(|| error.to_string(), root_of)
}
