//! Sends the host's own requests to a login service. No adapter sees them.

use bytes::Bytes;
use url::Url;

use super::auth_failure;
use crate::failure::{Failure, FailureKind};
use crate::limits::{self, LOGIN_REPLY_BYTES};
use crate::net::body::{self, ReadError};
use crate::net::{self, client};

/// Sends `request` and reads its whole response, within limits of size and time. Any status is
/// `Ok`.
///
/// Unlike a provider's reply, the response is not scrubbed of secrets, since it holds the
/// credential.
pub async fn exchange(request: http::Request<Bytes>) -> Result<http::Response<Bytes>, Failure> {
    let (parts, request_body) = request.into_parts();
    let url = Url::parse(&parts.uri.to_string())
        .map_err(|error| auth_failure(format!("The login service's URL is not valid: {error}.")))?;
    let shown_url = net::without_query(&url);
    let network_failure = |error| client::failure(&shown_url, error);

    let request = client::for_login(&url).await?.request(parts.method, url);
    let request = request.headers(parts.headers).body(request_body);
    let mut reply = request.send().await.map_err(network_failure)?;

    let body = body::read(&mut reply, LOGIN_REPLY_BYTES, limits::CREDENTIAL_TIME).await;
    let body = body.map_err(|error| match error {
        ReadError::TooLarge => {
            let limit = limits::size(LOGIN_REPLY_BYTES);
            auth_failure(format!("{shown_url} answered with more than {limit}."))
        }
        ReadError::TimedOut => {
            Failure::new(FailureKind::Network, format!("{shown_url} fell silent."))
        }
        ReadError::Connection(error) => network_failure(error),
    })?;

    let mut response = http::Response::new(body.into());
    *response.status_mut() = reply.status();
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    Ok(response)
}
