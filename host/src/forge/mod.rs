//! Pull requests on GitHub, GitLab and Gitea, behind one trait.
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

pub use self::failure::{Failure, Result};
pub use self::job::{Job, Trigger};
pub use self::locate::{Kind, locate, split_remote};

/// The name of our commit status, which teams require for a merge.
const STATUS_NAME: &str = "brainstorm";

/// One pull request on a forge.
///
/// A method that reads, or that can safely be repeated, retries by itself. One that adds a comment
/// fails with [`Failure::MayHaveArrived`] instead, so that the caller looks before it sends again.
#[async_trait]
pub trait Forge: Send + Sync {
    /// The API's address of the repository, as it was configured.
    fn address(&self) -> &url::Url;

    /// The ref under which the forge serves the request's newest commit.
    fn head_ref(&self) -> String;

    /// The tag of a code fence that the forge offers to commit, if it has such fences.
    fn suggestion_tag(&self) -> Option<&'static str>;

    async fn pull_request(&self) -> Result<PullRequest>;

    /// None if this repository has no such issue, or if fewer people may see it than the request.
    async fn issue(&self, number: u64) -> Result<Option<Issue>>;

    /// The name under which our comments appear. None for a job's token, which belongs to no user.
    async fn account(&self) -> Result<Option<String>>;

    /// Every comment, on lines or not, in any order.
    async fn comments(&self) -> Result<Vec<Comment>>;

    async fn may_write(&self, user: &User) -> Result<bool>;

    /// Adds a comment to the request as a whole.
    async fn comment(&self, body: &str) -> Result<()>;

    async fn comment_on_line(&self, request: &PullRequest, comment: &LineComment) -> Result<()>;

    /// A forge that can post these with one notification does so.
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

    async fn set_status(&self, commit: &str, status: &Status) -> Result<()>;
}

#[derive(Clone, Default)]
pub struct PullRequest {
    pub title: String,
    pub description: String,
    pub author: User,
    /// The address of its page.
    pub url: String,
    /// The name of the branch that it would be merged into.
    pub target: String,
    /// The tip of that branch.
    pub base: String,
    pub head: String,
    pub is_from_fork: bool,
    /// Where it left the target branch. Only GitLab needs this.
    fork_point: String,
}

pub struct Issue {
    /// The address of its page, which shows if it has been moved to another repository.
    pub url: String,
    pub title: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    pub name: String,
    /// GitLab looks up a user's rights by this.
    id: String,
    /// Its name or its profile says that it is no person. That proves no rights.
    pub is_bot: bool,
    /// The forge vouches that it is a job's token, or an app that was installed here.
    pub is_job: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    /// GitHub numbers comments on lines apart from the others, so two comments may share this.
    pub id: u64,
    pub author: User,
    pub body: String,
    pub created_at: Timestamp,
    /// Where a browser shows it, if the forge says.
    pub url: String,
    /// None for a comment on the request as a whole.
    pub thread: Option<Thread>,
}

/// A conversation about one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    id: String,
    pub line: Line,
    /// The commit that the line belongs to. Only Gitea needs this.
    commit: String,
}

/// A line of the diff. An added line has only a new number, and a removed one only an old.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line {
    pub path: String,
    pub old: Option<u32>,
    pub new: Option<u32>,
}

pub struct LineComment {
    pub line: Line,
    /// The file's path before a rename.
    pub old_path: String,
    pub body: String,
}

pub struct Status {
    pub state: StatusState,
    /// GitHub takes at most 140 characters.
    pub description: String,
    /// The page that the status links to.
    pub url: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatusState {
    Pending,
    Success,
    Failure,
    Error,
}
