//! Pull requests on GitHub, and merge requests on GitLab. Only the terminal comes here.

mod api;
mod github;
mod gitlab;
mod inert;
mod post;
mod state;
mod writing;

use anyhow::{Context, bail, ensure};
use brainstorm_core::flow::review::{Dismissal, Earlier};
use url::Url;

use self::api::Api;
pub use self::writing::annotations;
use crate::config::Env;
use crate::secret::Key;

/// It signs the state in a summary. Only the job knows it.
const SECRET_VARIABLE: &str = "BRAINSTORM_STATE_SECRET";
const SHORTEST_SECRET: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    GitHub,
    GitLab,
}

/// One pull request.
pub struct Forge {
    kind: Kind,
    api: Api,
    number: u64,
    secret: Option<Key>,
}

pub struct PullRequest {
    pub title: String,
    pub description: String,
    /// The tip of the branch that it would be merged into.
    pub base: String,
    pub head: String,
    /// Where it left that branch. Only GitLab says.
    fork_point: String,
}

struct Comment {
    id: String,
    /// The comment that starts its thread, for a reply.
    parent: Option<String>,
    author: String,
    /// What the forge looks up the author's rights by.
    author_key: String,
    is_by_bot: bool,
    is_inline: bool,
    body: String,
}

/// What has been said on a pull request so far.
pub struct Discussion {
    comments: Vec<Comment>,
    /// None for a job's token, which is nobody's.
    account: Option<String>,
}

/// A comment for one line of the diff.
struct Inline {
    finding: String,
    path: String,
    old_path: String,
    /// An added line has only a new number, and a removed one only an old.
    new_line: Option<u32>,
    old_line: Option<u32>,
    body: String,
}

impl Forge {
    /// A token goes only to the address that the job names, or to the public forge that it is for.
    pub fn find(env: &Env, remote: Option<&str>, number: u64) -> anyhow::Result<Self> {
        let (host, path) = remote.and_then(split_remote).unzip();
        let has = |names: [&str; 2]| names.iter().any(|name| env.setting(name).is_some());
        let kind = match host.as_deref() {
            _ if has(["GITHUB_API_URL", "GITHUB_REPOSITORY"]) => Kind::GitHub,
            _ if has(["CI_API_V4_URL", "CI_PROJECT_ID"]) => Kind::GitLab,
            Some("github.com") => Kind::GitHub,
            Some("gitlab.com") => Kind::GitLab,
            None if remote.is_none() => {
                bail!("This repository has no remote. Add the one that the pull request is on.")
            }
            _ => bail!(
                "The remote is on neither github.com nor gitlab.com. Set GITHUB_API_URL, or CI_API_V4_URL, to your forge's API."
            ),
        };
        let (url, public, project, tokens) = match kind {
            Kind::GitHub => (
                "GITHUB_API_URL",
                "https://api.github.com",
                "GITHUB_REPOSITORY",
                &["GITHUB_TOKEN", "GH_TOKEN"][..],
            ),
            Kind::GitLab => (
                "CI_API_V4_URL",
                "https://gitlab.com/api/v4",
                "CI_PROJECT_ID",
                &["GITLAB_TOKEN"][..],
            ),
        };
        let named = env.setting(project).map(String::from).or(path);
        let named =
            named.with_context(|| format!("The repository has no remote. Set {project}."))?;
        let root = Url::parse(env.setting(url).unwrap_or(public))
            .with_context(|| format!("{url} is no URL"))?;
        let token = tokens.iter().find_map(|name| env.key(name).ok());
        let secret = env.key(SECRET_VARIABLE).ok();
        ensure!(
            secret.as_ref().is_none_or(|it| it.expose().len() >= SHORTEST_SECRET),
            "{SECRET_VARIABLE} must be at least {SHORTEST_SECRET} characters. Make one with `openssl rand -hex 32`."
        );
        let api = Api::new(kind, root, &named, token, tokens[0])
            .with_context(|| format!("Check {url} and {project}"))?;
        Ok(Self { kind, api, number, secret })
    }

