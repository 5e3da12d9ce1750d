//! Reads and writes pull requests on GitHub, GitLab and Gitea, behind the [`Forge`] trait.
//!
//! This module carries text to and from a forge. It must not know what the text says, or what a
//! review is.

mod api;
mod failure;
mod gitea;
mod github;
mod gitlab;
mod job;
mod locate;

use async_trait::async_trait;
use jiff::Timestamp;

pub use self::failure::{ForgeError, Result};
pub use self::job::{CiJob, Trigger};
pub use self::locate::{ForgeKind, locate, split_remote};

/// The name of our commit status, which teams require for a merge.
const STATUS_NAME: &str = "brainstorm";

/// One pull request on a forge.
///
/// A method that reads, or that can safely be repeated, retries by itself. One that adds a comment
/// fails with [`ForgeError::MayHaveArrived`] instead, so that the caller looks before it posts
/// again.
#[async_trait]
pub trait Forge: Send + Sync {
    /// Returns the repository's URL in the API, as it was configured.
    fn address(&self) -> &url::Url;

    /// Returns the git ref under which the forge serves the pull request's newest commit.
    fn head_ref(&self) -> String;

    /// Returns the tag of the code fence that the forge offers to commit. None if it has no such
    /// fence.
    fn suggestion_tag(&self) -> Option<&'static str>;

    async fn pull_request(&self) -> Result<PullRequest>;

    /// Fetches an issue of this repository. None if there is no such issue, or if fewer people may
    /// see it than the pull request.
    async fn issue(&self, number: u64) -> Result<Option<LinkedIssue>>;

    /// Returns the name under which our comments appear. None for a job's token, which belongs to
    /// no user.
    async fn account(&self) -> Result<Option<String>>;

    /// Fetches every comment, on lines or not, in any order.
    async fn comments(&self) -> Result<Vec<Comment>>;

    /// Returns whether `user` has write access to the repository.
    async fn may_write(&self, user: &ForgeUser) -> Result<bool>;

    /// Adds a comment to the pull request as a whole.
    async fn comment(&self, body: &str) -> Result<()>;

    /// Starts a thread on one line of the diff.
    async fn comment_on_line(&self, request: &PullRequest, comment: &LineComment) -> Result<()>;

    /// Starts several threads. A forge that can post them with one notification overrides this.
    async fn comment_on_lines(&self, request: &PullRequest, all: &[LineComment]) -> Result<()> {
        for comment in all {
            self.comment_on_line(request, comment).await?;
        }
        Ok(())
    }

    async fn reply(&self, thread: &Thread, body: &str) -> Result<()>;

    async fn edit(&self, comment: &Comment, body: &str) -> Result<()>;

    async fn delete(&self, comment: &Comment) -> Result<()>;

    /// Resolves or reopens a thread. It does nothing on a forge whose API can't.
    async fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Result<()>;

    /// Sets our status on `commit`, in place of any earlier one.
    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()>;
}

/// A pull request, as it was when it was fetched.
#[derive(Clone, Default)]
pub struct PullRequest {
    pub title: String,
    pub description: String,
    pub author: ForgeUser,
    /// The URL of its page.
    pub url: String,
    /// The name of the branch that it would be merged into.
    pub target: String,
    /// The tip of that branch.
    pub base: String,
    /// Its newest commit.
    pub head: String,
    pub is_from_fork: bool,
    /// The commit where it left the target branch. Only GitLab needs this.
    fork_point: String,
}

pub struct LinkedIssue {
    /// The URL of its page, which shows whether it has been moved to another repository.
    pub url: String,
    pub title: String,
    pub text: String,
}

/// The author of a pull request or a comment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForgeUser {
    pub name: String,
    /// The id by which GitLab looks up a user's rights. It is empty on other forges.
    id: String,
    /// True if the name or the profile says that this is no person. That proves no rights.
    pub is_bot: bool,
    /// True if the forge vouches that this is a job's token, or an app that was installed here.
    pub is_job: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    /// GitHub numbers comments on lines apart from the others, so two comments may share an id.
    pub id: u64,
    pub author: ForgeUser,
    pub body: String,
    pub created_at: Timestamp,
    /// The URL at which a browser shows the comment. It is empty if the forge gives none.
    pub url: String,
    /// None for a comment on the pull request as a whole.
    pub thread: Option<Thread>,
}

/// A conversation about one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    /// The id of its first comment, or of its discussion on GitLab.
    id: String,
    pub line: CommentLine,
    /// The commit that the line belongs to. Only Gitea needs this.
    commit: String,
}

/// A line of the diff. An added line has only a new number, and a removed one only an old.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CommentLine {
    pub path: String,
    pub old: Option<u32>,
    pub new: Option<u32>,
}

/// A new comment that starts a thread on a line.
pub struct LineComment {
    pub line: CommentLine,
    /// The file's path before a rename.
    pub old_path: String,
    pub body: String,
}

/// A commit status, which a forge shows as a check on the pull request.
pub struct CommitStatus {
    pub state: StatusState,
    /// GitHub takes at most 140 characters.
    pub description: String,
    /// The page that the status links to.
    pub url: String,
}

/// The state of a commit status. `Failure` means that the check found a problem, and `Error` that
/// it could not be completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusState {
    Pending,
    Success,
    Failure,
    Error,
}
