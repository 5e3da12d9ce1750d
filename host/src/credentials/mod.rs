//! Credentials that are issued on demand, unlike a fixed key: a command's output, or the token or
//! keys of a cloud login.
//!
//! Making an [`Issuer`] only looks at variables and files. Nothing runs and nothing is sent until a
//! request needs the credential. This module knows nothing of adapters, and never sends a request
//! to a provider: `http` does that.
//!
//! The clouds' own crates are not used: docs/reference/clouds.md says why.

mod aws;
mod cache;
mod command;
mod crypto;
mod entra;
mod exchange;
mod google;
mod machine;
mod oauth;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use aws::{region as aws_region, sign as sign_for_aws};
pub use cache::IssueAttempt;
pub use google::project as google_project;
pub use machine::LoginEnvironment;

use self::cache::Freshness;
use crate::config::{Auth, Env};
use crate::failure::{Failure, FailureKind};
use crate::secret::{self, Key};
use crate::{limits, text};

/// The credential that a provider's requests carry.
#[derive(Clone, Debug)]
pub enum Credential {
    /// A fixed key.
    Key(Key),
    /// A credential that is fetched when it is needed, and renewed.
    Issued(Issuer),
}

/// Who issues a credential. Providers with equal sources share one cached credential.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CredentialSource {
    /// A program and its arguments.
    Command(Vec<String>),
    Aws {
        profile: Option<String>,
    },
    Google,
    Entra {
        scope: String,
    },
}

/// Fetches and renews the credential of one source, for one provider.
#[derive(Clone, Debug)]
pub struct Issuer {
    pub source: CredentialSource,
    /// A description of where on this machine the credential comes from, or the reason why there is
    /// no
    /// usable login.
    pub origin: Result<String, Failure>,
    /// The environment variable whose key would be used instead of this issuer, if it were set.
    pub stands_in_for: Option<String>,
    /// The AWS region that signatures are for.
    pub region: Option<String>,
    machine: LoginEnvironment,
    /// How long issuing may take.
    timeout: Duration,
}

/// A credential that a source has issued.
pub struct IssuedCredential {
    pub secret: CredentialValue,
    /// `None` if the expiry is unknown. The credential is then used until a provider rejects it.
    expires: Option<SystemTime>,
}

/// The secret part of an issued credential.
pub enum CredentialValue {
    /// A token that is sent like a key. `quota_project` is the Google Cloud project to bill.
    Token { key: Key, quota_project: Option<String> },
    /// Keys that requests are signed with.
    Aws(reqsign_aws_v4::Credential),
}

impl CredentialSource {
    /// Returns the cloud login that the scheme `auth` uses, or `None` if the scheme is not a login.
    /// `profile` matters only for AWS.
    pub fn of_login(auth: &Auth, profile: Option<&str>) -> Option<Self> {
        match auth {
            Auth::AwsSigv4 { .. } => Some(Self::Aws { profile: profile.map(String::from) }),
            Auth::Google => Some(Self::Google),
            Auth::Entra { scope } => Some(Self::Entra { scope: scope.clone() }),
            Auth::Bearer | Auth::Header { .. } | Auth::None => None,
        }
    }

    /// Returns the source's name for messages to the user. A command's arguments are left out,
    /// since
    /// one may be a secret.
    pub fn name(&self) -> String {
        match self {
            Self::Command(command_line) => format!("the key command `{}`", command_line[0]),
            Self::Aws { .. } => "your AWS login".into(),
            Self::Google => "your Google Cloud login".into(),
            Self::Entra { .. } => "your Microsoft Entra login".into(),
        }
    }

    /// Returns true if an environment variable of this name may be a setting of the login.
    pub fn reads(&self, variable: &str) -> bool {
        let prefixes: &[&str] = match self {
            Self::Command(_) => &[],
            Self::Aws { .. } => &["AWS_"],
            Self::Google => &["GOOGLE_", "GCE_", "CLOUDSDK_", "CLOUD_ML_", "ANTHROPIC_VERTEX_"],
            Self::Entra { .. } => &["AZURE_", "IDENTITY_"],
        };
        prefixes.iter().any(|prefix| variable.starts_with(prefix))
    }
}

