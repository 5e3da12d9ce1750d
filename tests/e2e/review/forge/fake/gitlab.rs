//! GitLab's routes.

use brainstorm_testkit::{Value, json};

use super::{Answer, Call, Posted, State, created_at, refused};

const PIPELINE: u64 = 99;

impl State {
    pub(super) fn gitlab(&mut self, call: &Call) -> Answer {
        let body = call.body;
        match (call.method, &call.route[..]) {
            ("GET", ["", "api", "v4", "user"]) => (200, user("bot")),
            ("GET", ["merge_requests", "7"]) => (200, self.merge_request()),
            ("GET", ["merge_requests", "7", "versions"]) => {
                let version = json!({"base_commit_sha": self.base, "start_commit_sha": self.base, "head_commit_sha": self.head});
                (200, json!([version]))
            }
            ("GET", ["merge_requests", "7", "discussions"]) => {
                let firsts = self.comments.iter().filter(|it| it.parent.is_none());
                (200, firsts.map(|first| self.discussion(first)).collect())
            }
            ("GET", ["issues", "3"]) if self.issue.is_some() => {
                (200, json!({"title": "Reports", "description": self.issue}))
            }
            ("GET", ["members", "all", id]) => {
                (200, json!({"access_level": if *id == "1" { 30 } else { 20 }}))
            }
            ("POST", ["merge_requests", "7", "notes"]) => self.post(body, None, None),
            ("POST", ["merge_requests", "7", "discussions"]) => self.start_discussion(body),
            ("POST", ["merge_requests", "7", "discussions", id, "notes"]) => self.reply(id, body),
            ("PUT", ["merge_requests", "7", "discussions", id]) => {
                self.first_of_thread(id).unwrap().is_resolved = body["resolved"].as_bool().unwrap();
                (200, json!({}))
            }
            ("PUT" | "DELETE", ["merge_requests", "7", "notes", id]) => {
                self.change(call, id, |_| true)
            }
            ("POST", ["statuses", commit]) => self.set_status(commit, body),
            _ => refused(404, "404 Not found"),
        }
    }

    fn merge_request(&self) -> Value {
        let own_pipeline = json!({"id": PIPELINE, "project_id": 1, "sha": self.head, "ref": "refs/merge-requests/7/head"});
        json!({
            "title": "Average", "description": self.description(), "author": user(self.author()),
            "web_url": "https://forge.example.invalid/acme/shop/-/merge_requests/7",
            "sha": self.head, "target_branch": self.target(), "project_id": 1, "target_project_id": 1,
            "source_project_id": if self.is_from_fork { 2 } else { 1 },
            "head_pipeline": self.pipeline.clone().unwrap_or(own_pipeline),
        })
    }

    fn discussion(&self, first: &Posted) -> Value {
        let note = |it: &Posted| {
            let position = it.lines.map(
                |(old, new)| json!({"new_path": "stats.py", "old_line": old, "new_line": new}),
            );
            json!({"id": it.id, "body": it.body, "author": user(&it.author), "created_at": created_at(it), "position": position})
        };
        let notes = self.comments.iter().filter(|it| it.parent.unwrap_or(it.id) == first.id);
        json!({"id": first.id.to_string(), "notes": Value::from_iter(notes.map(note))})
    }

    fn start_discussion(&mut self, body: &Value) -> Answer {
        let at = &body["position"];
        let lines = (at["old_line"].as_u64(), at["new_line"].as_u64());
        let names = ["position_type", "old_path", "new_path", "base_sha", "start_sha", "head_sha"];
        let expected = json!(["text", "stats.py", "stats.py", self.base, self.base, self.head]);
        if !self.shown.contains(&lines) || json!(names.map(|name| &at[name])) != expected {
            return (400, json!({"message": {"line_code": ["Line could not be resolved"]}}));
        }
        self.post(body, Some(lines), None)
    }

    fn set_status(&mut self, commit: &str, body: &Value) -> Answer {
        let state = body["state"].as_str().unwrap();
        assert!(["running", "success", "failed"].contains(&state), "{state}");
        assert!(
            commit != self.head || body["pipeline_id"] == PIPELINE,
            "it would start a pipeline of its own"
        );
        match self.statuses.insert(commit.into(), state.into()) {
            Some(old) if old == "running" && state == old => {
                refused(400, "Cannot transition status via :run from :running")
            }
            _ => (201, json!({})),
        }
    }
}

fn user(name: &str) -> Value {
    json!({"id": if name == "owner" { 1 } else { 2 }, "username": name})
}
