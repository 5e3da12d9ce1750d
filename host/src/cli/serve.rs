//! `brainstorm serve`, which runs the MCP server on stdio or over HTTP. It is also what runs when
//! no command is given.

use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;

use super::output::{self, eprint};
use super::signals;
use crate::app::App;
use crate::compat;
use crate::config::{TOKEN_VARIABLE, Toolset, Toolsets};
use crate::mcp::http::{self, TokenHash};
use crate::mcp::{self, Caller, Privilege, Service};
use crate::store::Tokens;

/// The default of `--idle-timeout`.
const IDLE_SECONDS: u32 = 30;
/// The default of `--session-timeout`. Editors sit idle for hours, and not all of them reconnect
/// when their session has gone.
const SESSION_SECONDS: u32 = 12 * 60 * 60;

#[derive(Default, clap::Args)]
pub struct Args {
    /// The tool families to offer: all, or any of brainstorm, compare and deliberation [default:
    /// BRAINSTORM_TOOLSETS, or all]
    #[arg(long, value_name = "SETS", value_parser = Toolset::parse_list)]
    toolsets: Vec<Toolsets>,
    /// Serve Streamable HTTP at IP:PORT, or at a port on loopback. Callers must send a token
    /// from `brainstorm token add`, or the one in BRAINSTORM_HTTP_TOKEN
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "7373", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// What HTTP callers may do beyond asking models
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT", requires = "http")]
    allow: Vec<Privilege>,
    /// A name that HTTP callers reach this server by, such as a reverse proxy's
    #[arg(long, value_delimiter = ',', value_name = "HOST", requires = "http", value_parser = parse_host)]
    allow_host: Vec<String>,
    /// An Origin header to accept beside loopback's
    #[arg(long, value_delimiter = ',', value_name = "URL", requires = "http", value_parser = parse_origin)]
    allow_origin: Vec<String>,
    /// Close an HTTP connection that starts no request for this long [default: 30]
    #[arg(long, value_name = "SECONDS", requires = "http")]
    idle_timeout: Option<NonZeroU32>,
    /// Forget an HTTP client that sends nothing for this long [default: 43200]
    #[arg(long, value_name = "SECONDS", requires = "http")]
    session_timeout: Option<NonZeroU32>,
}

impl Args {
    /// Returns the toolsets that `--toolsets` names, or None if these arguments serve HTTP.
    pub fn toolsets_on_stdio(&self) -> Option<Toolsets> {
        self.http.is_none().then(|| self.toolsets.concat())
    }
}

/// Parses the value of `--http`. It is `IP:PORT`, or else a port on loopback, written as `8080`,
/// `:8080` or `localhost:8080`.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    on_loopback.or(text.parse()).map_err(|_| "give a port, or an address such as 0.0.0.0:7373")
}

/// Checks that a value of `--allow-host` is a host name, perhaps with a port, and has no wildcard.
fn parse_host(text: &str) -> Result<String, &'static str> {
    let is_valid = text.parse::<::http::uri::Authority>().is_ok() && !text.contains('*');
    if is_valid { Ok(text.to_owned()) } else { Err("give a name such as mcp.example.com") }
}

/// Parses a value of `--allow-origin` into `scheme://host:port`. The default port is spelt out,
/// since rmcp takes an origin without one to mean any port.
fn parse_origin(text: &str) -> Result<String, &'static str> {
    let spelled = url::Url::parse(text).ok().and_then(|url| {
        let port = url.port_or_known_default().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!("{}://{}{port}", url.scheme(), url.host_str()?))
    });
    spelled.ok_or("give an origin such as https://app.example.com")
}

