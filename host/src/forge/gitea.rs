//! Implements [`Forge`] with Gitea's REST API, which Forgejo serves too.

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::api::{Api, Dialect, ForgeAccess, line_number, text};
use super::{
    Comment, CommentLine, CommitStatus, Forge, ForgeError, ForgeUser, LineComment, LinkedIssue,
    PullRequest, Result, Thread, github,
};

const DIALECT: Dialect = Dialect {
    token_header: "authorization",
    token_prefix: "token ",
    page_size_name: "limit",
    page_size: 50,
};
/// The statuses with which Gitea answers if its version lacks a route.
const NO_SUCH_ROUTE: &[u16] = &[404, 405];

/// One pull request on Gitea or Forgejo.
pub struct Gitea {
    api: Api,
    number: String,
}

impl Gitea {
    pub fn new(access: ForgeAccess, owner: &str, name: &str, number: u64) -> Self {
        Self { api: Api::new(access, DIALECT, &["repos", owner, name]), number: number.to_string() }
    }

    /// Posts line `comments` on `commit`, as one review that neither approves nor rejects.
    async fn post_review(&self, commit: &str, comments: Vec<Value>) -> Result<()> {
        let review = json!({"commit_id": commit, "event": "COMMENT", "comments": comments});
        self.api.add(&["pulls", &self.number, "reviews"], review).await
    }

    /// Fetches the line comments of one review. Gitea has no threads, and a reply joins the review
    /// that it answers. So the comments on one line count as a thread, with the id of the first.
    async fn comments_of(&self, review: &Value) -> Result<Vec<Comment>> {
        let path = ["pulls", &self.number, "reviews", &text(&review["id"]), "comments"];
        let mut listed = self.api.list_unpaged(&path).await?;
        listed.sort_by_key(|comment| comment["id"].as_u64());
        let mut threads: Vec<Thread> = Vec::new();
        let mut comments = Vec::new();
        for found in &listed {
            let line = CommentLine {
                path: text(&found["path"]),
                old: line_number(&found["original_position"]),
                new: line_number(&found["position"]),
            };
            if threads.iter().all(|thread| thread.line != line) {
                let commit = text(&review["commit_id"]);
                threads.push(Thread { id: text(&found["id"]), line: line.clone(), commit });
            }
            let thread = threads.iter().find(|thread| thread.line == line).cloned();
            comments.push(Comment { thread, ..github::comment(found) });
        }
        Ok(comments)
    }

    /// Works out whether `user` has write access from the list of assignees, for a token that may
    /// not ask directly. Only an administrator may ask for another user's rights, but anyone may
    /// list who can be assigned.
    ///
    /// That list also has the members of teams that may only read. If there is such a team, this
    /// fails for a user who is listed.
    async fn may_write_by_assignees(&self, user: &ForgeUser) -> Result<bool> {
        let assignees = self.api.list_unpaged(&["assignees"]).await?;
        if assignees.iter().all(|assignee| assignee["login"] != user.name) {
            return Ok(false);
        }
        let teams = match self.api.list_unpaged(&["teams"]).await {
            // The repository doesn't belong to an organization.
            Err(failure) if failure.has_status(NO_SUCH_ROUTE) => Vec::new(),
            teams => teams?,
        };
        let writes_code = |team: &Value| {
            ["write", "admin", "owner"].contains(&&*text(&team["units_map"]["repo.code"]))
        };
        if teams.iter().all(writes_code) {
            return Ok(true);
        }
        Err(ForgeError::Impossible(
            "a team here may only read, and Gitea tells its members from writers only to an \
             administrator. Use the token of an administrator of this repository"
                .into(),
        ))
    }
}

#[async_trait]
impl Forge for Gitea {
    fn address(&self) -> &Url {
        &self.api.project
    }

    fn head_ref(&self) -> String {
        format!("refs/pull/{}/head", self.number)
    }

