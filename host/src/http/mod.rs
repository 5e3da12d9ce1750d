//! HTTP on an adapter's behalf: the only code that opens a socket to a provider or sends a key.

mod error_lines;
mod outgoing;
mod response;
mod route;
mod rules {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("SDK_SOURCE"), "/rules.rs"));
}

use outgoing::Outgoing;
pub use response::{Event, Response};
pub use route::{Route, parse_base_url};

use crate::config::Auth;
use crate::credentials::{Credential, Issuer};
use crate::failure::Failure;
use crate::net::BaseUrl;

/// What one provider's adapter may reach.
#[derive(Clone, Debug)]
pub struct Grant {
    pub base_url: BaseUrl,
    pub routes: Vec<Route>,
    /// For routes that name no scheme of their own.
    pub auth: Auth,
    pub credential: Option<Credential>,
}

impl Grant {
    pub fn issuer(&self) -> Option<&Issuer> {
        match &self.credential {
            Some(Credential::Issued(issuer)) => Some(issuer),
            _ => None,
        }
    }

    /// An error that came within a successful reply may echo the key too.
    pub fn without_key(&self, message: &str) -> String {
        match &self.credential {
            Some(Credential::Key(key)) => key.strike_from_error(message),
            _ => message.to_owned(),
        }
    }

    pub async fn send(
        &self,
        method: &str,
        path: &str,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    ) -> Result<Response, Failure> {
        let route = route::find(&self.routes, method, path)?;
        let auth = route.auth.as_ref().unwrap_or(&self.auth);
        let request = Outgoing::new(&route.method, self.base_url.join(path)?, auth, headers, body)?;
        match self.credential.as_ref().filter(|_| *auth != Auth::None) {
            None => request.send().await,
            Some(Credential::Key(key)) => request.with_key(key)?.send().await,
            Some(Credential::Issued(issuer)) => send_renewing(request, issuer).await,
        }
    }
}

/// A rejected credential is renewed, and the request is sent once more if that gave another.
async fn send_renewing(request: Outgoing<'_>, issuer: &Issuer) -> Result<Response, Failure> {
    let issued = issuer.current().await?;
    let response = request.clone().with_issued(&issued, issuer).await?.send().await?;
    if !request.is_rejected_by(response.status) {
        return Ok(response);
    }
    match issuer.after(&issued).await? {
        Some(renewed) => request.with_issued(&renewed, issuer).await?.send().await,
        None => Ok(response),
    }
}
