//! Finds out which forge a pull request is on, from the job's variables or the clone's remote.
//!
//! A token goes only to an address that a variable names, or to a public forge of its own kind.

use anyhow::{Context, bail};
use brainstorm_project::Remote;
use url::Url;

use super::Forge;
use super::api::ForgeAccess;
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use crate::config::Env;
use crate::download::web;

/// The forges that are recognised by a remote's host alone, each with its kind and its API.
const PUBLIC_FORGES: [(&str, ForgeKind, &str); 4] = [
    ("github.com", ForgeKind::GitHub, "https://api.github.com"),
    ("gitlab.com", ForgeKind::GitLab, "https://gitlab.com/api/v4"),
    ("gitea.com", ForgeKind::Gitea, "https://gitea.com/api/v1"),
    ("codeberg.org", ForgeKind::Gitea, "https://codeberg.org/api/v1"),
];

/// The kinds of forge. Forgejo counts as Gitea.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Gitea,
}

/// The environment variables that give a forge's API, its project and our token. Of each list, the
/// first variable that is set counts.
struct Variables {
    address: &'static [&'static str],
    project: &'static [&'static str],
    token: &'static [&'static str],
}

impl ForgeKind {
    /// Returns the kind of forge that the environment points to, if any. Gitea's and Forgejo's jobs
    /// imitate GitHub's variables, so they are looked for first.
    pub(super) fn from_env(env: &Env) -> Option<Self> {
        let has = |names: &[&str]| names.iter().any(|name| env.setting(name).is_some());
        let has_gitea_path = env
            .setting("GITHUB_API_URL")
            .is_some_and(|url| url.trim_end_matches('/').ends_with("/api/v1"));
        if is_gitea_job(env) || has(&["GITEA_API_URL", "FORGEJO_API_URL"]) || has_gitea_path {
            Some(Self::Gitea)
        } else if has(&["GITHUB_API_URL", "GITHUB_REPOSITORY"]) {
            Some(Self::GitHub)
        } else if has(&["CI_API_V4_URL", "CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"]) {
            Some(Self::GitLab)
        } else {
            None
        }
    }

    /// Returns the variables to read for this kind of forge. Gitea reads GitHub's too, but only
    /// where they are known to be meant for it, so that GitHub's token never goes to Gitea.
    fn variables(self, env: &Env) -> Variables {
        let has_gitea_url =
            ["GITEA_API_URL", "FORGEJO_API_URL"].iter().any(|name| env.setting(name).is_some());
        let imitates_github =
            is_gitea_job(env) || (!has_gitea_url && Self::from_env(env) == Some(Self::Gitea));
        match self {
            Self::GitHub => Variables {
                address: &["GITHUB_API_URL"],
                project: &["GITHUB_REPOSITORY"],
                token: &["GITHUB_TOKEN", "GH_TOKEN"],
            },
            // A fork's pipeline runs in the fork, and the request is in the other project.
            Self::GitLab => Variables {
                address: &["CI_API_V4_URL"],
                project: &["CI_MERGE_REQUEST_PROJECT_ID", "CI_PROJECT_ID"],
                token: &["GITLAB_TOKEN"],
            },
            Self::Gitea if imitates_github => Variables {
                address: &["GITEA_API_URL", "FORGEJO_API_URL", "GITHUB_API_URL"],
                project: &["GITEA_REPOSITORY", "FORGEJO_REPOSITORY", "GITHUB_REPOSITORY"],
                token: &["GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN"],
            },
            Self::Gitea => Variables {
                address: &["GITEA_API_URL", "FORGEJO_API_URL"],
                project: &["GITEA_REPOSITORY", "FORGEJO_REPOSITORY"],
                token: &["GITEA_TOKEN", "FORGEJO_TOKEN"],
            },
        }
    }
}

/// Returns true if we run in a job of Gitea Actions or Forgejo Actions.
fn is_gitea_job(env: &Env) -> bool {
    ["GITEA_ACTIONS", "FORGEJO_ACTIONS"].iter().any(|name| env.setting(name) == Some("true"))
}

/// Returns the client for pull request `number`, and the name of the remote that has its commits.
/// `remotes` must have the likeliest one first.
pub fn locate(
    env: &Env,
    remotes: &[Remote],
    number: u64,
) -> anyhow::Result<(Box<dyn Forge>, String)> {
    let (kind, access) = access(env, remotes)?;
    let is_projects = |remote: &&Remote| {
        split_remote(&remote.url).is_some_and(|(_, path)| path.ends_with(&access.project))
    };
    let remote = remotes.iter().find(is_projects).or(remotes.first());
    let remote = remote.map_or("origin", |remote| &remote.name).to_owned();

    let project = access.project.clone();
    // A forge may be served below a path, which is then part of the remote.
    let forge: Box<dyn Forge> = match (kind, &Vec::from_iter(project.split('/'))[..]) {
        (ForgeKind::GitLab, _) => Box::new(GitLab::new(access, number)),
        (ForgeKind::GitHub, [owner, name]) => Box::new(GitHub::new(access, owner, name, number)),
        (ForgeKind::Gitea, [.., owner, name]) => Box::new(Gitea::new(access, owner, name, number)),
        _ => bail!("`{project}` is not OWNER/REPOSITORY. Set {}.", kind.variables(env).project[0]),
    };
    Ok((forge, remote))
}

