//! Logs in to an OCI registry: finds the login that `oras login`, `docker login` or `podman login`
//! saved, and answers the registry's authentication challenge with it.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use docker_credential::{CredentialRetrievalError as Error, DockerCredential};
use http::StatusCode;
use http::header::{AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE};
use http_auth::ChallengeRef;
use reqwest::Response;
use serde_json::Value;

use super::{RegistryReference, web};
use crate::config::{Config, file};
use crate::limits::MIB;

/// The user's saved login for one registry, if there is one.
pub struct RegistryLogin {
    host: String,
    /// The credential, or the reason why there is none. That reason is shown only if the registry
    /// wants
    /// a login.
    saved: Result<DockerCredential, String>,
}

impl RegistryLogin {
    /// Looks for the user's saved login for the registry of `reference`.
    pub async fn find(reference: &RegistryReference, config: &Config) -> Self {
        let files = auth_files(config);
        let keys = reference.login_keys();
        // A credential helper is a program, and may block until the user unlocks a keychain.
        let saved = tokio::task::spawn_blocking(move || find_saved(&files, &keys)).await;
        let saved = saved.unwrap_or_else(|error| Err(error.to_string()));
        Self { host: reference.host.clone(), saved }
    }

    /// Returns the `Authorization` header that answers the challenge in a registry's 401 response:
    /// a
    /// bearer token for pulling `repository`, or else the saved user name and password.
    pub async fn authorization_for(
        &self,
        unauthorized: &Response,
        repository: &str,
    ) -> anyhow::Result<HeaderValue> {
        let headers = unauthorized.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenges: Vec<_> = headers
            .filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok())
            .flatten()
            .collect();
        let challenge_for = |scheme| {
            challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme))
        };

        if let Some(challenge) = challenge_for("bearer") {
            let token = self.fetch_token(unauthorized, challenge, repository).await?;
            return sensitive_header(format!("Bearer {token}"));
        }
        ensure!(
            challenge_for("basic").is_some(),
            "the registry wants a login other than Basic or Bearer"
        );
        sensitive_header(self.basic_authorization().with_context(|| self.refusal_message())?)
    }

    /// Fails with advice on logging in if `response` is a 401 or a 403.
    pub fn ensure_accepted(&self, response: &Response) -> anyhow::Result<()> {
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            bail!(self.refusal_message());
        }
        Ok(())
    }

    /// Gets a token for pulling `repository` from the token server that a bearer `challenge` names.
    /// The
    /// saved login is sent if there is one. A public repository gives a token without it.
    async fn fetch_token(
        &self,
        unauthorized: &Response,
        challenge: &ChallengeRef<'_>,
        repository: &str,
    ) -> anyhow::Result<String> {
        let parameter = |name: &str| {
            let found = challenge.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").context("the registry names no server for its tokens")?;
        let mut realm = web::resolve_target(unauthorized.url(), &realm)?;
        let scope = format!("repository:{repository}:pull");
        let service = parameter("service");
        let mut fields = vec![("scope", scope.as_str())];
        if let Some(service) = &service {
            fields.push(("service", service));
        }

        let response = if let Ok(DockerCredential::IdentityToken(token)) = &self.saved {
            fields.extend([
                ("grant_type", "refresh_token"),
                ("client_id", "brainstorm"),
                ("refresh_token", token),
            ]);
            web::post_form(&realm, &fields).await?
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            let mut headers = HeaderMap::new();
            if let Some(basic) = self.basic_authorization() {
                headers.insert(AUTHORIZATION, sensitive_header(basic)?);
            }
            web::get(&realm, headers).await?
        };
        self.ensure_accepted(&response)?;
        let status = response.status();
        ensure!(status.is_success(), "the registry's token server answered {status}");

        let body = web::read(response, MIB).await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let mut tokens =
            ["token", "access_token"].into_iter().filter_map(|field| reply[field].as_str());
        let token = tokens.find(|token| !token.is_empty()).context("the registry gave no token")?;
        Ok(token.to_owned())
    }

    /// Returns the value of a Basic `Authorization` header, or `None` unless the saved login is a
    /// user
    /// name and password.
    fn basic_authorization(&self) -> Option<String> {
        let Ok(DockerCredential::UsernamePassword(user, password)) = &self.saved else {
            return None;
        };
        Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    }

    /// Returns the message for a registry that refuses access: whether a login was sent, and how to
    /// log
    /// in.
    fn refusal_message(&self) -> String {
        let cause = match &self.saved {
            Ok(_) => "the registry refused your login".to_owned(),
            Err(why) => format!("the registry wants a login, and {why}"),
        };
        format!("{cause}. Check the name, and run `oras login {}`", self.host)
    }
}

/// Returns the files in which docker and podman save logins, in the order to try them. A relative
/// path is left out, since it could lead into the project under review.
fn auth_files(config: &Config) -> Vec<PathBuf> {
    let path_in = |variable| config.env.setting(variable).map(PathBuf::from);
    let home = &config.paths.home;
    let files = [
        path_in("REGISTRY_AUTH_FILE"),
        Some(path_in("DOCKER_CONFIG").unwrap_or(home.join(".docker")).join("config.json")),
        path_in("XDG_RUNTIME_DIR").map(|folder| folder.join("containers/auth.json")),
        Some(
            path_in("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("containers/auth.json"),
        ),
    ];
    files.into_iter().flatten().filter(|path| path.is_absolute()).collect()
}

/// Returns the first login that one of `files` has under one of the registry names in `keys`. It
/// may run a credential helper, and so may block.
///
/// If there is no login, the error is a clause for the user: the first problem that came up, or
/// that none is saved.
fn find_saved(files: &[PathBuf], keys: &[String]) -> Result<DockerCredential, String> {
    let mut first_problem = None;
    for path in files {
        for key in keys {
            let found = match file::bytes(path) {
                Ok(Some(bytes)) => docker_credential::get_credential_from_reader(&*bytes, key),
                Ok(None) => continue,
                Err(_) => Err(Error::ConfigReadError),
            };
            let problem = match found {
                Ok(credential) => return Ok(credential),
                Err(Error::NoCredentialConfigured) => continue,
                // The helper's output is not quoted, since it may be a secret.
                Err(Error::HelperFailure { helper, .. }) => format!("{helper} gave none"),
                Err(error) => format!("the one in {} can't be had ({error})", path.display()),
            };
            first_problem.get_or_insert(problem);
        }
    }
    Err(first_problem.unwrap_or("you have saved none".into()))
}

/// Converts `value` to a header value that is marked as sensitive, which keeps it out of debug
/// output.
fn sensitive_header(value: String) -> anyhow::Result<HeaderValue> {
    let mut value = HeaderValue::try_from(value).context("the registry's token is not valid")?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn docker_hubs_login_is_found_under_each_tools_name_and_goes_to_no_other_registry() {
        let folder = tempfile::tempdir().unwrap();
        let files = [folder.path().join("config.json")];
        let login_for =
            |written| find_saved(&files, &RegistryReference::parse(written).unwrap().login_keys());
        for key in ["https://index.docker.io/v1/", "docker.io"] {
            let config = json!({"auths": {key: {"auth": BASE64_STANDARD.encode("me:made-up")}}});
            std::fs::write(&files[0], config.to_string()).unwrap();
            let expected = DockerCredential::UsernamePassword("me".into(), "made-up".into());
            assert_eq!(login_for("docker.io/plugin"), Ok(expected), "{key}");
            assert!(login_for("registry.test/plugin").is_err(), "{key}");
        }
    }
}
