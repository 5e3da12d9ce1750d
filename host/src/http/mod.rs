//! Sends HTTP requests on an adapter's behalf. This is the only code that sends a request or a key
//! to a provider.
//!
//! It checks each request against the adapter's routes, adds the credential, and masks keys in the
//! reply. It knows no provider's wire format, and nothing of WebAssembly.

mod error_lines;
mod outgoing;
mod response;
mod route;
/// The rules for paths and headers, which are shared with the SDK's test double.
mod rules {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("SDK_SOURCE"), "/rules.rs"));
}

use outgoing::OutgoingRequest;
pub use response::{Response, ServerSentEvent};
pub use route::{Route, parse_base_url};

use crate::config::Auth;
use crate::credentials::{Credential, Issuer};
use crate::failure::Failure;
use crate::net::BaseUrl;

/// What one provider's adapter may reach over HTTP, and the credential that the host adds.
#[derive(Clone, Debug)]
pub struct HttpGrant {
    pub base_url: BaseUrl,
    pub routes: Vec<Route>,
    /// The auth scheme for routes that name none of their own.
    pub auth: Auth,
    pub credential: Option<Credential>,
}

impl HttpGrant {
    /// Returns the issuer of the credential, or `None` if there is a fixed key or no credential.
    pub fn issuer(&self) -> Option<&Issuer> {
        match &self.credential {
            Some(Credential::Issued(issuer)) => Some(issuer),
            _ => None,
        }
    }

    /// Masks the provider's fixed key in an error `message`. Error responses are masked as they are
    /// read, but an error that came inside a successful response may echo the key too.
    pub fn without_key(&self, message: &str) -> String {
        match &self.credential {
            Some(Credential::Key(key)) => key.redact_in_error(message),
            _ => message.to_owned(),
        }
    }

    /// Sends an adapter's request with the provider's credential, and returns once the response's
    /// headers have come. Any status but a redirect is `Ok`.
    ///
    /// Fails with `Denied`, and sends nothing, if no route allows the request or it has a header
    /// that
    /// only the host may set.
    pub async fn send(
        &self,
        method: &str,
        path: &str,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Result<Response, Failure> {
        let route = route::find(&self.routes, method, path)?;
        let auth = route.auth.as_ref().unwrap_or(&self.auth);
        let request =
            OutgoingRequest::new(&route.method, self.base_url.join(path)?, auth, headers, body)?;

        let credential = if *auth == Auth::None { None } else { self.credential.as_ref() };
        match credential {
            None => request.send().await,
            Some(Credential::Key(key)) => request.with_key(key)?.send().await,
            Some(Credential::Issued(issuer)) => send_renewing(request, issuer).await,
        }
    }
}

/// Sends `request` with the issuer's current credential. If the provider rejects that and the
/// issuer then gives a different one, the request is sent once more.
async fn send_renewing(request: OutgoingRequest<'_>, issuer: &Issuer) -> Result<Response, Failure> {
    let issued = issuer.current().await?;
    let response = request.clone().with_issued(&issued, issuer).await?.send().await?;
    if !request.is_rejected_by(response.status) {
        return Ok(response);
    }
    match issuer.replace_rejected(&issued).await? {
        Some(renewed) => request.with_issued(&renewed, issuer).await?.send().await,
        None => Ok(response),
    }
}