/// Works out the kind of forge, its API, the project and the token. The environment comes first,
/// and the first remote fills in what it leaves out. Fails if the API is unknown, or unsafe for a
/// token.
fn access(env: &Env, remotes: &[Remote]) -> anyhow::Result<(ForgeKind, ForgeAccess)> {
    let (host, path) = remotes.first().and_then(|remote| split_remote(&remote.url)).unzip();
    let public = PUBLIC_FORGES.iter().find(|(known, ..)| Some(*known) == host.as_deref());
    let kind = match ForgeKind::from_env(env).or(public.map(|(_, kind, _)| *kind)) {
        Some(kind) => kind,
        None if remotes.is_empty() => {
            bail!("This repository has no remote. Add the one that the pull request is on.")
        }
        None => bail!(
            "The remote `{}` is not on a public forge that brainstorm knows. Set GITHUB_API_URL, \
             CI_API_V4_URL or GITEA_API_URL to your forge's API.",
            remotes[0].name
        ),
    };
    let variables = kind.variables(env);
    let first_set =
        |names: &[&'static str]| names.iter().find_map(|name| Some((*name, env.setting(name)?)));

    // Without a variable, GitHub and GitLab mean their public sites. Gitea has several, so only the
    // remote can say which.
    let is_usual = |(_, public_kind, _): &&(&str, ForgeKind, &str)| *public_kind == kind;
    let usual = match kind {
        ForgeKind::GitHub | ForgeKind::GitLab => PUBLIC_FORGES.iter().find(is_usual),
        ForgeKind::Gitea => public.filter(is_usual).filter(|_| !is_gitea_job(env)),
    };
    let (variable, address) = first_set(variables.address)
        .or(usual.map(|(.., address)| (variables.address[0], *address)))
        .with_context(|| format!("Set {} to your forge's API.", variables.address[0]))?;
    let root = Url::parse(address).with_context(|| format!("{variable} is not a URL"))?;
    // A runner on a private network often reaches Gitea by http, and sends the token that way itself.
    if !(is_gitea_job(env) && root.scheme() == "http") {
        web::ensure_secure(&root).with_context(|| format!("Check {variable}"))?;
    }

    let project = first_set(variables.project).map(|(_, project)| project.to_owned()).or(path);
    let project = project.with_context(|| {
        format!("No remote names the repository. Set {}.", variables.project.join(" or "))
    })?;
    let token = variables.token.iter().find_map(|name| Some((*name, env.key(name).ok()?)));
    let (token_variable, token) = token.unzip();
    let token_variable = token_variable.unwrap_or(variables.token[0]);
    Ok((kind, ForgeAccess { root, project, token, token_variable }))
}

/// Splits a remote such as `https://host/path.git` or `git@host:path.git` into its host, in lower
/// case, and its path without `.git`. None if it has no host.
pub fn split_remote(remote: &str) -> Option<(String, String)> {
    let spelled = if remote.contains("://") {
        remote.to_owned()
    } else {
        format!("ssh://{}", remote.replacen(':', "/", 1))
    };
    let url = Url::parse(&spelled).ok()?;
    let path = url.path().trim_matches('/').trim_end_matches(".git");
    Some((url.host_str()?.to_lowercase(), path.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the API's address and the token's variable, for `settings` of `NAME=VALUE` words.
    fn found(settings: &str, remote: &str) -> anyhow::Result<String> {
        let pairs = settings.split_whitespace().filter_map(|pair| pair.split_once('='));
        let env = Env::from_iter(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let remotes = [Remote { name: "origin".into(), url: remote.into() }];
        let (_, access) = access(&env, &remotes)?;
        let token = if access.token.is_some() { access.token_variable } else { "none" };
        Ok(format!("{} {token}", locate(&env, &remotes, 7)?.0.address()))
    }

    #[test]
    fn each_forge_is_found_and_gets_only_its_own_token() {
        let elsewhere = "git@forge.test:a/b.git";
        for (settings, remote, expected) in [
            ("GH_TOKEN=t", "git@github.com:a/b.git", "https://api.github.com/repos/a/b GH_TOKEN"),
            ("", "https://gitlab.com/a/b/c", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc none"),
            (
                "GITHUB_TOKEN=t",
                "https://codeberg.org/a/b",
                "https://codeberg.org/api/v1/repos/a/b none",
            ),
            (
                "CI_API_V4_URL=https://lab.test/api/v4 CI_PROJECT_ID=2 CI_MERGE_REQUEST_PROJECT_ID=1",
                elsewhere,
                "https://lab.test/api/v4/projects/1 none",
            ),
            (
                "GITEA_ACTIONS=true GITHUB_API_URL=http://tea:3000/api/v1 GITHUB_REPOSITORY=c/d GITHUB_TOKEN=t",
                elsewhere,
                "http://tea:3000/api/v1/repos/c/d GITHUB_TOKEN",
            ),
            (
                "FORGEJO_ACTIONS=true FORGEJO_API_URL=https://jo.test/api/v1 FORGEJO_TOKEN=t",
                elsewhere,
                "https://jo.test/api/v1/repos/a/b FORGEJO_TOKEN",
            ),
            (
                "GITEA_API_URL=https://tea.test/git/api/v1 GITHUB_TOKEN=t",
                "https://tea.test/git/a/b.git",
                "https://tea.test/git/api/v1/repos/a/b none",
            ),
        ] {
            assert_eq!(found(settings, remote).unwrap(), expected);
        }
        for (settings, expected) in [
            ("GITHUB_TOKEN=t", "Set GITHUB_API_URL"),
            ("GITEA_API_URL=http://tea.test/api/v1", "not encrypted"),
            ("GITEA_ACTIONS=true", "Set GITEA_API_URL"),
        ] {
            let error = format!("{:#}", found(settings, elsewhere).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }
}
