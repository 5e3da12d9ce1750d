//! Requests that stay encrypted, within a size, and with their login on one origin.

use anyhow::{Context, anyhow, bail, ensure};
use http::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, LOCATION};
use reqwest::{Client, RequestBuilder, Response};
use url::Url;

use super::{late, within};
use crate::limits;
use crate::net::whole::{self, FORM_TYPE, Unread};
use crate::net::{BaseUrl, client};

const REDIRECTS: usize = 10;
const SILENT: &str = "the server was silent for";

fn origin(url: &Url) -> anyhow::Result<BaseUrl> {
    BaseUrl::parse(&url.origin().ascii_serialization())
}

pub fn is_loopback(url: &Url) -> bool {
    origin(url).is_ok_and(|it| it.is_loopback())
}

pub fn check(url: &Url) -> anyhow::Result<()> {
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

/// The place that the server at `from` sends us on to.
pub fn onward(from: &Url, to: &str) -> anyhow::Result<Url> {
    let to = from.join(to).context("the server points to something that is not a URL")?;
    let refused = || format!("the server points to {}", to.origin().ascii_serialization());
    check(&to).with_context(refused)?;
    ensure!(
        is_loopback(from) || !is_loopback(&to),
        "{}, which is this machine. A remote server may not",
        refused()
    );
    Ok(to)
}

/// Follows redirects.
pub async fn get(url: &Url, mut headers: HeaderMap) -> anyhow::Result<Response> {
    let mut url = url.clone();
    for _ in 0..=REDIRECTS {
        let response =
            send(&url, |client| client.get(url.clone()).headers(headers.clone())).await?;
        let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
        let Some(location) = location.filter(|_| response.status().is_redirection()) else {
            return Ok(response);
        };
        let next = onward(&url, location)?;
        if next.origin() != url.origin() {
            headers.remove(AUTHORIZATION);
        }
        url = next;
    }
    bail!("the server redirects more than {REDIRECTS} times. Check the address")
}

pub async fn post_form(url: &Url, fields: &[(&str, &str)]) -> anyhow::Result<Response> {
    let body = whole::form(fields.iter().copied());
    send(url, |client| client.post(url.clone()).header(CONTENT_TYPE, FORM_TYPE).body(body)).await
}

pub async fn send(
    url: &Url,
    request: impl FnOnce(&Client) -> RequestBuilder,
) -> anyhow::Result<Response> {
    let origin = origin(url)?;
    let client = client::for_url(url).await?;
    let sent = within(limits::DOWNLOAD_SILENCE, SILENT, request(client).send()).await?;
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

pub async fn read(mut response: Response, most: usize) -> anyhow::Result<Vec<u8>> {
    let body = whole::read(&mut response, most, limits::DOWNLOAD_SILENCE).await;
    body.map_err(|unread| match unread {
        Unread::TooLarge => too_large(most),
        Unread::Silent => late(SILENT, limits::DOWNLOAD_SILENCE),
        Unread::Cut(error) => anyhow!("it was cut off ({}). Try again", client::cause(error)),
    })
}

pub fn too_large(most: usize) -> anyhow::Error {
    anyhow!("it is over the limit of {}", limits::size(most))
}
