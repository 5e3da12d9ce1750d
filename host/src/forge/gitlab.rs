//! Implements [`Forge`] with GitLab's REST API. GitLab calls a pull request a merge request, a
//! comment a note, and a thread a discussion.

use std::sync::OnceLock;

use async_trait::async_trait;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::api::{Api, Dialect, ForgeAccess, line_number, text, time};
use super::{
    Comment, CommentLine, CommitStatus, Forge, ForgeError, ForgeUser, LineComment, LinkedIssue,
    PullRequest, Result, STATUS_NAME, StatusState, Thread, failure,
};

const DIALECT: Dialect = Dialect {
    token_header: "private-token",
    token_prefix: "",
    page_size_name: "per_page",
    page_size: 100,
};
/// The lowest access level that may push.
const DEVELOPER: u64 = 30;
const REQUESTS: &str = "merge_requests";

/// One merge request on GitLab.
pub struct GitLab {
    api: Api,
    number: String,
    /// The URL of the merge request's page, from which a note's URL is made. It is set when the
    /// merge request is first fetched.
    page: OnceLock<String>,
}

impl GitLab {
    pub fn new(access: ForgeAccess, number: u64) -> Self {
        let project = access.project.clone();
        let api = Api::new(access, DIALECT, &["projects", &project]);
        Self { api, number: number.to_string(), page: OnceLock::new() }
    }

    /// Fetches the merge request and its newest diff version. GitLab makes that version some time
    /// after a push, so this retries until it matches the head commit.
    async fn with_latest_version(&self) -> Result<(Value, Value)> {
        let mut retries = 0;
        loop {
            let found = self.api.get(&[REQUESTS, &self.number]).await?;
            let latest = self.api.get(&[REQUESTS, &self.number, "versions"]).await?[0].clone();
            if found["sha"].is_null() || found["sha"] == latest["head_commit_sha"] {
                return Ok((found, latest));
            }
            let late =
                || ForgeError::Unavailable("the forge has no diff of the newest push yet".into());
            tokio::time::sleep(failure::wait(None, retries).ok_or_else(late)?).await;
            retries += 1;
        }
    }

    /// Parses the notes of one discussion. They form a thread only if the discussion is on a line.
    /// GitLab's own notes and internal ones are left out.
    fn comments_in(&self, discussion: &Value) -> Vec<Comment> {
        let position = &discussion["notes"][0]["position"];
        let thread = position.is_object().then(|| Thread {
            id: text(&discussion["id"]),
            line: CommentLine {
                path: text(&position["new_path"]),
                old: line_number(&position["old_line"]),
                new: line_number(&position["new_line"]),
            },
            commit: String::new(),
        });
        let page = self.page.get().filter(|page| !page.is_empty());
        let comment = |note: &Value| Comment {
            id: note["id"].as_u64().unwrap_or_default(),
            author: user(&note["author"]),
            body: text(&note["body"]),
            created_at: time(&note["created_at"]),
            url: page.map(|page| format!("{page}#note_{}", note["id"])).unwrap_or_default(),
            thread: thread.clone(),
        };
        // An answer to an internal note would show its words to everyone.
        let is_public = |note: &&Value| note["system"] != true && note["internal"] != true;
        discussion["notes"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(is_public)
            .map(comment)
            .collect()
    }
}

#[async_trait]
impl Forge for GitLab {
    fn address(&self) -> &Url {
        &self.api.project
    }

    fn head_ref(&self) -> String {
        format!("refs/merge-requests/{}/head", self.number)
    }

    fn suggestion_tag(&self) -> Option<&'static str> {
        Some("suggestion:-0+0")
    }

    async fn pull_request(&self) -> Result<PullRequest> {
        let (found, latest) = self.with_latest_version().await?;
        Ok(PullRequest {
            title: text(&found["title"]),
            description: text(&found["description"]),
            author: user(&found["author"]),
            url: self.page.get_or_init(|| text(&found["web_url"])).clone(),
            target: text(&found["target_branch"]),
            base: text(&latest["start_commit_sha"]),
            head: text(&latest["head_commit_sha"]),
            is_from_fork: found["source_project_id"] != found["target_project_id"],
            fork_point: text(&latest["base_commit_sha"]),
        })
    }

    /// Fetches an issue. A confidential one counts as missing, so that no finding can quote it.
    async fn issue(&self, number: u64) -> Result<Option<LinkedIssue>> {
        let found = self.api.get_if_there(&["issues", &number.to_string()]).await?;
        let issue = |found: Value| LinkedIssue {
            url: text(&found["web_url"]),
            title: text(&found["title"]),
            text: text(&found["description"]),
        };
        Ok(found.filter(|found| found["confidential"] != true).map(issue))
    }

