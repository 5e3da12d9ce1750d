//! Serves many MCP clients over Streamable HTTP. This file accepts the connections and shuts them
//! down, and `http_auth` decides whose service answers a request.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::Listener;
use http::{StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rmcp::transport::streamable_http_server::StreamableHttpServerConfig;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::call_log::CallLog;
use super::http_auth::HttpAuth;
pub use super::http_auth::TokenHash;
use super::{Service, oversized};
use crate::limits::MESSAGE_BYTES;
use crate::store::Tokens;

/// The path of the MCP endpoint.
pub const PATH: &str = "/mcp";

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// How long running calls may go on at shutdown. Docker kills a container after ten seconds.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(7);
/// How long shutdown then waits for the last replies to be sent, and again for the last log lines.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// The settings of a server over HTTP, from the flags of `brainstorm serve`.
pub struct Options {
    /// The token that anonymous callers share. Without one, only named tokens are accepted.
    pub shared_token: Option<TokenHash>,
    /// The `Host` headers to accept beside loopback's.
    pub hosts: Vec<String>,
    /// The `Origin` headers to accept beside loopback's, each with its port.
    pub origins: Vec<String>,
    /// How long a connection may take to send the headers of its next request.
    pub idle_timeout: Duration,
    /// How long an idle MCP session is kept.
    pub session_timeout: Duration,
}

/// Serves connections on `listener` until `stop` completes, and then shuts down gracefully.
pub async fn serve(
    service: Arc<Service>,
    mut listener: TcpListener,
    options: Options,
    stop: impl Future,
) -> anyhow::Result<()> {
    let Options { shared_token, hosts, origins, idle_timeout, session_timeout } = options;
    let address = TcpListener::local_addr(&listener)?;
    let (call_log, log_writer) = CallLog::start();
    let auth = Arc::new(HttpAuth {
        named_tokens: Tokens::new(&service.app.config.paths.data_dir),
        template: service,
        shared_token,
        transport_config: transport_config(address, hosts, origins),
        session_timeout,
        call_log,
        tenants: Default::default(),
    });
    let router =
        Router::new().route("/health", get(health)).fallback(handle_mcp).with_state(auth.clone());

    let connections = TaskTracker::new();
    let stopping = CancellationToken::new();
    let accept = async {
        loop {
            let (stream, _) = Listener::accept(&mut listener).await;
            // Without TCP_NODELAY, each small event waits for the client's delayed ACK.
            let _ = stream.set_nodelay(true);
            let connection = http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(idle_timeout)
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
            let stopping = stopping.clone();
            connections.spawn(async move {
                let mut connection = std::pin::pin!(connection);
                if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                }
            });
        }
    };
    tokio::select! {
        _ = accept => {}
        _ = stop => {}
    }

    drop(listener);
    stopping.cancel();
    connections.close();
    auth.shut_down(SHUTDOWN_GRACE).await;
    // This wait needs a timeout, since a client's stream of notifications never ends by itself.
    let _ = tokio::time::timeout(FLUSH_TIMEOUT, connections.wait()).await;

    auth.call_log.end();
    let log_written = tokio::task::spawn_blocking(|| log_writer.join());
    let _ = tokio::time::timeout(FLUSH_TIMEOUT, log_written).await;
    Ok(())
}

/// Returns rmcp's settings for a server at `address`: the limit on a request's size, and the
/// `Host` and `Origin` headers that it accepts, which are loopback's and those given.
fn transport_config(
    address: SocketAddr,
    hosts: Vec<String>,
    origins: Vec<String>,
) -> StreamableHttpServerConfig {
    let local_origins = LOOPBACK.map(|host| format!("http://{host}:*"));
    let config = StreamableHttpServerConfig::default()
        .with_max_request_body_bytes(MESSAGE_BYTES)
        .with_allowed_origins(local_origins.into_iter().chain(origins));

    // On a network the server can't know its own names, and the token is what guards it.
    if hosts.is_empty() && !address.ip().is_loopback() {
        return config.disable_allowed_hosts();
    }
    let local_hosts = LOOPBACK.map(String::from).into_iter().chain([address.to_string()]);
    config.with_allowed_hosts(local_hosts.chain(hosts))
}

/// Answers a health check. It needs no token, so it reveals nothing about the server.
async fn health() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], r#"{"status":"ok"}"#)
}

/// Answers any request but a health check, by passing it to the MCP transport of its token. The
/// token is checked before any of the body is read.
async fn handle_mcp(State(auth): State<Arc<HttpAuth>>, request: Request) -> Response {
    let Some(transport) = bearer_token(&request).and_then(|token| auth.authenticate(token)) else {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer realm=\"brainstorm\"")];
        let advice = "Send the server's token in the header `Authorization: Bearer TOKEN`.\n";
        return (StatusCode::UNAUTHORIZED, challenge, advice).into_response();
    };
    if request.uri().path() != PATH {
        return (StatusCode::NOT_FOUND, format!("The MCP endpoint is {PATH}.\n")).into_response();
    }

    let response = transport.handle(request).await;
    if response.status() == StatusCode::PAYLOAD_TOO_LARGE {
        return (response.status(), oversized::explanation() + "\n").into_response();
    }
    response.into_response()
}

/// Returns the token in the request's `Authorization: Bearer` header, if it has one.
fn bearer_token(request: &Request) -> Option<&str> {
    let value = request.headers().get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = value.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
