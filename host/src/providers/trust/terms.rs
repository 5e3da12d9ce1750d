//! States a proposal's grant as a list of typed terms. The same list is shown for approval and
//! compared on an upgrade, so nothing that is shown can be left out of the comparison.

use std::fmt;

use serde_json::{Value, json};

use super::display::visible_json;
use super::proposal::{self, Proposal};
use crate::config::Auth;
use crate::credentials::CredentialSource;
use crate::http;
use crate::providers::Provider;

/// Settings that have terms of their own, and so are not repeated as a [`Term::Setting`].
const DESCRIBED_SETTINGS: &[&str] = &[
    "type",
    "model",
    "adapter",
    "baseURL",
    "apiKeyEnv",
    "apiKeyCommand",
    "backend",
    "command",
    "args",
    "extraArgs",
    "promptVia",
    "env",
    "cwd",
    "writable",
    "readable",
];

/// One statement about what a provider may do. It is displayed as one line.
#[derive(Debug, PartialEq)]
pub(super) enum Term {
    /// Prompts go to this URL. `is_unencrypted` is true for plain HTTP beyond loopback.
    Endpoint {
        url: String,
        is_unencrypted: bool,
    },
    NoKey,
    /// The value of this variable is sent as the key.
    KeyVariable(String),
    /// This command is run, and its output is sent as the key.
    KeyCommand(Vec<String>),
    /// The warning that a key command runs with no sandbox.
    KeyCommandIsUnconfined,
    /// This cloud login is used.
    Login(CredentialSource),
    /// A login that is used if the key variable is not set.
    FallbackLogin(CredentialSource),
    /// Requests may go to this route.
    Route(RouteTerm),
    /// One line of a command's description, as `ProcessGrant::describe` gives it. Any change to it
    /// asks for more, since only the program knows what its arguments mean.
    Command(String),
    /// The warning that a command can use the network, and the user's files where there is no
    /// sandbox.
    CommandHasUsersRights,
    /// The adapter reaches nothing.
    NoAccess,
    DefaultModel(String),
    /// The entry sets this auth scheme.
    Auth(Auth),
    /// The entry has another setting, which no other term describes.
    Setting {
        name: String,
        value: Value,
    },
}

/// A route that the adapter may request, with the credential that its requests really carry.
#[derive(Debug, PartialEq)]
pub(super) struct RouteTerm {
    pub method: String,
    pub path: String,
    /// True if a `*` in the path may also hold encoded slashes.
    pub encoded_slashes: bool,
    /// How its requests carry the credential: `Auth::None` if they carry none.
    pub auth: Auth,
}

impl Proposal {
    /// Returns the terms of this proposal's grant: what it reaches, with which credential, its
    /// default model, and then any other settings.
    pub(super) fn terms(&self) -> Vec<Term> {
        let provider = &self.preview;
        let mut terms = Vec::new();
        if let Some(http) = &provider.grant.http {
            let base_url = &http.base_url;
            terms.push(Term::Endpoint {
                url: format!("{base_url}{}", proposal::query(self.entry())),
                is_unencrypted: !base_url.is_https() && !base_url.is_loopback(),
            });
            terms.extend(credential_terms(provider));
            terms.extend(http.routes.iter().map(|route| route_term(route, http, provider)));
        } else if let Some(process) = &provider.grant.process {
            terms.extend(process.describe().lines().map(|part| Term::Command(part.to_owned())));
            terms.push(Term::CommandHasUsersRights);
        } else {
            terms.push(Term::NoAccess);
        }

        if let Some(model) = &provider.default_model {
            terms.push(Term::DefaultModel(model.clone()));
        }

        for (name, value) in proposal::settings(self.entry()) {
            if name == "auth"
                && let Some(auth) = &self.entry().auth
            {
                terms.push(Term::Auth(auth.clone()));
            } else if !DESCRIBED_SETTINGS.contains(&name.as_str()) {
                terms.push(Term::Setting { name, value });
            }
        }
        terms
    }
}

/// Returns the terms that say where an API provider's credential comes from.
fn credential_terms(provider: &Provider) -> Vec<Term> {
    let Some(issuer) = provider.issuer() else {
        return vec![provider.key_variable.clone().map_or(Term::NoKey, Term::KeyVariable)];
    };
    match (&issuer.source, &issuer.stands_in_for) {
        (CredentialSource::Command(words), _) => {
            vec![Term::KeyCommand(words.clone()), Term::KeyCommandIsUnconfined]
        }
        (login, Some(variable)) => {
            vec![Term::KeyVariable(variable.clone()), Term::FallbackLogin(login.clone())]
        }
        (login, None) => vec![Term::Login(login.clone())],
    }
}

/// Returns the term for one route, with the auth scheme that its requests would really use given
/// the provider's credential.
fn route_term(route: &http::Route, grant: &http::HttpGrant, provider: &Provider) -> Term {
    let scheme = route.auth.as_ref().unwrap_or(&grant.auth);
    let uses_login = provider
        .issuer()
        .is_some_and(|issuer| !matches!(issuer.source, CredentialSource::Command(_)));
    let auth = if !provider.has_credential() {
        Auth::None
    } else if scheme.is_login() && !uses_login {
        // A key that is given in place of a login is sent as a bearer token.
        Auth::Bearer
    } else {
        scheme.clone()
    };
    Term::Route(RouteTerm {
        method: route.method.clone(),
        path: route.path.clone(),
        encoded_slashes: route.encoded_slashes,
        auth,
    })
}

/// The text may hold a stranger's control characters. Pass it through `visible` to show it.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Endpoint { url, is_unencrypted } => {
                let warning = if *is_unencrypted { " (NOT ENCRYPTED)" } else { "" };
                write!(f, "Sends your prompts to: {url}{warning}")
            }
            Self::NoKey => write!(f, "Sends no key"),
            Self::KeyVariable(variable) => write!(f, "Sends there the value of: {variable}"),
            Self::KeyCommand(words) => {
                write!(f, "Runs, and sends there the output of: {}", visible_json(&json!(words)))
            }
            Self::KeyCommandIsUnconfined => {
                write!(f, "That program runs with no sandbox, and with all your variables")
            }
            Self::Login(login) => write!(f, "Uses {} there", login.name()),
            Self::FallbackLogin(login) => write!(f, "If that is not set, uses {}", login.name()),
            Self::Route(route) => write!(f, "Route: {route}"),
            Self::Command(part) => write!(f, "{part}"),
            Self::CommandHasUsersRights => {
                write!(
                    f,
                    "The program can use the network and, where there is no sandbox, read your files"
                )
            }
            Self::NoAccess => write!(f, "Reaches nothing: no network, no command, no key"),
            Self::DefaultModel(model) => write!(f, "Default model: {model}"),
            Self::Auth(auth) => write!(f, "Sets auth: {}", json!(auth)),
            Self::Setting { name, value } => write!(f, "Sets {name}: {value}"),
        }
    }
}

impl fmt::Display for RouteTerm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        if self.encoded_slashes {
            write!(f, ", where * may hold slashes")?;
        }
        match &self.auth {
            Auth::None => Ok(()),
            Auth::Bearer => write!(f, ", key as a bearer token"),
            Auth::Header { name } => write!(f, ", key in the {name} header"),
            Auth::AwsSigv4 { service } => write!(f, ", signed for the AWS service {service}"),
            Auth::Google => write!(f, ", with a token that is good for all of Google Cloud"),
            Auth::Entra { scope } => write!(f, ", with a token for {scope}"),
        }
    }
}