    pub async fn pull_request(&self) -> anyhow::Result<PullRequest> {
        let found = match self.kind {
            Kind::GitHub => github::pull_request(self).await,
            Kind::GitLab => gitlab::pull_request(self).await,
        };
        let found = found.with_context(|| format!("Can't read pull request {}", self.number))?;
        let is_id =
            |id: &String| id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        ensure!(
            is_id(&found.base) && is_id(&found.head),
            "The forge names no commits for pull request {}.",
            self.number
        );
        Ok(found)
    }

    /// What gets its commits into a clone that lacks them.
    pub fn fetch_command(&self, request: &PullRequest) -> String {
        let kind = if self.kind == Kind::GitHub { "pull" } else { "merge-requests" };
        format!("git fetch origin {} refs/{kind}/{}/head", request.base, self.number)
    }

    pub async fn discussion(&self) -> anyhow::Result<Discussion> {
        let (comments, name) = match self.kind {
            Kind::GitHub => (github::comments(self).await?, "login"),
            Kind::GitLab => (gitlab::comments(self).await?, "username"),
        };
        let account =
            self.api.account().await.ok().and_then(|it| Some(it[name].as_str()?.to_owned()));
        Ok(Discussion { comments, account })
    }

    /// The last review, if its state is signed with the job's secret. Otherwise why there is none.
    pub fn earlier(&self, discussion: &Discussion) -> Result<Option<Earlier>, String> {
        let summaries = || discussion.comments.iter().filter(|it| writing::is_summary(&it.body));
        if summaries().next().is_none() {
            return Ok(None);
        }
        let everything = "All of the change was reviewed, since";
        let secret = self.secret.as_ref().ok_or(format!(
            "{everything} {SECRET_VARIABLE} is not set. With it, only what is new is reviewed"
        ))?;
        // A copy of an older summary is signed too, so ours come first.
        let mut candidates: Vec<_> = summaries().collect();
        candidates.sort_by_key(|it| discussion.is_ours(it));
        let opened =
            candidates.iter().rev().find_map(|it| state::open(&it.body, secret, &self.scope()));
        opened.map(Some).ok_or(format!(
            "{everything} the last summary holds no state that is signed with this job's secret"
        ))
    }

    /// The replies that dismiss a finding, from people who may write. `notes` gets those that don't count.
    pub async fn dismissals(
        &self,
        discussion: &Discussion,
        notes: &mut Vec<String>,
    ) -> Vec<Dismissal> {
        let mut dismissals = Vec::new();
        let mut rights = std::collections::HashMap::new();
        for comment in discussion.comments.iter().filter(|it| !it.is_by_bot) {
            let parent = discussion
                .comments
                .iter()
                .find(|it| it.is_inline && Some(&it.id) == comment.parent.as_ref());
            let about = parent
                .filter(|it| discussion.is_ours(it))
                .and_then(|it| writing::finding_in(&it.body));
            let named = writing::dismissals_in(&comment.body, about);
            if named.is_empty() {
                continue;
            }
            if !rights.contains_key(&comment.author_key) {
                let may_write = match self.kind {
                    Kind::GitHub => github::may_write(self, &comment.author_key).await,
                    Kind::GitLab => gitlab::may_write(self, &comment.author_key).await,
                };
                rights.insert(&comment.author_key, may_write.unwrap_or(false));
            }
            for dismissal in named {
                if rights[&comment.author_key] {
                    dismissals.push(Dismissal { by: Some(comment.author.clone()), ..dismissal });
                } else {
                    notes.push(format!(
                        "The dismissal of {} by {} does not count: no write access could be confirmed",
                        dismissal.id, comment.author
                    ));
                }
            }
        }
        dismissals
    }

    /// What a signature is for, so that it can't be carried to another pull request.
    fn scope(&self) -> String {
        format!("{} {}", self.api.project_url(), self.number)
    }
}

impl Discussion {
    fn is_ours(&self, comment: &Comment) -> bool {
        self.account.as_ref().map_or(comment.is_by_bot, |account| *account == comment.author)
    }
}

/// The host and the path of `https://host/path.git` or `git@host:path.git`.
fn split_remote(remote: &str) -> Option<(String, String)> {
    let spelled = if remote.contains("://") {
        remote.to_owned()
    } else {
        format!("ssh://{}", remote.replacen(':', "/", 1))
    };
    let url = Url::parse(&spelled).ok()?;
    Some((
        url.host_str()?.to_lowercase(),
        url.path().trim_matches('/').trim_end_matches(".git").to_owned(),
    ))
}