    /// Returns the name of the token's user. A refusal means that it is a job's token, and gives
    /// None.
    async fn account(&self) -> Result<Option<String>> {
        match self.api.user().await {
            Err(failure) if failure.is_final() => Ok(None),
            found => Ok(found?["username"].as_str().map(String::from)),
        }
    }

    async fn comments(&self) -> Result<Vec<Comment>> {
        let discussions = self.api.list(&[REQUESTS, &self.number, "discussions"]).await?;
        Ok(discussions.iter().flat_map(|discussion| self.comments_in(discussion)).collect())
    }

    async fn may_write(&self, user: &ForgeUser) -> Result<bool> {
        let member = self.api.get_if_there(&["members", "all", &user.id]).await?;
        Ok(member.is_some_and(|member| member["access_level"].as_u64() >= Some(DEVELOPER)))
    }

    async fn comment(&self, body: &str) -> Result<()> {
        self.api.add(&[REQUESTS, &self.number, "notes"], json!({"body": body})).await
    }

    /// Starts a discussion on a line. GitLab needs the three commits of the diff version to place
    /// it.
    async fn comment_on_line(&self, request: &PullRequest, comment: &LineComment) -> Result<()> {
        let LineComment { line, old_path, body } = comment;
        let mut position = json!({
            "position_type": "text",
            "base_sha": request.fork_point,
            "start_sha": request.base,
            "head_sha": request.head,
            "old_path": old_path,
            "new_path": line.path,
        });
        for (name, number) in [("new_line", line.new), ("old_line", line.old)] {
            if let Some(number) = number {
                position[name] = number.into();
            }
        }
        let thread = json!({"body": body, "position": position});
        self.api.add(&[REQUESTS, &self.number, "discussions"], thread).await
    }

    async fn reply(&self, thread: &Thread, body: &str) -> Result<()> {
        let path = [REQUESTS, &self.number, "discussions", &thread.id, "notes"];
        self.api.add(&path, json!({"body": body})).await
    }

    async fn edit(&self, comment: &Comment, body: &str) -> Result<()> {
        let path = [REQUESTS, &self.number, "notes", &comment.id.to_string()];
        self.api.set(Method::PUT, &path, json!({"body": body})).await
    }

    async fn delete(&self, comment: &Comment) -> Result<()> {
        self.api.delete(&[REQUESTS, &self.number, "notes", &comment.id.to_string()]).await
    }

    async fn set_resolved(&self, thread: &Thread, is_resolved: bool) -> Result<()> {
        let path = [REQUESTS, &self.number, "discussions", &thread.id];
        self.api.set(Method::PUT, &path, json!({"resolved": is_resolved})).await
    }

    /// Sets the commit status, which on GitLab is a job in a pipeline. It must join the merge
    /// request's own pipeline, since a new one with only this status could take that one's place in
    /// the merge check. Fails if the newest commit's pipeline can't be joined.
    async fn set_status(&self, commit: &str, status: &CommitStatus) -> Result<()> {
        let state = match status.state {
            StatusState::Pending => "running",
            StatusState::Success => "success",
            StatusState::Failure | StatusState::Error => "failed",
        };
        let mut body =
            json!({"state": state, "name": STATUS_NAME, "description": status.description});
        if !status.url.is_empty() {
            body["target_url"] = status.url.as_str().into();
        }

        let found = self.api.get(&[REQUESTS, &self.number]).await?;
        let pipeline = &found["head_pipeline"];
        let is_ours = pipeline["sha"] == commit && pipeline["project_id"] == found["project_id"];
        // A status on an older commit only ends the `running` that this job began.
        let is_newest = found["sha"].is_null() || found["sha"] == commit;
        if is_ours {
            body["pipeline_id"] = pipeline["id"].clone();
            body["ref"] = pipeline["ref"].clone();
        } else if pipeline.is_object() && is_newest {
            return Err(ForgeError::Impossible(
                "the request's pipeline runs on a merged result or in a fork, so the job itself is \
                 the gate"
                    .into(),
            ));
        }
        match self.api.set(Method::POST, &["statuses", commit], body).await {
            // GitLab refuses to set a state that the status has already.
            Err(ForgeError::Refused { message, .. }) if message.contains("from :running") => Ok(()),
            set => set,
        }
    }
}

/// Parses a user. GitLab never vouches that one is a job, so `is_job` is false.
fn user(found: &Value) -> ForgeUser {
    let name = text(&found["username"]);
    // GitLab gives such names to the users behind a project's or a group's access token.
    let is_token =
        ["project_", "group_"].iter().any(|start| name.starts_with(start)) && name.contains("_bot");
    ForgeUser {
        is_bot: is_token || found["bot"] == true,
        is_job: false,
        id: text(&found["id"]),
        name,
    }
}
