//! Auth schemes, as a config entry or a manifest names them.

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
        #[serde(default = "bedrock")]
        service: String,
    },
    /// A token for your Google application default credentials.
    Google,
    /// A Microsoft Entra token.
    Entra {
        /// What the token is good for.
        #[serde(default = "cognitive_services")]
        scope: String,
    },
}

fn bedrock() -> String {
    "bedrock".into()
}

fn cognitive_services() -> String {
    "https://cognitiveservices.azure.com/.default".into()
}

impl Auth {
    pub fn is_login(&self) -> bool {
        matches!(self, Self::AwsSigv4 { .. } | Self::Google | Self::Entra { .. })
    }

    /// A service goes into a header, and a scope among a program's arguments.
    pub fn check(&self) -> anyhow::Result<()> {
        let (field, name, marks) = match self {
            Self::AwsSigv4 { service } => ("service", service, "-"),
            Self::Entra { scope } => ("scope", scope, "-_.:/"),
            _ => return Ok(()),
        };
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c)),
            "its auth `{field}` must start with a letter or digit, and hold only those and `{marks}`"
        );
        Ok(())
    }
}
