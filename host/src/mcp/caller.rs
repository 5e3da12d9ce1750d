//! Says whether the server's caller is local or remote, and what it may reach on this machine.

use anyhow::ensure;
use clap::ValueEnum;

/// The kind of client that a server serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The user's own editor, which started this process.
    Local,
    /// Anyone who holds the HTTP token, with what the operator has allowed.
    Remote(Vec<Privilege>),
}

// Something that the operator can allow HTTP callers with `--allow`. A local caller has them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Privilege {
    /// Read the server's project files and git history, or have a CLI do so
    Files,
    /// Call add_provider
    AddProvider,
    /// Name a plugin file in add_provider
    Plugins,
}

impl Privilege {
    /// Returns the privilege that a caller needs to give `tool` the argument `name`, or None if
    /// anyone may give it.
    pub fn for_argument(tool: &str, name: &str) -> Option<Self> {
        match name {
            "files" | "cwd" | "git" | "base" | "max_diff_kb" | "implement" => Some(Self::Files),
            // A review of a given diff can be examined without the project.
            "deep" if tool != "brainstorm_review" => Some(Self::Files),
            "plugin" => Some(Self::Plugins),
            _ => None,
        }
    }
}

impl Caller {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// Returns true if the caller has `privilege`. A local caller has them all.
    pub fn may(&self, privilege: Privilege) -> bool {
        match self {
            Self::Local => true,
            Self::Remote(allowed) => allowed.contains(&privilege),
        }
    }

    /// Fails unless the caller has `privilege`. The error names the flag that would allow it.
    pub fn require(&self, privilege: Privilege) -> anyhow::Result<()> {
        let (refusal, flag) = match privilege {
            Privilege::Files => {
                ("reads no project files. Put the text itself in the call", "files")
            }
            Privilege::AddProvider => ("takes no new providers", "add-provider"),
            Privilege::Plugins => ("loads no plugin that a caller names", "plugins"),
        };
        ensure!(
            self.may(privilege),
            "This server is shared over HTTP, and {refusal}. Its operator can change that with `--allow {flag}`."
        );
        Ok(())
    }
}
