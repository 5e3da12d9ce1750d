//! The HTTP clients that the whole process shares, each built on first use, and the wording of
//! their errors.

use std::time::Duration;

use reqwest::{Certificate, Client};
use tokio::sync::OnceCell;
use url::Url;

use super::base_url::is_loopback;
use crate::config::Env;
use crate::failure::{Failure, FailureKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// The kinds of connection. Each has its own client, and so its own connection pool.
#[derive(Clone, Copy)]
enum Pool {
    /// HTTP with no proxy. It loads no TLS roots, which takes longer than a local model's first
    /// token.
    LoopbackPlain,
    /// HTTPS to this machine, with no proxy.
    LoopbackTls,
    /// Any other host, through the user's proxy if there is one.
    Remote,
}

/// Returns the shared client for requests to `url`. It follows no redirects.
pub async fn for_url(url: &Url) -> Result<&'static Client, Failure> {
    let pool = if !is_loopback(url) {
        Pool::Remote
    } else if url.scheme() == "https" {
        Pool::LoopbackTls
    } else {
        Pool::LoopbackPlain
    };
    shared(pool).await
}

/// Returns the shared client for requests to a login service at `url`.
///
/// Plain HTTP bypasses the proxy, whatever the host. Such a service belongs to this machine, as a
/// cloud's metadata service does. A proxy can't reach it, and must not read its credentials.
pub async fn for_login(url: &Url) -> Result<&'static Client, Failure> {
    if url.scheme() == "http" { shared(Pool::LoopbackPlain).await } else { for_url(url).await }
}

/// Returns the client of `pool`, building it on first use.
async fn shared(pool: Pool) -> Result<&'static Client, Failure> {
    static CLIENTS: [OnceCell<Client>; 3] = [const { OnceCell::const_new() }; 3];
    CLIENTS[pool as usize].get_or_try_init(|| async { build(pool) }).await
}

/// Builds the client for `pool`. Fails if TLS can't be set up, as when the system has no CA
/// certificates.
fn build(pool: Pool) -> Result<Client, Failure> {
    // Installing the TLS provider fails only if an earlier pool has done it, so that is ignored.
    #[expect(
        deprecated,
        reason = "ring lacks only post-quantum key exchange, and needs no CMake to build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let builder = Client::builder()
        .user_agent(concat!("brainstorm/", env!("CARGO_PKG_VERSION")))
        // A redirect would carry custom key headers to another origin.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    let builder = match pool {
        Pool::LoopbackPlain => builder.no_proxy().tls_certs_only([]),
        Pool::LoopbackTls => builder.tls_certs_merge(private_roots()).no_proxy(),
        Pool::Remote => builder.tls_certs_merge(private_roots()),
    };
    builder.build().map_err(|error| {
        let fix = "Install the system's CA certificates, or set SSL_CERT_FILE.";
        Failure::new(FailureKind::Other, format!("Can't set up HTTPS: {}. {fix}", cause(error)))
    })
}

/// Returns the extra CA certificates in `SSL_CERT_FILE` on macOS and Windows, where the verifier
/// would ask only the system. Returns none on Linux, where the verifier reads that file by itself.
fn private_roots() -> Vec<Certificate> {
    if !cfg!(any(target_os = "macos", windows)) {
        return Vec::new();
    }
    let env = Env::of_process();
    let Some(path) = env.setting("SSL_CERT_FILE") else { return Vec::new() };
    let read = || anyhow::Ok(Certificate::from_pem_bundle(&std::fs::read(path)?)?);
    // Another program may have left the variable behind, and the system's certificates still serve.
    read().unwrap_or_else(|error| {
        tracing::warn!("SSL_CERT_FILE is ignored, as {path} can't be read: {error}");
        Vec::new()
    })
}

/// Converts the error of a request to `url` to a `Network` failure with advice. A certificate error
/// is marked as not worth retrying. `url` is shown to the user, so it must have no query.
pub fn failure(url: &str, error: reqwest::Error) -> Failure {
    let could_not_connect = error.is_connect();
    let cause = cause(error);
    if cause.contains("certificate") {
        let fix = "For a private CA, set SSL_CERT_FILE.";
        let message = format!("Can't trust {url}: {cause}. {fix}");
        return Failure { retries: 0, ..Failure::new(FailureKind::Network, message) };
    }
    let message = if could_not_connect {
        format!("Can't reach {url}: {cause}. Check the base URL, and that the server is up.")
    } else {
        format!("The connection to {url} broke: {cause}.")
    };
    Failure::new(FailureKind::Network, message)
}

/// Returns the message of an error's innermost cause. It leaves out the URL, whose query may hold a
/// key.
pub fn cause(error: reqwest::Error) -> String {
    anyhow::Error::new(error.without_url()).root_cause().to_string()
}
