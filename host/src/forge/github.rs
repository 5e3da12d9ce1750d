//! Implements [`Forge`] with GitHub's REST API, and with its GraphQL API for resolving threads.

use std::collections::HashMap;

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::api::{Api, Dialect, ForgeAccess, line_number, text, time};
use super::{
    Comment, CommentLine, CommitStatus, Forge, ForgeError, ForgeUser, LineComment, LinkedIssue,
    PullRequest, Result, STATUS_NAME, StatusState, Thread,
};

const DIALECT: Dialect = Dialect {
    token_header: "authorization",
    token_prefix: "Bearer ",
    page_size_name: "per_page",
    page_size: 100,
};

const THREADS_QUERY: &str =
    "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved comments(first: 1) { nodes { databaseId } } }
    }
  } }
}";
const MOST_THREAD_PAGES: usize = 50;

/// One pull request on GitHub or GitHub Enterprise.
pub struct GitHub {
    api: Api,
    owner: String,
    name: String,
    number: u64,
}

impl GitHub {
    pub fn new(access: ForgeAccess, owner: &str, name: &str, number: u64) -> Self {
        let api = Api::new(access, DIALECT, &["repos", owner, name]);
        Self { api, owner: owner.to_owned(), name: name.to_owned(), number }
    }

    fn number(&self) -> String {
        self.number.to_string()
    }

    /// Returns the URL of the GraphQL API. On GitHub Enterprise, `/api/graphql` is beside
    /// `/api/v3`.
    fn graphql_url(&self) -> Url {
        let mut url = self.api.root().clone();
        let path = url.path().trim_end_matches('/').trim_end_matches("/v3");
        url.set_path(&format!("{path}/graphql"));
        url
    }

    /// Sends a GraphQL query, and returns its `data`. GraphQL reports an error in a response with
    /// the status 200, so the body is checked for one.
    async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let mut answer = self.api.query(self.graphql_url(), request).await?;
        let error = &answer["errors"][0];
        let is_temporary =
            ["RATE_LIMITED", "SERVICE_UNAVAILABLE", "INTERNAL"].contains(&&*text(&error["type"]));
        match error["message"].as_str() {
            Some(message) if is_temporary => {
                Err(ForgeError::Unavailable(format!("the forge answered: {message}")))
            }
            Some(message) => Err(ForgeError::Impossible(format!(
                "the forge answered: {message}. The token needs `contents: write` for this"
            ))),
            None => Ok(answer["data"].take()),
        }
    }

    /// Finds GraphQL's node for `thread`, which has an id of its own, by the thread's first
    /// comment. None if there is no such node.
    async fn thread_node(&self, thread: &Thread) -> Result<Option<Value>> {
        let mut after = Value::Null;
        for _ in 0..MOST_THREAD_PAGES {
            let variables = json!({"owner": self.owner, "name": self.name, "number": self.number, "after": after});
            let data = self.graphql(THREADS_QUERY, variables).await?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            let is_wanted =
                |node: &&Value| text(&node["comments"]["nodes"][0]["databaseId"]) == thread.id;
            let found = page["nodes"].as_array().into_iter().flatten().find(is_wanted);
            if found.is_some() || page["pageInfo"]["hasNextPage"] != true {
                return Ok(found.cloned());
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Ok(None)
    }
}

#[async_trait]
impl Forge for GitHub {
    fn address(&self) -> &Url {
        &self.api.project
    }

    fn head_ref(&self) -> String {
        format!("refs/pull/{}/head", self.number)
    }

    fn suggestion_tag(&self) -> Option<&'static str> {
        Some("suggestion")
    }

    async fn pull_request(&self) -> Result<PullRequest> {
        Ok(pull_request(&self.api.get(&["pulls", &self.number()]).await?))
    }

    async fn issue(&self, number: u64) -> Result<Option<LinkedIssue>> {
        Ok(self.api.get_if_there(&["issues", &number.to_string()]).await?.as_ref().map(issue))
    }

    /// Returns the name of the token's user. A refusal means that it is a job's token, and gives
    /// None.
    async fn account(&self) -> Result<Option<String>> {
        match self.api.user().await {
            Err(failure) if failure.is_final() => Ok(None),
            found => Ok(found?["login"].as_str().map(String::from)),
        }
    }

    async fn comments(&self) -> Result<Vec<Comment>> {
        let general = self.api.list(&["issues", &self.number(), "comments"]).await?;
        let on_lines = self.api.list(&["pulls", &self.number(), "comments"]).await?;
        let mut comments = Vec::from_iter(general.iter().map(comment));

        // A thread is known by the id of its first comment, which each reply names.
        let mut threads = HashMap::new();
        for listed in &on_lines {
            let first = listed.get("in_reply_to_id").filter(|id| id.is_number());
            let id = text(first.unwrap_or(&listed["id"]));
            let thread = threads.entry(id.clone()).or_insert_with(|| Thread {
                id,
                line: line(listed),
                commit: String::new(),
            });
            comments.push(Comment { thread: Some(thread.clone()), ..comment(listed) });
        }
        Ok(comments)
    }

    async fn may_write(&self, user: &ForgeUser) -> Result<bool> {
        let found = self.api.get_if_there(&["collaborators", &user.name, "permission"]).await?;
        Ok(found.is_some_and(|rights| {
            ["admin", "maintain", "write"].contains(&&*text(&rights["permission"]))
        }))
    }

    async fn comment(&self, body: &str) -> Result<()> {
        self.api.add(&["issues", &self.number(), "comments"], json!({"body": body})).await
    }

    async fn comment_on_line(&self, request: &PullRequest, comment: &LineComment) -> Result<()> {
        let mut body = line_comment_json(comment);
        body["commit_id"] = request.head.as_str().into();
        self.api.add(&["pulls", &self.number(), "comments"], body).await
    }

    /// Posts the comments as one review. That review never approves, since the commit status is the
    /// gate.
    async fn comment_on_lines(&self, request: &PullRequest, all: &[LineComment]) -> Result<()> {
        let review = json!({
            "commit_id": request.head,
            "event": "COMMENT",
            "body": "Findings of brainstorm's panel. Its summary comment has the verdict.",
            "comments": Value::from_iter(all.iter().map(line_comment_json)),
        });
        self.api.add(&["pulls", &self.number(), "reviews"], review).await
    }

    async fn reply(&self, thread: &Thread, body: &str) -> Result<()> {
        let path = ["pulls", &self.number(), "comments", &thread.id, "replies"];
        self.api.add(&path, json!({"body": body})).await
    }

    async fn edit(&self, comment: &Comment, body: &str) -> Result<()> {
        let path = [collection(comment), "comments", &comment.id.to_string()];
        self.api.set(Method::PATCH, &path, json!({"body": body})).await
    }

    async fn delete(&self, comment: &Comment) -> Result<()> {
        self.api.delete(&[collection(comment), "comments", &comment.id.to_string()]).await
    }

    /// Resolves or reopens a thread through GraphQL. It does nothing if the thread is gone, or is
    /// already in that state.
    async fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Result<()> {
        let node = self.thread_node(thread).await?;
        let Some(node) = node.filter(|node| node["isResolved"] != is_resolved) else {
            return Ok(());
        };
        let action = if is_resolved { "resolveReviewThread" } else { "unresolveReviewThread" };
        let mutation = format!(
            "mutation($id: ID!) {{ {action}(input: {{threadId: $id}}) {{ thread {{ id }} }} }}"
        );
        self.graphql(&mutation, json!({"id": node["id"]})).await.map(drop)
    }

    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        self.api.set(Method::POST, &["statuses", commit], status_body(status)).await
    }
}

