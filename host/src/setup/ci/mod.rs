//! Writes a forge's workflow for the user's panel. `examples/ci` is what this gives for three vendors.

mod panel;

use std::path::Path;

use anyhow::bail;
use brainstorm_project::Remote;
use serde_json::json;

pub use self::panel::Panel;
use self::panel::Value;
use crate::forge::split_remote;

/// Where the release was built, which is where a job can download it. The release workflow sets this.
pub const PUBLISHED_AT: Option<&str> = option_env!("BRAINSTORM_REPOSITORY");
pub const UNKNOWN_REPOSITORY: &str = "OWNER/brainstorm";
/// The cost cap of one job, where the user has no cap of their own.
pub const USUAL_CAP_USD: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
    Forgejo,
}

/// Words in a remote's host that name its forge.
const HOSTS: [(&str, Forge); 5] = [
    ("github", Forge::Github),
    ("gitlab", Forge::Gitlab),
    ("gitea", Forge::Gitea),
    ("forgejo", Forge::Forgejo),
    ("codeberg", Forge::Forgejo),
];
/// What each forge's projects have. Gitea and Forgejo read `.github` too, so that comes last.
const TRACES: [(&str, Forge); 4] = [
    (".forgejo", Forge::Forgejo),
    (".gitea", Forge::Gitea),
    (".gitlab-ci.yml", Forge::Gitlab),
    (".github/workflows", Forge::Github),
];

impl Forge {
    /// `top` is the repository's top folder.
    pub fn detect(remotes: &[Remote], top: &Path) -> anyhow::Result<Self> {
        let host = remotes.first().and_then(|it| split_remote(&it.url)).unwrap_or_default().0;
        let by_host = HOSTS.iter().find(|(word, _)| host.contains(word));
        match by_host.or_else(|| TRACES.iter().find(|(path, _)| top.join(path).exists())) {
            Some((_, forge)) => Ok(*forge),
            None => bail!(
                "Nothing shows which forge this repository is on. Name it: `brainstorm setup --ci \
                 github`, or gitlab, gitea or forgejo."
            ),
        }
    }

    /// Where the workflow goes, from the repository's top.
    pub fn file(self) -> &'static str {
        match self {
            Self::Github => ".github/workflows/review.yml",
            Self::Gitlab => ".gitlab/brainstorm.yml",
            Self::Gitea => ".gitea/workflows/review.yml",
            Self::Forgejo => ".forgejo/workflows/review.yml",
        }
    }

    /// Where in its web pages the secrets are added.
    pub fn settings_page(self) -> &'static str {
        match self {
            Self::Github => "Settings > Secrets and variables > Actions",
            Self::Gitlab => "Settings > CI/CD > Variables, masked and not protected",
            Self::Gitea | Self::Forgejo => "Settings > Actions > Secrets",
        }
    }

    /// The secret that holds the forge's token, and what it must be. GitHub gives each job its own.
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

    /// `repository` is where brainstorm's releases are on GitHub.
    pub fn workflow(self, panel: &Panel, cap_usd: f64, repository: &str) -> String {
        let template = match self {
            Self::Github => include_str!("github.yml"),
            Self::Gitlab => include_str!("gitlab.yml"),
            Self::Gitea | Self::Forgejo => include_str!("gitea.yml"),
        };
        let mut workflow = String::new();
        for line in template.lines() {
            if let Some(indent) = line.strip_suffix("@VARIABLES@") {
                workflow
                    .extend(self.variables(panel).map(|variable| format!("{indent}{variable}\n")));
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

    /// A line of YAML for each variable. GitLab hands a job its secrets under their own names.
    fn variables(self, panel: &Panel) -> impl Iterator<Item = String> {
        panel.variables.iter().filter_map(move |(name, value)| {
            let value = match (value, self) {
                (Value::Plain(text), _) => json!(text).to_string(),
                (Value::Secret { name: secret, .. }, Self::Gitlab) if secret == name => {
                    return None;
                }
                (Value::Secret { name, .. }, Self::Gitlab) => format!("${name}"),
                (Value::Secret { name, .. }, _) => format!("${{{{ secrets.{name} }}}}"),
            };
            Some(format!("{name}: {value}"))
        })
    }
}