/// Runs the MCP server until stdin closes or, over HTTP, until a signal comes. It first prints the
/// config's warnings and the agent CLIs that were found on stderr.
pub async fn run(mut args: Args, app: App) -> anyhow::Result<ExitCode> {
    let registry = &app.registry;
    output::show_config_warnings(registry);
    let found = registry
        .built()
        .into_iter()
        .filter(|provider| provider.is_cli() && provider.problem.is_none());
    let clis: Vec<_> = found.map(|provider| provider.name.clone()).collect();
    if !clis.is_empty() {
        eprint(&format!("brainstorm: agent CLIs found: {}", clis.join(", ")));
    }

    if args.toolsets.is_empty() {
        args.toolsets.push(registry.config().settings.toolsets.clone());
    }
    match args.http {
        Some(address) => over_http(address, args, app).await?,
        None => over_stdio(&args, app).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Starts the service with the tools of the toolsets in `args`: ours, and the older servers'.
fn start_service(app: App, args: &Args, caller: Caller) -> Arc<Service> {
    let toolsets = args.toolsets.concat();
    let mut tools = mcp::tools(&toolsets);
    tools.extend(compat::tools(&app.config, &toolsets));
    Service::start(app, toolsets, tools, caller)
}

/// Serves one editor on stdin and stdout. Errors in the config are printed but don't stop the
/// server, so that its tools can report them in the editor.
async fn over_stdio(args: &Args, app: App) -> anyhow::Result<()> {
    for error in &app.registry.errors {
        eprint(&format!("error: {error}"));
    }
    if std::io::stdin().is_terminal() {
        eprint(
            "This is an MCP server, waiting for an editor on stdin. For the terminal commands, run `brainstorm --help`.",
        );
    }
    mcp::serve_stdio(start_service(app, args, Caller::Local)).await
}

/// Serves HTTP at `address` until Ctrl-C or SIGTERM. A second signal exits without waiting for
/// calls.
async fn over_http(address: SocketAddr, args: Args, app: App) -> anyhow::Result<()> {
    // A broken config stops this server, unlike one on stdio, since an operator reads its stderr.
    app.registry.check_settings()?;
    let listener = TcpListener::bind(address).await;
    let listener =
        listener.with_context(|| format!("Can't listen on {address}. Choose another --http"))?;
    let shared_token = shared_token(&app)?;
    let signal = signals::next_signal()?;

    if !address.ip().is_loopback() {
        eprint(
            "warning: this is plain HTTP, so the token and prompts cross the network unencrypted. Put a TLS proxy in front.",
        );
    }
    eprint(&format!("brainstorm: listening on http://{}{}", listener.local_addr()?, http::PATH));

    let service = start_service(app, &args, Caller::Remote(args.allow.clone()));
    let seconds = |given: Option<NonZeroU32>, default| {
        Duration::from_secs(given.map_or(default, u32::from).into())
    };
    let options = http::Options {
        shared_token,
        hosts: args.allow_host,
        origins: args.allow_origin,
        idle_timeout: seconds(args.idle_timeout, IDLE_SECONDS),
        session_timeout: seconds(args.session_timeout, SESSION_SECONDS),
    };
    let stop = async {
        signal.await;
        tokio::spawn(signals::exit_at_next_signal());
    };
    http::serve(service, listener, options, stop).await
}

/// Returns the token that anonymous HTTP callers share, which is the one in
/// `BRAINSTORM_HTTP_TOKEN`.
///
/// If that is unset, this returns None where named tokens exist. Otherwise it makes a random token
/// and prints it, since the server is never open without one.
fn shared_token(app: &App) -> anyhow::Result<Option<TokenHash>> {
    let has_named = !Tokens::new(&app.config.paths.data_dir).all()?.is_empty();
    match &app.config.settings.http_token {
        Some(given) => TokenHash::new(given.expose()).map(Some),
        None if has_named => Ok(None),
        None => {
            let random = uuid::Uuid::new_v4().simple().to_string();
            // It is printed first, since `TokenHash::new` has it masked from then on.
            eprint(&format!("brainstorm: {TOKEN_VARIABLE} is not set. This run's token: {random}"));
            TokenHash::new(&random).map(Some)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_without_an_ip_is_on_loopback() {
        for text in ["8080", ":8080", "localhost:8080", "127.0.0.1:8080"] {
            assert_eq!(parse_address(text).unwrap().to_string(), "127.0.0.1:8080");
        }
        assert_eq!(parse_address("[::]:1").unwrap().to_string(), "[::]:1");
        assert!(parse_address("70000").is_err() && parse_address("0.0.0.0").is_err());
    }
}
