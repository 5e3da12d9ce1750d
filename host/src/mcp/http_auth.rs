//! Authenticates HTTP requests by their bearer token.
//!
//! Each token gets a service and MCP sessions of its own, so that no id can lead from one caller's
//! data to another's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use futures::future::join_all;
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::call_log::CallLog;
use super::{Server, Service};
use crate::app::User;
use crate::config::TOKEN_VARIABLE;
use crate::store::Tokens;

const SHORTEST_TOKEN: usize = 16;

/// rmcp's handler of HTTP requests, which holds the MCP sessions of one token.
pub type Transport = StreamableHttpService<Server, LocalSessionManager>;

/// The SHA-256 of a bearer token. Hashes are compared, so that a comparison takes the same time
/// whatever the length of the guess.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TokenHash([u8; 32]);

/// Checks the bearer token of each HTTP request, and finds the transport that serves it.
pub struct HttpAuth {
    /// The service that each token's own service is made from.
    pub template: Arc<Service>,
    /// The token that anonymous callers share, if there is one.
    pub shared_token: Option<TokenHash>,
    /// The tokens from `brainstorm token add`.
    pub named_tokens: Tokens,
    pub transport_config: StreamableHttpServerConfig,
    /// How long an idle MCP session is kept.
    pub session_timeout: Duration,
    pub call_log: CallLog,
    /// The state of each token that has been used so far.
    pub tenants: Mutex<HashMap<TokenHash, Tenant>>,
}

/// The service and the MCP sessions that belong to one token.
pub struct Tenant {
    service: Arc<Service>,
    transport: Transport,
}

impl TokenHash {
    /// Hashes the server's shared token, and registers it to be masked in all output. Fails if the
    /// token is short, or has anything but visible ASCII characters.
    pub fn new(secret: &str) -> anyhow::Result<Self> {
        ensure!(
            secret.len() >= SHORTEST_TOKEN && secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "{TOKEN_VARIABLE} must be at least {SHORTEST_TOKEN} ASCII characters with no space. \
             Make one with `openssl rand -hex 32`, or unset it to get a random one."
        );
        crate::secret::register(secret);
        Ok(Self(Sha256::digest(secret).into()))
    }
}

impl HttpAuth {
    /// Returns the transport for the bearer token `secret`, or None if the token is not valid.
    ///
    /// The transport is made on the token's first use, and again if its name or limits change. A
    /// named token's file is read for every request, so removing it takes effect at once.
    pub fn authenticate(&self, secret: &str) -> Option<Transport> {
        let hash = TokenHash(Sha256::digest(secret).into());
        let is_shared =
            self.shared_token.as_ref().is_some_and(|shared| shared.0.ct_eq(&hash.0).into());
        let user = if is_shared {
            User::Anonymous
        } else {
            User::Named(self.named_tokens.grant_of(secret)?)
        };

        let mut tenants = self.tenants.lock();
        if let Some(tenant) = tenants.get(&hash)
            && tenant.service.app.user == user
        {
            return Some(tenant.transport.clone());
        }

        crate::secret::register(secret);
        let tenant = self.new_tenant(user);
        let transport = tenant.transport.clone();
        tenants.insert(hash, tenant);
        Some(transport)
    }

    /// Makes a service for `user`, and a transport with no MCP sessions yet.
    fn new_tenant(&self, user: User) -> Tenant {
        let service = self.template.for_user(user, self.call_log.clone());
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(self.session_timeout);

        let served = service.clone();
        let new_server = move || Ok(Server::new(served.clone()));
        let transport = Transport::new(new_server, sessions.into(), self.transport_config.clone());
        Tenant { service, transport }
    }

    /// Gives the running jobs of all tokens `grace` to finish, and then cancels them.
    pub async fn shut_down(&self, grace: Duration) {
        let services: Vec<_> =
            self.tenants.lock().values().map(|tenant| tenant.service.clone()).collect();
        join_all(services.iter().map(|service| service.jobs.shut_down(grace))).await;
    }
}
