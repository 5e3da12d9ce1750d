//! The host's own requests to a login service. No adapter sees them.

use bytes::Bytes;
use url::Url;

use super::refusal;
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, LOGIN_REPLY_BYTES};
use crate::net::whole::{self, Unread};
use crate::net::{self, client};

/// The reply is whole and not scrubbed, since it holds the credential.
pub async fn exchange(request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Failure> {
    let (parts, body) = request.into_parts();
    let url = Url::parse(&parts.uri.to_string())
        .map_err(|error| refusal(format!("The login service's URL is not valid: {error}.")))?;
    let shown = net::without_query(&url);
    let broke = |error| client::failure(&shown, error);
    let request = client::for_login(&url).await?.request(parts.method, url);
    let mut reply = request.headers(parts.headers).body(body).send().await.map_err(broke)?;
    let body = whole::read(&mut reply, LOGIN_REPLY_BYTES, limits::CREDENTIAL_TIME).await;
    let body = body.map_err(|unread| match unread {
        Unread::TooLarge => {
            refusal(format!("{shown} answered with more than {}.", limits::size(LOGIN_REPLY_BYTES)))
        }
        Unread::Silent => Failure::new(FailureKind::Network, format!("{shown} fell silent.")),
        Unread::Cut(error) => broke(error),
    })?;
    let mut response = http::Response::new(body.into());
    *response.status_mut() = reply.status();
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    Ok(response)
}