/// Returns the route that holds `comment`: `pulls` for one on a line, and `issues` for any other.
fn collection(comment: &Comment) -> &'static str {
    if comment.thread.is_some() { "pulls" } else { "issues" }
}

/// Returns the JSON for a new comment on a line. A removed line is on the diff's left side.
fn line_comment_json(LineComment { line, body, .. }: &LineComment) -> Value {
    let side = if line.new.is_some() { "RIGHT" } else { "LEFT" };
    json!({"path": line.path, "line": line.new.or(line.old), "side": side, "body": body})
}

/// Parses the line that a listed comment is on. An outdated comment has only its original line.
fn line(listed: &Value) -> CommentLine {
    let number = line_number(&listed["line"]).or(line_number(&listed["original_line"]));
    let (old, new) = if listed["side"] == "LEFT" { (number, None) } else { (None, number) };
    CommentLine { path: text(&listed["path"]), old, new }
}

// Gitea has copied the shapes that the functions below read and write.

/// Parses a pull request, from GitHub or Gitea.
pub(super) fn pull_request(json: &Value) -> PullRequest {
    let repository = |side: &str| {
        let repository = &json[side]["repo"];
        (text(&repository["id"]), text(&repository["full_name"]))
    };
    PullRequest {
        title: text(&json["title"]),
        description: text(&json["body"]),
        author: user(&json["user"]),
        url: text(&json["html_url"]),
        target: text(&json["base"]["ref"]),
        base: text(&json["base"]["sha"]),
        head: text(&json["head"]["sha"]),
        is_from_fork: repository("head") != repository("base"),
        fork_point: String::new(),
    }
}

/// Parses an issue, from GitHub or Gitea.
pub(super) fn issue(json: &Value) -> LinkedIssue {
    LinkedIssue {
        url: text(&json["html_url"]),
        title: text(&json["title"]),
        text: text(&json["body"]),
    }
}

/// Parses a user, from GitHub or Gitea. A user that the forge marks as a bot counts as a job.
pub(super) fn user(json: &Value) -> ForgeUser {
    let name = text(&json["login"]);
    // Gitea gives the user behind a job's token the id -2.
    let is_job = json["id"] == -2 || json["type"] == "Bot" || name.ends_with("[bot]");
    ForgeUser { name, id: String::new(), is_bot: is_job, is_job }
}

/// Parses a comment from GitHub or Gitea, without its thread.
pub(super) fn comment(listed: &Value) -> Comment {
    Comment {
        id: listed["id"].as_u64().unwrap_or_default(),
        author: user(&listed["user"]),
        body: text(&listed["body"]),
        created_at: time(&listed["created_at"]),
        url: text(&listed["html_url"]),
        thread: None,
    }
}

/// Returns the JSON that sets our commit status, on GitHub or Gitea.
pub(super) fn status_body(CommitStatus { state, description, url }: &CommitStatus) -> Value {
    let state = match state {
        StatusState::Pending => "pending",
        StatusState::Success => "success",
        StatusState::Failure => "failure",
        StatusState::Error => "error",
    };
    let mut body = json!({"state": state, "context": STATUS_NAME, "description": description});
    if !url.is_empty() {
        body["target_url"] = url.as_str().into();
    }
    body
}