    fn suggestion_tag(&self) -> Option<&'static str> {
        None
    }

    async fn pull_request(&self) -> Result<PullRequest> {
        Ok(github::pull_request(&self.api.get(&["pulls", &self.number]).await?))
    }

    async fn issue(&self, number: u64) -> Result<Option<LinkedIssue>> {
        let found = self.api.get_if_there(&["issues", &number.to_string()]).await?;
        Ok(found.as_ref().map(github::issue))
    }

    /// Returns the name of the token's user. A refusal means that it is a job's token, and gives
    /// None.
    async fn account(&self) -> Result<Option<String>> {
        match self.api.user().await {
            // A user's token without `read:user` could post, but never find its comments again.
            Err(ForgeError::Refused { status, message }) if message.contains("read:user") => {
                Err(ForgeError::Refused { status, message })
            }
            Err(failure) if failure.is_final() => Ok(None),
            found => Ok(found?["login"].as_str().map(String::from)),
        }
    }

    /// Fetches the general comments, and the line comments of each review that has been submitted.
    async fn comments(&self) -> Result<Vec<Comment>> {
        let general = self.api.list_unpaged(&["issues", &self.number, "comments"]).await?;
        let mut comments = Vec::from_iter(general.iter().map(github::comment));
        for review in self.api.list(&["pulls", &self.number, "reviews"]).await? {
            if review["state"] != "PENDING" && review["comments_count"] != 0 {
                comments.extend(self.comments_of(&review).await?);
            }
        }
        Ok(comments)
    }

    /// Asks for the user's permission. If the token may not ask, the list of assignees decides.
    async fn may_write(&self, user: &ForgeUser) -> Result<bool> {
        match self.api.get_if_there(&["collaborators", &user.name, "permission"]).await {
            Err(failure) if failure.has_status(&[403]) => self.may_write_by_assignees(user).await,
            found => Ok(found?.is_some_and(|rights| {
                ["owner", "admin", "write"].contains(&&*text(&rights["permission"]))
            })),
        }
    }

    async fn comment(&self, body: &str) -> Result<()> {
        self.api.add(&["issues", &self.number, "comments"], json!({"body": body})).await
    }

    async fn comment_on_line(&self, request: &PullRequest, comment: &LineComment) -> Result<()> {
        self.comment_on_lines(request, std::slice::from_ref(comment)).await
    }

    /// Posts the comments in as few reviews as possible. Two comments on one line go into separate
    /// reviews, or their replies could not be told apart.
    async fn comment_on_lines(&self, request: &PullRequest, all: &[LineComment]) -> Result<()> {
        let mut reviews: Vec<Vec<&LineComment>> = Vec::new();
        for comment in all {
            let has_room = |review: &&mut Vec<&LineComment>| {
                review.iter().all(|other| other.line != comment.line)
            };
            match reviews.iter_mut().find(has_room) {
                Some(review) => review.push(comment),
                None => reviews.push(vec![comment]),
            }
        }
        for review in reviews {
            let comments = review
                .iter()
                .map(|comment| line_comment_json(&comment.line, &comment.body))
                .collect();
            self.post_review(&request.head, comments).await?;
        }
        Ok(())
    }

    /// Replies in a thread. A version that has no route for replies gets a new review on the same
    /// line.
    async fn reply(&self, thread: &Thread, body: &str) -> Result<()> {
        let path = ["pulls", &self.number, "comments", &thread.id, "replies"];
        match self.api.add(&path, json!({"body": body})).await {
            Err(failure) if failure.has_status(NO_SUCH_ROUTE) => {
                self.post_review(&thread.commit, vec![line_comment_json(&thread.line, body)]).await
            }
            replied => replied,
        }
    }

    async fn edit(&self, comment: &Comment, body: &str) -> Result<()> {
        let path = ["issues", "comments", &comment.id.to_string()];
        self.api.set(Method::PATCH, &path, json!({"body": body})).await
    }

    async fn delete(&self, comment: &Comment) -> Result<()> {
        self.api.delete(&["issues", "comments", &comment.id.to_string()]).await
    }

    /// Resolves or reopens a thread. On a version that has no route for that, it does nothing.
    async fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Result<()> {
        let action = if is_resolved { "resolve" } else { "unresolve" };
        let path = ["pulls", "comments", &thread.id, action];
        match self.api.set(Method::POST, &path, json!({})).await {
            Err(failure) if failure.has_status(NO_SUCH_ROUTE) => Ok(()),
            resolved => resolved,
        }
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        self.api.set(Method::POST, &["statuses", commit], github::status_body(status)).await
    }
}

/// Returns the JSON for a review's comment on `line`. A removed line is given by its old number.
fn line_comment_json(line: &CommentLine, body: &str) -> Value {
    match line.new {
        Some(number) => json!({"path": line.path, "body": body, "new_position": number}),
        None => json!({"path": line.path, "body": body, "old_position": line.old}),
    }
}
