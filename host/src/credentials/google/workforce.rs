//! Gets a token for a workforce user: a person who has logged in to gcloud through their
//! organization's own identity provider.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::credentials::mask_secret;
use crate::credentials::oauth::{Token, request_json, with_fix};
use crate::failure::Failure;
use crate::net::body::{FORM_TYPE, form};
use crate::secret;

/// Maps the refresh token in a credentials file to the latest one that Google has sent to replace
/// it. As in Google's libraries, the file is not rewritten.
static REPLACEMENTS: Mutex<BTreeMap<String, String>> = Mutex::const_new(BTreeMap::new());

/// The fields of an `external_account_authorized_user` credentials file.
#[derive(Deserialize)]
pub struct WorkforceUser {
    token_url: String,
    client_id: String,
    client_secret: String,
    refresh_token: String,
    universe_domain: Option<String>,
}

impl WorkforceUser {
    /// Exchanges the refresh token for an access token. If Google also sends a new refresh token,
    /// that
    /// is kept in memory for the next time.
    pub async fn token(self) -> Result<Token, Failure> {
        let domain = self.universe_domain.as_deref().unwrap_or("googleapis.com");
        let client = BASE64_STANDARD.encode(format!("{}:{}", self.client_id, self.client_secret));
        let request = Request::post(self.token_url.replace("{universe_domain}", domain))
            .header(AUTHORIZATION, format!("Basic {client}"))
            .header(CONTENT_TYPE, FORM_TYPE);

        let mut replacements = REPLACEMENTS.lock().await;
        let refresh_token = replacements.get(&self.refresh_token).unwrap_or(&self.refresh_token);
        let body = form([("grant_type", "refresh_token"), ("refresh_token", refresh_token)]);
        let reply = request_json(request, body).await.map_err(|failure| {
            with_fix(mask_secret(failure, &client), "Run `gcloud auth application-default login`.")
        })?;

        if let Some(replacement) = reply["refresh_token"].as_str() {
            secret::register(replacement);
            replacements.insert(self.refresh_token, replacement.to_owned());
        }
        Token::from_reply(&reply)
    }
}
