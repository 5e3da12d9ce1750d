//! Sends web requests under three rules: they are encrypted unless they stay on this machine, their
//! replies have a size limit, and a login is never sent on to another origin.

use anyhow::{Context, anyhow, bail, ensure};
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, RequestBuilder, Response};
use url::Url;

use super::{timeout_error, with_timeout};
use crate::limits;
use crate::net::body::{self, FORM_TYPE, ReadError};
use crate::net::{BaseUrl, client};

const MAX_REDIRECTS: usize = 10;
/// The start of the error message for a server that stops sending.
const SILENCE_MESSAGE: &str = "the server was silent for";

/// Returns the scheme, host and port of `url`. Fails if it is not an HTTP or HTTPS URL.
fn origin(url: &Url) -> anyhow::Result<BaseUrl> {
    BaseUrl::parse(&url.origin().ascii_serialization())
}

/// Returns true if `url` is an HTTP or HTTPS URL on this machine.
pub fn is_loopback(url: &Url) -> bool {
    origin(url).is_ok_and(|origin| origin.is_loopback())
}

/// Fails unless `url` uses HTTPS, or HTTP on loopback, and holds no user name or password.
pub fn ensure_secure(url: &Url) -> anyhow::Result<()> {
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)),
        "it is not encrypted. Only https:// is taken, or http:// on loopback"
    );
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "it holds a user name or password. Download the file yourself, or use oci:// with a login"
    );
    Ok(())
}

/// Resolves the URL `to`, which the server at `from` has told us to request next, as in a redirect.
/// Fails if that URL is not secure, or if a remote server points to this machine.
pub fn resolve_target(from: &Url, to: &str) -> anyhow::Result<Url> {
    let to = from.join(to).context("the server points to something that is not a URL")?;
    let refused = || format!("the server points to {}", to.origin().ascii_serialization());
    ensure_secure(&to).with_context(refused)?;
    ensure!(
        is_loopback(from) || !is_loopback(&to),
        "{}, which is this machine. A remote server may not",
        refused()
    );
    Ok(to)
}

/// Sends a GET and follows redirects. The `Authorization` header is dropped once a redirect leaves
/// the origin. Any other status is returned as it is.
pub async fn get(url: &Url, mut headers: HeaderMap) -> anyhow::Result<Response> {
    let mut url = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response =
            send(&url, |client| client.get(url.clone()).headers(headers.clone())).await?;
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok());
        let Some(location) = location.filter(|_| response.status().is_redirection()) else {
            return Ok(response);
        };

        let next = resolve_target(&url, location)?;
        if next.origin() != url.origin() {
            headers.remove(AUTHORIZATION);
        }
        url = next;
    }
    bail!("the server redirects more than {MAX_REDIRECTS} times. Check the address")
}

/// Posts `fields` as a URL-encoded form, without following redirects.
pub async fn post_form(url: &Url, fields: &[(&str, &str)]) -> anyhow::Result<Response> {
    let body = body::form(fields.iter().copied());
    send(url, |client| client.post(url.clone()).header(CONTENT_TYPE, FORM_TYPE).body(body)).await
}

/// Sends the one request that `request` builds, with the shared client that suits `url`. It follows
/// no redirect, and any status is `Ok`. Fails if the server can't be reached or stays silent too
/// long.
pub async fn send(
    url: &Url,
    request: impl FnOnce(&Client) -> RequestBuilder,
) -> anyhow::Result<Response> {
    let origin = origin(url)?;
    let client = client::for_url(url).await?;
    let sent =
        with_timeout(limits::DOWNLOAD_SILENCE, SILENCE_MESSAGE, request(client).send()).await?;
    sent.map_err(|error| {
        let cause = client::cause(error);
        let fix = if cause.contains("certificate") {
            "For a private CA, set SSL_CERT_FILE"
        } else {
            "Check the address, and that the server is up"
        };
        anyhow!("{origin} can't be reached ({cause}). {fix}")
    })
}

/// Reads a response's whole body. Fails if it is larger than `max_bytes`, stalls or is cut off.
pub async fn read(mut response: Response, max_bytes: usize) -> anyhow::Result<Vec<u8>> {
    let body = body::read(&mut response, max_bytes, limits::DOWNLOAD_SILENCE).await;
    body.map_err(|error| match error {
        ReadError::TooLarge => too_large(max_bytes),
        ReadError::TimedOut => timeout_error(SILENCE_MESSAGE, limits::DOWNLOAD_SILENCE),
        ReadError::Connection(error) => {
            anyhow!("it was cut off ({}). Try again", client::cause(error))
        }
    })
}

/// Returns the error for a download that is larger than `max_bytes`.
pub fn too_large(max_bytes: usize) -> anyhow::Error {
    anyhow!("it is over the limit of {}", limits::size(max_bytes))
}
