//! Gets an access token from Google's application default credentials.
//!
//! This module doesn't cache access tokens, and knows nothing of Vertex AI's requests.

mod impersonation;
mod workforce;

use std::path::{Path, PathBuf};

use reqsign_core::ProvideCredential;
use reqsign_google::{
    AuthorizedUserCredentialProvider, Credential, ServiceAccountTokenCredentialProvider,
    StaticCredentialProvider, VmMetadataCredentialProvider,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::impersonation::Impersonation;
use self::workforce::WorkforceUser;
use super::machine::from_reqsign_error;
use super::oauth::Token;
use super::{CredentialValue, IssuedCredential, LoginEnvironment, auth_failure};
use crate::failure::Failure;
use crate::secret::{self, Key};
use crate::text;

const DEFAULT_TOKEN_URI: &str = "https://oauth2.googleapis.com/token";

/// Where the application default credentials are.
enum GoogleLogin {
    File(PathBuf),
    MetadataServer,
}

/// Returns the first login that is set up: the file in `GOOGLE_APPLICATION_CREDENTIALS`, then
/// gcloud's own file, then the metadata server if the user has named it. Fails if there is none.
fn find_login(machine: &LoginEnvironment) -> Result<GoogleLogin, Failure> {
    let path = |name| machine.env.setting(name).map(PathBuf::from);
    if let Some(file) = path("GOOGLE_APPLICATION_CREDENTIALS") {
        if !file.is_file() {
            // The message doesn't repeat the value, since people paste the file's content there.
            return Err(auth_failure(
                "GOOGLE_APPLICATION_CREDENTIALS names no file. Correct the path.",
            ));
        }
        return Ok(GoogleLogin::File(file));
    }

    let file = gcloud_folder(machine).join("application_default_credentials.json");
    if file.is_file() {
        return Ok(GoogleLogin::File(file));
    }
    if machine.env.setting("GCE_METADATA_HOST").is_some() {
        return Ok(GoogleLogin::MetadataServer);
    }
    Err(auth_failure(
        "No Google Cloud login was found. Run `gcloud auth application-default login`, or set \
         GOOGLE_APPLICATION_CREDENTIALS; on Google Cloud, set GCE_METADATA_HOST=metadata.google.internal.",
    ))
}

/// Returns the folder in which gcloud keeps its settings.
fn gcloud_folder(machine: &LoginEnvironment) -> PathBuf {
    if let Some(configured) = machine.env.setting("CLOUDSDK_CONFIG") {
        return configured.into();
    }
    match machine.env.setting("APPDATA") {
        Some(app_data) if cfg!(windows) => Path::new(app_data).join("gcloud"),
        _ => machine.home.join(".config").join("gcloud"),
    }
}

/// Describes for the user where the token would come from, without fetching it. Fails if there is
/// no usable login.
pub(super) fn origin(machine: &LoginEnvironment) -> Result<String, Failure> {
    Ok(match find_login(machine)? {
        GoogleLogin::File(file) => format!("the Google credentials in {}", file.display()),
        GoogleLogin::MetadataServer => "the machine's Google service account".into(),
    })
}

/// Returns the Google Cloud project that the credentials file names, or `None` if there is no
/// readable file or it names none.
pub fn project(machine: &LoginEnvironment) -> Option<String> {
    let Ok(GoogleLogin::File(path)) = find_login(machine) else { return None };
    let file = read_credentials(&path, machine).ok()?;
    file["project_id"].as_str().or(file["quota_project_id"].as_str()).map(String::from)
}

/// Fetches an access token with the user's Google login. The result also has the project to bill,
/// from `GOOGLE_CLOUD_QUOTA_PROJECT` or else the credentials file.
pub(super) async fn issue(machine: &LoginEnvironment) -> Result<IssuedCredential, Failure> {
    let mut quota_project = machine.env.setting("GOOGLE_CLOUD_QUOTA_PROJECT").map(String::from);
    let token = match find_login(machine)? {
        GoogleLogin::File(path) => {
            let file = read_credentials(&path, machine)?;
            quota_project = quota_project.or(file["quota_project_id"].as_str().map(String::from));
            token_for_login(&file, &path, machine).await?
        }
        GoogleLogin::MetadataServer => {
            token_from(VmMetadataCredentialProvider::new(), machine).await?
        }
    };
    let secret = CredentialValue::Token { key: Key::new(&token.text), quota_project };
    Ok(IssuedCredential { secret, expires: token.expires })
}

/// Exchanges the credentials in `login` for an access token, in the way that their `type` requires.
/// Their secrets are registered for masking first.
///
/// `login` is the whole credentials file, or the source of an impersonation within it. `path` is
/// that file, for error messages.
async fn token_for_login(
    login: &Value,
    path: &Path,
    machine: &LoginEnvironment,
) -> Result<Token, Failure> {
    for field in ["refresh_token", "client_secret"] {
        if let Some(value) = login[field].as_str() {
            secret::register(value);
        }
    }

    let token_uri = login["token_uri"].as_str().unwrap_or(DEFAULT_TOKEN_URI);
    let to_failure = |error| from_reqsign_error(&error);
    match login["type"].as_str() {
        Some("service_account") => {
            let account = ServiceAccountTokenCredentialProvider::new(parse_login(login, path)?);
            token_from(account.with_token_uri(token_uri).map_err(to_failure)?, machine).await
        }
        Some("authorized_user") | None => {
            let user = AuthorizedUserCredentialProvider::new(parse_login(login, path)?);
            token_from(user.with_token_uri(token_uri).map_err(to_failure)?, machine).await
        }
        Some("external_account") => {
            token_from(StaticCredentialProvider::new(login.to_string()), machine).await
        }
        Some("external_account_authorized_user") => {
            parse_login::<WorkforceUser>(login, path)?.token().await
        }
        Some("impersonated_service_account") => {
            let target: Impersonation = parse_login(login, path)?;
            let source =
                Box::pin(token_for_login(&login["source_credentials"], path, machine)).await?;
            target.token(&source).await
        }
        Some(other) => Err(auth_failure(format!(
            "{} has credentials of the type `{}`, which is not supported. Use a service account, \
             or run `gcloud auth application-default login`.",
            path.display(),
            text::shorten(other, 60)
        ))),
    }
}

/// Runs one of reqsign's providers and returns its access token. Fails if it gives none.
async fn token_from(
    provider: impl ProvideCredential<Credential = Credential>,
    machine: &LoginEnvironment,
) -> Result<Token, Failure> {
    let token = machine.credential_from(provider).await?.token;
    let token = token.filter(|token| !token.access_token.is_empty());
    let token = token.ok_or_else(|| auth_failure("Google's reply holds no token."))?;
    let expires = token.expires_at.map(|time| time.as_system_time());
    Ok(Token { text: token.access_token, expires })
}

/// Reads a credentials file as JSON.
fn read_credentials(path: &Path, machine: &LoginEnvironment) -> Result<Value, Failure> {
    serde_json::from_str(&text::decode(&machine.read(path)?)).map_err(|_| damaged(path))
}

/// Converts a login's JSON to the type `T`. `path` is its file, for the error message.
fn parse_login<T: DeserializeOwned>(login: &Value, path: &Path) -> Result<T, Failure> {
    T::deserialize(login).map_err(|_| damaged(path))
}

/// Returns the failure for a credentials file that can't be parsed. It leaves out the parser's
/// message, which may quote a secret.
fn damaged(path: &Path) -> Failure {
    let fix = "Download it again, or run `gcloud auth application-default login`.";
    auth_failure(format!("{} is not a complete Google credentials file. {fix}", path.display()))
}
