//! Impersonates a Google service account: exchanges another login's token for one of that account.

use http::Request;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use serde::Deserialize;
use serde_json::json;

use crate::credentials::mask_secret;
use crate::credentials::oauth::{Token, request_json, with_fix};
use crate::failure::Failure;

const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

/// The fields of an `impersonated_service_account` credentials file that name the account.
#[derive(Deserialize)]
pub struct Impersonation {
    service_account_impersonation_url: String,
    /// The accounts through which the permission is passed on.
    delegates: Option<Vec<String>>,
}

impl Impersonation {
    /// Returns a one-hour token of the service account, using the `source` login's token to ask for
    /// it.
    pub async fn token(&self, source: &Token) -> Result<Token, Failure> {
        let request = Request::post(&self.service_account_impersonation_url)
            .header(AUTHORIZATION, format!("Bearer {}", source.text))
            .header(CONTENT_TYPE, "application/json");
        let delegates = self.delegates.as_deref().unwrap_or_default();
        let body = json!({"delegates": delegates, "scope": [SCOPE], "lifetime": "3600s"});
        let reply = request_json(request, body.to_string()).await.map_err(|failure| {
            let fix = "The source login needs the role Service Account Token Creator there.";
            with_fix(mask_secret(failure, &source.text), fix)
        })?;
        Token::from_reply(&reply)
    }
}
