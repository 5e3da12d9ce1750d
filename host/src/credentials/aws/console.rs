//! Reads and renews the session that `aws login` keeps in a file. Its keys last only 15 minutes, so
//! reading them is not enough.

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::Request;
use http::header::CONTENT_TYPE;
use reqsign_aws_v4::Credential;
use reqsign_core::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;
use tokio::sync::Mutex;

use super::{configured_endpoint, dpop};
use crate::config::file;
use crate::credentials::cache::RENEWAL_MARGIN;
use crate::credentials::oauth::{request_json, with_fix};
use crate::credentials::{LoginEnvironment, auth_failure, mask_secret};
use crate::failure::Failure;
use crate::{atomic, text};

const LOG_IN_AGAIN: &str = "Run `aws login` again.";
/// The sign-in service's domain for each prefix of a region's name. The first match counts.
const DOMAINS: [(&str, &str); 4] = [
    ("cn-", "amazonaws.cn"),
    ("us-gov-", "amazonaws-us-gov.com"),
    ("eusc-", "amazonaws-eusc.eu"),
    ("", "aws.amazon.com"),
];

/// Held while a session is read and renewed. A renewal replaces the refresh token, so providers
/// that share a session must not renew it at the same time.
static SESSION_LOCK: Mutex<()> = Mutex::const_new(());

/// The content of a session's file. The AWS tools read that file too, so fields that we don't know
/// are kept.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct ConsoleSession {
    access_token: SessionKeys,
    client_id: String,
    refresh_token: String,
    dpop_key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sign_in_region: Option<String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct SessionKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    /// An RFC 3339 time. The session's file has it, and the service's reply does not.
    #[serde(default)]
    expires_at: String,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// The sign-in service's reply to a renewal.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Renewal {
    access_token: SessionKeys,
    refresh_token: String,
    expires_in: u32,
}

/// Returns the keys of the `aws login` session called `name`. If they are about to expire, the
/// session is first renewed and its file rewritten. `region` is used if the session names none.
pub async fn keys(
    name: &str,
    region: &str,
    machine: &LoginEnvironment,
) -> Result<Credential, Failure> {
    let _guard = SESSION_LOCK.lock().await;
    let folder = sessions_folder(machine);
    let path = folder.join(format!("{}.json", file::sha256(name.as_bytes())));
    let suggest_login = |failure| with_fix(failure, LOG_IN_AGAIN);
    let mut session = ConsoleSession::read(&path, machine).map_err(suggest_login)?;

    if session.expiry().is_none_or(|time| time <= Timestamp::now() + RENEWAL_MARGIN) {
        let unwritable = |error| {
            auth_failure(format!(
                "Can't write {}: {error}. Make its folder writable.",
                path.display()
            ))
        };
        // Create the temporary file first: a renewal that can't be saved would end the user's
        // session.
        let temporary = NamedTempFile::new_in(&folder).map_err(unwritable)?;
        session.renew(region, machine).await.map_err(suggest_login)?;
        let text = json!(session).to_string();
        atomic::write_through(temporary, &path, text.as_bytes()).map_err(unwritable)?;
    }

    Ok(Credential {
        expires_in: session.expiry(),
        access_key_id: session.access_token.access_key_id,
        secret_access_key: session.access_token.secret_access_key,
        session_token: Some(session.access_token.session_token),
    })
}

/// Returns the folder in which `aws login` keeps its sessions.
fn sessions_folder(machine: &LoginEnvironment) -> PathBuf {
    let Some(configured) = machine.env.setting("AWS_LOGIN_CACHE_DIRECTORY") else {
        return machine.home.join(".aws/login/cache");
    };
    match configured.strip_prefix("~/") {
        Some(under_home) => machine.home.join(under_home),
        None => PathBuf::from(configured),
    }
}

impl ConsoleSession {
    /// Reads a session's file. A failure leaves out the JSON parser's message, which may quote a
    /// secret.
    fn read(path: &Path, machine: &LoginEnvironment) -> Result<Self, Failure> {
        serde_json::from_str(&text::decode(&machine.read(path)?))
            .map_err(|_| auth_failure(format!("{} is not a whole session.", path.display())))
    }

    /// Returns when the keys expire, or `None` if the file doesn't say.
    fn expiry(&self) -> Option<Timestamp> {
        self.access_token.expires_at.parse().ok()
    }

    /// Exchanges the refresh token for new keys and a new refresh token, and puts both in this
    /// session.
    /// The caller must save it.
    async fn renew(&mut self, region: &str, machine: &LoginEnvironment) -> Result<(), Failure> {
        let service = match configured_endpoint("SIGNIN", machine)? {
            Some(url) => url,
            None => default_endpoint(self.sign_in_region.as_deref().unwrap_or(region))?,
        };
        let url = format!("{service}/v1/token");
        let request = Request::post(&url)
            .header(CONTENT_TYPE, "application/json")
            .header("dpop", dpop::proof(&self.dpop_key, &url)?);
        let body = json!({
            "clientId": self.client_id,
            "grantType": "refresh_token",
            "refreshToken": self.refresh_token,
        });
        let reply = request_json(request, body.to_string()).await;
        let reply = reply.map_err(|failure| mask_secret(failure, &self.refresh_token))?;
        let renewal =
            Renewal::deserialize(reply).map_err(|_| auth_failure("Its reply holds no keys."))?;

        let expiry = Timestamp::now() + Duration::from_secs(renewal.expires_in.into());
        self.access_token = SessionKeys {
            expires_at: expiry.format_rfc3339_zulu(),
            others: std::mem::take(&mut self.access_token.others),
            ..renewal.access_token
        };
        self.refresh_token = renewal.refresh_token;
        Ok(())
    }
}

/// Returns the URL of AWS's sign-in service in `region`.
fn default_endpoint(region: &str) -> Result<String, Failure> {
    // The region becomes part of a host name, where other characters could lead to another host.
    let is_plain = region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    match DOMAINS.iter().find(|(start, _)| region.starts_with(start)) {
        Some((_, domain)) if is_plain => Ok(format!("https://{region}.signin.{domain}")),
        _ => Err(auth_failure("The session's region is not valid.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_partition_has_its_own_sign_in_service() {
        for (region, url) in [
            ("eu-west-1", Some("https://eu-west-1.signin.aws.amazon.com")),
            ("cn-north-1", Some("https://cn-north-1.signin.amazonaws.cn")),
            ("us-gov-west-1", Some("https://us-gov-west-1.signin.amazonaws-us-gov.com")),
            ("eusc-de-east-1", Some("https://eusc-de-east-1.signin.amazonaws-eusc.eu")),
            ("elsewhere.test/", None),
        ] {
            assert_eq!(default_endpoint(region).ok().as_deref(), url);
        }
    }
}
