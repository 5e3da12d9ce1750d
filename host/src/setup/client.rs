//! What each editor expects, and where it keeps it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::config::Config;
use crate::limits::wait_limit_for;

/// `consensus` waits to the end, which by default may be 20 minutes away.
const LONGEST_CALL_SECONDS: u64 = 30 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Client {
    #[value(alias = "agy")]
    Antigravity,
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Copilot,
    Cursor,
    Devin,
    #[value(alias = "gemini-cli")]
    Gemini,
    Kiro,
    #[value(alias = "code")]
    Vscode,
    Windsurf,
    Zed,
}

/// How the user's variables reach a server that the client starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Inherited,
    /// Through values in `env` that start with this and end with `NAME}`.
    Referenced(&'static str),
    /// Through a list of names in `env_vars`.
    Listed,
    /// Only as values written out in the file.
    Never,
}

/// How an entry limits the time of a call.
pub struct Timeout {
    pub key: &'static str,
    pub per_second: u64,
    /// How long the server keeps this client waiting, unless it is told otherwise.
    pub our_wait: Duration,
}

pub struct Places {
    pub file: PathBuf,
    pub skills: Option<PathBuf>,
}

impl Client {
    /// The key under which its file lists servers.
    pub fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    pub fn passing(self) -> Passing {
        match self {
            Self::Antigravity | Self::ClaudeCode | Self::Devin | Self::Vscode | Self::Zed => {
                Passing::Inherited
            }
            Self::Copilot | Self::Gemini | Self::Kiro => Passing::Referenced("${"),
            Self::Cursor | Self::Windsurf => Passing::Referenced("${env:"),
            Self::Codex => Passing::Listed,
            Self::ClaudeDesktop => Passing::Never,
        }
    }

    /// What its entry holds beside the command, unless the user has chosen otherwise.
    pub fn defaults(self) -> Vec<(&'static str, Value)> {
        let stdio = ("type", json!("stdio"));
        match self {
            Self::ClaudeCode | Self::Cursor | Self::Vscode => vec![stdio],
            Self::Copilot => vec![stdio, ("tools", json!(["*"]))],
            _ => Vec::from_iter(
                self.timeout().map(|it| (it.key, json!(LONGEST_CALL_SECONDS * it.per_second))),
            ),
        }
    }

    pub fn timeout(self) -> Option<Timeout> {
        let (key, per_second, name_in_handshake) = match self {
            Self::Codex => ("tool_timeout_sec", 1, "codex"),
            Self::Gemini => ("timeout", 1000, "gemini-cli"),
            _ => return None,
        };
        Some(Timeout { key, per_second, our_wait: wait_limit_for(name_in_handshake, false) })
    }

    /// How keys get to the server, where that needs saying.
    pub fn advice(self) -> Option<String> {
        match self.passing() {
            _ if self == Self::Antigravity => Some(
                "Antigravity expands no variables, so start it from a terminal in which your keys are set."
                    .into(),
            ),
            Passing::Inherited | Passing::Listed => None,
            Passing::Referenced(_) => Some(format!(
                "Keys are forwarded by name. After you set a new one, run `brainstorm install {self}` again."
            )),
            Passing::Never => Some(format!(
                "{self} passes none of your variables on, and install writes no key. To use an API, \
                 add its key under \"env\" in the entry yourself."
            )),
        }
    }

    /// Its settings for the user, which hold in every project.
    pub fn places(self, config: &Config) -> Places {
        let home = &config.paths.home;
        let moved = |name, usual| folder(config, name, usual);
        let native = applications_folder(config);
        let dot_config =
            if cfg!(target_os = "macos") { home.join(".config") } else { native.clone() };
        let together = |folder: PathBuf, file| (folder.join(file), Some(folder));
        let (file, beside_skills) = match self {
            Self::Antigravity => together(home.join(".gemini/config"), "mcp_config.json"),
            Self::ClaudeCode => (
                moved("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
                Some(moved("CLAUDE_CONFIG_DIR", ".claude")),
            ),
            Self::ClaudeDesktop => {
                // Installed as an MSIX package, it reads its own copy of the roaming folder.
                let packaged = moved("LOCALAPPDATA", "AppData/Local")
                    .join("Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming");
                let base = if packaged.join("Claude").is_dir() { packaged } else { native };
                (base.join("Claude/claude_desktop_config.json"), None)
            }
            Self::Codex => together(moved("CODEX_HOME", ".codex"), "config.toml"),
            Self::Copilot => together(moved("COPILOT_HOME", ".copilot"), "mcp-config.json"),
            Self::Cursor => together(home.join(".cursor"), "mcp.json"),
            Self::Devin => together(dot_config.join("devin"), "mcp_config.json"),
            Self::Gemini => together(moved("GEMINI_CLI_HOME", "").join(".gemini"), "settings.json"),
            Self::Kiro => together(home.join(".kiro"), "settings/mcp.json"),
            Self::Vscode => (native.join("Code/User/mcp.json"), Some(home.join(".copilot"))),
            Self::Windsurf => together(home.join(".codeium/windsurf"), "mcp_config.json"),
            Self::Zed => (dot_config.join("zed/settings.json"), Some(home.join(".agents"))),
        };
        Places { file, skills: beside_skills.map(|folder| folder.join("skills")) }
    }
}

/// Where desktop programs keep their settings.
pub fn applications_folder(config: &Config) -> PathBuf {
    match (cfg!(windows), cfg!(target_os = "macos")) {
        (true, _) => folder(config, "APPDATA", "AppData/Roaming"),
        (_, true) => config.paths.home.join("Library/Application Support"),
        _ => folder(config, "XDG_CONFIG_HOME", ".config"),
    }
}

/// The folder that `variable` names, or else its `usual` place in the home.
fn folder(config: &Config, variable: &str, usual: &str) -> PathBuf {
    let paths = &config.paths;
    let named = config.env.setting(variable).map(|it| paths.resolve(it, &paths.cwd));
    named.unwrap_or_else(|| paths.home.join(usual))
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
