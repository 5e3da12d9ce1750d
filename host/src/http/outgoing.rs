//! Prepares and sends one request of an adapter: checks its headers, adds the credential, and hands
//! it to the HTTP client.

use std::convert::Infallible;

use bytes::Bytes;
use futures::stream;
use http::Method;
use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::Body;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{Response, rules};
use crate::config::Auth;
use crate::credentials::{self, CredentialValue, IssuedCredential, Issuer};
use crate::failure::{Failure, FailureKind};
use crate::net::{self, client};
use crate::secret::Key;
use crate::text::shorten;

/// A request whose headers have been checked, and to which a credential can be added.
#[derive(Clone)]
pub(super) struct OutgoingRequest<'a> {
    method: Method,
    url: Url,
    auth: &'a Auth,
    headers: HeaderMap,
    body: Bytes,
    /// The key that was put in `headers`. It is kept so that it can be masked if an error echoes
    /// it.
    key: Option<Key>,
}

impl<'a> OutgoingRequest<'a> {
    /// Creates a request with no credential. Fails with `Denied` if the method or a header is
    /// malformed, or if the adapter set a header that belongs to the host or to the scheme `auth`.
    pub fn new(
        method: &str,
        url: Url,
        auth: &'a Auth,
        adapter_headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Result<Self, Failure> {
        let reserved = match auth {
            Auth::Header { name } => Some(name.as_str()),
            Auth::AwsSigv4 { .. } => Some(rules::AWS_HEADERS),
            Auth::Google => Some(rules::GOOGLE_HEADER),
            Auth::Bearer | Auth::Entra { .. } | Auth::None => None,
        };
        rules::check_headers(&adapter_headers, reserved).map_err(Failure::denied)?;

        let mut headers = HeaderMap::new();
        for (name, value) in adapter_headers {
            let invalid = || Failure::denied(rules::invalid_header(&name));
            let parsed: HeaderName = name.parse().map_err(|_| invalid())?;
            headers.append(parsed, value.parse().map_err(|_| invalid())?);
        }
        let method = method.to_uppercase().parse().map_err(|_| {
            Failure::denied(format!("`{}` is not an HTTP method.", shorten(method, 20)))
        })?;
        Ok(Self { method, url, auth, headers, body: body.into(), key: None })
    }

    /// Adds `key`: in the scheme's own header if it names one, and otherwise as a bearer token.
    pub fn with_key(mut self, key: &Key) -> Result<Self, Failure> {
        self.key = Some(key.clone());
        match self.auth {
            Auth::Header { name } => self.with_secret_header(name, key.expose()),
            _ => self.with_secret_header("authorization", &format!("Bearer {}", key.expose())),
        }
    }

    /// Adds an issued credential. A token is sent like a key, with Google's quota project if it has
    /// one. AWS keys sign the request for the issuer's region.
    pub async fn with_issued(
        mut self,
        issued: &IssuedCredential,
        issuer: &Issuer,
    ) -> Result<Self, Failure> {
        match (&issued.secret, self.auth, &issuer.region) {
            (CredentialValue::Token { key, quota_project: None }, ..) => self.with_key(key),
            (CredentialValue::Token { key, quota_project: Some(project) }, ..) => {
                self.with_secret_header(rules::GOOGLE_HEADER, project)?.with_key(key)
            }
            (CredentialValue::Aws(keys), Auth::AwsSigv4 { service }, Some(region)) => {
                let request = (&self.method, &self.url, &*self.body);
                credentials::sign_for_aws(keys, (service, region), request, &mut self.headers)
                    .await?;
                Ok(self)
            }
            (CredentialValue::Aws(_), ..) => {
                Err(Failure::denied("There is no AWS region to sign for."))
            }
        }
    }

    /// Returns true if `status` means that the provider rejected the credential. That is a 401, or
    /// a
    /// 403 from AWS, which answers an expired key so.
    pub fn is_rejected_by(&self, status: u16) -> bool {
        status == 401 || (status == 403 && matches!(self.auth, Auth::AwsSigv4 { .. }))
    }

    /// Sends the request, and returns once the response's headers have come. Dropping the future
    /// cancels the request.
    ///
    /// Sending needs a deep stack, and the adapter's own stack would stay that large until the
    /// model
    /// has answered. So the request is sent by a task of its own.
    pub async fn send(self) -> Result<Response, Failure> {
        let Self { method, url, headers, body, key, .. } = self;
        let sending =
            AbortOnDropHandle::new(tokio::spawn(exchange(method, url, headers, body, key)));
        sending.await.map_err(|error| {
            Failure::new(FailureKind::Other, format!("The request broke off: {error}."))
        })?
    }

    /// Sets a header whose value is marked as sensitive, which keeps it out of debug output.
    fn with_secret_header(mut self, name: &str, value: &str) -> Result<Self, Failure> {
        let name: HeaderName =
            name.parse().map_err(|_| Failure::denied(rules::invalid_header(name)))?;
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            let message = "The key holds a character that a header can't carry. Copy it again.";
            Failure::new(FailureKind::Auth, message)
        })?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(self)
    }
}

/// Sends a request with the shared client, and returns once the response's headers have come. `key`
/// is masked in the body of an error response.
async fn exchange(
    method: Method,
    url: Url,
    mut headers: HeaderMap,
    body: Bytes,
    key: Option<Key>,
) -> Result<Response, Failure> {
    let shown_url = net::without_query(&url);
    let mut request = client::for_url(&url).await?.request(method.clone(), url);
    if !body.is_empty() {
        // As a stream, the body is freed once it is sent, not held while the model thinks.
        headers.insert(header::CONTENT_LENGTH, body.len().into());
        request = request.body(Body::wrap_stream(stream::iter([Ok::<_, Infallible>(body)])));
    }

    let reply = request.headers(headers).send().await;
    let status = reply.as_ref().ok().map(|reply| reply.status().as_u16());
    tracing::debug!(%method, url = %shown_url, status, "request");
    let reply = reply.map_err(|error| client::failure(&shown_url, error))?;
    Response::new(reply, shown_url, key.as_ref())
}
