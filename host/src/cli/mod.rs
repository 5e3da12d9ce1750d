//! The command-line front end. It parses the arguments, starts the runtime and runs one command.
//! With no command, it starts the MCP server.
//!
//! A command turns its flags into a request for `app`, and prints the report. This module must not
//! know any provider's wire format, and it counts no votes and decides no verdict.

mod audition;
mod diagnostics;
mod history;
mod init;
mod input;
mod live;
mod models;
mod output;
mod plugin;
mod present;
mod providers;
mod questions;
mod review;
mod serve;
mod setup;
mod signals;
mod token;

use std::process::ExitCode;
use std::sync::Arc;

use clap::{Parser, Subcommand};

use crate::app::App;
use crate::config::{Config, Toolsets};
use crate::providers::Registry;
use crate::secret::scrub;

/// The exit code for an error. clap exits with the same one on bad arguments.
const EXIT_ERROR: u8 = 2;

/// Debates, code reviews and consensus across AI models.
///
/// With no command, it is an MCP server on stdin and stdout.
#[derive(Default, Parser)]
#[command(
    name = "brainstorm",
    bin_name = "brainstorm",
    version,
    args_conflicts_with_subcommands = true
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Question(Box<questions::Command>),
    #[command(flatten)]
    Review(review::Command),
    /// Find out which models catch this repository's own past faults
    ///
    /// Each model reviews commits that later needed a fix, and some that did not. The cheapest panel
    /// that catches every fault that any model caught is recommended.
    Audition(Box<audition::Args>),
    #[command(flatten)]
    History(history::Command),
    /// List the providers, and which are ready
    Providers(providers::Args),
    /// List the models that each provider serves, with their prices
    Models(models::Args),
    /// Run the MCP server
    Serve(serve::Args),
    /// Manage the named tokens of a server over HTTP
    #[command(subcommand)]
    Token(token::Command),
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Init(init::Command),
    #[command(flatten)]
    Plugin(plugin::Command),
}

/// Parses the arguments with which an editor starts this program, and returns the toolsets that
/// they name, which may be none. Fails with the reason if they would start no server on stdio.
fn toolsets_on_stdio(arguments: &[String]) -> Result<Toolsets, String> {
    let line = std::iter::once("brainstorm").chain(arguments.iter().map(String::as_str));
    let served = match Cli::try_parse_from(line) {
        Ok(Cli { command: None, serve } | Cli { command: Some(Command::Serve(serve)), .. }) => {
            serve.toolsets_on_stdio()
        }
        Err(error) if error.use_stderr() => {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            return Err(scrub(cause).into_owned());
        }
        _ => None,
    };
    served.ok_or_else(|| "they don't start an MCP server on stdio".into())
}

/// Runs the program, and returns its exit code. An error is printed on stderr, and gives code 2.
pub fn main() -> ExitCode {
    crate::process::run_if_helper();
    // An editor usually gives no arguments, and start-up is lighter without building the parser.
    let cli = if std::env::args_os().len() > 1 { Cli::parse() } else { Cli::default() };
    raise_open_file_limit();

    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    run_in_runtime(command).unwrap_or_else(|error| {
        output::eprint(&format!("error: {}", scrub(&format!("{error:#}"))));
        ExitCode::from(EXIT_ERROR)
    })
}

/// Runs `command` in a new tokio runtime, and then cleans up after any child processes.
fn run_in_runtime(command: Command) -> anyhow::Result<ExitCode> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let serves_http =
        matches!(&command, Command::Serve(args) if args.toolsets_on_stdio().is_none());
    if !serves_http {
        // One user's calls mostly wait, so waking a second worker costs more CPU than it saves.
        builder.worker_threads(1);
    }
    let runtime = builder.enable_all().build()?;

    let ended = runtime.block_on(run(command));
    // A pending read of stdin, or a compile, must not hold up the exit.
    runtime.shutdown_background();
    crate::process::finish_cleanup();
    ended
}

/// Loads the config and the providers, runs `command`, and closes the store however that ends.
async fn run(command: Command) -> anyhow::Result<ExitCode> {
    let config = Arc::new(Config::load());
    diagnostics::start(&config.env);
    let mut registry = Registry::load(config);
    registry.is_for_terminal = !matches!(command, Command::Serve(_));
    let mut app = App::new(registry);
    app.is_watched = output::stderr_is_terminal() && app.registry.is_for_terminal;

    let registry = &app.registry;
    let store = app.store.clone();
    let ended = match command {
        Command::History(command) => history::run(command, &app).await,
        Command::Token(command) => token::run(command, &app).await,
        Command::Question(command) => questions::run(*command, &app).await,
        Command::Review(command) => review::run(command, &app).await,
        Command::Audition(args) => audition::run(*args, &app).await,
        Command::Providers(args) => providers::run(&args, registry),
        Command::Models(args) => models::run(&args, registry).await,
        Command::Serve(args) => serve::run(args, app).await,
        Command::Setup(command) => setup::run(command, &app).await,
        Command::Init(command) => init::run(command, registry).await,
        Command::Plugin(command) => plugin::run(command, registry).await,
    };
    store.close().await;
    ended
}

/// Raises this process's soft limit on open files, on Unix. The usual limit, 256 on macOS, is below
/// the number of requests that may be in flight.
fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let wanted = maximum.unwrap_or(u64::MAX).min(8 * crate::limits::REQUESTS_IN_FLIGHT as u64);
        if current.is_some_and(|current| current < wanted) {
            // If this is refused, the old limit serves all but the heaviest load.
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum });
        }
    }
}
