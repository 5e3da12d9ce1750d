//! The auth schemes, which say how a request carries its credential. Config entries and adapters'
//! manifests name them in the same way.

use anyhow::ensure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the host presents a provider's key, or which cloud login it uses when there is none. Under a
/// login's scheme, a key that is given goes as a bearer token.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "scheme", rename_all = "snake_case")]
#[schemars(deny_unknown_fields, description = "")]
pub enum Auth {
    /// The key as a bearer token.
    #[default]
    Bearer,
    /// The bare key in a header.
    Header {
        /// The header's name.
        name: String,
    },
    /// Nothing is sent.
    None,
    /// A SigV4 signature, made with your AWS login.
    AwsSigv4 {
        /// The service's signing name.
        #[serde(default = "default_aws_service")]
        service: String,
    },
    /// A token for your Google application default credentials.
    Google,
    /// A Microsoft Entra token.
    Entra {
        /// What the token is good for.
        #[serde(default = "default_entra_scope")]
        scope: String,
    },
}

fn default_aws_service() -> String {
    "bedrock".into()
}

fn default_entra_scope() -> String {
    "https://cognitiveservices.azure.com/.default".into()
}

impl Auth {
    /// Returns true if this scheme uses a cloud login rather than a key.
    pub fn is_login(&self) -> bool {
        matches!(self, Self::AwsSigv4 { .. } | Self::Google | Self::Entra { .. })
    }

    /// Fails if an AWS `service` or an Entra `scope` has unexpected characters. A service goes into
    /// a header, and a scope among a program's arguments.
    pub fn check(&self) -> anyhow::Result<()> {
        let (field, name, punctuation) = match self {
            Self::AwsSigv4 { service } => ("service", service, "-"),
            Self::Entra { scope } => ("scope", scope, "-_.:/"),
            _ => return Ok(()),
        };
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c)),
            "its auth `{field}` must start with a letter or digit, and hold only those and `{punctuation}`"
        );
        Ok(())
    }
}
