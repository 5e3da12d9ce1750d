//! Generates the CI workflow that reviews pull requests with the user's panel, from a template for
//! each forge. `examples/ci` has its output for a panel of three vendors.
//!
//! This module only makes text. It writes no file, and must not know any forge's API.

mod panel;

use std::path::Path;

use anyhow::bail;
use brainstorm_project::Remote;
use serde_json::json;

pub use self::panel::CiPanel;
use self::panel::VariableValue;
use crate::forge::split_remote;

/// The GitHub repository in which this release was built, and from which a job can download it. The
/// release workflow sets this, so other builds have none.
pub const PUBLISHED_AT: Option<&str> = option_env!("BRAINSTORM_REPOSITORY");
/// The placeholder for that repository where it is unknown, which the user must replace.
pub const UNKNOWN_REPOSITORY: &str = "OWNER/brainstorm";
/// The cost cap of one job, where the user has no cap of their own.
pub const USUAL_CAP_USD: f64 = 5.0;

/// A forge that a workflow can be generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum CiForge {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

/// Words in a remote's host that name its forge.
const HOSTS: [(&str, CiForge); 5] = [
    ("github", CiForge::Github),
    ("gitlab", CiForge::Gitlab),
    ("gitea", CiForge::Gitea),
    ("forgejo", CiForge::Forgejo),
    ("codeberg", CiForge::Forgejo),
];
/// Paths in a repository that show its forge. Gitea and Forgejo read `.github` too, so that comes
/// last.
const TELLTALE_PATHS: [(&str, CiForge); 4] = [
    (".forgejo", CiForge::Forgejo),
    (".gitea", CiForge::Gitea),
    (".gitlab-ci.yml", CiForge::Gitlab),
    (".github/workflows", CiForge::Github),
];

impl CiForge {
    /// Guesses the forge from the host of the first remote, or else from the CI files under `top`,
    /// the repository's top folder. Fails if neither shows it.
    pub fn detect(remotes: &[Remote], top: &Path) -> anyhow::Result<Self> {
        let (host, _) =
            remotes.first().and_then(|remote| split_remote(&remote.url)).unwrap_or_default();
        let by_host = HOSTS.iter().find(|(word, _)| host.contains(word));
        let by_files = || TELLTALE_PATHS.iter().find(|(path, _)| top.join(path).exists());
        match by_host.or_else(by_files) {
            Some((_, forge)) => Ok(*forge),
            None => bail!(
                "Can't tell which forge this repository is on. Name it: `brainstorm setup --ci \
                 github`, or gitlab, gitea or forgejo."
            ),
        }
    }

    /// Returns the path of the workflow file, relative to the repository's top folder.
    pub fn file(self) -> &'static str {
        match self {
            Self::Github => ".github/workflows/review.yml",
            Self::Gitlab => ".gitlab/brainstorm.yml",
            Self::Gitea => ".gitea/workflows/review.yml",
            Self::Forgejo => ".forgejo/workflows/review.yml",
        }
    }

    /// Says where in the forge's web interface the user adds secrets.
    pub fn settings_page(self) -> &'static str {
        match self {
            Self::Github => "Settings > Secrets and variables > Actions",
            Self::Gitlab => "Settings > CI/CD > Variables, masked and not protected",
            Self::Gitea | Self::Forgejo => "Settings > Actions > Secrets",
        }
    }

    /// Returns the name of the secret for the forge's API token, and a description of the token
    /// that it needs. Returns None for GitHub, which gives each job a token of its own.
    pub fn token(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Github => None,
            Self::Gitlab => {
                Some(("GITLAB_TOKEN", "an access token with the api scope and the Developer role"))
            }
            Self::Gitea | Self::Forgejo => Some((
                "BRAINSTORM_TOKEN",
                "the token of a user who may write here, with write:repository, write:issue and read:user",
            )),
        }
    }

    /// Returns the workflow's YAML: the forge's template, filled in with the panel's models and
    /// variables, the cost cap of one job, and the GitHub `repository` that has brainstorm's
    /// releases.
    pub fn workflow(self, panel: &CiPanel, cap_usd: f64, repository: &str) -> String {
        let template = match self {
            Self::Github => include_str!("github.yml"),
            Self::Gitlab => include_str!("gitlab.yml"),
            Self::Gitea | Self::Forgejo => include_str!("gitea.yml"),
        };
        let mut workflow = String::new();
        for line in template.lines() {
            if let Some(indent) = line.strip_suffix("@VARIABLES@") {
                for variable in self.variable_lines(panel) {
                    workflow += &format!("{indent}{variable}\n");
                }
                continue;
            }
            let filled = line
                .replace("@REPOSITORY@", repository)
                .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
                .replace("@CAP@", &cap_usd.to_string())
                .replace("@MODELS@", &json!(panel.models.join(",")).to_string());
            workflow.extend([&filled, "\n"]);
        }
        workflow
    }

    /// Returns a `NAME: value` line of YAML for each of the panel's variables, with secrets
    /// referenced in the forge's syntax. GitLab hands a job its secrets under their own names, so
    /// there a variable with its secret's name needs no line.
    fn variable_lines(self, panel: &CiPanel) -> impl Iterator<Item = String> {
        panel.variables.iter().filter_map(move |(name, value)| {
            let value = match (value, self) {
                (VariableValue::Plain(text), _) => json!(text).to_string(),
                (VariableValue::Secret { name: secret, .. }, Self::Gitlab) if secret == name => {
                    return None;
                }
                (VariableValue::Secret { name, .. }, Self::Gitlab) => format!("${name}"),
                (VariableValue::Secret { name, .. }, _) => format!("${{{{ secrets.{name} }}}}"),
            };
            Some(format!("{name}: {value}"))
        })
    }
}
