//! The facts about each supported editor, which MCP calls a client: where it keeps its settings and
//! skills, what its entry for a server must hold, and how it passes on environment variables.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::config::Config;
use crate::limits::wait_limit_for;

/// The timeout that `install` gives an editor. The `consensus` tool waits to the end of its run,
/// which by default may take 20 minutes.
const LONGEST_CALL_SECONDS: u64 = 30 * 60;

/// An editor that the server can be installed in.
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

/// How the user's environment variables reach a server that the editor starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EnvPassing {
    /// The server inherits them all from the editor.
    Inherited,
    /// Each must be referenced in the entry's `env`, as this prefix followed by `NAME}`.
    Referenced(&'static str),
    /// Each must be listed by name in the entry's `env_vars`.
    Listed,
    /// None is passed on. The server gets only values that are written out in the file.
    Never,
}

/// The setting with which an editor's entry limits the time of a tool call.
pub struct TimeoutSetting {
    /// Its key in the entry.
    pub key: &'static str,
    /// Its unit: 1 for seconds, and 1000 for milliseconds.
    pub per_second: u64,
    /// How long the server keeps this editor waiting by default, which the timeout must exceed.
    pub our_wait: Duration,
}

/// Where an editor keeps what `install` writes.
pub struct EditorPaths {
    /// The settings file that lists its MCP servers.
    pub file: PathBuf,
    /// The folder of its skills. None if it reads no skills.
    pub skills: Option<PathBuf>,
}

impl Client {
    /// Returns the key under which the editor's settings file lists MCP servers.
    pub fn section(self) -> &'static str {
        match self {
            Self::Codex => "mcp_servers",
            Self::Vscode => "servers",
            Self::Zed => "context_servers",
            _ => "mcpServers",
        }
    }

    /// Returns how this editor passes the user's environment variables to a server.
    pub fn passing(self) -> EnvPassing {
        match self {
            Self::Antigravity | Self::ClaudeCode | Self::Devin | Self::Vscode | Self::Zed => {
                EnvPassing::Inherited
            }
            Self::Copilot | Self::Gemini | Self::Kiro => EnvPassing::Referenced("${"),
            Self::Cursor | Self::Windsurf => EnvPassing::Referenced("${env:"),
            Self::Codex => EnvPassing::Listed,
            Self::ClaudeDesktop => EnvPassing::Never,
        }
    }

    /// Returns the keys and values that this editor's entry needs beside the command. `install`
    /// sets those that the user has not.
    pub fn defaults(self) -> Vec<(&'static str, Value)> {
        let stdio = ("type", json!("stdio"));
        match self {
            Self::ClaudeCode | Self::Cursor | Self::Vscode => vec![stdio],
            Self::Copilot => vec![stdio, ("tools", json!(["*"]))],
            _ => match self.timeout() {
                Some(timeout) => {
                    vec![(timeout.key, json!(LONGEST_CALL_SECONDS * timeout.per_second))]
                }
                None => Vec::new(),
            },
        }
    }

    /// Returns the entry's setting for the timeout of a call, or None if we set none for this
    /// editor.
    pub fn timeout(self) -> Option<TimeoutSetting> {
        let (key, per_second, name_in_handshake) = match self {
            Self::Codex => ("tool_timeout_sec", 1, "codex"),
            Self::Gemini => ("timeout", 1000, "gemini-cli"),
            _ => return None,
        };
        Some(TimeoutSetting { key, per_second, our_wait: wait_limit_for(name_in_handshake, false) })
    }

    /// Tells the user how to get API keys to the server in this editor, or returns None if that
    /// takes no effort.
    pub fn advice(self) -> Option<String> {
        match self.passing() {
            _ if self == Self::Antigravity => Some(
                "Antigravity expands no variables, so start it from a terminal in which your keys are set."
                    .into(),
            ),
            EnvPassing::Inherited | EnvPassing::Listed => None,
            EnvPassing::Referenced(_) => Some(format!(
                "Keys are forwarded by name. After you set a new one, run `brainstorm install {self}` again."
            )),
            EnvPassing::Never => Some(format!(
                "{self} passes none of your variables on, and install writes no key. To use an API, \
                 add its key under \"env\" in the entry yourself."
            )),
        }
    }

    /// Returns the editor's user-level settings file and skills folder, which apply in every
    /// project. It follows the variables with which the editor itself can be told to keep them
    /// elsewhere.
    pub fn paths(self, config: &Config) -> EditorPaths {
        let home = &config.paths.home;
        let movable = |variable, default| folder_from_env(config, variable, default);
        let applications = applications_folder(config);
        let dot_config =
            if cfg!(target_os = "macos") { home.join(".config") } else { applications.clone() };
        // Most editors keep their settings file and their `skills` folder under the same folder.
        let both_in = |folder: PathBuf, file| (folder.join(file), Some(folder));

        let (file, skills_parent) = match self {
            Self::Antigravity => both_in(home.join(".gemini/config"), "mcp_config.json"),
            Self::ClaudeCode => (
                movable("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
                Some(movable("CLAUDE_CONFIG_DIR", ".claude")),
            ),
            Self::ClaudeDesktop => {
                // Installed as an MSIX package, it reads its own copy of the roaming folder.
                let packaged = movable("LOCALAPPDATA", "AppData/Local")
                    .join("Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming");
                let base = if packaged.join("Claude").is_dir() { packaged } else { applications };
                (base.join("Claude/claude_desktop_config.json"), None)
            }
            Self::Codex => both_in(movable("CODEX_HOME", ".codex"), "config.toml"),
            Self::Copilot => both_in(movable("COPILOT_HOME", ".copilot"), "mcp-config.json"),
            Self::Cursor => both_in(home.join(".cursor"), "mcp.json"),
            Self::Devin => both_in(dot_config.join("devin"), "mcp_config.json"),
            Self::Gemini => {
                both_in(movable("GEMINI_CLI_HOME", "").join(".gemini"), "settings.json")
            }
            Self::Kiro => both_in(home.join(".kiro"), "settings/mcp.json"),
            Self::Vscode => (applications.join("Code/User/mcp.json"), Some(home.join(".copilot"))),
            Self::Windsurf => both_in(home.join(".codeium/windsurf"), "mcp_config.json"),
            Self::Zed => (dot_config.join("zed/settings.json"), Some(home.join(".agents"))),
        };
        EditorPaths { file, skills: skills_parent.map(|folder| folder.join("skills")) }
    }
}

/// Returns the folder in which desktop programs keep their settings on this operating system.
pub fn applications_folder(config: &Config) -> PathBuf {
    if cfg!(windows) {
        folder_from_env(config, "APPDATA", "AppData/Roaming")
    } else if cfg!(target_os = "macos") {
        config.paths.home.join("Library/Application Support")
    } else {
        folder_from_env(config, "XDG_CONFIG_HOME", ".config")
    }
}

/// Returns the folder that the environment `variable` names, or else `default` under the user's
/// home.
fn folder_from_env(config: &Config, variable: &str, default: &str) -> PathBuf {
    let paths = &config.paths;
    match config.env.setting(variable) {
        Some(named) => paths.resolve(named, &paths.cwd),
        None => paths.home.join(default),
    }
}

impl fmt::Display for Client {
    /// Writes the editor's name as the command line spells it, such as `claude-code`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
