//! Identifies the user that an app works for: the local one, or a caller of the HTTP server.

use std::path::{Path, PathBuf};

use crate::store::TokenGrant;

/// The name under which the single token's runs are stored. No named token can have it.
const ANONYMOUS: &str = "(single token)";

/// Who is calling. Each user sees only their own sessions.
#[derive(Clone, Debug, PartialEq)]
pub enum User {
    /// The user of this machine.
    Local,
    /// Anyone with the server's single token.
    Anonymous,
    /// The holder of a named token, with what that token grants.
    Named(TokenGrant),
}

impl User {
    /// Returns the name under which this user's runs are stored. It is empty for the local user.
    pub fn name(&self) -> &str {
        match self {
            Self::Local => "",
            Self::Anonymous => ANONYMOUS,
            Self::Named(grant) => &grant.name,
        }
    }

    /// Returns this user's version of a file or folder of the older servers' tools. A named token
    /// gets `token-NAME.FILE` beside `shared`, and anyone else gets `shared` itself.
    pub fn private_path(&self, shared: &Path) -> PathBuf {
        let Self::Named(grant) = self else { return shared.to_owned() };
        let name = shared.file_name().unwrap_or_default().to_string_lossy();
        shared.with_file_name(format!("token-{}.{name}", grant.name))
    }
}
