//! Gives logins access to this machine's environment variables, files, programs and network.
//!
//! The reqsign library does its I/O through traits, which are implemented here too, so that it sees
//! only the environment that we give it and obeys our limits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, ProvideCredential, StaticEnv,
};

use super::auth_failure;
use super::crypto::Ring;
use super::exchange::exchange;
use crate::config::{Config, Env, file};
use crate::failure::{Failure, FailureKind};
use crate::{process, secret, text};

/// The environment variables and home folder in which logins are looked for.
#[derive(Clone, Debug)]
pub struct LoginEnvironment {
    pub env: Env,
    pub(super) home: PathBuf,
}

impl LoginEnvironment {
    pub fn new(config: &Config) -> Self {
        Self { env: config.env.clone(), home: config.paths.home.clone() }
    }

    /// Returns a copy in which the variable `name` has `value`.
    pub(super) fn with_variable(&self, name: &str, value: &str) -> Self {
        let variables = self.env.iter().chain([(name, value)]);
        let env = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self { env, home: self.home.clone() }
    }

    /// Finds `program` on the search path, or fails with a message for the user.
    pub(super) fn locate(&self, program: &str) -> Result<PathBuf, Failure> {
        process::find_program(program, &self.env).ok_or_else(|| {
            auth_failure(format!("`{program}` was not found. Install it, or give its whole path."))
        })
    }

    /// Runs one of the user's programs and returns its stdout. If the program fails, the failure
    /// quotes
    /// its stderr.
    pub(super) async fn output_of(
        &self,
        program: &str,
        args: &[String],
    ) -> Result<Vec<u8>, Failure> {
        let ended =
            process::run_user_program(self.locate(program)?, args, &self.env, &self.home).await?;
        let how = match ended.exit_code {
            Some(0) => return Ok(ended.stdout),
            Some(code) => format!("exited with {code}"),
            None => "was ended by a signal".into(),
        };

        let mut stderr = text::decode(&ended.stderr).trim().to_owned();
        // A script that runs with tracing repeats on stderr the key that it printed, so mask that.
        let stdout = text::decode(&ended.stdout);
        let first_line = stdout.lines().next().unwrap_or_default().trim();
        if first_line.len() >= secret::SHORTEST_REAL_KEY {
            stderr = stderr.replace(first_line, secret::REDACTED);
        }
        let separator = if stderr.is_empty() { "." } else { ": " };
        Err(auth_failure(format!("`{program}` {how}{separator}{stderr}")))
    }

    /// Reads a file that a login needs. A missing file is a failure.
    pub(super) fn read(&self, path: &Path) -> Result<Vec<u8>, Failure> {
        let bytes = file::bytes(path).map_err(|error| auth_failure(format!("{error:#}")))?;
        bytes.ok_or_else(|| auth_failure(format!("{} does not exist.", path.display())))
    }

    /// Returns a context through which reqsign reaches this machine. Its file reads are
    /// synchronous, so
    /// a future that only reads files is ready at once.
    pub(super) fn context(&self) -> Context {
        self.context_with(ReqsignIo { machine: self.clone(), last_failure: Arc::default() })
    }

    /// Returns a reqsign context with this machine's variables and home folder, whose I/O goes
    /// through `io`.
    fn context_with(&self, io: ReqsignIo) -> Context {
        // Pass on only the variables that count as set, as `Env::setting` gives them.
        let as_setting = |(name, _)| Some((String::from(name), self.env.setting(name)?.to_owned()));
        let envs = self.env.iter().filter_map(as_setting).collect();
        Context::new()
            .with_env(StaticEnv { home_dir: Some(self.home.clone()), envs })
            .with_crypto(Ring)
            .with_file_read(io.clone())
            .with_http_send(io.clone())
            .with_command_execute(io)
    }

    /// Runs one of reqsign's credential providers, and returns its credential.
    ///
    /// If it gives none, and one of its requests or programs failed, that failure is returned in
    /// place
    /// of reqsign's less exact error.
    pub(super) async fn credential_from<P: ProvideCredential>(
        &self,
        provider: P,
    ) -> Result<P::Credential, Failure> {
        let last_failure = Arc::<Mutex<_>>::default();
        let io = ReqsignIo { machine: self.clone(), last_failure: last_failure.clone() };
        let provided = provider.provide_credential(&self.context_with(io)).await;

        let io_failure = last_failure.lock().take();
        match (provided, io_failure) {
            (Ok(Some(credential)), _) => Ok(credential),
            (_, Some(failure)) => Err(failure),
            (Ok(None), None) => Err(auth_failure("It gave no credentials. Log in again.")),
            (Err(error), None) => Err(from_reqsign_error(&error)),
        }
    }
}

/// Converts reqsign's error to a failure: `Unavailable` if a retry may help, and `Auth` otherwise.
pub(super) fn from_reqsign_error(error: &Error) -> Failure {
    let details: String = error.context().iter().map(|detail| format!("; {detail}")).collect();
    if error.is_retryable() {
        return Failure::new(FailureKind::Unavailable, format!("{error}{details}."));
    }
    auth_failure(format!("{error}{details}. Correct the login, or log in again."))
}

/// Does the file reads, HTTP requests and commands that reqsign asks for.
#[derive(Clone, Debug)]
struct ReqsignIo {
    machine: LoginEnvironment,
    /// The latest failure of a request or a program. It is kept here because reqsign rewords or
    /// drops
    /// it.
    last_failure: Arc<Mutex<Option<Failure>>>,
}

impl ReqsignIo {
    /// Saves `failure` in `last_failure`, and returns the error to give reqsign in its place.
    fn record_failure(&self, failure: Failure) -> Error {
        let error = Error::unexpected(&failure.message);
        *self.last_failure.lock() = Some(failure);
        error
    }
}

impl FileRead for ReqsignIo {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        self.machine.read(Path::new(path)).map_err(|failure| Error::config_invalid(failure.message))
    }
}

impl HttpSend for ReqsignIo {
    async fn http_send(
        &self,
        request: http::Request<Bytes>,
    ) -> reqsign_core::Result<http::Response<Bytes>> {
        exchange(request).await.map_err(|failure| self.record_failure(failure))
    }
}

impl CommandExecute for ReqsignIo {
    async fn command_execute(
        &self,
        program: &str,
        args: &[&str],
    ) -> reqsign_core::Result<CommandOutput> {
        let args: Vec<_> = args.iter().map(|arg| arg.to_string()).collect();
        let output = self.machine.output_of(program, &args).await;
        let stdout = output.map_err(|failure| self.record_failure(failure))?;
        Ok(CommandOutput { status: 0, stdout, stderr: Vec::new() })
    }
}