impl Issuer {
    /// Creates an issuer and finds its `origin`, without fetching anything.
    ///
    /// `call_timeout` is the provider's limit for a whole call. Issuing gets only a part of it, so
    /// that
    /// a slow login fails with a message that names the login.
    pub fn new(
        source: CredentialSource,
        machine: LoginEnvironment,
        call_timeout: Duration,
    ) -> Self {
        let origin = match &source {
            CredentialSource::Command(command_line) => command::origin(command_line, &machine),
            CredentialSource::Aws { profile } => aws::origin(profile.as_deref(), &machine),
            CredentialSource::Google => google::origin(&machine),
            CredentialSource::Entra { .. } => entra::origin(&machine),
        };
        let timeout = limits::CREDENTIAL_TIME.min(call_timeout * 3 / 4);
        Self { source, origin, stands_in_for: None, region: None, machine, timeout }
    }

    /// Returns the cached credential. A new one is issued first if there is none, or it is about to
    /// expire.
    pub async fn current(&self) -> Result<Arc<IssuedCredential>, Failure> {
        cache::get_or_start(self, Freshness::Any).outcome().await
    }

    /// Returns a replacement for a credential that a provider has `rejected`, or `None` if the
    /// source
    /// gives the same secret again. Callers that saw the same rejection share one renewal.
    pub async fn replace_rejected(
        &self,
        rejected: &Arc<IssuedCredential>,
    ) -> Result<Option<Arc<IssuedCredential>>, Failure> {
        let renewed = cache::get_or_start(self, Freshness::OtherThan(rejected)).outcome().await?;
        Ok((renewed.secrets() != rejected.secrets()).then_some(renewed))
    }

    /// Issues the credential now unless it is cached, so that its secret is masked from here on.
    ///
    /// A failure is not returned. As long as the caller holds the result, `current` repeats that
    /// failure without trying again.
    pub async fn prepare(&self) -> IssueAttempt {
        let attempt = cache::get_or_start(self, Freshness::NoOldFailure);
        let _ = attempt.outcome().await;
        attempt
    }

    /// Fetches a new credential from the source, within the timeout and bypassing the cache. A
    /// failure's message names the source, and is scrubbed of secrets.
    async fn issue(self) -> Result<IssuedCredential, Failure> {
        let machine = &self.machine;
        let issuing = async {
            match &self.source {
                CredentialSource::Command(command_line) => {
                    command::issue(command_line, machine).await
                }
                CredentialSource::Aws { profile } => {
                    aws::issue(profile.as_deref(), self.region.as_deref(), machine).await
                }
                CredentialSource::Google => google::issue(machine).await,
                CredentialSource::Entra { scope } => entra::issue(scope, machine).await,
            }
        };
        let failure = match tokio::time::timeout(self.timeout, issuing).await {
            Ok(Ok(issued)) => return Ok(issued),
            Ok(Err(failure)) => failure,
            Err(_) => auth_failure(format!(
                "It took over {} s, and was stopped. It has no terminal, so unlock or log in first.",
                self.timeout.as_secs_f64()
            )),
        };

        let name = self.source.name();
        let cause = secret::scrubbed(failure.message);
        let cause = text::shorten(&cause, 800);
        Err(Failure { message: format!("Can't get a credential from {name}. {cause}"), ..failure })
    }
}

impl IssuedCredential {
    /// Creates a credential that is a plain token.
    fn token(token: &str, expires: Option<SystemTime>) -> Self {
        Self {
            secret: CredentialValue::Token { key: Key::new(token), quota_project: None },
            expires,
        }
    }

    /// Returns the texts in this credential that must be masked.
    fn secrets(&self) -> Vec<&str> {
        match &self.secret {
            CredentialValue::Token { key, .. } => vec![key.expose()],
            CredentialValue::Aws(keys) => {
                let session_token = keys.session_token.as_deref();
                session_token.into_iter().chain([keys.secret_access_key.as_str()]).collect()
            }
        }
    }
}

/// Registers for masking the cloud secrets that `env` holds, whether or not any provider uses them.
pub fn register_secrets(env: &Env) {
    let names = [
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN",
        "AZURE_CLIENT_SECRET",
        "IDENTITY_HEADER",
    ];
    for value in names.into_iter().filter_map(|name| env.setting(name)) {
        secret::register(value);
    }
}

/// Redacts `secret` in the failure's message. This is for a secret that was sent to a login
/// service, which may quote it, and that is not registered for masking.
fn mask_secret(mut failure: Failure, secret: &str) -> Failure {
    if !secret.is_empty() {
        failure.message = failure.message.replace(secret, secret::REDACTED);
    }
    failure
}

/// Returns an `Auth` failure with this message.
fn auth_failure(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::Auth, message)
}
